"""How far apart two samples of writing lie, on the scale that hands are told apart on.

The default method's normalised view is measured in units of how much one writer varies. A squared
distance there, less what the choice of letters explains, is called a *gap*. It is about 0.2 within
a hand and 2 between hands. An unfamiliar script moves all pages alike, and so does not change it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.groups import means
from samehand.model.projection import Projection
from samehand.neighbours import Metric, distances

_NOISE_FACTOR, _NOISE_POWER = 18.5, -0.78  # See `sampling_noise`.
_NOISE_ALLOWED = 0.8  # The share of the usual noise that is forgiven, since some samples have less.
_PAGE_VARIANCE = 0.15  # The squared distance from even the longest page to its hand.
# Writing that is further than this squared distance from the middle of a set also varies more, so
# it is drawn in.
_OUTLYING = 4.0
# A page and its copy in another format lie within this share of their `sampling_noise`, and within
# this squared distance. A writer who repeats a text in one sitting is three times as far away.
_COPY_SHARE, _COPY_LIMIT = 0.2, 0.1
_L1_UNIT = 0.6  # The distance between the paper's untrained features that makes a gap of 1.
_BLOCK = 8192  # Pairs that are measured at a time, which bounds memory.


class Samples(NamedTuple):
    """Pages or lines as a model has read them: `vectors` is (n, width), and the others (n,)."""

    vectors: Floats
    lengths: Floats
    letters: Floats


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    """Samples, or groups of them, as points. A gap is their squared distance plus both spreads."""

    centres: Floats
    """(n, k)"""
    spreads: Floats
    """(n,). A single sample's is negative: minus the part of its distances that is only noise."""
    weights: Floats
    """(n,): how much each counts in a mean."""
    metric: Metric
    """`l2`, or `l1` for the paper's method, which is treated as if it were Euclidean."""

    def __len__(self) -> int:
        return len(self.centres)

    def take(self, rows: Ints) -> "Groups":
        """Some of them."""
        return Groups(self.centres[rows], self.spreads[rows], self.weights[rows], self.metric)

    def merged(self, groups: Ints) -> "Groups":
        """One point for each of `groups`, which are numbered from 0 with none missing."""
        weights = np.bincount(groups, self.weights).astype(float)
        centres = means(self.centres, groups, self.weights)
        whole = Groups(centres, np.zeros(len(weights)), weights, self.metric)
        spreads = self.gaps(np.arange(len(self)), whole, groups) * self.weights
        return Groups(centres, np.bincount(groups, spreads) / weights, weights, self.metric)

    def gaps(self, rows: Ints, others: "Groups", theirs: Ints) -> Floats:
        """The mean squared distance from each of `rows` to the matching one of `others`."""
        squares = np.empty(len(rows))
        for start in range(0, len(rows), _BLOCK):
            part = slice(start, start + _BLOCK)
            steps = self.centres[rows[part]] - others.centres[theirs[part]]
            by_l1 = self.metric == "l1"
            squares[part] = np.abs(steps).sum(axis=1) ** 2 if by_l1 else np.vecdot(steps, steps)
        return squares + self.spreads[rows] + others.spreads[theirs]


def sampling_noise(letters: Floats) -> Floats:
    """The squared distance from a sample of so many letters to its hand, by their choice alone."""
    return np.asarray(_NOISE_FACTOR * np.maximum(letters, 1.0) ** _NOISE_POWER)


def near_identical(first: Samples, second: Samples) -> Bools:
    """Which of n samples and m others, (n, m), are too near to be of different writing.

    Their vectors are the normalised view alone.
    """
    products = (first.vectors * (2 * first.lengths)[:, None]) @ second.vectors.T
    squares = (first.lengths**2)[:, None] + second.lengths * (second.lengths - products)
    width = first.vectors.shape[1]
    near = squares < _COPY_LIMIT * width
    ours, theirs = near.nonzero()
    noise = sampling_noise(first.letters[ours]) + sampling_noise(second.letters[theirs])
    near[ours, theirs] = squares[ours, theirs] < _COPY_SHARE * width * noise
    return np.asarray(near)


def place_normalised(directions: Floats, lengths: Floats, letters: Floats) -> Groups:
    """Points from the normalised view: its unit `directions`, (n, k), and their `lengths`, (n,)."""
    centres = directions * (lengths / directions.shape[1] ** 0.5).astype(np.float32)[:, None]
    centres -= centres.mean(axis=0, dtype=float)
    outlying = np.maximum(1, np.vecdot(centres, centres) / _OUTLYING)
    centres /= np.sqrt(outlying)[:, None]
    noise = sampling_noise(letters)
    return Groups(centres, -_NOISE_ALLOWED * noise / outlying, 1 / (noise + _PAGE_VARIANCE), "l2")


def place_by_l1(vectors: Floats, projection: Projection | None) -> Groups:
    """Points from the paper's vectors, (n, k), whose noise is not known."""
    scale = _L1_UNIT
    if projection is not None:
        # A trained model has a scale of its own, which is found by undoing its projection.
        sample = np.asarray(vectors[:: 1 + len(vectors) // 200])
        features = sample @ np.linalg.pinv(projection.weights)
        trained, untrained = (float(distances(v, v, "l1").mean()) for v in (sample, features))
        scale = _L1_UNIT * trained / untrained if untrained else _L1_UNIT
    count = len(vectors)
    return Groups(np.asarray(vectors / scale, np.float32), np.zeros(count), np.ones(count), "l1")
