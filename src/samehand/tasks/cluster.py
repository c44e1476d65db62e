"""How many hands are there, and which pages are whose?"""

from dataclasses import dataclass, field
from typing import Unpack

from samehand.arrays import Floats
from samehand.model.corpus import for_search
from samehand.model.grouping import group
from samehand.neighbours import Metric
from samehand.pages.page import Box, Page
from samehand.tasks.reading import Options, Pages, Reader
from samehand.tasks.results import Results


@dataclass(frozen=True, slots=True)
class Stint:
    """A page, or a run of lines on it, and the hand that wrote it."""

    page: Page
    region: Box | None
    """In pixels of the upright image. None where one hand wrote the whole page."""
    hand: int
    """Numbered from 1, by first appearance."""
    strength: float
    """From 0, where another answer fits as well, to 1. It is not a probability."""
    little_writing: bool


@dataclass(frozen=True)
class Hands(Results[Stint]):
    """The pages in the order given, each with its hand."""

    in_order: bool
    """Whether the pages were read as a book, so that one may have several rows."""
    vectors: Floats = field(repr=False)
    """What was compared, a row for each row, to be measured by `metric`."""
    metric: Metric = field(repr=False)

    @property
    def hands(self) -> int:
        """How many hands were found."""
        return max(row.hand for row in self.rows)


def cluster(
    pages: Pages,
    *,
    hands: int | None = None,
    in_order: bool = False,
    right_to_left: bool = False,
    adapt: bool = True,
    **options: Unpack[Options],
) -> Hands:
    """Sort pages into hands, finding how many there are unless `hands` says."""
    reader = Reader(options)
    [corpus] = reader.read(pages)
    vectors, _, adapted = for_search(corpus, corpus, adapt=adapt)
    found, strengths = group(vectors, corpus.metric, hands)
    rows = [
        Stint(page, None, int(hand) + 1, float(strength), bool(brief))
        for page, hand, strength, brief in zip(
            corpus.pages, found, strengths, corpus.little_writing, strict=True
        )
    ]
    return Hands(rows, reader.run(adapted=adapted), in_order, vectors, corpus.metric)
