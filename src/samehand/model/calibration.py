"""From a pair's score to a likelihood ratio that the calibration data can support."""

from dataclasses import dataclass

import numpy as np

from samehand.arrays import Floats, Ints

SCORE_EDGES = np.linspace(-4, 12, 65)
"""The bins of the held-out scores that a model keeps for its reports."""


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    """What was learnt from writers who were held out of the projection."""

    writers: int
    """How many there were. No ratio passes this number or its reciprocal."""
    score_weights: Floats
    gap_weights: Floats
    """(3,) each: the weights of `gaps.terms` that turn a score, or a gap, into a log10 ratio."""
    noise: float
    """The squared distance that sampling adds to a specimen, times its letters."""
    outlier_distance: float
    """The gap from the nearest hands beyond which a page does not resemble the population."""
    vectors: Floats
    letters: Floats
    hands: Ints
    """The model's own population, its training pages: (pages, k), (pages,) and (pages,)."""
    same_scores: Floats
    different_scores: Floats
    """The share of held-out pairs in each bin of `SCORE_EDGES`."""
    cllr: float
    equal_error_rate: float
    misleading_same: float
    misleading_different: float
    """On those pairs, rates in percent: ratios under 1 for one writer, and over 1 for two."""

    def bound(self, sureness: Floats) -> Floats:
        """The greatest size of log10 ratio that may be reported."""
        return np.asarray(sureness * np.log10(self.writers))
