"""Writing as evidence sees it: the normalised view alone, so that a shared pen proves nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.model import views
from samehand.model.corpus import Corpus
from samehand.model.encoders import Encoder

# With this many letters, sampling noise is as large as a writer's variation between sittings.
_HALF_RELIABLE = 30


@dataclass(frozen=True, slots=True, eq=False)
class Specimens:
    """Pages, or several pages taken together."""

    vectors: Floats
    """(n, k): the normalised view, at the length that the projection gave it."""
    letters: Floats
    """(n,)"""

    @staticmethod
    def of(corpus: Corpus) -> "Specimens":
        """One for each page. Only the default method's vectors have the view that it needs."""
        normalised = views.split(corpus.vectors).normalised
        return Specimens(normalised * corpus.lengths[:, None], corpus.letters)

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
    vectors: Floats, letters: Floats, groups: Sequence[Ints], encoder: Encoder
) -> Floats:
    """One vector for each group of rows, to be compared as a page's is."""
    means = _means(vectors, letters, groups)
    several = np.array([len(rows) > 1 for rows in groups], bool)
    means[several] = encoder.scaled(means[several])[0]
    return means


def _means(vectors: Floats, letters: Floats, groups: Sequence[Ints]) -> Floats:
    """The mean of each group of rows, in which a scrap counts for less than a page."""
    weights = reliability(letters)
    means = [(weights[rows] / weights[rows].sum()) @ vectors[rows] for rows in groups]
    return np.array(means, np.float32).reshape(-1, vectors.shape[1])
