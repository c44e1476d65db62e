"""Each row's nearest rows in its own table, without comparing all pairs of a large one."""

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.kernels import kernel
from samehand.neighbours import nearest
from samehand.progress import track

EXACT = 8000
"""Rows. A larger table is cut into cells, and a row is sought only in those nearest to it."""

_CELL = 400  # rows on average
_PROBES = 24  # cells searched for each row
_SETTLING = 3  # rounds of k-means, which evens the cells out
_BLOCK_PAIRS = 2**20  # products held at a time


def nearest_others(vectors: Floats, top: int) -> Ints:
    """The nearest other rows by Euclidean distance, (n, min(top, n - 1)), the nearest first."""
    count = len(vectors)
    top = min(top, count - 1)
    near = (
        nearest(vectors, vectors, "l2", top + 1)[0]
        if count <= EXACT
        else _by_cells(vectors, top + 1)
    )
    # Among exact copies a row need not come first in its own list, or be in it at all.
    itself = near == np.arange(count)[:, None]
    return np.take_along_axis(near, np.argsort(itself, axis=1, kind="stable")[:, :top], axis=1)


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


def _by_cells(vectors: Floats, top: int) -> Ints:
    count, rng = len(vectors), np.random.default_rng(0)
    sample = vectors[np.sort(rng.choice(count, count // 8, replace=False))]
    centres = sample[rng.choice(len(sample), count // _CELL, replace=False)]
    for _ in range(_SETTLING):
        cells = by_appearance(nearest(sample, centres, "l2", 1)[0][:, 0])
        centres = means(sample, cells, np.ones(len(sample)))
    probed = nearest(vectors, centres, "l2", _PROBES)[0]
    # Where its cells hold too few, a row's list ends with the rows that follow it.
    near = (np.arange(count)[:, None] + np.arange(top)) % count
    scores = np.full(near.shape, -np.inf, np.float32)
    for cell in track(range(len(centres)), "Comparing pages", len(centres)):
        inside = np.flatnonzero(probed[:, 0] == cell)
        gallery, asking = vectors[inside], np.flatnonzero((probed == cell).any(axis=1))
        halves = np.vecdot(gallery, gallery) / 2
        for batch in np.array_split(asking, 1 + len(asking) * len(inside) // _BLOCK_PAIRS):
            _keep_best(vectors[batch] @ gallery.T, halves, batch, inside, near, scores)
    return near


@kernel
def _keep_best(
    products: Floats, halves: Floats, asking: Ints, inside: Ints, near: Ints, scores: Floats
) -> None:
    """Insert into each row's sorted list. The nearest to a has the greatest a·b - b·b / 2."""
    for n in range(len(asking)):
        rows, best = near[asking[n]], scores[asking[n]]
        for m in range(len(inside)):
            score, rank = products[n, m] - halves[m], len(best) - 1
            if score > best[rank]:
                while rank > 0 and score > best[rank - 1]:
                    rows[rank], best[rank] = rows[rank - 1], best[rank - 1]
                    rank -= 1
                rows[rank], best[rank] = inside[m], score


@kernel
def _add_rows(rows: Floats, groups: Ints, weights: Floats, totals: Floats) -> None:
    for row in range(len(rows)):
        if groups[row] >= 0:
            total = totals[groups[row]]
            for column in range(len(total)):
                total[column] += weights[row] * rows[row, column]
