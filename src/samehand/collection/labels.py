"""Changing labels, and changing them back."""

from collections.abc import Iterable
from enum import IntEnum
from sqlite3 import Connection
from typing import NamedTuple

from samehand.collection.store import scalar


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


def label_of(db: Connection, page: int) -> Label:
    """A page's label."""
    query = "SELECT writer, document, standing FROM pages WHERE id = ?"
    return Label(*db.execute(query, (page,)).fetchone())


def last_change(db: Connection) -> int:
    """The number of the change that `undo` would take back, or 0."""
    return scalar(db, "SELECT max(change) FROM history") or 0


def put_labels(db: Connection, labels: Iterable[tuple[int, Label]]) -> int:
    """Set pages' labels as one change, and count those that differ."""
    change, changed = last_change(db) + 1, 0
    for page, label in labels:
        if (old := label_of(db, page)) != label:
            db.execute("INSERT INTO history VALUES (?, ?, ?, ?, ?)", (change, page, *old))
            _set(db, page, label)
            changed += 1
    return changed


def offer_labels(
    db: Connection, offers: Iterable[tuple[int, Label]], *, force: bool
) -> tuple[int, list[int]]:
    """Take labels from a table. Returns the count changed, and the pages that kept another."""
    taken, kept = [], []
    for page, offer in offers:
        old = label_of(db, page)
        writer, document = offer.writer or old.writer, offer.document or old.document
        if writer == old.writer:
            standing = max(old.standing, offer.standing) if offer.writer else old.standing
            taken.append((page, Label(writer, document, standing)))
        elif force or offer.standing >= old.standing:
            taken.append((page, Label(writer, document, offer.standing)))
        else:
            taken.append((page, old._replace(document=document)))
            kept.append(page)
    return put_labels(db, taken), kept


def undo(db: Connection) -> int:
    """Take back the last change, and count its pages."""
    change = last_change(db)
    query = "SELECT page, writer, document, standing FROM history WHERE change = ?"
    rows = db.execute(query, (change,)).fetchall()
    for page, *label in rows:
        _set(db, page, Label(*label))
    db.execute("DELETE FROM history WHERE change = ?", (change,))
    return len(rows)


def _set(db: Connection, page: int, label: Label) -> None:
    query = "UPDATE pages SET writer = ?, document = ?, standing = ? WHERE id = ?"
    db.execute(query, (label.writer, label.document, int(label.standing), page))
