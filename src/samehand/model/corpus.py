"""Pages together with their vectors: what every verb works on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.ink.writing import LITTLE_WRITING
from samehand.model.adapting import Adaptation, adapt
from samehand.model.extraction import Reading
from samehand.model.model import Model
from samehand.neighbours import Metric
from samehand.pages.page import Page


@dataclass(frozen=True, eq=False)
class Corpus:
    """Row n of each array belongs to page n. A collection's own kind loads its rows lazily."""

    pages: Sequence[Page]
    vectors: Floats
    """Before any adapting."""
    letters: Floats
    lengths: Floats
    metric: Metric
    model: Model | None = field(default=None, kw_only=True)
    """What made the vectors. Known for a corpus that the user holds and may give to any verb."""

    @staticmethod
    def of(pages: Sequence[Page], readings: Sequence[Reading], model: Model) -> "Corpus":
        """Gather pages that were just read."""
        return Corpus(
            pages,
            np.array([reading.vector for reading in readings], np.float32).reshape(-1, model.width),
            np.array([reading.letters for reading in readings], np.float32),
            np.array([reading.length for reading in readings], np.float32),
            model.metric,
        )

    def __len__(self) -> int:
        return len(self.pages)

    @cached_property
    def writers(self) -> list[str | None]:
        """Each page's writer, where it is known."""
        return [page.writer for page in self.pages]

    @cached_property
    def documents(self) -> list[str | None]:
        """Each page's document, where it is known."""
        return [page.document for page in self.pages]

    @cached_property
    def confirmed(self) -> Bools:
        """Which pages' labels the user has checked and stands by. Only a collection keeps that."""
        return np.zeros(len(self), bool)

    @property
    def little_writing(self) -> Bools:
        """Which pages hold too little writing to be sure of."""
        return self.letters < LITTLE_WRITING

    @cached_property
    def adapted(self) -> tuple[Adaptation, Floats] | None:
        """What these pages teach, and their adapted vectors. None where there is no adapting."""
        return adapt(self.vectors) if self.metric == "views" else None

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {page.key: row for row, page in enumerate(self.pages)}

    def find(self, pages: Sequence[Page]) -> Ints:
        """The row that holds each of `pages`, by identity, or -1."""
        return np.array([self._rows.get(page.key, -1) for page in pages], np.intp)

    def copies(self, other: "Corpus") -> list[tuple[int, int]]:
        """Each row here with each row of `other` that has the very same writing, under any name."""
        held: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(np.isin(self.lengths, other.lengths)).tolist():
            held.setdefault(self.vectors[row].tobytes(), []).append(row)
        return [
            (row, copy)
            for copy in np.flatnonzero(np.isin(other.lengths, self.lengths)).tolist()
            for row in held.get(other.vectors[copy].tobytes(), ())
        ]

    def take(self, rows: Ints) -> "Corpus":
        """Some of the pages, in the order given."""
        return type(self)(
            self._pages_at(rows),
            self.vectors[rows],
            self.letters[rows],
            self.lengths[rows],
            self.metric,
            model=self.model,
        )

    def _pages_at(self, rows: Ints) -> Sequence[Page]:
        return [self.pages[row] for row in rows.tolist()]

    def relabelled(self, pages: Sequence[Page]) -> "Corpus":
        """The same rows, as `pages` that carry other writers."""
        return Corpus(
            pages, self.vectors, self.letters, self.lengths, self.metric, model=self.model
        )


def joined(parts: Sequence[Corpus]) -> Corpus:
    """The pages of all the parts, each once."""
    whole = parts[0]
    for part in parts[1:]:
        new = part.take(np.flatnonzero(whole.find(part.pages) < 0))
        if len(whole) == 0:
            whole = part
        elif len(new):
            whole = Corpus(
                [*whole.pages, *new.pages],
                np.concatenate([whole.vectors, new.vectors]),
                np.concatenate([whole.letters, new.letters]),
                np.concatenate([whole.lengths, new.lengths]),
                whole.metric,
                model=whole.model,
            )
    return whole


def overlapping(pages: Iterable[Page], others: Iterable[Page]) -> list[list[int]]:
    """For each of `pages`, the numbers of the `others` that hold some of the same pixels."""
    by_image: dict[tuple[str, int | None], list[tuple[int, Page]]] = {}
    for number, other in enumerate(others):
        by_image.setdefault((other.source, other.frame), []).append((number, other))
    return [
        [n for n, other in by_image.get((page.source, page.frame), ()) if other.overlaps(page)]
        for page in pages
    ]


def for_search(queries: Corpus, gallery: Corpus, *, adapt: bool) -> tuple[Floats, Floats, bool]:
    """The vectors to compare on each side, and whether they are adapted.

    Only the gallery teaches, so a query's answer does not depend on the other queries.
    """
    learnt = gallery.adapted if adapt else None
    if learnt is None:
        return queries.vectors, gallery.vectors, False
    adaptation, vectors = learnt
    if queries is gallery:
        return vectors, vectors, True
    asked, rows = adaptation(queries.vectors), gallery.find(queries.pages)
    # A query that is in the gallery, and has not changed since it was stored, is adapted already.
    held = (rows >= 0) & np.isclose(gallery.vectors[rows], queries.vectors, atol=1e-5).all(axis=1)
    asked[held] = vectors[rows[held]]
    return asked, vectors, True


def encode(*labels: Sequence[str | None]) -> tuple[list[str], list[Ints]]:
    """The distinct names in order of appearance, and each list as indices into them, or -1."""
    codes: dict[str, int] = {}
    encoded: list[Ints] = [
        np.array([-1 if n is None else codes.setdefault(n, len(codes)) for n in names], np.intp)
        for names in labels
    ]
    return list(codes), encoded
