"""Parts of a collection to work on: the pages that pass some filters, and its books."""

from dataclasses import dataclass

from samehand.collection import catalogue
from samehand.collection.store import AMONG, Transaction, numbers
from samehand.pages.folders import natural_key
from samehand.pages.fragments import bare_name
from samehand.pages.page import Page

# What the pages of one book share: a manifest's name, a file of several pages, or a folder.
_SHOWN = "coalesce(files.name, path)"
_BOOK = f"""CASE
WHEN canvas NOT NULL THEN 'manifest ' || substr(pages.name, 1, instr(pages.name, '/'))
WHEN frame > 0 THEN 'file ' || file
ELSE coalesce(root, '') || ' ' || rtrim({_SHOWN}, replace(replace({_SHOWN}, '/', ''), '\\', ''))
END"""
_STORED = "FROM pages JOIN files ON files.id = file WHERE +state = 'stored'"


@dataclass(frozen=True, slots=True)
class Filters:
    """Which stored pages are meant. With none set, that is all of them."""

    ids: list[int] | None = None
    writer: str | None = None
    unlabelled: bool = False
    name: str = ""
    """Part of their path."""
    book: int | None = None
    """The id of any page of their book."""


@dataclass(frozen=True, slots=True)
class Book:
    """Pages that lie together: in one folder, one file or one IIIF manifest."""

    name: str
    """Empty for files that were added with no folder."""
    pages: int
    first: int
    """The id of the page that was added first."""


def passing(db: Transaction, filters: Filters, after: int = 0) -> list[int]:
    """The ids of the stored pages that pass, of those that were added `after` that one."""
    where, values = catalogue.condition(filters.writer, filters.unlabelled, filters.name)
    if filters.ids is not None:
        where += f" AND id {AMONG}"
        values.append(numbers(filters.ids))
    if filters.book is not None:
        own = f"SELECT {_BOOK} FROM pages JOIN files ON files.id = file WHERE pages.id = ?"
        where += f" AND (SELECT {_BOOK} FROM files WHERE files.id = file) = ({own})"
        values.append(filters.book)
    return db.column(f"SELECT id FROM pages WHERE {where} AND id > ?", *values, after)


def books(db: Transaction) -> list[Book]:
    """The collection's books, in the order of their names. Regions are not counted."""
    whole = "(region = '' OR canvas NOT NULL)"
    counts = dict(
        db.execute(f"SELECT min(pages.id), count(*) {_STORED} AND {whole} GROUP BY {_BOOK}")
    )
    found = [Book(book_name(e.page), counts[e.id], e.id) for e in catalogue.among(db, counts)]
    return sorted(found, key=lambda book: natural_key(book.name))


def book_name(page: Page) -> str:
    """The name of the book that a page lies in."""
    name = bare_name(page)
    if page.canvas:
        return name.partition("/")[0]
    return name if page.frame else name.replace("\\", "/").rpartition("/")[0]
