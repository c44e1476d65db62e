"""Opening a PDF and its pages, one thread at a time."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from samehand.errors import PageError
from samehand.io.formats import MAX_FRAMES, check_frame, stamp_of

_PAGES_PER_OPENING = 32
"""A long file stays open for this many pages. Finding a late page takes a walk through the earlier
ones, but an open document keeps every image that it has read."""

_lock = threading.Lock()  # PDFium is not thread-safe, even across documents.
_kept: dict[tuple[int, ...], Any] = {}


def count_pages(file: BinaryIO) -> int:
    """The number of pages."""
    with _lock, closing(_open(file)) as document:
        count = len(document)
    if count > MAX_FRAMES:
        raise PageError(f"it has more than the limit of {MAX_FRAMES:,} pages; split it")
    return count


def page_labels(file: BinaryIO) -> list[str]:
    """What a viewer calls each page, such as `12r`. Empty where the file does not say."""
    with _lock, closing(_open(file)) as document:
        return [document.get_page_label(index) for index in range(len(document))]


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
def opened_page(file: BinaryIO, number: int) -> Iterator[Any]:
    """Hold the lock and yield a page."""
    key = (os.getpid(), number // _PAGES_PER_OPENING, *stamp_of(file))
    with _lock:
        document = _kept.pop(key) if key in _kept else _open(file)
        try:
            check_frame(number, len(document))
            with closing(document[number - 1]) as page:
                yield page
        finally:
            if _PAGES_PER_OPENING <= number < len(document):
                _kept[key] = document
            else:
                document.close()
            if len(_kept) > 2:  # Threads work on two groups of pages at most.
                _kept.pop(next(iter(_kept))).close()


@atexit.register
def _close_kept() -> None:
    """pypdfium2 prints a complaint about each document that is still open at exit."""
    with _lock:
        while _kept:
            _kept.popitem()[1].close()
