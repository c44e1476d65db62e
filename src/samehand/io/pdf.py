"""PDF pages, drawn by PDFium on the pixel grid of the scan that they hold.

Drawing gives what a viewer shows of stencil masks, inverted images and layers. With each pixel of
the scan laid exactly on one of ours, nothing is resampled and a bilevel scan stays bilevel.
"""

import atexit
import io
import math
import os
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from samehand.errors import PageError
from samehand.io.formats import MAX_FRAMES, check_frame, is_cut_jpeg, stamp_of
from samehand.io.raster import Mode, Raster
from samehand.io.tones import flatten

_DRAWN_SCALE = 300 / 72
"""Pixels a point for a page that holds no scan, such as one written on a tablet."""
_SCAN_SHARE = 0.2
"""Images that cover less of a page than this are logos, if anything else is drawn there."""
_LAYER_SHARE = 0.05
"""An image smaller than this share of the largest does not set the resolution."""
_SAME_SHAPE = 0.05
"""How far rounding the size of a coarse layer can take its proportions from its mask's."""
_IMAGE_SIZE = re.compile(rb"/Height (\d+).{0,500}?/Width (\d+)", re.DOTALL)  # Keys come sorted.
_INSET = 0.02
"""Pixels. PDFium rounds an image's edges outwards, so they are kept just inside the grid."""
_RUN = 32
"""Pages read from one opening of a long file. Finding a late page takes a walk through the earlier
ones, but an open document keeps every image that it has read."""

_lock = threading.Lock()  # PDFium is not thread-safe, even across documents.
_kept: dict[tuple[int, ...], Any] = {}


@dataclass(frozen=True, slots=True)
class _Grid:
    """The pixels to draw: the matrix from points of the upright page, and how many there are."""

    matrix: tuple[float, ...]
    size: tuple[int, int]
    aspect: float
    grey: bool


@dataclass(frozen=True, slots=True)
class _Placed:
    """An image on the upright page, in points from its top left, and its pixels a point."""

    low: Any
    high: Any
    scale: Any
    grey: bool

    @property
    def area(self) -> float:
        return float(np.prod(self.high - self.low))


def count_pages(file: BinaryIO) -> int:
    """The number of pages."""
    with _lock, closing(_open(file)) as document:
        count = len(document)
    if count > MAX_FRAMES:
        raise PageError(f"it has more than the limit of {MAX_FRAMES:,} pages; split it")
    return count


def open_pdf(file: BinaryIO, frame: int | None) -> Raster:
    """Measure one page."""
    with _page(file, frame or 1) as page:
        grid = _grid(page, frame or 1)

    def load(mode: Mode, reduction: float) -> Image.Image:
        with _page(file, frame or 1) as page:
            image = _draw(page, grid)
        return flatten(image, mode)

    return Raster(grid.size, load, grid.aspect)


def _open(file: BinaryIO) -> Any:
    try:
        document = pdfium.PdfDocument(file.name)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise PageError("the PDF is encrypted; save a copy without its password") from error
        raise PageError("the PDF is truncated, damaged or has no pages; copy it again") from error
    if not raw.FPDF_DocumentHasValidCrossReferenceTable(document):
        # PDFium has pieced the file together, and would draw missing images as blank paper.
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1024))
        if b"%%EOF" not in file.read():
            document.close()
            raise PageError("the PDF is truncated; copy it again")
    return document


@contextmanager
def _page(file: BinaryIO, number: int) -> Iterator[Any]:
    """Hold the lock and yield a page."""
    key = (os.getpid(), number // _RUN, *stamp_of(file))
    with _lock:
        document = _kept.pop(key) if key in _kept else _open(file)
        try:
            check_frame(number, len(document))
            with closing(document[number - 1]) as page:
                yield page
        finally:
            if _RUN <= number < len(document):
                _kept[key] = document
            else:
                document.close()
            if len(_kept) > 2:  # Threads straddle two runs at most.
                _kept.pop(next(iter(_kept))).close()


@atexit.register
def _close_kept() -> None:
    """pypdfium2 prints a complaint about each document that is still open at exit."""
    with _lock:
        while _kept:
            _kept.popitem()[1].close()


def _grid(page: Any, number: int) -> _Grid:
    extent = np.array(page.get_size())
    images, drawn = _contents(page)
    scale, anchor, low, high = np.full(2, _DRAWN_SCALE), np.zeros(2), np.zeros(2), extent
    if images and (not drawn or sum(i.area for i in images) >= _SCAN_SHARE * extent.prod()):
        largest = max(image.area for image in images)
        layers = [image for image in images if image.area >= _LAYER_SHARE * largest]
        finest = max(layers, key=lambda image: image.scale.prod())
        scale, anchor = finest.scale, finest.low
        if sum(np.allclose([i.low, i.high], [finest.low, finest.high], atol=1) for i in layers) > 1:
            scale = _mask_scale(page, number, finest)
        if not drawn:
            low = np.maximum(low, np.min([image.low for image in images], axis=0))
            high = np.minimum(high, np.max([image.high for image in images], axis=0))
        span = np.rint((finest.high - finest.low) * scale)
    else:
        span = extent * scale
    first, last = np.rint((low - anchor) * scale), np.rint((high - anchor) * scale)
    inset = scale * (1 - 2 * _INSET / np.maximum(span, 1))
    shift = _INSET - anchor * inset - first
    width, height = (last - first).astype(int).tolist()
    grey = not drawn and all(image.grey for image in images)
    matrix = (inset[0], 0, 0, inset[1], shift[0], shift[1])
    return _Grid(matrix, (width, height), float(scale[0] / scale[1]), grey)


def _mask_scale(page: Any, number: int, layer: _Placed) -> Any:
    """Pixels a point of a layered scan, whose writing may be in a mask finer than any layer.

    PDFium tells nothing of masks, so their sizes are read from a copy of the page as it writes it.
    """
    with closing(pdfium.PdfDocument.new()) as copy:
        copy.import_pages(page.pdf, [number - 1])
        copy.save(written := io.BytesIO())
    sizes = [(int(w), int(h)) for h, w in _IMAGE_SIZE.findall(written.getvalue())]
    scales = [np.array(turned) / (layer.high - layer.low) for s in sizes for turned in (s, s[::-1])]
    alike = [s for s in scales if math.isclose(*(s / layer.scale), rel_tol=_SAME_SHAPE)]
    return max([layer.scale, *alike], key=np.prod)


def _contents(page: Any) -> tuple[list[_Placed], bool]:
    """The page's images, and whether anything else is drawn on it."""
    extent = np.array(page.get_size())
    images, drawn = [], raw.FPDFPage_GetAnnotCount(page) > 0
    for item in page.get_objects():
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            image = _place(item, page)
            if image and (image.low < extent).all() and (image.high > 0).all():
                images.append(image)
        elif item.type == raw.FPDF_PAGEOBJ_TEXT:  # A transcription lies invisibly over its scan.
            drawn |= raw.FPDFTextObj_GetTextRenderMode(item) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
        elif item.type != raw.FPDF_PAGEOBJ_FORM:
            drawn = True
    return images, drawn


def _place(item: Any, page: Any) -> _Placed | None:
    matrix, form = item.get_matrix(), item.container
    while form is not None:
        matrix, form = matrix.multiply(form.get_matrix()), form.container
    left, bottom, right, top = page.get_bbox()
    x, y = np.array([matrix.on_point(u, v) for u, v in ((0, 0), (1, 0), (0, 1), (1, 1))]).T
    edges = (x - left, top - y, right - x, y - bottom)
    turns = page.get_rotation() // 90
    corners = np.column_stack([edges[-turns], edges[1 - turns]])
    along, down = corners[1] - corners[0], corners[2] - corners[0]
    lengths, pixels = np.array([math.hypot(*along), math.hypot(*down)]), item.get_px_size()
    if not lengths.all() or min(pixels) < 2:  # A stretched line of pixels is a fill or a rule.
        return None
    scale = pixels / lengths
    if abs(along[1]) > abs(along[0]):
        scale = scale[::-1]
    return _Placed(corners.min(axis=0), corners.max(axis=0), scale, _is_grey(item))


def _is_grey(item: Any) -> bool:
    if "JPXDecode" in item.get_filters():
        return False  # Asking would decode it.
    return bool(item.get_metadata().colorspace == raw.FPDF_COLORSPACE_DEVICEGRAY)


def _check_whole(page: Any) -> None:
    """PDFium draws as much of a truncated JPEG as there is, and says nothing."""
    for item in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]):
        if item.get_filters() == ["DCTDecode"] and is_cut_jpeg(bytes(item.get_data())):
            raise PageError("the scan inside the PDF is truncated; make the PDF again")


def _draw(page: Any, grid: _Grid) -> Image.Image:
    _check_whole(page)
    mode, layout, order = "RGBX", raw.FPDFBitmap_BGRx, raw.FPDF_REVERSE_BYTE_ORDER
    if grid.grey:
        mode, layout, order = "L", raw.FPDFBitmap_Gray, 0
    with closing(pdfium.PdfBitmap.new_native(*grid.size, layout)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, *grid.size)
        raw.FPDF_RenderPageBitmapWithMatrix(
            bitmap,
            page,
            raw.FS_MATRIX(*grid.matrix),
            raw.FS_RECTF(0, 0, *grid.size),
            raw.FPDF_ANNOT | raw.FPDF_RENDER_NO_SMOOTHIMAGE | order,
        )
        return Image.frombuffer(mode, grid.size, bitmap.buffer, "raw", mode, bitmap.stride, 1)
