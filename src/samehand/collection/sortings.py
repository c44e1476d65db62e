"""Storing sortings into hands. They are guesses, so they are kept apart from the labels."""

import io
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samehand.collection.history import Kind, Standing
from samehand.collection.store import AMONG, Transaction, numbers

_COLUMNS = "id, name, made, in_order, pages, hands"


@dataclass(frozen=True, slots=True)
class Saved:
    """A stored sorting, without its guesses."""

    id: int
    name: str
    made: str
    """In ISO 8601."""
    in_order: bool
    """Whether its pages were read as a book."""
    pages: int
    hands: int
    """How many hands it is cut into, before any correction."""


def save(
    db: Transaction, name: str, in_order: bool, pages: int, hands: int, guesses: dict[str, Any]
) -> int:
    """Store a sorting, whose `guesses` are arrays, and return its id."""
    np.savez(content := io.BytesIO(), allow_pickle=False, **guesses)
    row = name, datetime.now().astimezone().isoformat(), in_order, pages, hands, content.getvalue()
    return db.execute("INSERT INTO sortings VALUES (NULL, ?, ?, ?, ?, ?, ?)", *row).lastrowid or 0


def listed(db: Transaction) -> list[Saved]:
    """The sortings that have not been discarded, the latest first."""
    discarded = "SELECT CAST(subject AS INTEGER) FROM decisions WHERE kind = ?"
    query = f"SELECT {_COLUMNS} FROM sortings WHERE id NOT IN ({discarded}) ORDER BY id DESC"
    return [Saved(*row) for row in db.execute(query, Kind.DISCARDED)]


def guesses_of(db: Transaction, sorting: int) -> dict[str, NDArray[Any]]:
    """The arrays that were saved."""
    content = db.scalar("SELECT guesses FROM sortings WHERE id = ?", sorting)
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        return dict(archive)


def set_hands(db: Transaction, sorting: int, hands: int) -> None:
    """Remember how many hands a sorting is cut into."""
    db.execute("UPDATE sortings SET hands = ? WHERE id = ?", hands, sorting)


def confirmed_writers(db: Transaction) -> dict[int, str]:
    """The writer of each page whose label is confirmed."""
    query = "SELECT id, writer FROM pages WHERE standing = ? AND writer NOT NULL"
    return dict(db.execute(query, Standing.CONFIRMED))


def rejections(db: Transaction) -> list[tuple[int, str]]:
    """Each page that is said not to be by a writer, with that writer."""
    return db.execute("SELECT page, subject FROM decisions WHERE kind = ?", Kind.NOT_BY).fetchall()


def removed_pages(db: Transaction) -> list[int]:
    """The pages that are no longer in the collection."""
    return db.column("SELECT id FROM pages WHERE state = 'removed'")


def writer_counts(db: Transaction, pages: list[int]) -> dict[str, int]:
    """How many of some pages each writer has, the most first."""
    query = f"SELECT writer, count(*) FROM pages WHERE id {AMONG} AND writer NOT NULL GROUP BY 1"
    return dict(db.execute(f"{query} ORDER BY 2 DESC, 1", numbers(pages)))


def regions_on(db: Transaction, pages: list[int]) -> list[int]:
    """The other regions that are stored on the images of some pages."""
    return db.column(
        "SELECT other.id FROM pages AS page JOIN pages AS other USING (file, frame)"
        f" WHERE page.id {AMONG} AND other.id != page.id AND other.region != ''",
        numbers(pages),
    )
