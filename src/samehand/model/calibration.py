"""From a pair's score to a likelihood ratio that the calibration data can support."""

from dataclasses import dataclass

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.model.specimens import Specimens, reliability

SCORE_EDGES = np.linspace(-4, 12, 65)
"""The bins of the held-out scores that a model keeps for its reports."""

FAMILIAR = 0.92
"""The share of a population's own kind of writing that is taken to resemble it."""

_NEAREST = 5  # hands whose mean gap from a page says whether the population resembles it
_BLOCK = 4096  # rows or pairs at a time, which bounds memory


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    """What was learnt from writers who were held out of the projection."""

    writers: int
    """How many there were. No ratio passes this number or its reciprocal."""
    score_weights: Floats
    gap_weights: Floats
    """Of `terms`: the log10 ratio by the population's score, and by the gap alone."""
    noise: float
    """The squared distance that sampling adds to a specimen, times its letters."""
    strange: float
    """The gap from the nearest hands beyond which a page does not resemble the population."""
    vectors: Floats
    letters: Floats
    hands: Ints
    """The model's own population: its training pages."""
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


def sureness_of(specimens: Specimens, first: Ints, second: Ints) -> Floats:
    """For each pair, from 0 to 1, how much writing there is to go on. The shorter side rules."""
    return reliability(2 / (1 / specimens.letters[first] + 1 / specimens.letters[second]))


def terms(values: Floats, sureness: Floats) -> Floats:
    """What a log ratio is a weighted sum of. Each term vanishes as the writing does."""
    return np.column_stack([values * sureness, sureness, sureness**2])


def pair_gaps(specimens: Specimens, first: Ints, second: Ints, noise: float) -> Floats:
    """Each pair's squared distance, less what its shortness explains.

    It needs no population, and an unfamiliar script, which moves both pages alike, leaves it be.
    """
    gaps = np.empty(len(first))
    for start in range(0, len(first), _BLOCK):
        block = slice(start, start + _BLOCK)
        apart = specimens.vectors[first[block]] - specimens.vectors[second[block]]
        gaps[block] = np.vecdot(apart, apart)
    return np.asarray(gaps - noise / specimens.letters[first] - noise / specimens.letters[second])


def gap_table(rows: Specimens, columns: Specimens, noise: float) -> Floats:
    """`pair_gaps` for every row with every column."""
    own = [np.vecdot(side.vectors, side.vectors) - noise / side.letters for side in (rows, columns)]
    return np.asarray(own[0][:, None] + own[1] - 2 * rows.vectors @ columns.vectors.T)


def nearest_gap(specimens: Specimens, others: Specimens, hands: Ints, noise: float) -> Floats:
    """Each specimen's mean gap from the few nearest hands among `others`."""
    one_each = others[np.unique(hands, return_index=True)[1]]
    blocks = np.array_split(np.arange(len(specimens)), len(specimens) // _BLOCK + 1)
    tables = (np.sort(gap_table(specimens[rows], one_each, noise)) for rows in blocks)
    return np.concatenate([table[:, :_NEAREST].mean(axis=1) for table in tables])
