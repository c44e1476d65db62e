"""Where the hand changes in a sequence of lines.

One line says little, so the answer is built up in steps. Each page is cut wherever its lines might
differ. Neighbouring pieces are joined into runs unless they are too far apart for one hand. Each
join that is left moves to the line that suits both sides best. Last, the runs are sorted into
hands as pages would be, which recognises a hand that returns. Rubrics, signatures and faded lines
come out as small hands of their own; they are set aside, and the steps repeated without them.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.groups import by_appearance, connected, means
from samehand.hands.grouping import Grouping, group, place
from samehand.hands.linkage import link_pairs
from samehand.model.corpus import Corpus
from samehand.model.variation import Groups, sampling_noise

_CUT_PENALTY = 1.9  # A cut must explain this much variance, where chance would explain 1.
_COLUMN_BONUS = 1.0  # In the same units. Hands change between columns more often than within one.
_SHORTEST_RUN = 40  # Fewer letters than this say too little to be a piece of their own.
# The widest gap at which two neighbouring pieces are still one run:
_SAME_RUN = 1.05  # as a rule;
_STRAY = 1.2  # where one of them resembles nothing else in the book;
_SAME_SCRIPT = 0.5  # while a hand's two scripts are kept apart, to be matched later;
_SURELY_SAME = 0.25  # and once only `_RUNS_FOR_A_HAND` runs are left for each hand that was given.
_RUNS_FOR_A_HAND = 3
# A hand is only an aside, such as a rubric, unless one of its runs has this many lines and letters,
# or fills this share of a page.
_ASIDE_LINES, _ASIDE_LETTERS, _ASIDE_SHARE = 5, 120, 0.25


def follow(
    lines: Corpus, pages: Ints, columns: Ints, hands: int | None, *, adapt: bool
) -> Grouping:
    """Each line's hand. `pages` and `columns` number those of the lines, through the whole book."""
    found = _sort(lines, pages, columns, None, adapt)
    main = _established(found.hands, pages, lines.letters)
    if len(np.unique(found.hands[main])) < (hands or 1):
        main[:] = True
    if main.all() and hands is None:
        return found
    rows = np.flatnonzero(main)
    found = _sort(lines.take(rows), pages[rows], columns[rows], hands, adapt)
    # An aside goes with the line before it, or at the head of a page with the line after.
    before = np.maximum(np.cumsum(main) - 1, 0)
    after = np.minimum(np.cumsum(main) - main, len(rows) - 1)
    return found.take(np.where(pages[rows[before]] == pages, before, after))


def _established(hands: Ints, pages: Ints, letters: Floats) -> Bools:
    """Which lines are in a hand that somewhere writes more than a rubric or a signature."""
    runs = np.cumsum(np.diff(hands, prepend=hands[0]) != 0)
    share = np.bincount(runs, letters / np.bincount(pages, letters)[pages])
    long = (np.bincount(runs) >= _ASIDE_LINES) & (np.bincount(runs, letters) >= _ASIDE_LETTERS)
    return np.isin(hands, hands[(long | (share >= _ASIDE_SHARE))[runs]])


def _sort(lines: Corpus, pages: Ints, columns: Ints, hands: int | None, adapt: bool) -> Grouping:
    points = place(lines).centres
    weights = _weights(points, lines.letters)
    starts = np.zeros(len(lines), bool)
    for start, stop in _spans(pages):
        page = slice(start, stop)
        starts[page][_cuts(points[page], weights[page], lines.letters[page])] = True
    pieces = np.cumsum(starts) - 1
    placed = place(pooled(lines, pieces))
    neighbours = np.arange(len(placed) - 1)[:, None] + np.arange(2)

    def sorted_runs(limit: float) -> Grouping:
        limits = np.full(len(placed) + 1, limit)
        limits[: _RUNS_FOR_A_HAND * (hands or 0) + 1] = _SURELY_SAME
        runs = link_pairs(placed, neighbours, limits, hands or 1)[pieces]
        runs = _settled(runs, points, weights, columns)
        corpus = pooled(lines, runs)
        whole = place(corpus)
        found = group(corpus, whole, hands, adapt=adapt)
        return (found if hands else _with_strays(found, whole)).take(runs)

    if adapt and (found := sorted_runs(_SAME_SCRIPT)).two_scripts:
        return found
    return sorted_runs(_SAME_RUN)


def _with_strays(found: Grouping, runs: Groups) -> Grouping:
    """A run that is a hand by itself joins its nearer neighbour, if it could well be theirs."""
    own = np.arange(len(runs))
    gaps = np.concatenate([[np.inf], runs.gaps(own[:-1], runs, own[1:]), [np.inf]])
    neighbour = own + np.where(gaps[:-1] < gaps[1:], -1, 1)
    stray = (np.bincount(found.hands)[found.hands] == 1) & (np.fmin(gaps[:-1], gaps[1:]) < _STRAY)
    joined = connected(len(runs), found.hands[stray], found.hands[neighbour[stray]])
    return replace(found, hands=by_appearance(joined[found.hands]))


def pooled(lines: Corpus, runs: Ints) -> Corpus:
    """One row for each run of lines: their mean, with the longer lines counting for more."""
    encoder = lines.model.encoder
    raw = means(encoder.unscaled(lines.vectors, lines.lengths), runs, lines.letters)
    vectors, lengths = encoder.scaled(raw)
    first_lines = lines.take(np.array([start for start, _ in _spans(runs)]))
    letters = np.bincount(runs, lines.letters).astype(float)
    return replace(first_lines, vectors=vectors, letters=letters, lengths=lengths)


def _spans(numbers: Ints) -> list[tuple[int, int]]:
    """Where each stretch of one number starts and stops."""
    return list(pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(numbers)]))


def _weights(points: Floats, letters: Floats) -> Floats:
    """One over each line's noise, whose level is estimated from the steps between lines."""
    expected = sampling_noise(letters)
    steps = np.diff(points, axis=0)
    seen = np.vecdot(steps, steps) / (expected[1:] + expected[:-1])
    level = np.median(seen[seen > 0]) if seen.any() else 1
    return np.asarray(1 / (expected * level))


def _cuts(points: Floats, weights: Floats, letters: Floats) -> list[int]:
    """The first line of each piece of a page, whose lines lie at `points`, (lines, k).

    This is change-point detection by optimal partitioning (Jackson et al., 2005).
    """
    totals, weight, written = (
        np.cumsum(np.insert(values, 0, 0, axis=0), axis=0, dtype=float)
        for values in (points * weights[:, None], weights, letters)
    )
    best, previous = np.zeros(len(weight)), np.zeros(len(weight), np.intp)
    for stop in range(1, len(weight)):
        pieces = totals[stop] - totals[:stop]
        explained = best[:stop] + np.vecdot(pieces, pieces) / (weight[stop] - weight[:stop])
        explained[written[stop] - written[:stop] < _SHORTEST_RUN] = -np.inf
        previous[stop] = explained.argmax()
        best[stop] = explained.max() - _CUT_PENALTY
    cuts = [int(previous[-1])]
    while cuts[-1]:
        cuts.append(int(previous[cuts[-1]]))
    return cuts


def _settled(runs: Ints, points: Floats, weights: Floats, columns: Ints) -> Ints:
    """The same runs, with each join moved to where it parts its two sides best."""
    runs, start = runs.copy(), 0
    breaks = _COLUMN_BONUS * (np.diff(columns) != 0)
    for number, (_, stop) in enumerate(_spans(runs)[1:]):
        weight = np.cumsum(weights[start:stop])[:, None]
        totals = np.cumsum(points[start:stop] * weights[start:stop, None], axis=0)
        before, after = weight[:-1], weight[-1] - weight[:-1]
        apart = totals[:-1] / before - (totals[-1] - totals[:-1]) / after
        explained = np.vecdot(apart, apart) * (before * after / weight[-1])[:, 0]
        join = start + 1 + int(np.argmax(explained + breaks[start : stop - 1]))
        runs[start:join], runs[join:stop], start = number, number + 1, join
    return runs
