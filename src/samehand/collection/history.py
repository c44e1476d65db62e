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


class Effect(NamedTuple):
    """What a change did to some pages, all alike."""

    before: str | None
    after: str | None
    """Their writer before the change, and after it."""
    confirmed: bool
    """Whether it confirmed their label."""
    removed: bool
    pages: int
    first: int
    """The id of the first of them."""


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


def last_effects(db: Transaction) -> list[Effect]:
    """What the last change did, the most pages first."""
    rows = db.execute(
        "SELECT history.writer, pages.writer, pages.standing = ?1 AND (history.standing != ?1"
        " OR history.writer IS NOT pages.writer), removal, count(*), min(page)"
        " FROM history JOIN pages ON pages.id = page WHERE change = ?2"
        " GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC, 6",
        Standing.CONFIRMED,
        last_change(db),
    )
    return [Effect(old, new, bool(sure), bool(gone), *rest) for old, new, sure, gone, *rest in rows]


def extend_last(db: Transaction, earlier: int) -> None:
    """Make an earlier change part of the last, but for pages that were changed in between."""
    db.execute(
        "UPDATE OR REPLACE history SET change = ?2 WHERE change = ?1 AND ?1 < ?2 AND page NOT IN"
        " (SELECT page FROM history WHERE change > ?1 AND (change < ?2 OR removal))",
        earlier,
        last_change(db),
    )


def removed_by(db: Transaction, change: int) -> list[int]:
    """The pages that a change removed."""
    return db.column("SELECT page FROM history WHERE change = ? AND removal", change)


def undo(db: Transaction, change: int) -> int:
    """Put back the labels that a change replaced, forget it, and count its pages."""
    query = "SELECT writer, document, standing, page FROM history WHERE change = ?"
    db.executemany(_SET, db.execute(query, change).fetchall())
    return db.execute("DELETE FROM history WHERE change = ?", change).rowcount
