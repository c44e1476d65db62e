"""PDF pages, drawn by PDFium on the pixel grid of the scan that they hold.

Drawing gives what a viewer shows of stencil masks, inverted images and layers. With each pixel of
the scan laid exactly on one of ours, nothing is resampled and a bilevel scan stays bilevel.
"""

from samehand.io.pdf.documents import count_pages, page_labels
from samehand.io.pdf.drawing import open_pdf

__all__ = ["count_pages", "open_pdf", "page_labels"]
