"""The linear map from a descriptor to a vector, and how it is learnt from writers."""

from dataclasses import dataclass

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.descriptors.fused import FAMILIES
from samehand.kernels import kernel

DIMENSIONS = 256
"""Of each view. From 160 to 400 the mAP rises by about a point, and storage with the width."""

_COMPONENTS = 700  # principal components searched for directions that tell writers apart
_SHRINKAGE = 0.2  # of the mean within-writer variance, added in every direction
_SHRINKAGE_ON_BASE = 0.5  # a user's set is smaller, and the base already knows the usual variation
_FLATTENING = 0.08  # power of each direction's variance divided out, so the first do not dominate


@dataclass(frozen=True, slots=True, eq=False)
class Projection:
    """`(descriptor - mean) @ (matrix * scale)`. The default method's matrix is of bytes."""

    mean: Floats
    matrix: Floats | Ints
    scale: Floats

    def __call__(self, descriptors: Floats) -> Floats:
        """Project one descriptor or a table of them. Each row's result depends on it alone."""
        centred = np.atleast_2d(descriptors - self.mean).astype(np.float32, copy=False)
        projected = _multiply(centred, self.matrix) * self.scale
        return projected.reshape(*descriptors.shape[:-1], len(self.scale))

    @property
    def weights(self) -> Floats:
        """The matrix with its scale applied."""
        return np.asarray(self.matrix * self.scale, np.float32)


@kernel
def _multiply(rows: Floats, matrix: Floats | Ints) -> Floats:
    """Unlike BLAS, this reads the bytes as they are, and rounds alike in a batch and alone."""
    product = np.zeros((len(rows), matrix.shape[1]), np.float32)
    for row in range(len(rows)):
        total = product[row]
        for feature in range(len(matrix)):
            value, weights = rows[row, feature], matrix[feature]
            for column in range(len(total)):
                total[column] += value * np.float32(weights[column])
    return product


def unit(vectors: Floats) -> Floats:
    """Each vector divided by its length. One of length zero stays so."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, np.float32(1e-12)))


def fit_projection(
    samples: Floats, writers: Ints, base: Projection | None, seed: int
) -> Projection:
    """Find the directions in which writers differ most, against how much each writer varies.

    The directions of `base` are searched beside the samples' own, so that a small set refines
    what the shipped model knows instead of starting again.
    """
    from scipy.linalg import eigh

    mean = samples.mean(axis=0, dtype=np.float32)
    centred = samples - mean
    balance = _balance(centred)
    basis = balance[:, None] * _principal_axes(centred * balance, seed)
    if base is not None:
        blocks = base.weights, basis
        basis = np.hstack([block / np.linalg.norm(centred @ block) for block in blocks])
    reduced = (centred @ basis).astype(np.float64)

    _, writers, counts = np.unique(writers, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), reduced.shape[1]))
    np.add.at(means, writers, reduced)
    residuals = reduced - (means / counts[:, None])[writers]
    within = residuals.T @ residuals / len(reduced)
    shrinkage = _SHRINKAGE if base is None else _SHRINKAGE_ON_BASE
    floor = shrinkage * np.trace(within) / len(within) * np.eye(len(within))
    # The floor on both sides keeps directions that a small set does not reach.
    ratios, axes = eigh(reduced.T @ reduced / len(reduced) + floor, within + floor)
    ratios, axes = ratios[::-1][:DIMENSIONS], axes[:, ::-1][:, :DIMENSIONS]
    weights = basis @ (axes / ratios**_FLATTENING)

    peaks = np.take_along_axis(weights, np.abs(weights).argmax(axis=0)[None], axis=0)[0]
    matrix = np.ascontiguousarray(np.rint(weights / peaks * 127), np.int8)
    return Projection(mean, matrix, (np.abs(peaks) / 127).astype(np.float32))


def _balance(centred: Floats) -> Floats:
    """For each feature, the factor that gives its family the agreed share of the variance."""
    sizes = [family.histograms * family.bins for family in FAMILIES]
    variances = np.add.reduceat(centred.var(axis=0), np.cumsum(sizes) - sizes)
    factors = [family.weight for family in FAMILIES] / np.sqrt(
        np.where(variances > 0, variances, np.inf)
    )
    return np.repeat(factors, sizes).astype(np.float32)


def _principal_axes(centred: Floats, seed: int) -> Floats:
    from sklearn.utils.extmath import randomized_svd

    components = min(_COMPONENTS, len(centred) // 2)
    return np.asarray(randomized_svd(centred, components, n_iter=1, random_state=seed)[2].T)
