"""The record of each change, from which it is described and taken back."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

from samehand.collection.store import AMONG, Transaction, numbers

LABELS = "labels"
"""The setting that changes whenever a label does."""

_SET = "UPDATE pages SET writer = ?, document = ?, standing = ? WHERE id = ?"
_RECORD = "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?)"


class Standing(IntEnum):
    """Where a label came from. Only `overwrite` lets a lower one replace a higher."""

    FOUND = 0
    """From a labels.csv among the pages, or from the names of folders."""
    GIVEN = 1
    """From a table or a pattern that the user named."""
    HAND = 2
    CONFIRMED = 3


class Label(NamedTuple):
    """A page's writer and document, and their `Standing`."""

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


class Kind(StrEnum):
    """What a change can do to a page beside labelling or removing it."""

    ADDED = "added"
    TURN = "turn"
    LAYOUT = "layout"
    """The subject names an upload whose XML was replaced. The page is 0 if the upload is new."""
    NOT_BY = "not by"
    """The subject is a writer."""
    KEEP_BOTH = "keep both"
    """The subject is the id of its duplicate, which is the lower of the two."""
    MOVED = "moved"
    """The subject is a sorting's id, and the value says which hand the page was put with."""
    RUNS = "runs"
    """The subject is the id of a book's sorting, and the value is the page's runs, as JSON."""
    STRUCK = "struck"
    """The subject names a shape, or is empty for letters. The value is samples' boxes, as JSON."""
    DISCARDED = "discarded"
    """The subject is a sorting's id, and the page is 0."""


READING_STEPS = Kind.ADDED, Kind.TURN, Kind.LAYOUT
"""The kinds of step that have pages read. All the others are decisions."""


class Step(NamedTuple):
    """What a change did to some pages beside labelling or removing them, all alike."""

    kind: Kind
    subject: str
    stands: bool
    """Whether it made a decision, and did not drop one."""
    pages: int
    first: int
    """The id of the first of them."""


@dataclass(slots=True)
class Joined:
    """Several changes that one `undo` takes back."""

    change: int
    """Their number so far, or 0."""


_joined: ContextVar[Joined | None] = ContextVar("joined", default=None)


@contextmanager
def together(earlier: int = 0) -> Iterator[Joined]:
    """Make this thread's changes in the block one change, with the one numbered `earlier`.

    A page that others change meanwhile keeps its place in the order of changes.
    """
    joined = _joined.get() or Joined(earlier)
    token = _joined.set(joined)
    try:
        yield joined
    finally:
        _joined.reset(token)


def label_of(db: Transaction, page: int) -> Label:
    """A page's label."""
    query = "SELECT writer, document, standing FROM pages WHERE id = ?"
    return Label(*db.execute(query, page).fetchone())


def last_change(db: Transaction) -> int:
    """The number of the change that `undo` would take back, or 0. No number is used twice."""
    return max(db.scalar(f"SELECT max(change) FROM {table}") or 0 for table in ("history", "steps"))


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
        db.put_setting(LABELS, secrets.token_hex(8))
        _close(db, change)
    return changed


def put_steps(db: Transaction, kind: Kind, subject: str, replaced: Mapping[int, object]) -> None:
    """Record one change that did the same kind of thing to pages, with what each had before."""
    put_step_rows(db, [(kind, subject, page, value) for page, value in replaced.items()])


def put_step_rows(db: Transaction, steps: Sequence[tuple[Kind, str, int, object]]) -> None:
    """Record one change from its steps, each as `steps_of` gives it."""
    change = db.setting("changes") + 1
    db.executemany("INSERT INTO steps VALUES (?, ?, ?, ?, ?)", [(change, *step) for step in steps])
    if steps:
        _close(db, change)


def are_new(db: Transaction, file: int | None) -> bool:
    """Whether the change under way added all of a file's pages, and none was ever labelled."""
    added = "SELECT 1 FROM steps WHERE (change, kind, subject, page) = (?, ?, '', pages.id)"
    older = f"state != 'removed' AND NOT EXISTS ({added}) OR id IN (SELECT page FROM history)"
    query = f"SELECT 1 FROM pages WHERE file = ? AND ({older})"
    return not db.scalar(query, file, _change_under_way(), Kind.ADDED)


def forget_upload(db: Transaction, subject: str, pages: Sequence[int]) -> None:
    """Drop an upload that turned out to be of no use from the change that is adding it."""
    steps = "DELETE FROM steps WHERE (change, kind, subject) = (?, ?, ?)"
    db.execute(f"{steps} AND page {AMONG}", _change_under_way(), Kind.ADDED, "", numbers(pages))
    db.execute(steps, _change_under_way(), Kind.LAYOUT, subject)


def _change_under_way() -> int:
    return joined.change if (joined := _joined.get()) else 0


def _close(db: Transaction, change: int) -> None:
    """End a change. Within `together`, the earlier part takes its number."""
    db.put_setting("changes", change)
    if (joined := _joined.get()) is None:
        return
    earlier, joined.change = joined.change, change
    moved = "SET change = ?2 WHERE change = ?1 AND ?1 < ?2 AND"
    db.execute(
        f"UPDATE OR REPLACE history {moved} page NOT IN"
        " (SELECT page FROM history WHERE change > ?1 AND (change < ?2 OR removal))",
        *(earlier, change),
    )
    db.execute(
        f"UPDATE OR REPLACE steps {moved} (kind, subject, page) NOT IN"
        " (SELECT kind, subject, page FROM steps WHERE change > ?1 AND change < ?2)",
        *(earlier, change),
    )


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


def last_steps(db: Transaction) -> list[Step]:
    """What else the last change did, the most pages first. Blank pages do not count as added."""
    rows = db.execute(
        "SELECT kind, iif(kind = ?3, '', subject), value NOT NULL, count(*), min(page) FROM steps"
        " LEFT JOIN decisions USING (kind, subject, page) WHERE change = ?1"
        " AND (kind != ?2 OR (SELECT state FROM pages WHERE id = page) != 'blank')"
        " AND (kind != ?3 OR page) GROUP BY 1, 2, 3 ORDER BY 4 DESC, 5",
        *(last_change(db), Kind.ADDED, Kind.LAYOUT),
    )
    return [Step(Kind(kind), subject, bool(stands), *rest) for kind, subject, stands, *rest in rows]


def steps_of(db: Transaction, change: int) -> list[tuple[Kind, str, int, str | None]]:
    """Each step of a change: its kind, subject and page, and what it replaced."""
    query = "SELECT kind, subject, page, replaced FROM steps WHERE change = ?"
    return db.execute(query, change).fetchall()


def changes_pages(db: Transaction, change: int) -> bool:
    """Whether a change added or removed pages, or had some read again."""
    query = "SELECT 1 FROM steps WHERE change = ? AND kind IN (?, ?, ?)"
    return bool(db.scalar(query, change, *READING_STEPS) or removed_by(db, change))


def removed_by(db: Transaction, change: int) -> list[int]:
    """The pages that a change removed."""
    return db.column("SELECT page FROM history WHERE change = ? AND removal", change)


def undo(db: Transaction, change: int) -> list[int]:
    """Put back the labels that a change replaced, and forget it. Returns those pages."""
    query = "SELECT writer, document, standing, page FROM history WHERE change = ?"
    if rows := db.execute(query, change).fetchall():
        db.executemany(_SET, rows)
        db.put_setting(LABELS, secrets.token_hex(8))
    for table in "history", "steps":
        db.execute(f"DELETE FROM {table} WHERE change = ?", change)
    return [row[-1] for row in rows]
