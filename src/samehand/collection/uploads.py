"""Files that a collection keeps in its own folder."""

import hashlib
import io
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from samehand.collection.catalogue import STORED, Entry, among, file_at, pages_of
from samehand.collection.failures import forget_failures
from samehand.collection.readings import retire
from samehand.collection.store import Store
from samehand.errors import UsageError
from samehand.files import atomic_write
from samehand.pages.folders import printable
from samehand.pages.page import Page

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*#]')
_NAME_BYTES = 200  # Disks allow 255.


def keep_files(store: Store, files: Iterable[tuple[str, bytes | BinaryIO]]) -> list[Page]:
    """Copy in each pair of a name and its content. Raises `UsageError` for anything else."""
    copies = []
    for file in files if isinstance(files, Iterable) else [files]:
        match file:
            case str(name), content if isinstance(content, bytes) or hasattr(content, "readinto"):
                copies.append(_keep_file(store, name, content))
            case _:
                raise UsageError("files are pairs of a name and its bytes, or a binary file")
    return copies


def _keep_file(store: Store, name: str, content: bytes | BinaryIO) -> Page:
    """Copy a file in, below its hash, so that two of one name never overwrite each other."""
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    name = _UNSAFE.sub("_", re.split(r"[/\\]", printable(name))[-1])
    name = name.encode()[-_NAME_BYTES:].decode(errors="ignore").strip(". ") or "page"
    path = Path(store.uploads, digest[:12], name)
    if not path.exists():
        file.seek(0)
        with atomic_write(path) as copy:
            shutil.copyfileobj(file, copy)
    return Page(name, str(path))


def keep_pixels(store: Store, page: Page) -> Page:
    """A page that was given in memory, as a file of the collection's."""
    assert page.pixels is not None
    png = io.BytesIO()
    Image.fromarray(page.pixels).save(png, "PNG")
    kept = _keep_file(store, "image.png", png)
    return Page(
        kept.name, kept.source, None, page.region, page.writer, page.document, turn=page.turn
    )


def keep_useful(store: Store, copies: list[Page]) -> list[Entry]:
    """The pages with writing in files that were copied in and indexed. Other copies are deleted."""
    added: list[Entry] = []
    with store.exclusive(), store.writing() as db:
        for copy in dict.fromkeys(copies):
            pages = pages_of(db, file_at(db, copy.source))
            added += (stored := among(db, pages, STORED))
            if not stored:
                retire(db, pages)
                forget_failures(db, [copy])
                (path := Path(copy.source)).unlink(missing_ok=True)
                if not any(path.parent.iterdir()):
                    path.parent.rmdir()
    return added
