"""A page whose header has been read: how large it is, which way up, and how to get its pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from PIL import Image

Mode: TypeAlias = Literal["L", "RGB"]

_SQUARE = 0.01
"""Pixels this close to square are left alone: resolutions are rounded when they are stored."""
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)
"""The EXIF orientations that swap width and height."""


@dataclass(frozen=True, slots=True)
class Raster:
    """An image file's frame or a PDF's page, not yet decoded."""

    size: tuple[int, int]
    """Width and height once upright, before the pixels are made square."""
    load: Callable[[Mode, float], Image.Image]
    """Decodes it upright. It may come smaller, by at most the factor given, if that is quicker."""
    aspect: float = 1.0
    """The height of an upright pixel over its width."""
    orientation: int = 1
    """The EXIF orientation that it is stored in."""

    @property
    def square_size(self) -> tuple[int, int]:
        """Width and height once the coarser direction is stretched to match the finer."""
        width, height = self.size
        if abs(self.aspect - 1) <= _SQUARE:
            return width, height
        return round(width * max(1, 1 / self.aspect)), round(height * max(1, self.aspect))


def upright(image: Image.Image, orientation: int) -> Image.Image:
    """Undo an EXIF orientation."""
    return image.transpose(_TURNS[orientation]) if orientation in _TURNS else image


def stretch(grey: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Enlarge a grey image to `size`. One in two tones stays in two tones."""
    if grey.size == size:
        return grey
    bilevel = grey.getcolors(2) is not None
    return grey.resize(size, Image.Resampling.NEAREST if bilevel else Image.Resampling.BICUBIC)
