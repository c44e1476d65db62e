"""PIL images and arrays as pages."""

import itertools
import secrets
import threading
import weakref
from typing import Any

from numpy.typing import NDArray
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile

from samehand.errors import PageError
from samehand.io.formats import check_size
from samehand.io.images import decoding, raster_of
from samehand.io.raster import stretch
from samehand.io.tones import from_array, to_array
from samehand.pages.page import Page, Skipped

_lock = threading.Lock()
_numbers = itertools.count(1)
_identities: dict[int, tuple[str, str]] = {}


def memory_page(picture: Image.Image | NDArray[Any]) -> Page | Skipped:
    """A page with a copy of the pixels. The same object always gets the same key."""
    name, source = _identity(picture)
    try:
        with decoding():
            raster = raster_of(picture if isinstance(picture, Image.Image) else from_array(picture))
            check_size(*raster.square_size)
            if isinstance(picture, TiffImageFile):
                _load_unmapped(picture)
            grey = stretch(raster.load("L", 1), raster.square_size)
            return Page(name, source, pixels=to_array(grey))
    except PageError as error:
        return Skipped(name, str(error))


def _load_unmapped(picture: TiffImageFile) -> None:
    """Pillow garbles an uncompressed sideways TIFF if it has a file name to map into memory."""
    filename, picture.filename = picture.filename, ""
    try:
        picture.load()
    finally:
        picture.filename = filename


def _identity(picture: object) -> tuple[str, str]:
    # Not `id` itself, which a later object inherits, nor a count, which another process repeats.
    with _lock:
        if id(picture) not in _identities:
            _identities[id(picture)] = f"image {next(_numbers)}", f"memory:{secrets.randbits(63)}"
            weakref.finalize(picture, _identities.pop, id(picture))
        return _identities[id(picture)]
