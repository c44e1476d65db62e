"""Recognising hands that each write two scripts, or two languages.

A scribe's Greek is nearly as far from their English as another scribe's English is, so distance
alone leaves two groups for each. What gives this away is the pattern: far more groups than chance
allows are each other's nearest, and those pairs all differ in the same direction. That direction
sorts the groups into two sides, and each is then matched only with the other side.
"""

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.model.adapting import FEWEST_PAGES, SAMPLE, fit_adaptation
from samehand.model.graph import connected, means, members, nearest_others
from samehand.model.linkage import Groups
from samehand.model.projection import unit
from samehand.neighbours import nearest

_FEWEST_GROUPS = 4  # two hands in two scripts; fewer show no pattern
_MOST_GROUPS = 20_000  # every group is compared with every group of the other side
_PAIRED = 0.62, 0.6  # the share in pairs must pass a + b / √groups; by chance it is about a half
_ALIGNED = 0.1  # mean cosine between the pairs' differences; by chance it is about 0.05
_USUAL_GAP = 1.6  # the median pair of a hand's two scripts has a gap of about 1.1
_WIDEST_GAP = 2.8  # and very few have more than this
_MUTUAL, _ONE_WAY = 0.8, 0.5  # the distances, adapted, within which a match across is accepted
_TEACHERS = 2  # pages of each group that adapting learns from, so that no large hand dominates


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
    match, apart = np.empty(count, np.intp), np.empty(count)
    for asking in side, ~side:
        others = np.flatnonzero(~asking)
        rows, far = nearest(adapted[asking], adapted[others], "views", 1)
        match[asking], apart[asking] = others[rows[:, 0]], far[:, 0]
    own = np.arange(count)
    mutual = match[match] == own
    excess = apart - np.where(mutual, _MUTUAL, _ONE_WAY)
    # With a mutual match listed once, each match makes one hand fewer.
    offered = own[(groups.gaps(own, groups, match) < _WIDEST_GAP) & ~(mutual & side)]
    offered = offered[np.argsort(excess[offered], kind="stable")]
    accepted = offered[excess[offered] < 0] if hands is None else offered[: count - hands]
    return connected(count, accepted, match[accepted])


def _sides(typical: Floats, adapted: Floats, groups: Groups) -> Bools | None:
    """Which groups are in one of the two scripts, if the pattern is there."""
    own = np.arange(len(groups))
    match = nearest_others(adapted, 1)[:, 0]
    first = own[(match[match] == own) & (own < match)]
    if 2 * len(first) / len(own) < _PAIRED[0] + _PAIRED[1] / np.sqrt(len(own)):
        return None
    first = first[:: 1 + len(first) // SAMPLE]
    second = match[first]
    _, strengths, directions = np.linalg.svd(unit(typical[first] - typical[second]), False)
    aligned = (strengths[0] ** 2 - 1) / (len(first) - 1)
    if aligned < _ALIGNED or np.median(groups.gaps(first, groups, second)) > _USUAL_GAP:
        return None
    along = typical @ directions[0]
    return np.asarray(along > (along[first].mean() + along[second].mean()) / 2)


def _centred(vectors: Floats, side: Bools) -> Floats:
    """Each side less its own centre, as if it also had two groups at the origin."""
    centred = vectors.copy()
    for rows in side, ~side:
        centred[rows] -= vectors[rows].sum(axis=0) / (rows.sum() + 2)
    return unit(centred.reshape(len(vectors), 2, -1)).reshape(vectors.shape)
