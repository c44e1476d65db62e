"""Sorting pages into hands, by clustering on the gaps that `model.variation` defines."""

from dataclasses import dataclass, replace

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.groups import by_appearance, members
from samehand.hands.graph import nearest_others
from samehand.hands.linkage import link
from samehand.hands.scripts import across_scripts
from samehand.model.copies import originals_within
from samehand.model.corpus import Corpus
from samehand.model.variation import Groups

# Two groups are one hand if their gap is under max(_LIMIT - _CAUTION * ln(groups), _TIGHTEST). The
# limit falls because, among more hands, more strangers are alike by chance.
_LIMIT, _CAUTION, _TIGHTEST = 1.0, 0.085, 0.4
# When the number of hands is given, this times ln(weight) is added to each group's gaps. Small
# groups then merge first, so that one stray page does not use up a hand.
_SMALL_FIRST = 0.5
_RIVALS = 5  # The neighbouring groups that a page is tried against, to find its strength.


@dataclass(frozen=True, slots=True, eq=False)
class Grouping:
    """Row n of each array belongs to page n."""

    hands: Ints
    """From 0, by first appearance. -1 for writing that was not placed."""
    strengths: Floats
    two_scripts: bool
    """Whether hands were matched across two scripts, which is learnt from the set."""

    @staticmethod
    def unplaced(count: int) -> "Grouping":
        """That many rows, none of which has a hand."""
        return Grouping(np.full(count, -1), np.zeros(count), False)

    def among(self, placed: Bools) -> "Grouping":
        """These rows where `placed` is true, with rows that have no hand between them."""
        whole = replace(Grouping.unplaced(len(placed)), two_scripts=self.two_scripts)
        whole.hands[placed], whole.strengths[placed] = self.hands, self.strengths
        return whole

    def take(self, rows: Ints) -> "Grouping":
        """Some of the rows, in the order given."""
        return Grouping(self.hands[rows], self.strengths[rows], self.two_scripts)


def group(
    corpus: Corpus, points: Groups, hands: int | None, *, adapt: bool, copies: bool = False
) -> Grouping:
    """Sort the pages, which lie at `points`, into as many hands as there are, or into `hands`.

    With `copies` those are sought, and add nothing to the strength of their original.
    """
    limits = widest_gap(np.arange(len(points) + 1) - 1)
    limits[: (hands or 1) + 1] = -np.inf
    found = link(points, limits)
    groups = points.merged(found)
    joined = None
    if adapt and corpus.model.encoder.adapts:
        joined = across_scripts(corpus.vectors, found, groups, hands)
    two_scripts = joined is not None and joined.max() + 1 < len(groups)
    if joined is None:
        joined = np.arange(len(groups))
    if hands is not None and joined.max() + 1 > hands:
        limits[hands + 1 :] = np.inf
        whole = groups.merged(joined)
        whole = replace(whole, spreads=whole.spreads + _SMALL_FIRST * np.log(whole.weights))
        joined = link(whole, limits)[joined]
    standing_for = np.arange(len(points))
    if copies:
        rows = members(found)
        standing_for[np.concatenate(rows)] = np.concatenate(originals_within(corpus, rows))
    kept, places = np.unique(standing_for, return_inverse=True)
    if len(kept) < len(points):
        points = points.take(kept)
        groups = points.merged(found[kept])
    strengths = _strengths(points, found[kept], groups, joined)[places]
    return Grouping(by_appearance(joined[found]), strengths, bool(two_scripts))


def widest_gap(hands: Ints | int) -> Floats:
    """The gap up to which writing is taken for one hand, among that many."""
    return np.asarray(np.maximum(_LIMIT - _CAUTION * np.log(np.maximum(hands, 1)), _TIGHTEST))


def place(corpus: Corpus) -> Groups:
    """The pages as points, between which gaps are measured."""
    return corpus.model.encoder.place(corpus.vectors, corpus.lengths, corpus.letters)


def _strengths(points: Groups, found: Ints, groups: Groups, hands: Ints) -> Floats:
    """By how much each page's hand beats the next answer: another hand, or one of its own."""
    rows, limit = np.arange(len(points)), widest_gap(len(groups))
    rival = np.full(len(points), 2 * limit)
    for near in nearest_others(groups.centres, _RIVALS)[found].T:
        gaps = points.gaps(rows, groups, near)
        rival = np.where(hands[near] != hands[found], np.minimum(rival, gaps), rival)
    # A page is not its own evidence: its share of the group's mean gap is taken out again.
    share = points.weights / groups.weights[found]
    alone = np.bincount(found)[found] == 1
    own = points.gaps(rows, groups, found) - 2 * share * points.spreads
    own = np.maximum(own, 0) / np.where(alone, 1, 1 - share)
    return np.asarray(
        np.clip(np.where(alone, rival / limit - 1, (rival - own) / (2 * limit)), 0, 1)
    )
