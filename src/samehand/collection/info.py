"""What a collection holds, and what it needs."""

import os
from dataclasses import dataclass

from samehand.collection import cache
from samehand.collection.catalogue import count, writers
from samehand.collection.store import Transaction
from samehand.pages.folders import printable
from samehand.pages.page import Skipped


@dataclass(frozen=True, slots=True)
class Info:
    """What a collection holds."""

    pages: int
    labelled: int
    writers: int
    blank: int
    waiting: int
    """Pages that were found but not yet read."""
    model: str
    method: str
    outdated: bool
    format: int
    folders: tuple[str, ...]
    failures: tuple[Skipped, ...]
    notes: tuple[str, ...]


def describe(db: Transaction) -> Info:
    """Count a collection's pages, and say what it needs."""
    model, counts = db.model, writers(db)
    pages, blank, waiting = (count(db, state) for state in ("stored", "blank", "waiting"))
    used = db.column("SELECT id FROM roots WHERE id IN (SELECT root FROM files)")
    folders = dict.fromkeys(map(db.roots.path, used))
    notes = [f"{printable(f)} cannot be reached now." for f in folders if not os.path.isdir(f)]
    if model.outdated:
        notes.append(f"An earlier release read these pages. {db.store.refresh_advice(model)}")
    if following := db.scalar("SELECT name FROM models WHERE role = 'next'"):
        notes.append(f"A refresh is unfinished: index with --model {following} to go on.")
    elif waiting or (pages and not model.outdated and cache.cached(db) is None):
        notes.append("Indexing has not finished: run 'samehand index' to go on.")
    failures = tuple(Skipped(*row) for row in db.execute("SELECT * FROM failures"))
    return Info(
        *(pages, sum(counts.values()), len(counts), blank, waiting),
        *(model.name, model.method, model.outdated, db.scalar("PRAGMA user_version")),
        *(tuple(map(printable, folders)), failures, tuple(notes)),
    )
