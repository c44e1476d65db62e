"""Which directories of a TIFF are pages, and going straight to one of them."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import BinaryIO

from PIL import TiffImagePlugin

from samehand.errors import PageError
from samehand.pages.formats import MAX_FRAMES, check_frame, stamp_of

_NEW_SUBFILE_TYPE, _SUBFILE_TYPE, _WIDTH, _HEIGHT, _TILE_WIDTH = 254, 255, 256, 257, 322
_REDUCED, _PAGE, _MASK = 1, 2, 4  # Bits of NewSubfileType.
_EXTENTS = ((273, 279), (324, 325))  # Offsets and byte counts, of strips and of tiles.
_VALUE_CODES = {3: "H", 4: "I", 16: "Q"}
_THUMBNAIL_PIXELS = 512
"""The longest side of a thumbnail. No page of writing is this small beside a larger one."""
_MAX_TAGS = 4096  # As in libtiff.
_TRUNCATED = "the file is truncated; copy or scan it again"


@dataclass(frozen=True, slots=True)
class _Directory:
    offset: int
    tags: dict[int, int]

    def shrinks(self, other: "_Directory") -> float:
        """How many times smaller than `other` this is, or 0 if its shape is different."""
        width, height = self.tags.get(_WIDTH, 0), self.tags.get(_HEIGHT, 0)
        factor = other.tags.get(_WIDTH, 0) / width if width else 0
        return factor if factor and abs(other.tags.get(_HEIGHT, 0) / factor - height) <= 2 else 0


def page_offsets(file: BinaryIO) -> tuple[int, ...]:
    """Where each page's directory lies. A last offset of 0 stands for pages that were cut off."""
    return _page_offsets(file.name, stamp_of(file))


@lru_cache(maxsize=16)
def _page_offsets(path: str, stamp: tuple[int, ...]) -> tuple[int, ...]:
    directories: list[_Directory] = []
    lost: tuple[int, ...] = ()
    with open(path, "rb") as file:
        try:
            directories.extend(_directories(file))
        except (struct.error, OverflowError, ValueError):
            lost = (0,)
    if not directories:
        raise PageError(_TRUNCATED)
    return tuple(page.offset for page in _pages(directories) or directories[:1]) + lost


def _directories(file: BinaryIO) -> Iterator[_Directory]:
    # Pillow's own walk parses every tag, and takes time that grows with the square of the pages.
    header = file.read(16)
    order = "<" if header[:2] == b"II" else ">"
    big = b"+" in header[2:4]
    count, entry, pointer = (
        struct.Struct(order + code)
        for code in (("Q", "HHQ8s", "Q") if big else ("H", "HHI4s", "I"))
    )
    (offset,) = pointer.unpack_from(header, pointer.size)
    seen = set()
    while offset and offset not in seen:
        seen.add(offset)
        if len(seen) > MAX_FRAMES:
            raise PageError(f"it has more than the limit of {MAX_FRAMES:,} pages; split it")
        file.seek(offset)
        (entries,) = count.unpack(file.read(count.size))
        if entries > _MAX_TAGS:
            raise ValueError("not a directory")
        block = file.read(entries * entry.size + pointer.size)
        (following,) = pointer.unpack_from(block, entries * entry.size)
        tags = {
            tag: struct.unpack_from(order + _VALUE_CODES[kind], value)[0]
            for tag, kind, _, value in entry.iter_unpack(block[: -pointer.size])
            if (tag <= _HEIGHT or tag == _TILE_WIDTH) and kind in _VALUE_CODES
        }
        yield _Directory(offset, tags)
        offset = following


def _pages(directories: list[_Directory]) -> list[_Directory]:
    """Leave out masks, thumbnails and the levels of a pyramid, which not every writer marks."""
    halving = len(directories) > 2 and all(
        abs(small.shrinks(large) - 2) < 0.1 for large, small in pairwise(directories)
    )
    pages: list[_Directory] = []
    for directory in directories:
        tags = directory.tags
        flags = tags.get(_NEW_SUBFILE_TYPE, 0)
        if flags & (_REDUCED | _MASK) or tags.get(_SUBFILE_TYPE) == 2:
            continue
        if pages and not flags & _PAGE and directory.shrinks(pages[-1]) > 1.9:
            tiny = max(tags[_WIDTH], tags.get(_HEIGHT, 0)) <= _THUMBNAIL_PIXELS
            if halving or tiny or _TILE_WIDTH in tags:
                continue
        pages.append(directory)
    return pages


class _StartingAt(io.BufferedReader):
    """A TIFF whose header reads as if the directory at `offset` were its first."""

    def __init__(self, file: BinaryIO, offset: int) -> None:
        super().__init__(io.FileIO(file.fileno(), closefd=False))
        self.seek(0)
        header = super().read(8)
        self.seek(0)
        size = 8 if b"+" in header[2:4] else 4
        self._header = header[:size] + offset.to_bytes(size, "little" if header[0] == 73 else "big")

    def read(self, size: int | None = -1, /) -> bytes:
        start = self.tell()
        data = super().read(size)
        patch = self._header[start : start + len(data)]
        return patch + data[len(patch) :]


def open_tiff(file: BinaryIO, frame: int | None) -> TiffImagePlugin.TiffImageFile:
    """One page, not yet decoded, whose data is all there."""
    offsets = page_offsets(file)
    check_frame(frame or 1, len(offsets))
    offset = offsets[(frame or 1) - 1]
    if not offset:
        raise PageError(_TRUNCATED)
    # From a file object, not a path: Pillow maps a path into memory and then turns it wrongly.
    image = TiffImagePlugin.TiffImageFile(file) if frame is None else None
    if image is None or image.tag_v2.offset != offset:
        image = TiffImagePlugin.TiffImageFile(_StartingAt(file, offset))
    # libtiff would fill in what is missing from some compressions, and print about the others.
    size = stamp_of(file)[2]
    for starts, lengths in _EXTENTS:
        extents = zip(image.tag_v2.get(starts, ()), image.tag_v2.get(lengths, ()), strict=False)
        if any(start + length > size for start, length in extents):
            raise PageError(_TRUNCATED)
    return image
