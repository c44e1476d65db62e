"""Writing down files, their pages and what was read from them."""

import os
import zlib
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from samehand.collection.catalogue import AMONG, folded, numbers, part_columns
from samehand.collection.roots import Roots
from samehand.collection.store import outdate_cache, put_model, put_setting, scalar, tag
from samehand.model.encoders import Reading
from samehand.model.model import Model
from samehand.pages.folders import printable
from samehand.pages.fragments import is_local
from samehand.pages.page import Page

Stamp = tuple[int, int, str]
"""A file's size and time, and those of XML beside it. While it stays, the file is not opened."""

SETTLED = "settled"
"""The setting that holds a digest of the last run's files, for as long as all are recorded."""


class Digest(NamedTuple):
    """SHA-256 of a file, and of the layout file that limits it."""

    content: str
    layout: str | None


class File(NamedTuple):
    """A stored file."""

    id: int
    name: str
    source: str
    stamp: Stamp
    digest: Digest | None
    displaced: bool


def settled_files(db: Connection, roots: Roots) -> dict[str, Stamp]:
    """The stamp of each file whose pages are all recorded, by its source."""
    query = "SELECT root, path, target, size, modified, beside FROM files WHERE whole"
    source = roots.source
    return {source(row[0], row[1], row[2]): row[3:] for row in db.execute(query)}


def files(db: Connection, roots: Roots) -> list[File]:
    """Every file that was ever recorded."""
    rows = db.execute(
        "SELECT id, root, path, target, size, modified, beside, hash, layout_hash, displaced"
        " FROM files"
    )
    return [
        File(
            number,
            roots.name(root, path),
            roots.source(root, path, target),
            (size, modified, beside),
            Digest(content, layout) if content else None,
            bool(displaced),
        )
        for number, root, path, target, size, modified, beside, content, layout, displaced in rows
    ]


def place_file(
    db: Connection, roots: Roots, file: int | None, root: int | None, path: str, source: str
) -> int:
    """Say where a file is, recording it if it is new. Returns its id."""
    folder = "" if root is None else roots.path(root)
    target = None if root is not None and folder + path == source else os.fsencode(source)
    name = folded(os.path.join(os.path.basename(folder[:-1]), path))
    inserted = db.execute(
        "INSERT INTO files (id, root, path, target, folded, size, modified, beside)"
        " VALUES (?, ?, ?, ?, ?, 0, 0, '') ON CONFLICT (id) DO UPDATE SET root = excluded.root,"
        " path = excluded.path, target = excluded.target, folded = excluded.folded, displaced = 0",
        (file, root, path, target, name),
    )
    return file or inserted.lastrowid or 0


def stamp_file(db: Connection, file: int, stamp: Stamp) -> None:
    """Record the stamp that a file has now."""
    db.execute("UPDATE files SET size = ?, modified = ?, beside = ? WHERE id = ?", (*stamp, file))


def digest_file(db: Connection, file: int, digest: Digest) -> None:
    """Record the content that a file has now."""
    db.execute("UPDATE files SET hash = ?, layout_hash = ? WHERE id = ?", (*digest, file))


def displace_file(db: Connection, file: int) -> None:
    """Set aside a file that another has overwritten. Its labels wait for its content to return."""
    db.execute("UPDATE files SET displaced = 1 WHERE id = ?", (file,))
    clear_pages(db, pages_of(db, file), "removed")


def pages_of(db: Connection, file: int) -> list[int]:
    """The ids of a file's pages, but for those removed."""
    query = "SELECT id FROM pages WHERE file = ? AND +state != 'removed'"
    return [page for (page,) in db.execute(query, (file,))]


def labelled_frames(db: Connection, file: int) -> int:
    """How many pages a file was last known to have, or 0 unless it is whole and has labels."""
    query = (
        "SELECT max(max(frame), 1) * (count(writer) > 0) FROM pages JOIN files ON files.id = file"
        " WHERE file = ? AND whole AND +state != 'removed'"
    )
    return scalar(db, query, file) or 0


def add_pages(db: Connection, file: int, pages: Iterable[Page], frames: int, whole: bool) -> None:
    """Record pages of a file that has so many `frames`, and retire any that it no longer has."""
    low, high = (1, frames) if frames > 1 else (0, 0)
    query = "SELECT id FROM pages WHERE file = ? AND frame NOT BETWEEN ? AND ?"
    clear_pages(db, [page for (page,) in db.execute(query, (file, low, high))], "removed")
    db.executemany(
        "INSERT INTO pages (file, frame, region, state) VALUES (?, ?, ?, 'waiting')"
        " ON CONFLICT (file, frame, region) DO UPDATE SET state = 'waiting'"
        " WHERE state = 'removed'",
        [(file, *part_columns(page)) for page in pages],
    )
    if whole:
        db.execute("UPDATE files SET whole = 1 WHERE id = ?", (file,))


def clear_pages(db: Connection, pages: Sequence[int], state: str) -> None:
    """Drop pages' vectors and thumbnails, and leave them `waiting` or `removed`. Labels stay."""
    if not pages:
        return
    ids = (numbers(pages),)
    put_setting(db, SETTLED, "")
    if scalar(db, f"SELECT 1 FROM pages WHERE id {AMONG} AND +state = 'stored'", *ids):
        outdate_cache(db)
    db.execute(f"DELETE FROM vectors WHERE page {AMONG}", ids)
    db.execute(f"DELETE FROM thumbnails WHERE page {AMONG}", ids)
    db.execute(f"UPDATE pages SET state = ? WHERE id {AMONG}", (state, *ids))
    db.execute(
        f"UPDATE files SET whole = 0 WHERE id IN (SELECT file FROM pages WHERE id {AMONG})", ids
    )


def put_reading(
    db: Connection, page: int, model: Model, reading: Reading | None, *, current: bool
) -> None:
    """Store what a model made of a page, None for no writing. Only a `current` one is searched."""
    vector = b"" if reading is None else reading.vector.astype("<f4").tobytes()
    letters, length = (None, None) if reading is None else (reading.letters, reading.length)
    row = tag(model), page, letters, length, zlib.crc32(vector), vector
    db.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?, ?, ?)", row)
    if current:
        db.execute(
            "UPDATE pages SET state = ? WHERE id = ?", ("stored" if vector else "blank", page)
        )


def put_thumbnail(db: Connection, page: int, jpeg: bytes) -> None:
    """Store a page's thumbnail."""
    db.execute("REPLACE INTO thumbnails VALUES (?, ?, ?)", (page, zlib.crc32(jpeg), jpeg))


def failure_name(page: Page) -> str:
    """What a page's failure is recorded under: the same from any working folder."""
    return printable(page.key) if is_local(page) else page.name


def put_failure(db: Connection, name: str, cause: str) -> None:
    """Record why a file or page could not be read."""
    db.execute("REPLACE INTO failures VALUES (?, ?)", (name, printable(cause)))


def forget_failures(db: Connection, names: Iterable[str]) -> None:
    """Drop the record of these failures."""
    db.executemany("DELETE FROM failures WHERE page = ?", [(name,) for name in names])


def begin_refresh(db: Connection, current: Model, following: Model) -> None:
    """Start to gather another model's vectors beside the current ones, or go on doing so."""
    if scalar(db, "SELECT fingerprint FROM models WHERE role = 'next'") != following.fingerprint:
        db.execute("DELETE FROM vectors WHERE model != ?", (tag(current),))
        put_model(db, "next", following)


def finish_refresh(db: Connection, model: Model) -> None:
    """Make `model` the current one, and drop every other's vectors."""
    db.execute("DELETE FROM vectors WHERE model != ?", (tag(model),))
    db.execute(
        "UPDATE pages SET state = coalesce((SELECT iif(length(vector), 'stored', 'blank')"
        " FROM vectors WHERE page = pages.id), 'waiting') WHERE state != 'removed'"
    )
    db.execute("DELETE FROM models")
    put_model(db, "current", model)
    outdate_cache(db)
