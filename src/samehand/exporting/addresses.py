"""The addresses by which exported files point at images and canvases."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from samehand.errors import PageError
from samehand.io.download import is_url
from samehand.pages.fragments import bare_name, is_local
from samehand.pages.label_export import file_cell
from samehand.pages.page import Page
from samehand.pages.sources import list_files

_IN_URL = "%/:?#[]@!$&'()*+,;="  # Characters that an address may hold as they are.


def image_address(page: Page, folder: Path) -> str | None:
    """A page's address from `folder`. None if it has none."""
    frame = f"#page={page.frame}" if page.frame else ""
    if not is_local(page):
        return quote(page.source, _IN_URL) + frame if is_url(page.source) else None
    name = file_cell(Page(bare_name(page), page.source), folder)
    if Path(name).is_absolute():  # It would lead nowhere once the file is published.
        with suppress(ValueError):  # They are on different drives.
            name = os.path.relpath(name, folder)
    return quote(os.fsencode(name.replace(os.sep, "/"))) + frame


class Canvases:
    """Finds the ids of canvases. A collection that 0.1.0 made did not keep them."""

    def __init__(self) -> None:
        self._manifests: dict[str, dict[str, Page]] = {}
        self._lock = threading.Lock()

    def address(self, page: Page) -> str | None:
        """The id of a page's canvas, if it has one. Raises `PageError`."""
        canvas = page.canvas
        if canvas and canvas.id is None:
            with self._lock:
                if canvas.manifest not in self._manifests:
                    listed = list_files(canvas.manifest).pages
                    self._manifests[canvas.manifest] = {other.source: other for other in listed}
            if page.source not in self._manifests[canvas.manifest]:
                raise PageError("its manifest is out of reach, or no longer holds it")
            canvas = self._manifests[canvas.manifest][page.source].canvas
        return quote(canvas.id, _IN_URL) if canvas and canvas.id else None
