"""Rows sorted into groups. `groups` is always (rows,), and numbers each row's group from 0."""

import numpy as np

from samehand.arrays import Floats, Ints


def means(vectors: Floats, groups: Ints, weights: Floats) -> Floats:
    """The weighted mean of each group's `vectors`, (rows, k), as (groups, k) of the same type."""
    from scipy.sparse import csr_array

    shares = (weights / np.bincount(groups, weights)[groups]).astype(vectors.dtype)
    return np.asarray(csr_array((shares, (groups, np.arange(len(groups))))) @ vectors)


def members(groups: Ints) -> list[Ints]:
    """The rows of each group. Rows of group -1 are left out."""
    ends = np.cumsum(np.bincount(groups + 1, minlength=1))
    return list(np.split(np.argsort(groups, kind="stable"), ends[:-1])[1:])


def connected(count: int, first: Ints, second: Ints) -> Ints:
    """The groups of `count` rows, where each row in `first` belongs with that in `second`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)


def by_appearance(groups: Ints) -> Ints:
    """The same groups, numbered in the order that they first appear."""
    _, first, numbers = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(first.argsort().argsort()[numbers])
