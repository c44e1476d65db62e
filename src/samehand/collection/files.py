"""The table of files: where each is, what it holds, and which of its pages are recorded."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from samehand.collection.catalogue import folded, part_columns
from samehand.collection.readings import clear_pages
from samehand.collection.store import Transaction
from samehand.collection.survey import Stamp
from samehand.pages.decode import content_hash, layout_file
from samehand.pages.fragments import part_of
from samehand.pages.page import Page


class Digest(NamedTuple):
    """SHA-256 of a file, and of the layout file that limits it."""

    content: str
    layout: str | None


class File(NamedTuple):
    """A stored file."""

    id: int
    source: str
    stamp: Stamp
    digest: Digest | None
    displaced: bool


def digest_of(page: Page, *, layout: bool) -> Digest:
    """Hash a page's file, and its layout file. Raises `PageError`."""
    xml = layout_file(part_of(page, None, None)) if layout else None
    return Digest(content_hash(page), content_hash(Page(xml, xml)) if xml else None)


def settled_files(db: Transaction) -> dict[str, Stamp]:
    """The stamp of each file whose pages are all recorded, by its source."""
    query = "SELECT root, path, target, size, modified, beside FROM files WHERE whole"
    return {db.roots.source(*row[:3]): row[3:] for row in db.execute(query)}


def all_files(db: Transaction) -> list[File]:
    """Every file that was ever recorded."""
    rows = db.execute(
        "SELECT id, displaced, hash, layout_hash, size, modified, beside, root, path, target"
        " FROM files"
    )
    found = []
    for number, displaced, content, layout, size, modified, beside, *place in rows:
        stamp, digest = (size, modified, beside), Digest(content, layout) if content else None
        found.append(File(number, db.roots.source(*place), stamp, digest, displaced))
    return found


def put_file(
    db: Transaction, file: int | None, root: int | None, path: str, source: str, stamp: Stamp
) -> int:
    """Say where a file is and what stamp it has, recording it if it is new. Returns its id."""
    folder = "" if root is None else db.roots.path(root)
    target = None if root is not None and folder + path == source else os.fsencode(source)
    name = folded(os.path.join(os.path.basename(folder[:-1]), path))
    inserted = db.execute(
        "INSERT INTO files (id, root, path, target, folded, size, modified, beside)"
        " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE SET displaced = 0,"
        " (root, path, target, folded, size, modified, beside) = (?2, ?3, ?4, ?5, ?6, ?7, ?8)",
        *(file, root, path, target, name, *stamp),
    )
    return file or inserted.lastrowid or 0


def put_digest(db: Transaction, file: int | None, digest: Digest) -> None:
    """Record the content that a file has now."""
    db.execute("UPDATE files SET hash = ?, layout_hash = ? WHERE id = ?", *digest, file)


def add_pages(db: Transaction, file: int, pages: Iterable[Page], frames: int, whole: bool) -> None:
    """Record pages of a file that has so many `frames`, and retire any that it no longer has."""
    low, high = (1, frames) if frames > 1 else (0, 0)
    query = "SELECT id FROM pages WHERE file = ? AND frame NOT BETWEEN ? AND ?"
    clear_pages(db, db.column(query, file, low, high), "removed")
    db.executemany(
        "INSERT INTO pages (file, frame, region, state) VALUES (?, ?, ?, 'waiting')"
        " ON CONFLICT (file, frame, region) DO UPDATE SET state = 'waiting'"
        " WHERE state = 'removed'",
        [(file, *part_columns(page)) for page in pages],
    )
    if whole:
        db.execute("UPDATE files SET whole = 1 WHERE id = ?", file)
