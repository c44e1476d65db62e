"""Writing as evidence sees it: the normalised view alone, so that a shared pen proves nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.model.projection import unit
from samehand.neighbours import Metric

_HALF_RELIABLE = 30  # letters, at which sampling noise equals a writer's variation between sittings


@dataclass(frozen=True, slots=True, eq=False)
class Specimens:
    """Pages, or several pages taken together."""

    vectors: Floats
    """The normalised view at its own length. Distances here ignore what all pages share."""
    letters: Floats

    @staticmethod
    def of(vectors: Floats, lengths: Floats, letters: Floats) -> "Specimens":
        """From the default method's vectors of two views."""
        return Specimens(vectors[:, : vectors.shape[1] // 2] * lengths[:, None], letters)

    def __len__(self) -> int:
        return len(self.letters)

    def __getitem__(self, rows: Ints) -> "Specimens":
        return Specimens(self.vectors[rows], self.letters[rows])

    @staticmethod
    def joined(parts: Sequence["Specimens"]) -> "Specimens":
        """All the parts' rows, in order."""
        vectors = np.concatenate([part.vectors for part in parts])
        return Specimens(vectors, np.concatenate([part.letters for part in parts]))

    def pooled(self, groups: Sequence[Ints]) -> "Specimens":
        """One specimen for each group of rows."""
        vectors = _means(self.vectors, self.letters, groups)
        return Specimens(vectors, np.array([self.letters[rows].sum() for rows in groups]))


def reliability(letters: Floats) -> Floats:
    """From 0 for no writing towards 1 for a great deal. Uncounted writing is taken as ample."""
    return np.asarray(np.nan_to_num(letters / (letters + _HALF_RELIABLE), nan=1.0))


def pool_vectors(
    vectors: Floats, letters: Floats, groups: Sequence[Ints], metric: Metric
) -> Floats:
    """One vector for each group of rows, to be compared as a page's is."""
    means = _means(vectors, letters, groups)
    if metric == "views":
        several = np.array([len(rows) > 1 for rows in groups])
        halves = means.reshape(len(means), 2, -1)
        halves[several] = unit(halves[several])
    return means


def _means(vectors: Floats, letters: Floats, groups: Sequence[Ints]) -> Floats:
    """The mean of each group of rows, in which a scrap counts for less than a page."""
    weights = reliability(letters)
    means = [(weights[rows] / weights[rows].sum()) @ vectors[rows] for rows in groups]
    return np.array(means, np.float32).reshape(-1, vectors.shape[1])
