"""Known writers, each taken from all their pages together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.evidence.specimens import Specimens, pool_vectors
from samehand.model.corpus import Corpus, encode
from samehand.neighbours import distances, nearest
from samehand.pages.page import Page


@dataclass(frozen=True, eq=False)
class Pool:
    """Some pages of one writer."""

    writer: str
    rows: Ints
    gallery: Corpus

    @cached_property
    def pages(self) -> Sequence[Page]:
        """The pages."""
        return [self.gallery.pages[row] for row in self.rows.tolist()]

    @cached_property
    def specimen(self) -> Specimens:
        """The pages as one specimen."""
        return Specimens.of(self.gallery.take(self.rows)).pooled([np.arange(len(self.rows))])


class Contender(NamedTuple):
    """A writer at some distance from a query."""

    distance: float
    pool: Pool


class KnownWriters:
    """The labelled pages of a gallery, by writer."""

    def __init__(self, gallery: Corpus, searched: Floats) -> None:
        self._gallery, self._searched = gallery, searched
        self.names, (self._codes,) = encode(gallery.writers)
        order = np.argsort(self._codes, kind="stable")
        groups = np.split(order, np.searchsorted(self._codes[order], range(len(self.names))))[1:]
        self._pools = [Pool(*own, gallery) for own in zip(self.names, groups, strict=True)]
        self._vectors = pool_vectors(searched, gallery.letters, groups, gallery.model.encoder)
        self._by_image: dict[tuple[str, int | None], list[tuple[int, Page]]] = {}
        for row, page in enumerate(gallery.pages):
            if page.writer:
                self._by_image.setdefault((page.source, page.frame), []).append((row, page))

    def nearest(self, pages: Sequence[Page], vectors: Floats, top: int) -> list[list[Contender]]:
        """For each query the nearest writers, the nearest first.

        A writer whose pages hold the query's own writing is pooled again without those pages.
        """
        gallery = self._gallery
        codes, apart = nearest(vectors, self._vectors, gallery.model.metric, top + 1)
        found = []
        for number, page in enumerate(pages):
            beside = self._by_image.get((page.source, page.frame), ())
            own = [row for row, known in beside if known.overlaps(page)]
            affected = set(self._codes[own].tolist())
            ranked = zip(apart[number].tolist(), codes[number].tolist(), strict=True)
            writers = [
                Contender(d, self._pools[code]) for d, code in ranked if code not in affected
            ]
            for code in sorted(affected):
                if len(rest := np.setdiff1d(self._pools[code].rows, own)):
                    kept = [np.arange(len(rest))]
                    vector = pool_vectors(
                        self._searched[rest], gallery.letters[rest], kept, gallery.model.encoder
                    )
                    distance = distances(vectors[[number]], vector, gallery.model.metric).item()
                    writers.append(Contender(distance, Pool(self.names[code], rest, gallery)))
            found.append(sorted(writers, key=lambda writer: writer.distance)[:top])
        return found


_pooled: WeakKeyDictionary[Corpus, dict[bool, KnownWriters]] = WeakKeyDictionary()


def known_writers(gallery: Corpus, *, adapt: bool) -> KnownWriters:
    """A gallery's writers, pooled once for as long as the gallery is held."""
    cached = _pooled.setdefault(gallery, {})
    if adapt not in cached:
        searched = gallery.adapted[1] if adapt and gallery.adapted else gallery.vectors
        cached[adapt] = KnownWriters(proxy(gallery), searched)
    return cached[adapt]
