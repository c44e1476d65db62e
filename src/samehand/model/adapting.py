"""Learning from the searched pages themselves, without their labels.

Whatever all the pages share, such as a script or a scanner, tells no two of them apart, so it is
subtracted. Pages that are unmistakably each other's nearest are taken to be by one writer, and
what differs between them, such as the language or the text, is played down. That is one affine map
for each view. Last, each page is drawn towards those same neighbours.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.model import views
from samehand.neighbours import distances, nearest

FEWEST_PAGES = 20
"""Fewer pages teach nothing, and are compared as they are."""
SAMPLE = 4000
"""The most pages that the map is fitted on. Larger sets are mapped, but not drawn together."""

_ROUNDS = 3  # of pairing and refitting; each finds pairs that the last could not see
_TEACHING = 3, 1.5  # the rule for pairs that the map learns from; a false one would teach it wrong
# Each other's very nearest come together first, so that no looser pair can then come between them.
_DRAWING = (1, 1.5), (3, 0.0)
_CENTRE_PRIOR = 20  # imaginary pages at the origin, so that a small set is centred less
_SPREAD_PRIOR = 400  # imaginary pages or pairs that vary evenly, so that it is whitened less
_TOTAL_FLOOR, _TOTAL_POWER = 1.0, 0.28  # about half-whitening of the variation among all pages
_PAIR_FLOOR, _PAIR_POWER = 0.3, 0.5  # full whitening of the variation within pairs
_BLOCK = 8192  # rows mapped at a time, which bounds memory


@dataclass(frozen=True, slots=True, eq=False)
class Adaptation:
    """For each of the two views, a centre (2, k) and a matrix (2, k, k)."""

    centres: Floats
    matrices: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Map vectors, (n, 2k), to where the adapted pages lie."""
        mapped = np.empty(vectors.shape, np.float32)
        for start in range(0, len(vectors), _BLOCK):
            centred = views.stack(vectors[start : start + _BLOCK]) - self.centres[:, None]
            mapped[start : start + _BLOCK] = views.join(centred @ self.matrices)
        return mapped


def adapt(vectors: Floats) -> tuple[Adaptation, Floats] | None:
    """What a set of pages teaches, and their adapted vectors. None where they are too few."""
    if len(vectors) < FEWEST_PAGES:
        return None
    adaptation = fit_adaptation(vectors)
    adapted = adaptation(vectors)
    return adaptation, _drawn_together(adapted) if len(vectors) <= SAMPLE else adapted


def fit_adaptation(vectors: Floats) -> Adaptation:
    """Fit the map, on a sample where there are many pages."""
    sample = np.asarray(vectors[_sample(len(vectors))], np.float32)
    centres = views.stack(sample).sum(axis=1) / np.float32(len(sample) + _CENTRE_PRIOR)
    centred = views.stack(sample) - centres[:, None]
    adaptation = Adaptation(centres, _whitening(centred, _TOTAL_FLOOR, _TOTAL_POWER))
    for _ in range(_ROUNDS):
        first, second, _ = convincing_pairs(adaptation(sample), *_TEACHING)
        if len(first) < 2:
            break
        within = _whitening(centred[:, first] - centred[:, second], _PAIR_FLOOR, _PAIR_POWER)
        total = _whitening(centred @ within, _TOTAL_FLOOR, _TOTAL_POWER)
        adaptation = Adaptation(centres, within @ total)
    return adaptation


def convincing_pairs(vectors: Floats, within: int, margin: float) -> tuple[Ints, Ints, Floats]:
    """The rows of each pair that chance does not explain, the lower first, and their distances.

    The two are `within` each other's nearest few, and `margin` standard deviations nearer than the
    nearest stranger that chance would supply.
    """
    count = len(vectors)
    rows = np.arange(count)[:, None]
    neighbours, found = nearest(vectors, vectors, views.METRIC, within + 1)
    strangers = distances(vectors, vectors[:: max(1, count // 128)], views.METRIC)
    low, usual, high = np.quantile(strangers, [0.25, 0.5, 0.75], axis=1)
    deviation = np.mean(high - low) / 1.349
    needed = (NormalDist().inv_cdf(1 - 1 / count) + margin) * deviation
    convincing = (usual[rows] + usual[neighbours]) / 2 - found > needed
    mutual = (neighbours[neighbours] == rows[..., None]).any(axis=2)
    first, rank = np.nonzero(convincing & mutual & (rows < neighbours))
    return first, neighbours[first, rank], found[first, rank]


def _drawn_together(vectors: Floats) -> Floats:
    for rule in _DRAWING:
        first, second, apart = convincing_pairs(vectors, *rule)
        pull = np.maximum(1 - apart, 0)[:, None] ** 2
        drawn = vectors.copy()
        np.add.at(drawn, first, pull * vectors[second])
        np.add.at(drawn, second, pull * vectors[first])
        vectors = views.join(views.stack(drawn))
    return vectors


def _sample(count: int) -> Ints:
    """Evenly spread runs of eight rows: pages filed together often share a writer."""
    if count <= SAMPLE:
        return np.arange(count)
    starts = np.linspace(0, count - 8, SAMPLE // 8).astype(np.intp)
    return np.unique(starts[:, None] + np.arange(8))


def _whitening(rows: Floats, floor: float, power: float) -> Floats:
    """For each view, the matrix that divides each direction by a power of its variance."""
    variances, axes = np.linalg.eigh(rows.mT @ rows)
    variances /= np.maximum(variances.mean(axis=1, keepdims=True), 1e-12)
    gains = (variances + floor + _SPREAD_PRIOR / rows.shape[1]) ** -power
    return np.asarray((axes * gains[:, None]) @ axes.mT, np.float32)
