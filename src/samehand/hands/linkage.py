"""Average linkage (UPGMA) that keeps a centre and a spread for each group, not all pairs.

The mean squared distance between the members of two groups is the squared distance between their
centres plus the spread of each. A page starts with a negative spread: the part of its distances
that is only the chance of which letters it holds.
"""

import heapq

import numpy as np

from samehand.arrays import Floats, Ints
from samehand.groups import by_appearance
from samehand.hands.graph import nearest_others
from samehand.kernels import kernel
from samehand.model.variation import Groups

_ALL_PAIRS = 300  # Among more groups than this, each is only paired with its `_CANDIDATES` nearest.
_CANDIDATES = 10
_SHRINK = 4  # The candidates are found again once merging has divided the groups by this.
_WORTH_A_ROUND = 500  # A round is the last if it merges fewer than one group in this many.


def link(points: Groups, limits: Floats) -> Ints:
    """Each point's group. While n groups remain, the nearest two merge if within `limits[n]`."""
    found: Ints = np.arange(len(points))
    groups = points
    while (count := len(groups)) > 1:
        if count <= _ALL_PAIRS:
            return link_pairs(groups, np.column_stack(np.triu_indices(count, 1)), limits, 1)[found]
        roots = link_pairs(groups, _candidate_pairs(groups), limits, count // _SHRINK)
        found = roots[found]
        merges = count - roots.max() - 1
        if merges <= (0 if limits[count] == np.inf else count // _WORTH_A_ROUND):
            break
        groups = groups.merged(roots)
    return found


def link_pairs(groups: Groups, pairs: Ints, limits: Floats, fewest: int) -> Ints:
    """Like `link`, but groups merge only where `pairs`, (n, 2), join them, and `fewest` remain."""
    gaps = groups.gaps(pairs[:, 0], groups, pairs[:, 1])
    state = groups.centres.copy(), groups.spreads.astype(float), groups.weights.astype(float)
    return by_appearance(_merge(*state, groups.metric == "l1", pairs, gaps, limits, fewest))


def _candidate_pairs(groups: Groups) -> Ints:
    count = len(groups)
    near, own = nearest_others(groups.centres, _CANDIDATES), np.arange(count)[:, None]
    keys = np.unique(np.minimum(near, own) * count + np.maximum(near, own))
    return np.column_stack(np.divmod(keys, count))


@kernel
def _root(parents: Ints, group: int) -> int:
    while parents[group] != group:
        parents[group] = parents[parents[group]]
        group = parents[group]
    return group


@kernel
def _merge(
    centres: Floats,
    spreads: Floats,
    weights: Floats,
    by_l1: bool,
    pairs: Ints,
    gaps: Floats,
    limits: Floats,
    fewest: int,
) -> Ints:
    """Merge in place, nearest pair first. A pair is measured again when its turn comes."""
    count = len(centres)
    parents = np.arange(count)
    queue = [(gaps[n], pairs[n, 0], pairs[n, 1]) for n in range(len(pairs))]
    heapq.heapify(queue)
    requeued = {-1: 0.0}  # The gap at which a pair of groups is waiting, so that it waits once.
    while queue and count > fewest:
        due, a, b = heapq.heappop(queue)
        if due > limits[count]:
            break
        a, b = _root(parents, a), _root(parents, b)
        if a == b:
            continue
        a, b = min(a, b), max(a, b)
        square = 0.0
        for k in range(centres.shape[1]):
            step = centres[a, k] - centres[b, k]
            square += abs(step) if by_l1 else step * step
        square = square * square if by_l1 else square
        gap = square + spreads[a] + spreads[b]
        if gap > due + 1e-5:
            key = a * len(centres) + b
            if key not in requeued or requeued[key] != gap:
                requeued[key] = gap
                heapq.heappush(queue, (gap, a, b))
            continue
        share = weights[b] / (weights[a] + weights[b])
        for k in range(centres.shape[1]):
            centres[a, k] += share * (centres[b, k] - centres[a, k])
        spreads[a] += share * (spreads[b] - spreads[a] + (1 - share) * square)
        weights[a] += weights[b]
        parents[b] = a
        count -= 1
    for group in range(len(parents)):
        parents[group] = _root(parents, group)
    return parents
