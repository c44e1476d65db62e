"""Which pages look most like this one?"""

from dataclasses import dataclass
from typing import Unpack

from samehand.errors import UsageError
from samehand.model.corpus import for_search
from samehand.neighbours import nearest
from samehand.pages.page import Page
from samehand.tasks.reading import Options, Pages, Reader
from samehand.tasks.results import Results


@dataclass(frozen=True, slots=True)
class Match:
    """A page that was found."""

    page: Page
    writer: str | None
    distance: float


@dataclass(frozen=True, slots=True)
class Ranking:
    """The pages nearest to one query, the nearest first."""

    query: Page
    matches: tuple[Match, ...]
    little_writing: bool


class Rankings(Results[Ranking]):
    """A ranking for each query."""


def search(
    pages: Pages, within: Pages, *, top: int = 10, adapt: bool = True, **options: Unpack[Options]
) -> Rankings:
    """Rank the pages `within` by their distance from each of `pages`. `top=0` ranks them all."""
    if top < 0:
        raise UsageError(f"top cannot be negative, but is {top}; 0 ranks every page")
    reader = Reader(options)
    queries, gallery = reader.read(pages, within)
    top = top or len(gallery)
    asked, searched, adapted = for_search(queries, gallery, adapt=adapt)
    # One more than wanted, since a page is never its own match.
    rows, distances = nearest(asked, searched, gallery.metric, top + 1)
    itself, brief = gallery.find(queries.pages), queries.little_writing
    rankings = []
    for number, query in enumerate(queries.pages):
        found = zip(rows[number].tolist(), distances[number].tolist(), strict=True)
        others = [(gallery.pages[row], apart) for row, apart in found if row != itself[number]]
        matches = tuple(Match(page, page.writer, apart) for page, apart in others[:top])
        rankings.append(Ranking(query, matches, bool(brief[number])))
    return Rankings(rankings, reader.run(adapted=adapted))
