"""Likelihood ratios for same writer against different writers, and what they are relative to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.evidence.likelihood import TRUST, likelihoods
from samehand.evidence.population import FAMILIAR, MOST_PAGES, Population
from samehand.evidence.specimens import Specimens
from samehand.evidence.survey import FEWEST_HANDS, survey
from samehand.model.calibration import Calibration
from samehand.model.copies import CopyIndex, originals
from samehand.model.corpus import Corpus, encode
from samehand.model.model import Model
from samehand.model.variation import Variation
from samehand.pages.listing import counted
from samehand.pages.page import Page

VERBAL_SCALE = (
    (2, "no support"),
    (10, "weak support"),
    (100, "moderate support"),
    (1000, "moderately strong support"),
    (np.inf, "strong support"),
)
"""The words for ratios below each limit, after the example scale in ENFSI's guideline."""

_OWN_TRUST = 0.15  # The say of the model's own population, which nobody chose for this writing.
# One writer may have two hands, such as a slanted and an upright one. This share of a writer's
# pairs is taken to be hardly more alike than strangers are, so no unlikeness excludes a writer.
_OTHER_STYLE = 0.1
_HOPELESS = -0.5  # Below this log10 ratio, two pooled sides are not tried page by page.
_PAGES_PER_WRITER = 8  # The most in a sampled population, so that there is room for many writers.
_SUPPLY = (
    f"give --reference with pages by at least {FEWEST_HANDS} other writers of the same script "
    "and period"
)


@dataclass(frozen=True, slots=True)
class Ratios:
    """Each array is (pairs,). Ratios are in log10, and mean nothing unless `supported`."""

    score: Floats
    """The cosine of the two sides, once the population is allowed for."""
    unbounded: Floats
    bound: Floats
    supported: Bools

    @property
    def log10_lr(self) -> Floats:
        """What may be reported."""
        return np.asarray(np.clip(self.unbounded, -self.bound, self.bound))


@dataclass(frozen=True, eq=False)
class Evidence:
    """A calibration together with the population of one run."""

    calibration: Calibration
    population: Population
    description: str
    members: dict[str, int] | None
    """The hand of each of the user's pages, by key. None for the model's own population."""
    writers: dict[str, int]
    """The hand of each named writer in it."""

    def hand_of(self, page: Page) -> int:
        """The hand to leave out when this page is compared, or -1."""
        return (self.members or {}).get(page.key, self.writers.get(page.writer or "", -1))

    def weigh(
        self, pages: Specimens, sides: Sequence[Ints], hands: Ints, first: Ints, second: Ints
    ) -> Ratios:
        """The ratio for sides `first[n]` and `second[n]`, for each n.

        Each of `sides` is some rows of `pages`, which are pooled. `hands` holds its `hand_of`.
        """
        chosen, specimens = self.members is not None, pages.pooled(sides)
        variation = self.population.variation
        weigh = partial(log10_ratios, self.population, trust=TRUST if chosen else _OWN_TRUST)
        score, unbounded = weigh(specimens, hands, first, second)
        # A writer's documents may differ so much that their mean hides a match with one of them.
        # So the nearest two pages count too, divided by the number of pairs that were tried.
        sizes = np.array([len(rows) for rows in sides])
        tried = sizes[first] * sizes[second]
        if len(again := np.flatnonzero((tried > 1) & (unbounded > _HOPELESS))):
            ends = np.array([first[again], second[again]])
            nearest = pages.nearest_pairs(sides, ends[0], ends[1], variation).ravel()
            rows = np.arange(len(again))
            alone = weigh(pages[nearest], hands[ends.ravel()], rows, len(rows) + rows)[1]
            unbounded[again] = np.maximum(unbounded[again], alone - np.log10(tried[again]))
        reliability = variation.reliability(pair_letters(specimens, first, second))
        supported = np.ones(len(first), bool)
        if not chosen:
            familiar = self.familiar(specimens)
            supported = familiar[first] | familiar[second]
        return Ratios(score, unbounded, self.calibration.bound(reliability), supported)

    def familiar(self, specimens: Specimens) -> Bools:
        """Which specimens resemble the population."""
        return self.population.nearest_gap(specimens) <= self._outlier_distance

    @cached_property
    def _outlier_distance(self) -> float:
        """The gap from the nearest hands beyond which writing is unlike the population."""
        if self.members is None:
            return self.calibration.outlier_distance
        return float(np.quantile(self.population.nearest_gap(self.population.specimens), FAMILIAR))


def log10_ratios(
    population: Population,
    specimens: Specimens,
    hands: Ints,
    first: Ints,
    second: Ints,
    trust: float = TRUST,
) -> tuple[Floats, Floats]:
    """Each pair's score, and its unbounded log10 ratio for one writer against two."""
    relative = population.measure(specimens, hands, first, second)
    found = likelihoods(specimens, first, second, population.variation, relative, trust)
    # The ratio of two normal densities that lie one standard deviation apart.
    other_style = np.exp(np.clip(found.nearness, -2, 1) - 0.5)
    ratios = (1 - _OTHER_STYLE) * np.exp(found.log_ratios()) + _OTHER_STYLE * other_style
    return relative.cosines, np.log10(ratios)


def pair_letters(specimens: Specimens, first: Ints, second: Ints) -> Floats:
    """How much writing each pair has to go on: a harmonic mean, in which the shorter side rules."""
    return np.asarray(2 / (1 / specimens.letters[first] + 1 / specimens.letters[second]))


@dataclass(frozen=True, slots=True)
class Basis:
    """What one ratio rests on, so that it can be explained. Without a ratio, only the pages."""

    first: Sequence[Page]
    second: Sequence[Page]
    evidence: Evidence | None = None
    hands: tuple[int, int] = (-1, -1)
    """`evidence.population.cohort(*hands)` is what the two sides were scored against."""
    score: float | None = None
    log10_lr: float | None = None


UNFAMILIAR = (
    "the writing is unlike any that the model was trained on. Check with 'samehand inspect "
    f"--pictures' that upright handwriting was read, and nothing else. Only then, {_SUPPLY}"
)
"""Why a pair is not `supported`."""


def choose_evidence(
    model: Model,
    reference: Corpus | None,
    *given: Corpus,
    compared: Sequence[Corpus] = (),
    pooled: Sequence[Sequence[Page]] = (),
) -> Evidence | str:
    """The reference, else the first of `given` with enough hands, else the model's population.

    Where there can be no ratio at all, this is the reason instead. Only suitable pages join a
    population, and each piece of writing joins once. It may hold the `compared` pages or copies of
    them, whose hands are then left out. Each of the `pooled` groups is left out as one hand.
    """
    calibration = model.calibration
    if calibration is None:
        return (
            "this model has no calibration: use the default model, or train one by the default "
            "method on more writers"
        )
    if reference is not None:
        if not reference.suitable.any():
            return f"none of the reference pages is suitable: {_SUPPLY}"
        evidence = _from_pages(calibration, reference, "the reference pages", compared, pooled)
        if evidence.population.size < FEWEST_HANDS:
            hands = counted(evidence.population.size, "hand")
            return f"the reference seems to hold only {hands}: {_SUPPLY}"
        return evidence
    for pages in given:
        if pages.suitable.sum() >= FEWEST_HANDS:
            others = [side for side in compared if side is not pages]
            evidence = _from_pages(calibration, pages, "the other pages given", others, pooled)
            if evidence.population.size >= FEWEST_HANDS:
                return evidence
    own = Specimens.single(calibration.vectors, calibration.letters, model.variation)
    population = Population(own, calibration.hands, model.variation)
    description = f"the {population.size} writers that the model was trained on"
    return Evidence(calibration, population, description, None, {})


def verdict(log10_lr: float) -> str:
    """A ratio in words."""
    words = next(words for limit, words in VERBAL_SCALE if 10 ** abs(log10_lr) < limit)
    if words == VERBAL_SCALE[0][1]:
        return f"{words} for either proposition"
    return f"{words} for {'the same writer' if log10_lr > 0 else 'different writers'}"


def ratio_text(log10_lr: float | None, bound: float | None) -> str:
    """A ratio as people write it, `40` or `1/40`, marked where it is held at its bound."""
    if log10_lr is None or bound is None:
        return "-"
    size = f"{float(f'{10 ** abs(log10_lr):.2g}'):g}"
    shown = size if log10_lr >= 0 or size == "1" else f"1/{size}"
    return f"{shown} (the bound)" if abs(log10_lr) >= bound else shown


class _Members(NamedTuple):
    """The pages of a corpus that make up a population, each piece of writing once."""

    sample: Corpus
    copies: CopyIndex
    rows: dict[str, int]
    """By key, the row of each page, or of the page that it is a copy of."""
    hands: Ints
    """Each row's hand: its writer where that is known, and otherwise a guess."""
    variation: Variation


_drawn: WeakKeyDictionary[Corpus, _Members] = WeakKeyDictionary()


def _from_pages(
    calibration: Calibration,
    corpus: Corpus,
    what: str,
    compared: Sequence[Corpus],
    pooled: Sequence[Sequence[Page]],
) -> Evidence:
    """A population of the user's pages, which `what` names in results."""
    if corpus not in _drawn:
        _drawn[corpus] = _draw(corpus)
    sample, index, rows, hands, variation = _drawn[corpus]
    rows = dict(rows)
    # A compared page that stayed in the population would make its own writer's likeness look usual.
    by_writer: dict[str, list[int]] = {}
    for side in compared:
        for page, copies in zip(side.pages, index.find(side), strict=True):
            if copies:
                hands = _one_hand(hands, [rows.setdefault(page.key, copies[0]), *copies])
                if page.writer:
                    by_writer.setdefault(page.writer, []).extend(copies)
    for row, writer in enumerate(sample.writers):
        if writer:
            by_writer.setdefault(writer, []).append(row)
    groups = ([rows[page.key] for page in pages if page.key in rows] for pages in pooled)
    for group in (*by_writer.values(), *groups):
        hands = _one_hand(hands, group)
    hands = np.unique(hands, return_inverse=True)[1]
    population = Population(Specimens.of(sample), hands, variation)
    certain = "" if all(sample.writers) else "about "
    return Evidence(
        calibration,
        population,
        f"{what}: {certain}{population.size} writers",
        {key: int(hands[row]) for key, row in rows.items()},
        {writer: int(hands[own[0]]) for writer, own in by_writer.items()},
    )


def _draw(corpus: Corpus) -> _Members:
    sample = corpus.take(_sample(corpus))
    # By content, so that a ratio does not depend on the pages' names or on the order given.
    sample = sample.take(np.argsort(sample.lengths, kind="stable"))
    kept, places = np.unique(originals(sample), return_inverse=True)
    rows = {page.key: row for page, row in zip(sample.pages, places.tolist(), strict=True)}
    sample = sample.take(kept)
    writers = encode(sample.writers)[1][0]
    variation, hands = survey(Specimens.of(sample), writers, corpus.model.variation)
    return _Members(sample, CopyIndex(sample), rows, hands, variation)


def _one_hand(hands: Ints, rows: list[int]) -> Ints:
    """The same hands, with those of `rows` joined into one."""
    own = set(hands[rows].tolist())
    return np.where(np.isin(hands, list(own)), min(own), hands) if len(own) > 1 else hands


def _sample(corpus: Corpus) -> Ints:
    """The suitable rows or, of too many, a seeded sample that is spread over the writers."""
    suitable = np.flatnonzero(corpus.suitable)
    if len(suitable) <= MOST_PAGES:
        return suitable
    taken: dict[str | None, int] = {}
    rows = []
    for row in np.random.default_rng(0).permutation(suitable).tolist():
        writer = corpus.writers[row]
        taken[writer] = taken.get(writer, 0) + 1
        if writer is None or taken[writer] <= _PAGES_PER_WRITER:
            rows.append(row)
            if len(rows) == MOST_PAGES:
                break
    return np.array(rows)
