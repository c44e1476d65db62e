"""Each row's nearest rows in its own table, without comparing all pairs of a large one."""

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.kernels import kernel
from samehand.neighbours import Metric, nearest
from samehand.progress import track

EXACT = 16_000
"""Rows. A larger table is cut into cells, and a row is sought only in those nearest to it."""

_CELL = 1000  # rows on average; the scan is slower for each pair in smaller cells
_PROBES = 10  # cells searched for each row
_SETTLING = 3  # rounds of k-means, which evens the cells out


def nearest_others(vectors: Floats, metric: Metric, top: int) -> tuple[Ints, Floats]:
    """The nearest other rows and their distances, each (n, min(top, n - 1)), nearest first.

    Where too few were found, a row's list is filled with itself, at an infinite distance.
    """
    count = len(vectors)
    top = min(top, count - 1)
    if count <= EXACT:
        rows, apart = nearest(vectors, vectors, metric, top + 1)
    else:
        rows, apart = _by_cells(vectors, metric, top + 1)
    apart[rows == np.arange(count)[:, None]] = np.inf
    return _first(rows, apart, top)


def sums(vectors: Floats, groups: Ints, weights: Floats, count: int) -> Floats:
    """The weighted sum of each group's rows, (count, width). Rows of group -1 are left out."""
    totals = np.zeros((count, vectors.shape[1]), np.float32)
    rows = np.ascontiguousarray(vectors, np.float32).view()
    rows.flags.writeable = False  # As a collection's are, so that one compiled loop serves both.
    _add_rows(rows, groups.astype(np.intp), weights.astype(np.float32), totals)
    return totals


def means(vectors: Floats, groups: Ints, weights: Floats) -> Floats:
    """The weighted mean of each group's rows."""
    totals = np.bincount(groups, weights)
    return sums(vectors, groups, weights / totals[groups], len(totals))


def members(groups: Ints) -> list[Ints]:
    """The rows of each group."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


def connected(count: int, first: Ints, second: Ints) -> Ints:
    """Each row's group, where the pairs given belong together."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)


def by_appearance(groups: Ints) -> Ints:
    """The same groups, numbered from 0 as they first appear."""
    _, first, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[numbers])


def _by_cells(vectors: Floats, metric: Metric, top: int) -> tuple[Ints, Floats]:
    count, rng = len(vectors), np.random.default_rng(0)
    sample = vectors[np.sort(rng.choice(count, count // 8, replace=False))]
    centres = sample[rng.choice(len(sample), count // _CELL, replace=False)]
    for _ in range(_SETTLING):
        cells = by_appearance(nearest(sample, centres, "l2", 1)[0][:, 0])
        centres = means(sample, cells, np.ones(len(sample)))
    probed = nearest(vectors, centres, "l2", _PROBES)[0]
    rows = np.repeat(np.arange(count)[:, None], top, axis=1)
    apart = np.full(rows.shape, np.inf, np.float32)
    for cell in track(range(len(centres)), "Comparing pages", len(centres)):
        inside = np.flatnonzero(probed[:, 0] == cell)
        gallery, asking = vectors[inside], np.flatnonzero((probed == cell).any(axis=1))
        for batch in np.array_split(asking, 1 + len(asking) // EXACT):
            found, far = nearest(vectors[batch], gallery, metric, top)
            both = np.hstack([rows[batch], inside[found]]), np.hstack([apart[batch], far])
            rows[batch], apart[batch] = _first(*both, top)
    return rows, apart


def _first(rows: Ints, apart: Floats, top: int) -> tuple[Ints, Floats]:
    order = np.argsort(apart, axis=1, kind="stable")[:, :top]
    return np.take_along_axis(rows, order, 1), np.take_along_axis(apart, order, 1)


@kernel
def _add_rows(rows: Floats, groups: Ints, weights: Floats, totals: Floats) -> None:
    for row in range(len(rows)):
        if groups[row] >= 0:
            total = totals[groups[row]]
            for column in range(len(total)):
                total[column] += weights[row] * rows[row, column]
