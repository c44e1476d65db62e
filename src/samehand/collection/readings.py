"""Storing what a model made of each page, and changing from one model to another."""

import zlib
from collections.abc import Sequence

from samehand.collection.catalogue import STORED
from samehand.collection.store import AMONG, Transaction, numbers, tag
from samehand.model.encoders import Reading
from samehand.model.model import Model

SETTLED = "settled"
"""The setting that holds a digest of the last run's files, for as long as all are recorded."""
UNREAD = "NOT EXISTS (SELECT 1 FROM vectors WHERE page = pages.id AND model = ?)"
"""The condition on pages that a model, given by its `tag`, has not read."""


def put_reading(db: Transaction, page: int, model: Model, reading: Reading | None) -> None:
    """Store what a model made of a page, or None for no writing."""
    vector = b"" if reading is None else reading.vector.astype("<f4").tobytes()
    letters, length = (None, None) if reading is None else (reading.letters, reading.length)
    row = tag(model), page, letters, length, zlib.crc32(vector), vector
    db.execute("REPLACE INTO vectors VALUES (?, ?, ?, ?, ?, ?)", *row)
    if model.fingerprint == db.model.fingerprint:
        db.execute("UPDATE pages SET state = ? WHERE id = ?", "stored" if vector else "blank", page)
        db.outdate_cache()


def put_thumbnail(db: Transaction, page: int, jpeg: bytes) -> None:
    """Store a page's thumbnail."""
    db.execute("REPLACE INTO thumbnails VALUES (?, ?, ?)", page, zlib.crc32(jpeg), jpeg)


def thumbnail_of(db: Transaction, page: int) -> bytes | None:
    """A page's thumbnail."""
    jpeg: bytes | None = db.scalar("SELECT jpeg FROM thumbnails WHERE page = ?", page)
    return jpeg


def clear_pages(db: Transaction, pages: Sequence[int], state: str) -> None:
    """Drop pages' vectors and thumbnails, and leave them `waiting` or `removed`. Labels stay."""
    if not pages:
        return
    ids = numbers(pages)
    db.put_setting(SETTLED, "")
    if db.scalar(f"SELECT 1 FROM pages WHERE id {AMONG} AND {STORED}", ids):
        db.outdate_cache()
    db.execute(f"DELETE FROM vectors WHERE page {AMONG}", ids)
    db.execute(f"DELETE FROM thumbnails WHERE page {AMONG}", ids)
    db.execute(f"UPDATE pages SET state = ? WHERE id {AMONG}", state, ids)
    db.execute(
        f"UPDATE files SET whole = 0 WHERE id IN (SELECT file FROM pages WHERE id {AMONG})", ids
    )


def begin_refresh(db: Transaction, following: Model) -> None:
    """Start to gather another model's vectors beside the current ones, or go on doing so."""
    if db.scalar("SELECT fingerprint FROM models WHERE role = 'next'") != following.fingerprint:
        db.execute("DELETE FROM vectors WHERE model != ?", tag(db.model))
        db.put_model("next", following)


def finish_refresh(db: Transaction, model: Model) -> None:
    """Make `model` the current one, and drop every other's vectors."""
    db.execute("DELETE FROM vectors WHERE model != ?", tag(model))
    db.execute(
        "UPDATE pages SET state = coalesce((SELECT iif(length(vector), 'stored', 'blank')"
        " FROM vectors WHERE page = pages.id), 'waiting') WHERE state != 'removed'"
    )
    db.execute("DELETE FROM models")
    db.put_model("current", model)
    db.outdate_cache()
