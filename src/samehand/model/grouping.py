"""Sorting pages into hands."""

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.neighbours import Metric, distances


def group(vectors: Floats, metric: Metric, hands: int | None) -> tuple[Ints, Floats]:
    """Each row's hand, from 0 by first appearance, and how firmly it belongs there."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(vectors) < 2:
        return np.zeros(len(vectors), np.intp), np.zeros(len(vectors))
    table = distances(vectors, vectors, metric)
    tree = linkage(table[np.triu_indices(len(table), 1)], "average")
    found = fcluster(tree, hands, "maxclust") if hands else fcluster(tree, 0.55, "distance")
    _, first, found = np.unique(found, return_index=True, return_inverse=True)
    same = found[:, None] == found
    own = (table * same).sum(axis=1) / same.sum(axis=1)
    other = np.where(same, table.max(), table).min(axis=1)
    return first.argsort().argsort()[found], np.clip(1 - own / np.maximum(other, 1e-9), 0, 1)
