"""JPEGs that are whole but that decoders refuse, told apart from those that are truncated."""

import io
from contextlib import suppress
from random import Random
from typing import NamedTuple

from PIL.JpegImagePlugin import JpegImageFile

from samehand.io.formats import check_size

_START = b"\xff\xd8"
_END = b"\xff\xd9"
_NUMBER_OF_LINES = b"\xff\xdc\0\4"  # The DNL marker and its length. The height follows.
_START_OF_SCAN = 0xDA
_SEQUENTIAL = (0xC0, 0xC1)  # Markers that start a frame.
_PROGRESSIVE = 0xC2
_NOISE = b"".join(
    Random(marker).randbytes(2048).replace(b"\xff", b"") + bytes([0xFF, marker])
    for marker in range(0xD0, 0xD8)
)
"""Enough for several blocks of pixels, after each of the restart markers that may be due."""


class _Offsets(NamedTuple):
    frame: int
    """Of the frame's marker, which the precision, height and width follow."""
    scan: int
    """Of the first scan's marker."""


def _offsets(data: bytes) -> _Offsets | None:
    """Walk the segments, so as to pass over the thumbnail that EXIF may hold."""
    at, frame = data.find(_START) + 2, 0
    while 0 <= (at := data.find(b"\xff", at)) < len(data) - 3:
        marker = data[at + 1]
        if marker == _START_OF_SCAN:
            return _Offsets(frame, at)
        if marker in (*_SEQUENTIAL, _PROGRESSIVE):
            frame = at
        at += 1 if marker in (0, 0xFF) else 2 + int.from_bytes(data[at + 2 : at + 4])
    return None


def with_height(data: bytes) -> bytes:
    """The JPEG with its height in its header, or `data` itself if that is so already.

    A sheet feeder learns the height only once the sheet has passed, and writes it after the pixels.
    """
    offsets = _offsets(data)
    if not offsets or not offsets.frame:
        return data
    at = data.find(_NUMBER_OF_LINES, offsets.scan)
    height, place = data[at + 4 : at + 6], offsets.frame + 5
    if at < 0 or len(height) < 2 or data.find(_END, offsets.scan, at) >= 0:
        return data
    return data[:place] + height + data[place + 2 : at] + data[at + 6 :]


def is_truncated(data: bytes) -> bool:
    """Whether some of the pixels are missing, and not just the marker that ends the file."""
    offsets = _offsets(data)
    if offsets and data.rfind(_END, offsets.scan) >= 0:
        return False
    if offsets and data[offsets.frame + 1] in _SEQUENTIAL:
        # An unfinished copy may be padded with zeros, or stop in the middle of a marker.
        data = with_height(data).rstrip(b"\0\xff")
        # If every pixel is there, the decoder never reaches what follows them.
        with suppress(OSError, SyntaxError, ValueError):
            return _preview(data + _END) != _preview(data + _NOISE + _END)
    return True


def mended(data: bytes) -> bytes:
    """A JPEG that is not truncated, as decoders want it."""
    data = with_height(data)
    return data if data.endswith(_END) else data + _END


def _preview(data: bytes) -> bytes:
    image = JpegImageFile(io.BytesIO(data))
    check_size(*image.size)
    image.draft(None, (1, 1))  # An eighth of the size, which is quick.
    return image.tobytes()
