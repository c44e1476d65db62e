"""The gap between two specimens: their squared distance, less what their shortness explains.

It needs no population. An unfamiliar script moves both specimens alike, and so does not change it.
"""

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.evidence.specimens import Specimens, reliability

FAMILIAR = 0.92
"""The share of a population's own kind of writing that is taken to resemble it."""

_NEAREST = 5  # A page resembles a population if its mean gap from this many nearest hands is small.
_BLOCK = 4096  # Rows or pairs handled at a time, which bounds memory.


def sureness_of(specimens: Specimens, first: Ints, second: Ints) -> Floats:
    """For each pair, from 0 to 1, how much writing there is to go on. The shorter side rules."""
    return reliability(2 / (1 / specimens.letters[first] + 1 / specimens.letters[second]))


def terms(values: Floats, sureness: Floats) -> Floats:
    """The inputs, (pairs, 3), of the logistic regression that turns `values` into log ratios.

    `sureness` is a quality measure, as in Mandasari et al. (2013). Every term is a multiple of it,
    so that the ratio goes to 1 as the writing gets shorter.
    """
    return np.column_stack([values * sureness, sureness, sureness**2])


def pair_gaps(specimens: Specimens, first: Ints, second: Ints, noise: float) -> Floats:
    """The gap between rows `first[n]` and `second[n]`, for each n."""
    gaps = np.empty(len(first))
    for start in range(0, len(first), _BLOCK):
        block = slice(start, start + _BLOCK)
        apart = specimens.vectors[first[block]] - specimens.vectors[second[block]]
        gaps[block] = np.vecdot(apart, apart)
    return np.asarray(gaps - noise / specimens.letters[first] - noise / specimens.letters[second])


def gap_table(rows: Specimens, columns: Specimens, noise: float) -> Floats:
    """`pair_gaps` for every row with every column, as (rows, columns)."""
    own = [np.vecdot(side.vectors, side.vectors) - noise / side.letters for side in (rows, columns)]
    return np.asarray(own[0][:, None] + own[1] - 2 * rows.vectors @ columns.vectors.T)


def nearest_gap(specimens: Specimens, others: Specimens, hands: Ints, noise: float) -> Floats:
    """Each specimen's mean gap from the few nearest hands among `others`."""
    one_each = others[np.unique(hands, return_index=True)[1]]
    blocks = np.array_split(np.arange(len(specimens)), len(specimens) // _BLOCK + 1)
    tables = (np.sort(gap_table(specimens[rows], one_each, noise)) for rows in blocks)
    return np.concatenate([table[:, :_NEAREST].mean(axis=1) for table in tables])
