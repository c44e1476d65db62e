"""Where the writing contradicts the labels.

Each page is classified by its mean gap to each writer, leaving out its own *source*: the page with
its document and its duplicates. The labels are then set against the hands found without them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.groups import members
from samehand.model.variation import Groups
from samehand.neighbours import nearest

# These limits are gaps, as `model.variation` defines them.
_MARGIN = 0.6  # Another writer must be this much nearer than the page's own to be suggested.
# They must also be this near, in three rounds. Correcting the plain cases first clears up others.
_RIVAL_WITHIN = (0.6, 0.95, 1.3)
_WITNESS_WITHIN = 0.8  # And one of their pages, the witness, must be this near.
_STRANGERS = 2.4  # The usual gap between two writers.
_TWO_HANDS = 1.7  # One writer's pages are never further apart, even in two scripts.
_TWO_NAMES = 0.3  # Two writers' pages do not come nearer by chance.

_WEAKEST = 0.2  # The strength of a finding that only just passes its limit.
_RIVALS = 6  # The nearest writers that are tried for each page.
_WITNESSES = 200  # The most pages of one writer that are tried as witnesses.


@dataclass(frozen=True, slots=True)
class Doubt:
    """A page whose label is in doubt, by row and by writer's number."""

    row: int
    kind: Literal["wrong_label", "two_names", "two_hands"]
    suggested: int | None
    other: int
    """The page that speaks most for the doubt."""
    strength: float


class _Writers:
    """The mean of each writer's pages, from which any one source can be taken out again."""

    def __init__(self, points: Groups, writers: Ints, sources: Ints) -> None:
        self.points, self.sources = points, sources
        self.present, codes = np.unique(writers, return_inverse=True)
        self.whole = points.merged(codes)
        self.rows = dict(zip(self.present.tolist(), members(codes), strict=True))
        self._keys, cells = np.unique(sources * len(self.present) + codes, return_inverse=True)
        self._cells = points.merged(cells)

    def gaps(self, rows: Ints, writers: Ints) -> Floats:
        """From each page to the matching writer's pages from other sources; infinite if none."""
        codes = np.searchsorted(self.present, writers)
        keys = self.sources[rows] * len(self.present) + codes
        cells = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        weight = self.whole.weights[codes]
        own = np.where(self._keys[cells] == keys, self._cells.weights[cells], 0)
        total = weight * self.points.gaps(rows, self.whole, codes)
        total -= own * self.points.gaps(rows, self._cells, cells)
        left = weight - own
        return np.asarray(np.where(left > 1e-6, total / np.maximum(left, 1e-6), np.inf))

    def witness(self, row: int, among: Ints) -> tuple[int, float]:
        """The nearest of some pages that is from another source, and its gap."""
        among = among[:: 1 + len(among) // _WITNESSES]
        gaps = self.points.gaps(among, self.points, np.full(len(among), row))
        gaps[self.sources[among] == self.sources[row]] = np.inf
        return int(among[gaps.argmin()]), float(gaps.min())


def find_doubts(
    points: Groups, writers: Ints, hands: Ints, sources: Ints, confirmed: Bools
) -> list[Doubt]:
    """Check labelled pages against their `writers`, and the `hands` found without labels.

    Each array is (pages,). `confirmed` labels are not doubted.
    """
    doubts: dict[int, Doubt] = {}
    writers, known = writers.copy(), _Writers(points, writers, sources)
    for within in _RIVAL_WITHIN:
        open_rows = np.setdiff1d(np.flatnonzero(~confirmed), list(doubts)).astype(np.intp)
        found = {doubt.row: doubt for doubt in _misplaced(known, writers, open_rows, within)}
        if found:
            doubts |= found
            writers[list(found)] = np.array([doubt.suggested for doubt in found.values()])
            del known  # Before its successor is built, since each is as large as the points.
            known = _Writers(points, writers, sources)
    homes = {}
    for writer, rows in known.rows.items():
        parts = members(np.unique(hands[rows], return_inverse=True)[1])
        home, *others = sorted((rows[part] for part in parts), key=lambda p: (-len(p), p[0]))
        homes[writer] = home
        for doubt in _strangers(known, home, others):
            doubts.setdefault(doubt.row, doubt)
    for doubt in _aliases(known, homes, hands):
        doubts.setdefault(doubt.row, doubt)
    return [doubt for row, doubt in doubts.items() if not confirmed[row]]


def _misplaced(known: _Writers, writers: Ints, rows: Ints, within: float) -> Iterator[Doubt]:
    """Pages that are far from their own writer and `within` reach of another."""
    own = known.gaps(rows, writers[rows])
    far = np.isfinite(own) & (own > _MARGIN)
    rows, own = rows[far], own[far]
    if len(rows) == 0:
        return
    centres = known.points.centres[rows]
    rivals = known.present[nearest(centres, known.whole.centres, known.whole.metric, _RIVALS)[0]]
    gaps = np.column_stack([known.gaps(rows, rival) for rival in rivals.T])
    best, rival = gaps.min(axis=1), rivals[np.arange(len(rows)), gaps.argmin(axis=1)]
    margins = own - np.maximum(best, 0)
    # A stray page under the rival's name widens the gap to it by a share of a stranger's.
    reach = within * np.maximum(1, own / _STRANGERS)
    for n in np.flatnonzero((best < reach) & (margins > _MARGIN)):
        other, gap = known.witness(rows[n], known.rows[rival[n]])
        if gap < _WITNESS_WITHIN:
            strength = _strength(_MARGIN / float(margins[n]))
            yield Doubt(int(rows[n]), "wrong_label", int(rival[n]), other, strength)


def _strangers(known: _Writers, home: Ints, others: list[Ints]) -> Iterator[Doubt]:
    """Pages under a name that are unlike its main hand. One alone among several is mislabelled."""
    if not others:
        return
    sizes = [len(part) for part in (home, *others)]
    parts = np.repeat(np.arange(len(sizes)), sizes)
    hands = known.points.take(np.concatenate([home, *others])).merged(parts)
    numbers = np.arange(1, len(sizes))
    # Little writing must differ by more: its spread is negative by the noise that it may have.
    gaps = hands.gaps(numbers, hands, 0 * numbers) + np.minimum(hands.spreads[1:], 0) / 2
    typical = int(home[known.points.gaps(home, hands, 0 * home).argmin()])
    for rows, gap in zip(others, gaps.tolist(), strict=True):
        if gap > _TWO_HANDS:
            lone, strength = len(rows) == 1 < len(home), _strength(_TWO_HANDS / gap)
            for row in rows.tolist():
                yield Doubt(row, "wrong_label" if lone else "two_hands", None, typical, strength)


def _aliases(known: _Writers, homes: dict[int, Ints], hands: Ints) -> Iterator[Doubt]:
    """Writers whose main hand is that of another, who has more pages or comes first."""
    owners: dict[int, list[int]] = {}
    for writer in sorted(homes, key=lambda writer: -len(homes[writer])):
        rows = homes[writer]
        earlier = owners.setdefault(int(hands[rows[0]]), [])
        for owner in earlier[:_RIVALS]:
            # A writer in two scripts is far from half of their own pages, so the nearest count.
            others, gaps = zip(*(known.witness(row, homes[owner]) for row in rows), strict=True)
            if (gap := float(np.median(gaps))) < _TWO_NAMES:
                strength = _strength(max(gap, 0) / _TWO_NAMES)
                for row, other in zip(rows.tolist(), others, strict=True):
                    yield Doubt(row, "two_names", owner, other, strength)
                break
        else:
            earlier.append(writer)


def _strength(nearness: float) -> float:
    """From how near a finding comes to its limit: 1 is at it, and 0 as far from it as can be."""
    return 1 - (1 - _WEAKEST) * nearness
