"""The sizes of masks, and UserUnit, read from the PDF's bytes. PDFium has no call for them."""

import io
import mmap
import re
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import pypdfium2 as pdfium

from samehand.io.formats import stamp_of

Size: TypeAlias = tuple[int, int]

_IMAGE = re.compile(rb"/Subtype\s*/Image\b")
_OBJECT = re.compile(rb"(\d+)\s+\d+\s+obj\b")
_NUMBER = re.compile(rb"/(Width|Height|Length)\s+(\d+)\s*(?=[/>])")
_MASK = re.compile(rb"/S?Mask\s+(\d+)\s+\d+\s+R")
_USER_UNIT = re.compile(rb"/UserUnit\s+(\d*\.?\d+)")
_STREAM = re.compile(rb"stream\r?\n?")
_TAIL = 32  # Bytes.
_MAX_DICTIONARY = 4096  # Bytes. An image's dictionary may hold a palette.


class _Image(NamedTuple):
    number: int
    size: Size
    tail: bytes
    """The last bytes of its data. Empty if its length is given elsewhere."""
    mask: int
    """The number of its mask's object, or 0."""


def mask_size(item: Any, file: BinaryIO) -> Size | None:
    """The size of an image's mask. Its dictionary is found by its size and last bytes."""
    masks, size = _mask_sizes(file.name, stamp_of(file)), item.get_px_size()
    if (size, None) not in masks:
        return None
    return masks.get((size, bytes(item.get_data()[-_TAIL:])), masks[size, None])


@lru_cache(maxsize=16)
def _mask_sizes(path: str, stamp: tuple[int, ...]) -> dict[tuple[Size, bytes | None], Size | None]:
    """The size of each image's mask. A tail of None gives the largest for images of one size."""
    images = list(_images(path))
    sizes = {image.number: image.size for image in images}
    masks: dict[tuple[Size, bytes | None], Size | None] = {}
    for image in sorted(images, key=lambda image: sizes.get(image.mask, (0, 0))):
        if image.mask in sizes:
            masks[image.size, None] = sizes[image.mask]
        if image.tail:
            masks[image.size, image.tail] = sizes.get(image.mask)
    return masks


def _images(path: str) -> Iterator[_Image]:
    """An image is a stream, so its dictionary is never compressed or encrypted."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for at in [match.start() for match in _IMAGE.finditer(data)]:
            *before, head = _OBJECT.split(data[max(0, at - _MAX_DICTIONARY) : at])
            if not before or not (stream := _STREAM.search(data[at : at + _MAX_DICTIONARY])):
                continue
            entries, start = head + data[at : at + stream.start()], at + stream.end()
            numbers = {key: int(value) for key, value in _NUMBER.findall(entries)}
            mask = _MASK.search(entries)
            end = start + numbers.get(b"Length", 0)
            if b"Width" in numbers and b"Height" in numbers:
                size = numbers[b"Width"], numbers[b"Height"]
                yield _Image(
                    int(before[-1]),
                    size,
                    data[max(start, end - _TAIL) : end],
                    int(mask[1]) if mask else 0,
                )


def user_unit(page: Any, number: int) -> float:
    """The points in one unit of a page. It is read from a copy, as the original may be packed."""
    with closing(pdfium.PdfDocument.new()) as copy:
        copy.import_pages(page.pdf, [number - 1])
        copy.save(written := io.BytesIO())
    match = _USER_UNIT.search(written.getbuffer())
    return (float(match[1]) or 1) if match else 1
