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
from samehand.evidence.specimens import Specimens, pool_vectors
from samehand.ink.writing import LITTLE_WRITING
from samehand.model.corpus import Corpus, joined, overlapping
from samehand.model.options import Options, Pages
from samehand.model.run import Run
from samehand.neighbours import paired_distances
from samehand.pages.log import Log
from samehand.pages.page import Page
from samehand.pages.pairs import read_pairs
from samehand.tasks.inputs import read_inputs
from samehand.tasks.labelling import list_pages
from samehand.tasks.results import Results
from samehand.tasks.sides import open_sides

MOST_PAIRS = 2_000_000
"""In one run. Their results take about a gigabyte."""

_ITSELF = "both sides hold the same writing, and a page is never its own evidence"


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


def compare(
    a: Pages | None = None,
    b: Pages | None = None,
    *,
    pairs: str | os.PathLike[str] | None = None,
    reference: Pages | None = None,
    pool: bool = False,
    **options: Unpack[Options],
) -> Comparisons:
    """Weigh every page of `a` against every page of `b`, or the rows of the table `pairs`.

    With `pool`, the pages of each side are taken together as one document.
    """
    if (a is None, b is None) != (pairs is not None,) * 2:
        raise UsageError("compare takes two sets of pages, or else a table of pairs")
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
        groups = [side for crossing in crossings for side in crossing]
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
    vectors = pool_vectors(corpus.vectors, corpus.letters, groups, corpus.model.encoder)
    distances = paired_distances(vectors, first, second, corpus.model.metric).tolist()
    brief = [bool(corpus.letters[rows].sum() < LITTLE_WRITING) for rows in groups]
    if isinstance(evidence, Evidence):
        hands = np.array([max(map(evidence.hand_of, pages)) for pages in members])
        ratios = evidence.weigh(Specimens.of(corpus).pooled(groups), hands, first, second)
        log10_lrs = ratios.log10_lr.tolist()

    comparisons = []
    for pair, (x, y) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        basis = Basis(members[x], members[y])
        log10_lr = population = bound = reason = None
        if any(overlapping(members[x], members[y])):
            reason = _ITSELF
        elif isinstance(evidence, str):
            reason = evidence
        elif not ratios.supported[pair]:
            reason = UNFAMILIAR
        else:
            log10_lr, bound = log10_lrs[pair], float(ratios.bound[pair])
            population, score = evidence.description, float(ratios.score[pair])
            basis = Basis(members[x], members[y], evidence, (hands[x], hands[y]), score)
        words = "no ratio" if log10_lr is None else verdict(log10_lr)
        findings = distances[pair], log10_lr, words, population, reason, bound
        comparisons.append(Comparison(shown[x], shown[y], *findings, brief[x] or brief[y], basis))
    return comparisons


def _as_one(pages: Sequence[Page]) -> Page:
    if len(pages) == 1:
        return pages[0]
    return replace(pages[0], name=f"{pages[0].name} and {len(pages) - 1} more")
