"""Sorting pages into hands.

The default model's normalised view, at its full length, is measured in units of how much one
writer varies. A squared distance there, less what the choice of letters explains, is called a gap.
It is about 0.2 within a hand and 2 between hands, and an unfamiliar script, which moves all pages
alike, does not change it. So one limit tells one hand from many.
"""

from dataclasses import dataclass, replace

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.hands.graph import by_appearance, nearest_others
from samehand.hands.linkage import Groups, link
from samehand.hands.scripts import across_scripts
from samehand.model.corpus import Corpus
from samehand.model.model import Model
from samehand.neighbours import distances

_LIMIT = 1.0  # the widest gap within a hand, where there is no other hand
_CAUTION = 0.085  # less for each e-fold of hands, among which some are alike by chance
_TIGHTEST = 0.4  # the limit among very many hands
_NOISE = 18.5, -0.78  # a * letters ** b: how far a sample lies from its hand, squared
_NOISE_ALLOWED = 0.8  # of the usual noise, since some samples have less
_PAGE_VARIES = 0.15  # what even the longest page differs from its hand by, squared
_ODD = 4.0  # squared distance from the middle of the set; odder writing also varies more
_L1_UNIT = 0.6  # the distance between the paper's untrained features that makes a gap of 1
_SMALL_FIRST = 0.5  # added for each e-fold of writing, so that no stray page uses up one of N hands
_RIVALS = 5  # neighbouring groups that each page is tried against, for its strength


@dataclass(frozen=True, slots=True, eq=False)
class Grouping:
    """Row n of each array belongs to page n."""

    hands: Ints
    """From 0, by first appearance."""
    strengths: Floats
    two_scripts: bool
    """Whether hands were matched across two scripts, which is learnt from the set."""

    def take(self, rows: Ints) -> "Grouping":
        """Some of the rows, in the order given."""
        return Grouping(self.hands[rows], self.strengths[rows], self.two_scripts)


def group(corpus: Corpus, points: Groups, hands: int | None, *, adapt: bool) -> Grouping:
    """Sort the pages, which lie at `points`, into as many hands as there are, or into `hands`."""
    limits = widest_gap(np.arange(len(points) + 1) - 1)
    limits[: (hands or 1) + 1] = -np.inf
    found = link(points, limits)
    groups = points.merged(found)
    joined = None
    if adapt and corpus.metric == "views":
        joined = across_scripts(corpus.vectors, found, groups, hands)
    two_scripts = joined is not None and joined.max() + 1 < len(groups)
    if joined is None:
        joined = np.arange(len(groups))
    if hands is not None and joined.max() + 1 > hands:
        limits[hands + 1 :] = np.inf
        whole = groups.merged(joined)
        whole = replace(whole, spreads=whole.spreads + _SMALL_FIRST * np.log(whole.weights))
        joined = link(whole, limits)[joined]
    strengths = _strengths(points, found, groups, joined)
    return Grouping(by_appearance(joined[found]), strengths, bool(two_scripts))


def widest_gap(hands: Ints | int) -> Floats:
    """The gap up to which writing is taken for one hand, among that many."""
    return np.asarray(np.maximum(_LIMIT - _CAUTION * np.log(np.maximum(hands, 1)), _TIGHTEST))


def noise(letters: Floats) -> Floats:
    """The squared distance by which the choice of so many letters moves a sample."""
    return np.asarray(_NOISE[0] * np.maximum(letters, 1.0) ** _NOISE[1])


def place(corpus: Corpus, model: Model) -> Groups:
    """The pages as points, between which gaps are measured."""
    if corpus.metric != "views":
        centres = np.asarray(corpus.vectors / _l1_unit(corpus.vectors, model), np.float32)
        return Groups(centres, np.zeros(len(corpus)), np.ones(len(corpus)), "l1")
    half = corpus.vectors.shape[1] // 2
    centres = corpus.vectors[:, :half] * (corpus.lengths / half**0.5).astype(np.float32)[:, None]
    centres -= centres.mean(axis=0, dtype=float)
    oddness = np.maximum(1, np.vecdot(centres, centres) / _ODD)
    centres /= np.sqrt(oddness)[:, None]
    chance = noise(corpus.letters)
    return Groups(centres, -_NOISE_ALLOWED * chance / oddness, 1 / (chance + _PAGE_VARIES), "l2")


def _l1_unit(vectors: Floats, model: Model) -> float:
    """A trained model has a scale of its own, which is found by undoing its projection."""
    if model.method != "olbp" or not model.projections:
        return _L1_UNIT
    sample = np.asarray(vectors[:: 1 + len(vectors) // 200])
    features = sample @ np.linalg.pinv(model.projections[0].weights)
    trained, untrained = (float(distances(v, v, "l1").mean()) for v in (sample, features))
    return _L1_UNIT * trained / untrained if untrained else _L1_UNIT


def _strengths(points: Groups, found: Ints, groups: Groups, hands: Ints) -> Floats:
    """By how much each page's hand beats the next answer: another hand, or one of its own."""
    rows, limit = np.arange(len(points)), widest_gap(len(groups))
    rival = np.full(len(points), 2 * limit)
    for near in nearest_others(groups.centres, _RIVALS)[found].T:
        gaps = points.gaps(rows, groups, near)
        rival = np.where(hands[near] != hands[found], np.minimum(rival, gaps), rival)
    # A page is not its own evidence: its share of the group's mean gap is taken out again.
    share = points.weights / groups.weights[found]
    alone = np.bincount(found)[found] == 1
    own = points.gaps(rows, groups, found) - 2 * share * points.spreads
    own = np.maximum(own, 0) / np.where(alone, 1, 1 - share)
    return np.asarray(
        np.clip(np.where(alone, rival / limit - 1, (rival - own) / (2 * limit)), 0, 1)
    )
