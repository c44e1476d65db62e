"""Taking back the last change, whatever it did."""

from contextlib import nullcontext

from samehand.collection import decisions, history
from samehand.collection.catalogue import among, pages_by_id
from samehand.collection.failures import forget_failures
from samehand.collection.history import READING_STEPS, Kind
from samehand.collection.indexing import read_waiting
from samehand.collection.readings import outdate, retire
from samehand.collection.removal import restore_pages
from samehand.collection.store import AMONG, Store, Transaction, numbers
from samehand.collection.uploaded_layouts import restore_layouts
from samehand.errors import UsageError
from samehand.pages.log import Log

_WITH_THEIR_REGIONS = (
    "SELECT other.id FROM pages AS page JOIN pages AS other USING (file, frame)"
    f" WHERE page.id {AMONG} AND (other.id = page.id OR page.region = '')"
)


def undo(store: Store, change: int | None) -> int:
    """Take back the last change, which must have that number if one is given. Counts its pages."""
    with store.reading() as db:
        last = history.last_change(db)
        needs_lock = history.changes_pages(db, last)
    with store.exclusive() if needs_lock else nullcontext():
        with store.writing() as db:
            if last != history.last_change(db) or change not in (None, last):
                raise UsageError("the collection has changed since, so nothing was undone")
            removed, steps = history.removed_by(db, last), history.steps_of(db, last)
            pages = set(history.undo(db, last))
            pages.update(page for kind, _, page, _ in steps if page or kind != Kind.LAYOUT)
            if removed:
                restore_pages(db, removed)
            _turn_back(db, {page: turn for kind, _, page, turn in steps if kind == Kind.TURN})
            reread = [
                page
                for kind, subject, _, replaced in steps
                if kind == Kind.LAYOUT and replaced
                for page in restore_layouts(db, subject, replaced)
            ]
            _take_out(db, [page for kind, _, page, _ in steps if kind == Kind.ADDED])
            decisions.write(db, [step for step in steps if step[0] not in READING_STEPS])
        if needs_lock:
            read_waiting(store, sorted({*pages, *reread}), Log())
    return len(pages)


def _turn_back(db: Transaction, turns: dict[int, str | None]) -> None:
    db.executemany("UPDATE pages SET turn = ?2 WHERE id = ?1", turns.items())
    outdate(db, [entry.id for entry in among(db, turns)])


def _take_out(db: Transaction, added: list[int]) -> None:
    if pages := db.column(_WITH_THEIR_REGIONS, numbers(added)):
        retire(db, pages)
        forget_failures(db, pages_by_id(db, pages))
