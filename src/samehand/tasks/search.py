"""Which pages look most like this one?"""

from dataclasses import dataclass
from typing import Unpack

from samehand.arrays import Floats, Ints
from samehand.errors import UsageError
from samehand.model.corpus import Corpus, for_search
from samehand.model.options import Options, Pages
from samehand.model.run import Run
from samehand.neighbours import nearest
from samehand.pages.log import Log
from samehand.pages.page import Page
from samehand.tasks.inputs import read_inputs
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
    log = Log()
    queries, gallery = read_inputs(options, log, pages, within)
    top = top or len(gallery)
    asked, searched, adapted = for_search(queries, gallery, adapt=adapt)
    # One more than wanted, since a page is never its own match.
    rows, distances = nearest(asked, searched, gallery.model.metric, top + 1)
    rankings = []
    for number, (query, brief) in enumerate(
        zip(queries.pages, queries.little_writing, strict=True)
    ):
        found, apart = rows[number], distances[number]
        matches = _matches(query, gallery, found, apart)
        # Nor are its regions, or the page that it is a region of, and there may be many.
        while len(matches) < top and len(found) < len(gallery):
            (found,), (apart,) = nearest(
                asked[[number]], searched, gallery.model.metric, 4 * len(found)
            )
            matches = _matches(query, gallery, found, apart)
        rankings.append(Ranking(query, matches[:top], bool(brief)))
    return Rankings(
        rankings, Run.of(options, log, gallery.model, (queries, gallery), adapted=adapted)
    )


def _matches(query: Page, gallery: Corpus, rows: Ints, distances: Floats) -> tuple[Match, ...]:
    found = zip((gallery.pages[row] for row in rows.tolist()), distances.tolist(), strict=True)
    return tuple(
        Match(page, page.writer, apart) for page, apart in found if not page.overlaps(query)
    )
