"""Same hand? How strong is the evidence?"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Unpack

import numpy as np

from samehand.arrays import Ints
from samehand.errors import TableError, UsageError
from samehand.evidence.ratios import (
    UNFAMILIAR,
    Basis,
    Evidence,
    choose_evidence,
    verdict,
)
from samehand.evidence.specimens import Specimens
from samehand.ink.writing import LITTLE_WRITING
from samehand.model.copies import CopyIndex, counted_once
from samehand.model.corpus import Corpus, joined
from samehand.model.options import CaseOptions, Pages, require_type
from samehand.model.run import Run
from samehand.neighbours import paired_distances
from samehand.pages.log import Log
from samehand.pages.page import Page
from samehand.pages.pairs import read_pairs
from samehand.tasks.inputs import read_inputs
from samehand.tasks.labelling import list_pages
from samehand.tasks.record.calls import recorded
from samehand.tasks.results import Results
from samehand.tasks.sides import open_sides

MOST_PAIRS = 2_000_000
"""In one run. Their results take about a gigabyte."""

_ITSELF = "both sides hold the same image, and a page or its copy is never its own evidence"


@dataclass(frozen=True, slots=True)
class Comparison:
    """One pair. Where no ratio can be supported, `log10_lr` is None and `reason` says why."""

    a: Page
    b: Page
    distance: float
    log10_lr: float | None
    verdict: str
    population: str | None
    reason: str | None
    bound: float | None
    """The greatest size that `log10_lr` could have had, with this much writing."""
    little_writing: bool
    basis: Basis = field(repr=False)


class Comparisons(Results[Comparison]):
    """The pairs in the order given."""


@recorded
def compare(
    a: Pages | None = None,
    b: Pages | None = None,
    *,
    pairs: str | os.PathLike[str] | None = None,
    reference: Pages | None = None,
    pool: bool = False,
    **options: Unpack[CaseOptions],
) -> Comparisons:
    """Weigh every page of `a` against every page of `b`, or the rows of the table `pairs`.

    With `pool`, the pages of each side are taken together as one document.
    """
    if (a is None, b is None) != (pairs is not None,) * 2:
        raise UsageError("compare takes two sets of pages, or else a table of pairs")
    require_type("pairs", pairs, str | os.PathLike | None, "the path of a table")
    log = Log()
    references = [] if reference is None else [reference]
    if pairs is not None:
        cells = read_pairs(pairs)
        if not cells:
            raise TableError(f"{pairs} has no pairs below its header")
        named = list(dict.fromkeys(cell for row in cells for cell in row))
        sides = corpus, *others = read_inputs(options, log, named, *references)
        rows = {
            cell: corpus.find(list_pages(options, log, *open_sides(options, log, cell)))
            for cell in named
        }
        crossings = [(rows[x][rows[x] >= 0], rows[y][rows[y] >= 0]) for x, y in cells]
    else:
        assert a is not None and b is not None
        sides = left, right, *others = read_inputs(options, log, a, b, *references)
        corpus = joined([left, right])
        crossings = [(corpus.find(left.pages), corpus.find(right.pages))]

    crossings = [(x, y) for x, y in crossings if len(x) and len(y)]
    if not crossings:
        raise log.failure("there is no pair of pages with writing to compare.")
    if not pool and (count := sum(len(x) * len(y) for x, y in crossings)) > MOST_PAIRS:
        raise log.failure(
            f"that is {count:,} pairs, past the limit of {MOST_PAIRS:,}: use search or identify."
        )
    if pool:
        groups = [_suitable(corpus, side) for crossing in crossings for side in crossing]
        first, second = np.arange(len(groups)).reshape(-1, 2).T
    else:
        groups = list(np.arange(len(corpus))[:, None])
        first = np.concatenate([np.repeat(x, len(y)) for x, y in crossings])
        second = np.concatenate([np.tile(y, len(x)) for x, y in crossings])
        if pairs is None and (first != second).any():
            first, second = first[first != second], second[first != second]
    # Pooled pages are all under comparison, so none of them is left to be a population.
    given = [] if pool and pairs is None else [corpus]
    population = others[0] if others else None
    members = [tuple(corpus.pages[row] for row in rows.tolist()) for rows in groups]
    pooled = members if pool else []
    evidence = choose_evidence(corpus.model, population, *given, compared=[corpus], pooled=pooled)
    comparisons = _weigh(corpus, groups, members, first, second, evidence)
    return Comparisons(comparisons, Run.of(options, log, corpus.model, sides))


def _weigh(
    corpus: Corpus,
    groups: list[Ints],
    members: list[tuple[Page, ...]],
    first: Ints,
    second: Ints,
    evidence: Evidence | str,
) -> list[Comparison]:
    shown = [_as_one(pages) for pages in members]
    counted = counted_once(corpus, groups)
    vectors = corpus.pooled_vectors(counted)
    distances = paired_distances(vectors, first, second, corpus.model.metric).tolist()
    brief = [bool(corpus.letters[rows].sum() < LITTLE_WRITING) for rows in counted]
    flaws = [_flaw(corpus, int(rows[0])) for rows in groups]
    copies = _copies(corpus, groups, first, second)
    if isinstance(evidence, Evidence):
        hands = np.array([max(map(evidence.hand_of, pages)) for pages in members])
        ratios = evidence.weigh(Specimens.of(corpus), counted, hands, first, second)
        log10_lrs = ratios.log10_lr.tolist()

    comparisons = []
    for pair, (x, y) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        basis = Basis(members[x], members[y])
        log10_lr = population = bound = reason = None
        if not copies[x].isdisjoint(groups[y].tolist()):
            reason = _ITSELF
        elif flaws[x] or flaws[y]:
            reason = flaws[x] or flaws[y]
        elif isinstance(evidence, str):
            reason = evidence
        elif not ratios.supported[pair]:
            reason = UNFAMILIAR
        else:
            log10_lr, bound = log10_lrs[pair], float(ratios.bound[pair])
            population, score = evidence.description, float(ratios.score[pair])
            basis = Basis(members[x], members[y], evidence, (hands[x], hands[y]), score, log10_lr)
        words = "no ratio" if log10_lr is None else verdict(log10_lr)
        findings = distances[pair], log10_lr, words, population, reason, bound
        comparisons.append(Comparison(shown[x], shown[y], *findings, brief[x] or brief[y], basis))
    return comparisons


def _suitable(corpus: Corpus, rows: Ints) -> Ints:
    """The suitable pages of a pooled side. If it has none, all stay, to be given a reason."""
    kept = rows[corpus.suitable[rows]]
    return kept if len(kept) else rows


def _flaw(corpus: Corpus, row: int) -> str | None:
    reason = corpus.reason(row)
    return reason and f"in {corpus.pages[row].name}, {reason}"


def _copies(corpus: Corpus, groups: list[Ints], first: Ints, second: Ints) -> dict[int, set[int]]:
    """For each group in `first`, the rows of the groups in `second` that hold the same writing."""
    ours, theirs = (
        np.unique(np.concatenate([groups[number] for number in np.unique(side)]))
        for side in (first, second)
    )
    found = CopyIndex(corpus.take(theirs)).find(corpus.take(ours))
    by_row = {row: theirs[own].tolist() for row, own in zip(ours.tolist(), found, strict=True)}
    return {
        number: {copy for row in groups[number].tolist() for copy in by_row[row]}
        for number in np.unique(first).tolist()
    }


def _as_one(pages: Sequence[Page]) -> Page:
    if len(pages) == 1:
        return pages[0]
    return replace(pages[0], name=f"{pages[0].name} and {len(pages) - 1} more")
