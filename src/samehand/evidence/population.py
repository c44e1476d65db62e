"""The writers that a pair is judged against. The pair's own hands are left out of them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.evidence.cohort import Cohort, Relative, fit_cohort
from samehand.evidence.specimens import Specimens
from samehand.groups import members
from samehand.model.variation import Variation

MOST_PAGES = 1000
"""The most pages in a population. That is several for each dimension, and still quick to fit."""
FAMILIAR = 0.95
"""The share of a population's own kind of writing that is taken to resemble it."""

# The compared hands are left out together with their fold, so any set of pairs needs few fits.
_FOLDS = 12
_NEAREST = 5  # A page resembles a population if its mean gap from this many nearest hands is small.
_BLOCK = 4096  # Rows handled at a time, which bounds memory.


@dataclass(frozen=True, eq=False)
class Population:
    """Specimens, the hand, numbered from 0, that wrote each, and how they vary."""

    specimens: Specimens
    hands: Ints
    variation: Variation
    _cohorts: dict[tuple[int, int], Cohort] = field(default_factory=dict, repr=False, init=False)

    @cached_property
    def size(self) -> int:
        """How many hands it has."""
        return int(self.hands.max(initial=-1)) + 1

    def cohort(self, first: int, second: int) -> Cohort:
        """The cohort for a pair of pages by these hands, without them. A stranger is -1."""
        low, high = sorted(_fold(np.array([first, second])).tolist())
        if (low, high) not in self._cohorts:
            kept = np.flatnonzero(~np.isin(_fold(self.hands), (low, high)))
            self._cohorts[low, high] = fit_cohort(
                self.specimens[kept], self.hands[kept], self.variation, with_compared=False
            )
        return self._cohorts[low, high]

    def measure(self, specimens: Specimens, hands: Ints, first: Ints, second: Ints) -> Relative:
        """Each pair of `specimens`, whose hands in this population are `hands`."""
        folds = np.sort([_fold(hands[first]), _fold(hands[second])], axis=0)
        measured = np.empty((len(Relative._fields), len(first)))
        for pairs in filter(len, members((folds[0] + 1) * (_FOLDS + 1) + folds[1] + 1)):
            rows, local = np.unique([first[pairs], second[pairs]], return_inverse=True)
            ours, theirs = local.reshape(2, -1)
            cohort = self.cohort(*folds[:, pairs[0]])
            measured[:, pairs] = cohort.measure(specimens[rows], ours, theirs, self.variation)
        return Relative(*measured)

    def nearest_gap(self, specimens: Specimens) -> Floats:
        """Each specimen's mean gap from the few nearest hands."""
        one_each = self.specimens[np.unique(self.hands, return_index=True)[1]]
        blocks = (specimens[start : start + _BLOCK] for start in range(0, len(specimens), _BLOCK))
        tables = (np.sort(block.gap_table(one_each, self.variation)) for block in blocks)
        return np.concatenate([table[:, :_NEAREST].mean(axis=1) for table in tables])


def _fold(hands: Ints) -> Ints:
    return np.where(hands < 0, -1, hands % _FOLDS)
