"""From a page to its pixels."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader

import numpy as np
from PIL import Image

from samehand.errors import PageError
from samehand.io import download, iiif
from samehand.io.budget import Budget
from samehand.io.formats import cause_of, check_size, format_of
from samehand.io.images import decoding, open_image, raster_of
from samehand.io.layout import layout_file, read_outlines
from samehand.io.raster import Raster, stretch
from samehand.io.tiff import list_pages
from samehand.io.tones import to_array
from samehand.io.zones import Zone
from samehand.pages.page import Box, Page, Scan

__all__ = ["content_hash", "count_frames", "decoded", "layout_file", "read_page", "read_picture"]

_budget = Budget(200_000_000)
"""At about ten bytes a pixel from decoding to ink, two gigabytes."""


def read_page(page: Page, *, layout: bool = True) -> Scan:
    """Decode a page, with the outlines of its text unless `layout` is off. Raises `PageError`."""
    with decoded(page, layout=layout) as scan:
        return scan


@contextmanager
def decoded(page: Page, *, layout: bool = True) -> Iterator[Scan]:
    """Like `read_page`, but other threads' large pages wait until the block ends."""
    with ExitStack() as reservation:
        yield _scan(page, layout, reservation)


def _scan(page: Page, layout: bool, reservation: ExitStack) -> Scan:
    with _raster(page) as raster:
        size = raster.square_size
        box = _visible(page.region, size)
        xml = layout_file(page) if layout else None
        outlines = read_outlines(xml, raster) if xml else []
        reservation.enter_context(_budget.reserve(size[0] * size[1]))
        grey = raster.load("L", 1)
        if size != raster.size:
            grey = stretch(grey, size)
        if page.region:
            grey = grey.crop((box.x, box.y, box.x + box.w, box.y + box.h))
        pixels = to_array(grey)
    text = [outline - (box.x, box.y) for outline in outlines]
    if page.region:  # A region that lies off the marked text was chosen for what it holds.
        text = [t for t in text if (t.max(axis=0) > 0).all() and (t.min(axis=0) < box[2:]).all()]
    return Scan(pixels, (box.x, box.y), tuple(map(Zone, text)), str(xml) if text else None)


def read_picture(page: Page, longest: int) -> Image.Image:
    """The page or region in RGB, for people to look at, at most `longest` pixels on a side."""
    with _raster(page) as raster:
        width, height = raster.square_size
        box = _visible(page.region, (width, height))
        reduction = max(1, max(box.w, box.h) / longest)
        size = max(1, round(box.w / reduction)), max(1, round(box.h / reduction))
        with _budget.reserve(width * height):
            picture = raster.load("RGB", reduction)
            edges = np.array([box.x, box.y, box.x + box.w, box.y + box.h])
            left, top, right, bottom = edges * (picture.size * 2) / ((width, height) * 2)
            picture = picture.resize(
                size, Image.Resampling.LANCZOS, (left, top, right, bottom), reducing_gap=2
            )
    picture.info = {}  # Its EXIF would turn it a second time, and may say where it was taken.
    return picture


def content_hash(page: Page) -> str:
    """SHA-256, in hex, of the page's whole file, download or pixels."""
    if page.pixels is not None:
        digest = hashlib.sha256(repr(page.pixels.shape).encode())
        digest.update(np.ascontiguousarray(page.pixels).data)
        return digest.hexdigest()
    with _file(page) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def count_frames(page: Page) -> int:
    """How many pages the page's file holds."""
    with _file(page) as file:
        kind = format_of(file)
        if kind == "PDF":
            from samehand.io.pdf import count_pages

            return count_pages(file)
        return len(list_pages(file)) if kind == "TIFF" else 1


@contextmanager
def _file(page: Page) -> Iterator[BufferedReader]:
    if page.source.startswith("memory:"):
        raise PageError("it was given in memory, and its pixels were not kept")
    try:
        path = iiif.fetch_image(page.source) if download.is_url(page.source) else page.source
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise PageError(cause_of(error)) from error
    with file, decoding():
        yield file


@contextmanager
def _raster(page: Page) -> Iterator[Raster]:
    if page.pixels is not None:
        with decoding():
            yield raster_of(Image.fromarray(page.pixels))
        return
    with _file(page) as file:
        kind = format_of(file)
        if kind == "PDF":
            from samehand.io.pdf import open_pdf

            raster = open_pdf(file, page.frame)
        else:
            raster = open_image(file, kind, page.frame)
        check_size(*raster.square_size)
        yield raster


def _visible(region: Box | None, size: tuple[int, int]) -> Box:
    """The part of a region that lies on the page."""
    x, y, w, h = region or (0, 0, *size)
    left, top = max(x, 0), max(y, 0)
    box = Box(left, top, min(x + w, size[0]) - left, min(y + h, size[1]) - top)
    if box.w < 1 or box.h < 1:
        raise PageError(f"the region lies outside the page, which is {size[0]} × {size[1]} pixels")
    return box
