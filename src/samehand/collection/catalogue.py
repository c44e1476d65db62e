"""Looking up a collection's pages."""

import json
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from samehand.collection.labels import Standing
from samehand.collection.roots import Roots
from samehand.collection.store import scalar
from samehand.pages.folders import printable
from samehand.pages.page import Box, Page

KEPT = "state != 'removed'"
"""The condition on pages that belong to the collection, read or not."""
AMONG = "IN (SELECT value FROM json_each(?))"
"""Follows a column, with `numbers` as its value. SQLite limits how many values a query takes."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A page of a collection."""

    id: int
    """Never changes, and is never given to another page."""
    page: Page
    content_hash: str | None
    """SHA-256 of its whole file when that was read."""
    by_hand: bool
    """Whether its label was set or confirmed by hand, so that no table replaces it."""
    confirmed: bool


def numbers(ids: Iterable[int]) -> str:
    """The value for `AMONG`."""
    return json.dumps(list(ids))


def folded(text: str) -> str:
    """A name as it is searched for."""
    return unicodedata.normalize("NFC", printable(text)).casefold()


def part_columns(page: Page) -> tuple[int, str]:
    """A page's frame and region as they are stored."""
    return page.frame or 0, ",".join(map(str, page.region or ()))


def entries(db: Connection, roots: Roots, where: str, *values: object) -> Iterator[Entry]:
    """The pages that meet an SQL condition on `pages` and `files`."""
    rows = db.execute(
        "SELECT pages.id, root, path, target, frame, region, writer, document, hash, standing"
        f" FROM pages JOIN files ON files.id = file WHERE {where}",
        values,
    )
    for number, root, path, target, frame, region, writer, document, digest, standing in rows:
        name, source = roots.name(root, path), roots.source(root, path, target)
        box = Box(*map(int, region.split(","))) if region else None
        if frame or box:
            name += Page("", "", frame or None, box).fragment
        page = Page(name, source, frame or None, box, writer, document)
        yield Entry(number, page, digest, standing >= Standing.HAND, standing == Standing.CONFIRMED)


def pages_by_id(db: Connection, roots: Roots, ids: Sequence[int]) -> list[Page]:
    """Pages in the order of their `ids`, whether or not they have since been removed."""
    found = {e.id: e.page for e in entries(db, roots, f"pages.id {AMONG}", numbers(ids))}
    return [found[number] for number in ids]


def find(db: Connection, roots: Roots, page: Page) -> int | None:
    """The id of the page with the same identity."""
    query = "SELECT id FROM pages WHERE file = ? AND frame = ? AND region = ?"
    file = _file_at(db, roots, page.source)
    return file and scalar(db, query, file, *part_columns(page))


def pages_in(db: Connection, roots: Roots, source: str) -> list[int]:
    """The ids of the pages in one file."""
    file = _file_at(db, roots, source)
    return [page for (page,) in db.execute("SELECT id FROM pages WHERE file = ?", (file,))]


def _file_at(db: Connection, roots: Roots, source: str) -> int | None:
    query = "SELECT id FROM files WHERE NOT displaced AND "
    found: int | None = scalar(db, query + "target = ?", os.fsencode(source))
    for root, path in roots.above(source):
        below = "root = ? AND path = ? AND target IS NULL"
        found = found or scalar(db, query + below, root, printable(path))
    return found


def select(
    db: Connection, writer: str | None, unlabelled: bool, name: str, offset: int, limit: int
) -> tuple[list[int], int]:
    """A run of ids of the stored pages that pass the filters, and how many pass in all."""
    where = "state = 'stored'"
    values: list[object] = []
    if writer is not None or unlabelled:
        where += " AND writer IS ?"
        values.append(writer)
    if name:
        where += " AND file IN (SELECT id FROM files WHERE instr(folded, ?))"
        values.append(folded(name))
    query = f"SELECT id FROM pages WHERE {where} ORDER BY id LIMIT ? OFFSET ?"
    ids = [number for (number,) in db.execute(query, [*values, limit, offset])]
    return ids, scalar(db, f"SELECT count(*) FROM pages WHERE {where}", *values)


def count(db: Connection, state: str) -> int:
    """How many pages are `stored`, `blank`, `waiting` or `removed`."""
    return int(scalar(db, "SELECT count(*) FROM pages WHERE state = ?", state))


def writers(db: Connection) -> dict[str, int]:
    """How many stored pages each writer has."""
    return dict(
        db.execute(
            "SELECT writer, count(*) FROM pages WHERE state = 'stored' AND writer IS NOT NULL"
            " GROUP BY writer"
        )
    )
