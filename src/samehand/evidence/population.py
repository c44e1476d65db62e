"""The writers that a pair is judged against, and the score that says how unusual its likeness is.

Two pages can be alike because of their script, their text or their century. So the population's
mean is subtracted and its covariance is partly whitened. The pair's cosine is then divided by the
standard deviation of the cosines that each page has with the population. That is symmetric score
normalisation (S-norm) against a cohort, as in speaker recognition (Kenny, 2010).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.evidence.specimens import Specimens
from samehand.model.views import unit

FEWEST_HANDS = 10
"""The fewest hands in a population, with the compared ones. Fewer cannot say what is usual."""
MOST_PAGES = 1000
"""The most pages in a population. That is several for each dimension, and still quick to fit."""

# The compared hands are left out together with their fold, so any set of pairs needs few fits.
_FOLDS = 12
# Before whitening, (_FLOOR + _SPREAD_PRIOR / hands) mean variances are added in every direction.
# So a small population, whose covariance is less sure, is whitened less.
_FLOOR, _SPREAD_PRIOR = 2.0, 512
_FREEDOM_PER_HAND = 4  # Degrees of freedom that each hand gives the estimate of the spread.
_MAX_COSINE = 0.99  # Keeps Fisher's transform finite.
_BLOCK = 16384  # Pairs that are scored at a time, which bounds memory.


@dataclass(frozen=True, slots=True, eq=False)
class Cohort:
    """A population with some hands left out, ready to score pairs."""

    centre: Floats
    """(k,)"""
    matrix: Floats
    """(k, k): the whitening."""
    spread: Floats
    """(k, k): the second moment of the whitened unit vectors. It gives any page's S-norm scale."""
    hands: int

    def place(self, vectors: Floats) -> Floats:
        """Normalised views, (n, k), centred, whitened and brought to unit length."""
        return unit((unit(vectors) - self.centre) @ self.matrix)

    def scores(self, vectors: Floats, first: Ints, second: Ints) -> Floats:
        """The score of rows `first[n]` and `second[n]`. For strangers it is about N(0, 1)."""
        placed = self.place(vectors)
        precision = np.vecdot(placed @ self.spread, placed) ** -0.5
        blocks = (slice(start, start + _BLOCK) for start in range(0, len(first), _BLOCK))
        cosines = np.concatenate([np.vecdot(placed[first[b]], placed[second[b]]) for b in blocks])
        # Fisher's transform, since a cosine's ceiling would cap the score in a varied population.
        # The error in a mean of few hands is shared by both pages, and makes them look alike.
        likeness = np.arctanh(np.clip(cosines, -_MAX_COSINE, _MAX_COSINE)) - 1 / (self.hands + 1)
        scores = likeness * (precision[first] + precision[second]) / 2
        # A spread from few hands is itself unsure, so large scores are shrunk as Student's t is.
        freedom = _FREEDOM_PER_HAND * self.hands
        return np.asarray(np.sign(scores) * np.sqrt(freedom * np.log1p(scores**2 / freedom)))


@dataclass(frozen=True, eq=False)
class Population:
    """Specimens, and the hand, numbered from 0, that wrote each."""

    specimens: Specimens
    hands: Ints
    _cohorts: dict[tuple[int, int], Cohort] = field(default_factory=dict, repr=False)

    @cached_property
    def size(self) -> int:
        """How many hands it has."""
        return int(self.hands.max(initial=-1)) + 1

    def cohort(self, first: int, second: int) -> Cohort:
        """The cohort for a pair of pages by these hands, without them. A stranger is -1."""
        low, high = sorted(_fold(np.array([first, second])).tolist())
        if (low, high) not in self._cohorts:
            kept = ~np.isin(_fold(self.hands), (low, high))
            self._cohorts[low, high] = _fit(self.specimens.vectors[kept], self.hands[kept])
        return self._cohorts[low, high]

    def scores(self, specimens: Specimens, hands: Ints, first: Ints, second: Ints) -> Floats:
        """The score of each pair of `specimens`, whose hands in this population are `hands`."""
        folds = np.sort([_fold(hands[first]), _fold(hands[second])], axis=0)
        groups = folds[0] * (_FOLDS + 1) + folds[1]
        scores = np.empty(len(first), np.float32)
        for group in np.unique(groups):
            pairs = np.flatnonzero(groups == group)
            rows, local = np.unique([first[pairs], second[pairs]], return_inverse=True)
            cohort = self.cohort(*folds[:, pairs[0]])
            scores[pairs] = cohort.scores(specimens.vectors[rows], *local.reshape(2, -1))
        return scores


def _fold(hands: Ints) -> Ints:
    return np.where(hands < 0, -1, hands % _FOLDS)


def _fit(vectors: Floats, hands: Ints) -> Cohort:
    """Fit a cohort to `vectors`, (n, k). Each hand counts once, however many pages it has."""
    weights = (1 / np.bincount(hands)[hands]).astype(np.float32)
    count, width = round(float(weights.sum())), vectors.shape[1]
    directions = unit(vectors)
    centre = weights @ directions / count
    centred = directions - centre
    scatter = (centred.T * weights) @ centred
    gain = width / max(float(np.trace(scatter)), 1e-12)
    covariance = gain * scatter + (_FLOOR + _SPREAD_PRIOR / count) * np.eye(width)
    matrix = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
    placed = centred @ matrix
    # Whitening has shrunk each member's own direction. This undoes that, as leaving it out would.
    leverage = gain * weights * np.vecdot(placed, placed)
    members = unit(placed)
    spread = (members.T * (weights / (1 - leverage))) @ members / count
    return Cohort(
        centre, matrix, spread + np.float32(1e-6) * np.eye(width, dtype=np.float32), count
    )
