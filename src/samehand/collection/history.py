"""Changing labels, and changing them back."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from samehand.collection.store import Transaction

_SET = "UPDATE pages SET writer = ?, document = ?, standing = ? WHERE id = ?"


class Standing(IntEnum):
    """Where a label came from. None replaces one of higher standing unless it is forced to."""

    FOUND = 0
    """From a labels.csv among the pages, or from the names of folders."""
    GIVEN = 1
    """From a table or a pattern that the user named."""
    HAND = 2
    CONFIRMED = 3


class Label(NamedTuple):
    """What is known of a page, and on what authority."""

    writer: str | None
    document: str | None
    standing: int


def label_of(db: Transaction, page: int) -> Label:
    """A page's label."""
    query = "SELECT writer, document, standing FROM pages WHERE id = ?"
    return Label(*db.execute(query, page).fetchone())


def last_change(db: Transaction) -> int:
    """The number of the change that `undo` would take back, or 0."""
    return db.scalar("SELECT max(change) FROM history") or 0


def put_labels(db: Transaction, labels: Mapping[int, Label]) -> int:
    """Set pages' labels as one change, and count those that differ."""
    change, changed = last_change(db) + 1, 0
    for page, label in labels.items():
        if (old := label_of(db, page)) != label:
            db.execute("INSERT INTO history VALUES (?, ?, ?, ?, ?)", change, page, *old)
            db.execute(_SET, *label, page)
            changed += 1
    return changed


def undo(db: Transaction) -> int:
    """Take back the last change, and count its pages."""
    change = last_change(db)
    query = "SELECT writer, document, standing, page FROM history WHERE change = ?"
    db.executemany(_SET, db.execute(query, change).fetchall())
    return db.execute("DELETE FROM history WHERE change = ?", change).rowcount
