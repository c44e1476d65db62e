"""Changing labels and removing pages, and taking either back."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from samehand.collection.store import Transaction

_SET = "UPDATE pages SET writer = ?, document = ?, standing = ? WHERE id = ?"
_RECORD = "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?)"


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
    """The number of the change that `undo` would take back, or 0. No number is used twice."""
    return db.scalar("SELECT max(change) FROM history") or 0


def put_labels(db: Transaction, labels: Mapping[int, Label], removed: Sequence[int] = ()) -> int:
    """Set pages' labels, and count those that differ. With pages `removed`, that is one change."""
    change, changed = db.setting("changes") + 1, 0
    db.executemany(_RECORD, [(change, page, *label_of(db, page), True) for page in removed])
    for page, label in labels.items():
        if (old := label_of(db, page)) != label:
            db.execute(_RECORD, change, page, *old, False)
            db.execute(_SET, *label, page)
            changed += 1
    if changed or removed:
        db.put_setting("changes", change)
    return changed


def removed_by(db: Transaction, change: int) -> list[int]:
    """The pages that a change removed."""
    return db.column("SELECT page FROM history WHERE change = ? AND removal", change)


def undo(db: Transaction, change: int) -> int:
    """Put back the labels that a change replaced, forget it, and count its pages."""
    query = "SELECT writer, document, standing, page FROM history WHERE change = ?"
    db.executemany(_SET, db.execute(query, change).fetchall())
    return db.execute("DELETE FROM history WHERE change = ?", change).rowcount
