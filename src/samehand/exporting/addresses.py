"""The addresses by which exported files point at images and canvases."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from samehand.io.download import is_url
from samehand.pages.fragments import bare_name, is_local
from samehand.pages.label_export import file_cell
from samehand.pages.page import Page

_IN_URL = "%/:?#[]@!$&'()*+,;="  # Characters that an address may hold as they are.


def image_address(page: Page, start: Path | str) -> str | None:
    """A page's address, or None if it has none.

    A local image's leads from `start`: a folder on disk, or the folders that begin its name.
    """
    frame = f"#page={page.frame}" if page.frame else ""
    if not is_local(page):
        return as_url(page.source) + frame if is_url(page.source) else None
    name = bare_name(page)
    if isinstance(start, str):
        name = name.removeprefix(start)
    else:
        name = file_cell(Page(name, page.source), start)
        if Path(name).is_absolute():  # It would lead nowhere once the file is published.
            with suppress(ValueError):  # They are on different drives.
                name = os.path.relpath(name, start)
    return quote(os.fsencode(name.replace(os.sep, "/"))) + frame


def canvas_address(page: Page) -> str | None:
    """The id of a page's canvas, if it has one."""
    return as_url(page.canvas.id) if page.canvas and page.canvas.id else None


def as_url(address: str) -> str:
    """An address with its spaces and accents percent-encoded."""
    return quote(address, _IN_URL)
