"""Recognising hands that each write two scripts, or two languages.

A scribe's Greek is nearly as far from their English as another scribe's English is, so distance
alone leaves two groups for each. What gives this away is the pattern: far more groups than chance
allows are each other's nearest, and those pairs all differ in the same direction. That direction
sorts the groups into two sides, and each is then matched only with the other side.
"""

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.groups import connected, means, members
from samehand.hands.graph import nearest_others
from samehand.model import views
from samehand.model.adapting import FEWEST_PAGES, SAMPLE, fit_adaptation
from samehand.model.variation import Groups
from samehand.neighbours import nearest

_FEWEST_GROUPS = 4  # Two hands in two scripts. Fewer groups show no pattern.
_MOST_GROUPS = 20_000  # Every group is compared with every group of the other side.
# There are two scripts if three tests pass. More than a + b / √groups of the groups are in mutually
# nearest pairs, where chance gives about a half.
_PAIRED = 0.62, 0.6
_ALIGNED = 0.1  # The pairs' differences have a mean cosine above this, where chance gives 0.05.
_USUAL_GAP = 1.6  # Their median gap is below this. Between one hand's scripts it is about 1.1.
_WIDEST_GAP = 2.8  # Groups that are further apart are never joined.
_MUTUAL = 0.8, 0.8  # By round, the adapted distance within which mutually nearest groups join.
_ONE_WAY = 0.5  # The adapted distance within which a group that is left over joins its nearest.
_TEACHERS = 2  # Adapting learns from this many pages of each group, so that none dominates.


def across_scripts(vectors: Floats, found: Ints, groups: Groups, hands: int | None) -> Ints | None:
    """The hand of each of the `groups` that pages were `found` in. None if there is one script.

    Where the number of `hands` is known, the best matches are accepted until it is reached.
    """
    count = len(groups)
    if not _FEWEST_GROUPS <= count <= _MOST_GROUPS:
        return None
    typical = means(vectors, found, np.ones(len(found)))
    if count >= FEWEST_PAGES:
        teachers = np.concatenate([rows[:_TEACHERS] for rows in members(found)])
        adapted = fit_adaptation(vectors[teachers])(typical)
    else:
        adapted = _centred(typical, np.zeros(count, bool))
    side = _sides(typical, adapted, groups)
    if side is None:
        return None
    if count < FEWEST_PAGES:
        adapted = _centred(typical, side)
    first, second, excess = _matches(adapted, side, groups)
    order = np.argsort(excess, kind="stable")
    accepted = order[excess[order] < 0] if hands is None else order[: count - hands]
    return connected(count, first[accepted], second[accepted])


def _matches(adapted: Floats, side: Bools, groups: Groups) -> tuple[Ints, Ints, Floats]:
    """Pairs of groups, each of which makes one hand fewer, and how far each is beyond its limit.

    Groups that are each other's nearest are paired off, and those that remain try again. The last
    are offered to their nearest, as further pages of a hand that has both its scripts already.
    """
    own = np.arange(len(side))
    closest, far = _across(adapted, side, own)
    match, apart = closest.copy(), far.copy()
    left, paired = own, np.zeros(len(side), bool)
    for limit in _MUTUAL:
        if len(np.unique(side[left])) < 2:
            break
        match[left], apart[left] = _across(adapted, side, left)
        paired[left] = (match[match[left]] == left) & (apart[left] < limit)
        far[left] = np.where(paired[left], apart[left] - limit, far[left])
        left = own[~paired]
    match, excess = np.where(paired, match, closest), np.where(paired, far, far - _ONE_WAY)
    once = ~((match[match] == own) & side) & (groups.gaps(own, groups, match) < _WIDEST_GAP)
    return own[once], match[once], excess[once]


def _across(adapted: Floats, side: Bools, rows: Ints) -> tuple[Ints, Floats]:
    """For each of `rows`, the nearest of them on the other side, and its distance."""
    match, apart = np.empty(len(rows), np.intp), np.empty(len(rows))
    for asking in side[rows], ~side[rows]:
        others = rows[~asking]
        found, far = nearest(adapted[rows[asking]], adapted[others], views.METRIC, 1)
        match[asking], apart[asking] = others[found[:, 0]], far[:, 0]
    return match, apart


def _sides(typical: Floats, adapted: Floats, groups: Groups) -> Bools | None:
    """Which groups are in one of the two scripts, if the pattern is there."""
    own = np.arange(len(groups))
    match = nearest_others(adapted, 1)[:, 0]
    first = own[(match[match] == own) & (own < match)]
    if 2 * len(first) / len(own) < _PAIRED[0] + _PAIRED[1] / np.sqrt(len(own)):
        return None
    first = first[:: 1 + len(first) // SAMPLE]
    second = match[first]
    _, strengths, directions = np.linalg.svd(views.unit(typical[first] - typical[second]), False)
    aligned = (strengths[0] ** 2 - 1) / (len(first) - 1)
    if aligned < _ALIGNED or np.median(groups.gaps(first, groups, second)) > _USUAL_GAP:
        return None
    along = typical @ directions[0]
    return np.asarray(along > (along[first].mean() + along[second].mean()) / 2)


def _centred(vectors: Floats, side: Bools) -> Floats:
    """Subtract each side's mean, shrunk as if the side also had two groups at the origin."""
    centred = vectors.copy()
    for rows in side, ~side:
        centred[rows] -= vectors[rows].sum(axis=0) / (rows.sum() + 2)
    return views.join(views.stack(centred))
