"""Where the writing contradicts the labels.

The pages are first sorted into hands without their labels. Each name is then given the hand that
is its *home*, by a maximum-weight matching, so that as many pages as possible keep their labels.
Pages outside their name's home are weighed against it, and against the name whose hand they are in.
Only pages that keep their labels are witnesses, and never for a page of the same *source*: their
own document, or their duplicate.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.evidence.likelihood import SEPARATE
from samehand.evidence.merging import Setting
from samehand.evidence.specimens import Specimens
from samehand.groups import members
from samehand.hands.tree import Grouping, strength_of

# The natural log odds against each kind of mistake, before the writing is seen. A mistake that
# involves one other writer is that many times less likely again as there are writers.
_WRONG_LABEL, _TWO_NAMES, _STRANGER = 0.5, 3.5, 2.5
_RIVALS = 6  # The most names in one hand that are tried for a page.
_WITNESSES = 200  # The most pages of one writer that are weighed.
_CONFIRMED = 0.75  # What confirming adds to a label's weight in finding its name's home.
_EITHER_WAY = 0.25  # The greatest strength of a finding that could as well be about the other page.


@dataclass(frozen=True, slots=True)
class Doubt:
    """A page whose label is in doubt, by row and by writer's number."""

    row: int
    kind: Literal["wrong_label", "two_names", "two_hands"]
    suggested: int | None
    other: int
    """The page that speaks most for the doubt."""
    strength: float
    either_way: bool = False
    """Whether two names are swapped so evenly that `other` may be the mislabelled page."""


def find_doubts(
    specimens: Specimens,
    setting: Setting,
    writers: Ints,
    found: Grouping,
    sources: Ints,
    confirmed: Bools,
) -> list[Doubt]:
    """Check labelled pages against their `writers`, and the hands `found` without labels.

    Each array is (pages,). `confirmed` labels are not doubted, nor are scraps that have no hand.
    """
    hands, placed = found.hands, np.flatnonzero(found.hands >= 0)
    # A label gets the benefit of the doubt: it may cover separate documents, whatever others do.
    setting = replace(setting, separate=SEPARATE)
    if len(placed) == 0:
        return []
    # A cell is the pages of one name in one hand.
    (names, places), numbers = np.unique([writers[placed], hands[placed]], False, True, axis=1)
    cells = [placed[rows] for rows in members(numbers.ravel())]
    sizes = np.array([len(rows) for rows in cells])
    weights = sizes + _CONFIRMED * np.bincount(numbers.ravel(), confirmed[placed])
    at_home = _match(names, places, weights)
    homes = dict(zip(names[at_home].tolist(), at_home.tolist(), strict=True))
    owners = dict(zip(places[at_home].tolist(), at_home.tolist(), strict=True))
    away = np.setdiff1d(np.arange(len(cells)), at_home).tolist()

    def witnesses(cell: int, others: int | None) -> Ints:
        rows = cells[others] if others is not None and others != cell else placed[:0]
        rows = rows[~np.isin(sources[rows], sources[cells[cell]])]
        return rows[:: 1 + len(rows) // _WITNESSES]

    ours = [witnesses(cell, homes.get(names[cell])) for cell in away]
    own = _weigh(specimens, setting, [cells[cell] for cell in away], ours)
    # A hand that is no name's home is a second hand of the name that it fits best.
    for number in np.argsort(-own).tolist():
        if own[number] > -_STRANGER:
            owners.setdefault(places[away[number]], away[number])
    # A name with no home may be a writer whom the sorting took for another. Their pages are
    # witnesses too, for a page whose name has a home elsewhere.
    homeless = defaultdict(list)
    for cell in away:
        if names[cell] not in homes:
            homeless[places[cell]].append(cell)

    def rival_of(cell: int) -> int | None:
        if (owner := owners.get(places[cell])) is None or names[cell] not in homes:
            return owner
        rivals = [owner, *homeless[places[cell]][:_RIVALS]]
        ends = np.array([cells[other][0] for other in (cell, *rivals)])
        return int(rivals[specimens.squares(ends[:1].repeat(len(rivals)), ends[1:]).argmin()])

    rivals = [rival_of(cell) for cell in away]
    theirs = list(map(witnesses, away, rivals))
    rival = _weigh(specimens, setting, [cells[cell] for cell in away], theirs)

    doubts, among = [], np.log(len(np.unique(names)))
    swaps = set(zip(names.tolist(), places.tolist(), strict=True))
    for number, cell in enumerate(away):
        rows, home, owner = cells[cell], homes.get(names[cell]), rivals[number]
        kind: Literal["wrong_label", "two_names", "two_hands"] = "wrong_label"
        against, suggested, either_way = ours[number], None, False
        odds = -own[number] - _STRANGER
        if owner is not None and rival[number] > 0:
            against, suggested = theirs[number], int(names[owner])
            if len(ours[number]):
                odds = max(odds, rival[number] - own[number] - among - _WRONG_LABEL)
            else:
                kind, odds = "two_names", rival[number] - among - _TWO_NAMES
            if home is not None and weights[cell] == weights[owner] == weights[home]:
                either_way = (suggested, places[home]) in swaps
        elif home is not None and not len(rows) == 1 < sizes[home]:
            kind = "two_hands"
            if found.two_scripts:  # It is likelier to be their other script, left unmatched.
                continue
        if odds > 0:
            strength = min(float(strength_of(odds)), _EITHER_WAY if either_way else 1)
            for row in rows[~confirmed[rows]].tolist():
                other = against[specimens.squares(np.full(len(against), row), against).argmin()]
                doubts.append(Doubt(row, kind, suggested, int(other), strength, either_way))
    return doubts


def _match(names: Ints, hands: Ints, weights: Floats) -> Ints:
    """The cells of most weight together, no two of which share a name or a hand."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    names = np.unique(names, return_inverse=True)[1]
    count, width = names.max() + 1, hands.max() + 1
    # Each name may go without a home, in a column of its own. Ties go to the earlier name and hand.
    rows, columns = np.r_[names, np.arange(count)], np.r_[hands, width + np.arange(count)]
    earlier = (count - names) * (width - hands) / (2 * count * width)
    table = csr_array((np.r_[1 + weights + earlier, np.ones(count)], (rows, columns)))
    homes = min_weight_full_bipartite_matching(table, maximize=True)[1]
    return np.flatnonzero(homes[names] == hands)


def _weigh(specimens: Specimens, setting: Setting, ours: list[Ints], theirs: list[Ints]) -> Floats:
    """The natural log ratio of each of our groups of rows and its match. NaN if that is empty."""
    ratios = np.full(len(ours), np.nan)
    if found := [number for number, rows in enumerate(theirs) if len(rows)]:
        pooled = specimens.pooled([side[number] for side in (ours, theirs) for number in found])
        first = np.arange(len(found))
        ratios[found] = setting.log_ratios(pooled, first, len(found) + first)
    return ratios
