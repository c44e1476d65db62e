"""A collection as the verbs see it: a corpus whose pages are looked up only when wanted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from sqlite3 import Connection
from typing import Any, overload

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.collection import cache, catalogue
from samehand.collection.labels import Standing
from samehand.collection.roots import Roots
from samehand.collection.store import Store
from samehand.model.adapting import Adaptation, adapt
from samehand.model.corpus import Corpus
from samehand.model.model import Model
from samehand.pages.page import Page

_BATCH = 4096  # pages looked up at a time while iterating, so that no writer waits long


class StoredPages(Sequence[Page]):
    """Pages by their ids. Each is looked up once."""

    def __init__(self, store: Store, roots: Roots, ids: Ints) -> None:
        self.store, self.roots, self.ids = store, roots, ids
        self._seen: dict[int, Page] = {}

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Page: ...
    @overload
    def __getitem__(self, index: slice) -> list[Page]: ...
    def __getitem__(self, index: int | slice) -> Page | list[Page]:
        ids = self.ids[index].tolist() if isinstance(index, slice) else [int(self.ids[index])]
        if unseen := [number for number in ids if number not in self._seen]:
            with self.store.reading() as db:
                pages = catalogue.pages_by_id(db, self.roots, unseen)
            self._seen.update(zip(unseen, pages, strict=True))
        return (
            [self._seen[number] for number in ids]
            if isinstance(index, slice)
            else self._seen[ids[0]]
        )

    def __iter__(self) -> Iterator[Page]:
        for start in range(0, len(self), _BATCH):
            yield from self[start : start + _BATCH]

    def take(self, rows: Ints) -> "StoredPages":
        """Some of them, in the order given."""
        some = StoredPages(self.store, self.roots, self.ids[rows])
        some._seen = self._seen
        return some

    def column(self, name: str) -> list[Any]:
        """One column of the table of pages, in order."""
        with self.store.reading() as db:
            query = f"SELECT id, {name} FROM pages WHERE id {catalogue.AMONG}"
            found = dict(db.execute(query, [catalogue.numbers(self.ids.tolist())]))
        return list(map(found.get, self.ids.tolist()))


@dataclass(frozen=True, eq=False)
class StoredCorpus(Corpus):
    """The pages that a collection held when this was made."""

    pages: StoredPages
    learnt: tuple[Adaptation, Floats] | None = None
    """From the cache, if there is one."""

    @cached_property
    def writers(self) -> list[str | None]:
        """Each page's writer, where it is known."""
        return self.pages.column("writer")

    @cached_property
    def documents(self) -> list[str | None]:
        """Each page's document, where it is known."""
        return self.pages.column("document")

    @cached_property
    def confirmed(self) -> Bools:
        """Which pages' labels the user has checked and stands by."""
        return np.equal(self.pages.column("standing"), Standing.CONFIRMED)

    @cached_property
    def adapted(self) -> tuple[Adaptation, Floats] | None:
        """What these pages teach, and their adapted vectors. None where there is no adapting."""
        return self.learnt or (adapt(self.vectors) if self.model.encoder.adapts else None)

    def find(self, pages: Sequence[Page]) -> Ints:
        """The row that holds each of `pages`, by identity, or -1."""
        own = self.pages
        if isinstance(pages, StoredPages) and pages.store.folder == own.store.folder:
            wanted = pages.ids
        else:
            found: list[int] = []
            for start in range(0, len(pages), _BATCH):
                batch = pages[start : start + _BATCH]
                with own.store.reading() as db:
                    found.extend(catalogue.find(db, own.roots, page) or 0 for page in batch)
            wanted = np.array(found, np.int64)
        rows = np.full(max(own.ids.max(initial=0), wanted.max(initial=0)) + 1, -1, np.intp)
        rows[own.ids] = np.arange(len(own))
        return rows[wanted]

    def _pages_at(self, rows: Ints) -> StoredPages:
        return self.pages.take(rows)

    def relabelled(self, pages: Sequence[Page]) -> Corpus:
        """The same rows, as `pages` that carry other writers."""
        corpus = super().relabelled(pages)
        if self.learnt is not None:
            vars(corpus)["adapted"] = self.learnt  # Labels play no part in it.
        return corpus


def subset(store: Store, db: Connection, ids: Sequence[int]) -> StoredCorpus:
    """A few stored pages, straight from the database."""
    pages = StoredPages(store, Roots(db, store.folder), np.array(ids, np.int64))
    letters, lengths, vectors = cache.fetch(store, db, pages.ids)
    return StoredCorpus(
        pages, vectors, letters, lengths, store.model(db), flaws=np.zeros(len(ids), np.uint8)
    )


def load(store: Store) -> tuple[StoredCorpus, Model]:
    """A collection's pages as they are now, and the model that described them."""
    with store.reading() as db:
        model = store.model(db)
        arrays = cache.cached(store, db) or cache.gathered(store, db)
        pages = StoredPages(store, Roots(db, store.folder), arrays.ids)
    columns = arrays.vectors, arrays.letters, arrays.lengths
    flaws = np.zeros(len(pages), np.uint8)
    return StoredCorpus(pages, *columns, model, arrays.adapted, flaws=flaws), model
