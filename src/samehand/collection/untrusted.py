"""Reading from a collection that a report names: read-only, with no migration, and timed."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from samehand.collection.roots import UPLOADS
from samehand.pages.folders import COLLECTION_MARK

_SECONDS = 5.0  # For one query. The database may be a stranger's, with a view that never ends.
_MAX_ROOTS = 10_000


def scan_folders(collection: str) -> list[str]:
    """The folders where a collection's scans may be. They need not exist."""
    folders = [os.path.join(collection, UPLOADS)]
    for path, nearby in _query(collection, f"SELECT path, nearby FROM roots LIMIT {_MAX_ROOTS}"):
        if isinstance(path, bytes) and isinstance(nearby, bytes):
            folders += [os.path.join(collection, os.fsdecode(nearby)), os.fsdecode(path)]
    return folders


def stored_model(collection: str, fingerprint: str) -> bytes | None:
    """The file of the collection's model, if that has this fingerprint."""
    query = "SELECT content FROM models WHERE fingerprint = ? LIMIT 1"
    found = [content for (content,) in _query(collection, query, fingerprint)]
    return found[0] if found and isinstance(found[0], bytes) else None


def _query(collection: str, query: str, *values: object) -> list[Any]:
    """No rows where the database is damaged."""
    address = Path(collection, COLLECTION_MARK).resolve().as_uri() + "?mode=ro&immutable=1"
    deadline = time.monotonic() + _SECONDS
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as db:
        db.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        db.execute("PRAGMA trusted_schema = OFF")
        db.execute("PRAGMA temp_store = MEMORY")
        return db.execute(query, values).fetchall()
    return []
