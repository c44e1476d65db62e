"""Image files and PIL images, through Pillow."""

import importlib
import math
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from PIL import Image, ImageFile

from samehand.errors import PageError
from samehand.pages.formats import MAX_PIXELS, check_frame
from samehand.pages.raster import SIDEWAYS, Mode, Raster, upright
from samehand.pages.tiff import open_tiff
from samehand.pages.tones import flatten

# Only these readers ever see a user's file, and none has to be registered with Pillow.
_READERS = {
    "JPEG": ("PIL.JpegImagePlugin", "JpegImageFile"),  # Takes an MPO as its first picture.
    "PNG": ("PIL.PngImagePlugin", "PngImageFile"),
    "WEBP": ("PIL.WebPImagePlugin", "WebPImageFile"),
    "JPEG2000": ("PIL.Jpeg2KImagePlugin", "Jpeg2KImageFile"),
    "AVIF": ("PIL.AvifImagePlugin", "AvifImageFile"),
    "HEIF": ("pi_heif", "HeifImageFile"),
    "GIF": ("PIL.GifImagePlugin", "GifImageFile"),
    "BMP": ("PIL.BmpImagePlugin", "BmpImageFile"),
    "PPM": ("PIL.PpmImagePlugin", "PpmImageFile"),
}
_ORIENTATION = 274
_MAX_ASPECT = 4
"""No device makes pixels longer than this; a resolution tag that says so is wrong."""
_PLACEHOLDER_DPI = (1, 72, 96)
"""What programs write for a resolution that they do not know."""
_FAX_DPI = range(200, 205)  # Across the page. Down it, 96 is a real resolution.


class _PillowSettings:
    """Pillow's two process-wide settings as we need them, only while some thread is decoding."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._saved = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
                Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES = MAX_PIXELS, False
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES = self._saved


_settings = _PillowSettings()


@contextmanager
def decoding() -> Iterator[None]:
    """Run decoders under our limits, and turn whatever they raise into a `PageError`."""
    try:
        with _settings:
            yield
    except PageError:
        raise
    except MemoryError as error:
        raise PageError("there is not enough memory to decode it") from error
    except Exception as error:  # Damaged files raise a dozen unrelated types.
        detail = " ".join(str(error).split()) or type(error).__name__
        raise PageError(
            f"the file is truncated or damaged, or of a kind that cannot be decoded ({detail});"
            " copy or save it again"
        ) from error


def open_image(file: BinaryIO, kind: str, frame: int | None) -> Raster:
    """Read the header of one page of an image file."""
    if kind == "TIFF":
        return raster_of(open_tiff(file, frame))
    check_frame(frame or 1, 1)
    module, reader = _READERS[kind]
    return raster_of(getattr(importlib.import_module(module), reader)(file), ours=True)


def raster_of(image: Image.Image, *, ours: bool = False) -> Raster:
    """Describe a PIL image. Unless it is `ours`, decoding leaves it as it would be anyway."""
    orientation = _orientation(image)
    sideways = orientation in SIDEWAYS
    # Pillow turns a TIFF itself: its size when opened, and its pixels when loaded.
    turned = image.format == "TIFF"
    width, height = image.size
    aspect = _aspect(image)

    def load(mode: Mode, reduction: float) -> Image.Image:
        if ours:  # A JPEG then skips its colour, and the detail that is not wanted.
            image.draft(mode, (math.ceil(width / reduction), math.ceil(height / reduction)))
        image.load()
        return upright(flatten(image, mode), 1 if turned else _orientation(image))

    return Raster(
        size=(height, width) if sideways and not turned else (width, height),
        load=load,
        aspect=1 / aspect if sideways else aspect,
        orientation=orientation,
    )


def _orientation(image: Image.Image) -> int:
    try:
        if hasattr(image, "tag_v2"):
            orientation = image.tag_v2.get(_ORIENTATION)
        else:  # A PNG's own `getexif` would decode the pixels.
            orientation = Image.Image.getexif(image).get(_ORIENTATION)
    except (SyntaxError, ValueError, struct.error):
        return 1  # Viewers show a picture whose EXIF is damaged.
    return orientation if isinstance(orientation, int) else 1


def _aspect(image: Image.Image) -> float:
    """The height of a stored pixel over its width, where the file's word can be believed."""
    if "dpi" in image.info:
        across, down = map(float, image.info["dpi"])
        if not math.isfinite(across + down):
            return 1
        fax = round(across) in _FAX_DPI and round(down) == 96
        if not fax and (round(across) in _PLACEHOLDER_DPI or round(down) in _PLACEHOLDER_DPI):
            return 1
    else:
        keys = [key for key in ("aspect", "resolution", "jfif_density") if key in image.info]
        across, down = map(float, image.info[keys[0]]) if keys else (1, 1)
    return across / down if down > 0 and 1 / _MAX_ASPECT <= across / down <= _MAX_ASPECT else 1
