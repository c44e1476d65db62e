"""Drawing a PDF page."""

import io
from contextlib import closing
from typing import Any, BinaryIO

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image

from samehand.errors import PageError
from samehand.io import jpeg
from samehand.io.pdf.contents import has_fields, placed_images
from samehand.io.pdf.documents import opened_page
from samehand.io.pdf.grid import Grid, choose_grid
from samehand.io.raster import Mode, Raster
from samehand.io.tones import flatten

_INSET = 0.25  # Pixels.


def open_pdf(file: BinaryIO, frame: int | None) -> Raster:
    """Measure one page."""
    number = frame or 1
    with opened_page(file, number) as page:
        grid = choose_grid(page, number, file)

    def load(mode: Mode, reduction: float) -> Image.Image:
        with opened_page(file, number) as page:
            _mend_jpegs(page)
            if grid.is_scan:
                _inset_images(page, grid)
            image = _draw(page, grid)
        return flatten(image, mode)

    return Raster(grid.size, load, float(grid.scale[0] / grid.scale[1]))


def _mend_jpegs(page: Any) -> None:
    """PDFium draws part of a truncated JPEG, and none of one without a height, and says nothing."""
    for item in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        if item.get_filters()[-1:] == ["DCTDecode"]:
            data = bytes(item.get_data(decode_simple=True))
            if jpeg.is_truncated(data):
                raise PageError("the scan inside the PDF is truncated; make the PDF again")
            if (mended := jpeg.with_height(data)) is not data:
                item.load_jpeg(io.BytesIO(mended), pages=[page], inline=True)


def _inset_images(page: Any, grid: Grid) -> None:
    """PDFium rounds an image's edges outwards, so put them just inside the pixels that it fills."""
    for image in placed_images(page):
        x, y = (_INSET / np.maximum(image.lengths * grid.scale.min(), 1)).tolist()
        inset = pdfium.PdfMatrix(1 - 2 * x, 0, 0, 1 - 2 * y, x, y)
        image.item.set_matrix(inset.multiply(image.item.get_matrix()))


def _draw(page: Any, grid: Grid) -> Image.Image:
    mode, layout, flags = "RGBX", raw.FPDFBitmap_BGRx, raw.FPDF_REVERSE_BYTE_ORDER
    if grid.is_grey:
        mode, layout, flags = "L", raw.FPDFBitmap_Gray, 0
    flags |= raw.FPDF_ANNOT | (raw.FPDF_RENDER_NO_SMOOTHIMAGE if grid.is_scan else 0)
    matrix = raw.FS_MATRIX(grid.scale[0], 0, 0, grid.scale[1], *grid.shift)
    with closing(pdfium.PdfBitmap.new_native(*grid.size, layout)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, *grid.size)
        raw.FPDF_RenderPageBitmapWithMatrix(
            bitmap, page, matrix, raw.FS_RECTF(0, 0, *grid.size), flags
        )
        if has_fields(page):
            _draw_fields(bitmap, page, grid, flags)
        return Image.frombuffer(mode, grid.size, bitmap.buffer, "raw", mode, bitmap.stride, 1)


def _draw_fields(bitmap: Any, page: Any, grid: Grid, flags: int) -> None:
    """PDFium leaves the fields of a form to its form filler, which here runs no scripts."""
    callbacks = raw.FPDF_FORMFILLINFO(version=2)
    filler = raw.FPDFDOC_InitFormFillEnvironment(page.pdf, callbacks)
    place = np.rint([*grid.shift, *(grid.scale * page.get_size())]).astype(int).tolist()
    try:
        raw.FORM_OnAfterLoadPage(page, filler)
        raw.FPDF_FFLDraw(filler, bitmap, page, *place, 0, flags)
        raw.FORM_OnBeforeClosePage(page, filler)
    finally:
        raw.FPDFDOC_ExitFormFillEnvironment(filler)
