"""What people have decided beside labels, such as that a page is not by some writer."""

import json
from collections.abc import Iterable, Mapping

from samehand.collection.catalogue import among
from samehand.collection.history import Kind, put_steps
from samehand.collection.store import Store, Transaction
from samehand.pages.fragments import part_of
from samehand.pages.page import Box, Page

_PUT = "REPLACE INTO decisions VALUES (?, ?, ?, ?)"
_DROP = "DELETE FROM decisions WHERE (kind, subject, page) = (?, ?, ?)"

YES = "yes"
"""The value of a decision that is simply made or not."""


def decided(db: Transaction, kind: Kind, subject: object) -> dict[int, str]:
    """The decisions of one kind about a subject, by page."""
    query = "SELECT page, value FROM decisions WHERE kind = ? AND subject = ?"
    return dict(db.execute(query, kind, str(subject)))


def decide(db: Transaction, kind: Kind, subject: object, values: Mapping[int, str | None]) -> int:
    """Make decisions by page, or drop them with None, as one change. Counts those that differ."""
    old = decided(db, kind, subject)
    before = {page: old.get(page) for page, value in values.items() if old.get(page) != value}
    write(db, [(kind, str(subject), page, values[page]) for page in before])
    put_steps(db, kind, str(subject), before)
    return len(before)


def mark(db: Transaction, kind: Kind, subject: object, pages: Iterable[int], wanted: bool) -> int:
    """Like `decide`, for a decision that is simply made or not."""
    return decide(db, kind, subject, dict.fromkeys(pages, YES if wanted else None))


def write(db: Transaction, rows: list[tuple[Kind, str, int, str | None]]) -> None:
    """Store decisions, each as its kind, subject, page and value, with no record for `undo`."""
    db.executemany(_PUT, [row for row in rows if row[3] is not None])
    db.executemany(_DROP, [row[:3] for row in rows if row[3] is None])


def kept_pairs(store: Store) -> dict[tuple[int, int], tuple[Page, Page]]:
    """The duplicates that are both meant to be in a collection, by their ids, the lower first."""
    with store.reading() as db:
        query = "SELECT CAST(subject AS INTEGER), page FROM decisions WHERE kind = ?"
        pairs = db.execute(query, Kind.KEEP_BOTH).fetchall()
        pages = {entry.id: entry.page for entry in among(db, {n for pair in pairs for n in pair})}
    return {(a, b): (pages[a], pages[b]) for a, b in pairs if a in pages and b in pages}


def rejected_pages(store: Store, writer: str) -> list[Page]:
    """The pages that are said not to be by a writer."""
    with store.reading() as db:
        return [entry.page for entry in among(db, decided(db, Kind.NOT_BY, writer))]


def strike_out(
    db: Transaction, samples: Iterable[tuple[int, Box]], shape: str, wanted: bool
) -> int:
    """Strike out samples, each a page's id and a box, or bring them back. Counts the pages."""
    boxes = _struck(db, shape)
    for page, box in samples:
        own = boxes.setdefault(page, set())
        (own.add if wanted else own.discard)(box)
    values = {page: json.dumps(sorted(own)) if own else None for page, own in boxes.items()}
    return decide(db, Kind.STRUCK, shape, values)


def struck_out(db: Transaction, shape: str) -> list[Page]:
    """The samples that are struck out, as regions."""
    boxes = _struck(db, shape)
    return [
        part_of(e.page, e.page.frame, box) for e in among(db, boxes) for box in sorted(boxes[e.id])
    ]


def _struck(db: Transaction, shape: str) -> dict[int, set[Box]]:
    stored = decided(db, Kind.STRUCK, shape).items()
    return {page: {Box(*box) for box in json.loads(text)} for page, text in stored}
