"""What does the model see?"""

from dataclasses import dataclass
from typing import Unpack

from samehand.arrays import Pixels
from samehand.ink.binarise import inked
from samehand.ink.measure import measure_size
from samehand.ink.normalise import normalised
from samehand.ink.writing import LITTLE_WRITING, Writing, all_ink, find_writing
from samehand.model.options import Options, Pages, scanner_for
from samehand.model.run import Run
from samehand.pages.log import Log
from samehand.pages.page import Page, Scan
from samehand.tasks.labelling import labelled_pages
from samehand.tasks.results import Results
from samehand.tasks.sides import choose_model, open_sides


@dataclass(frozen=True, slots=True)
class Inspection:
    """Measurements of one page. Lengths are in pixels of the upright image."""

    page: Page
    width: int
    height: int
    size: float
    """Of the writing: the usual distance from one stroke to the next."""
    stroke: float
    """The pen's width."""
    skew: float
    """Degrees, positive where lines fall to the right."""
    letters: int
    """An estimate of the amount of writing."""
    little_writing: bool
    kept: float
    """The share of the ink that was taken for handwriting."""
    layout: str | None
    """The ALTO or PAGE file that limited the page."""


@dataclass(frozen=True, slots=True)
class Steps:
    """A page at each step, as 0/1 images but for `grey`. The first three have one shape."""

    grey: Pixels
    ink: Pixels
    kept: Pixels
    normalised: Pixels


class Inspections(Results[Inspection]):
    """The pages that have writing."""


def inspect(pages: Pages, **options: Unpack[Options]) -> Inspections:
    """Measure each page's writing."""
    log = Log()
    sides = open_sides(options, log, pages)
    [listed] = labelled_pages(options, log, sides, required=False)
    rows = [row for _, row in scanner_for(options, log).results(_measure, listed)]
    run = Run.of(options, log, choose_model(options, sides))
    if not rows and (not run.skipped or run.unreadable):
        raise log.failure("there is no page with writing to inspect.")
    return Inspections(rows, run)


def steps(scan: Scan) -> Steps | None:
    """The pictures behind an inspection. None for a page with no writing."""
    writing = find_writing(scan)
    if writing is None:
        return None
    ink = _every_mark(scan, writing)
    grey = scan.grey[:: writing.reduction, :: writing.reduction][: len(ink), : ink.shape[1]]
    view = normalised(writing.coverage, writing.skew)
    return Steps(grey, ink, inked(writing.coverage), view.ink)


def _every_mark(scan: Scan, writing: Writing) -> Pixels:
    """All the ink, outside the layout's outlines too."""
    return inked(all_ink(scan, writing.reduction)[0]) | inked(writing.coverage)


def _measure(page: Page, scan: Scan) -> Inspection | None:
    writing = find_writing(scan)
    if writing is None:
        return None
    kept = inked(writing.coverage)
    return Inspection(
        page,
        width=scan.grey.shape[1],
        height=scan.grey.shape[0],
        size=round(measure_size(kept) * writing.reduction, 1),
        stroke=round(writing.stroke * writing.reduction, 1),
        skew=writing.skew,
        letters=round(writing.letters),
        little_writing=writing.letters < LITTLE_WRITING,
        kept=round(float(kept.sum() / _every_mark(scan, writing).sum()), 3),
        layout=scan.layout,
    )
