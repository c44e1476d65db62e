"""Telling notes from the main text by where they lie: beside, above, below or between its lines.

Lines are upright and level here. One whose kind is already known keeps it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np

from samehand.arrays import Floats
from samehand.io.zones import Kind
from samehand.lines.columns import Column, Edge, find_columns
from samehand.lines.line import Line
from samehand.lines.profiles import stretches

# These were chosen on half of the manuscripts of more/train/medieval: see benchmarks/additions.py.
_FEWEST_LINES = 3  # in the fullest column; a page with fewer has no margins to speak of
_RULED_LINES = 10  # in a justified column, for anything outside it to be no part of the text
_NARROW, _FEW = 0.6, 0.15  # of the fullest column's width, and of its lines
_INSIDE = 0.35  # the share of a line that lies in a column, for it to be part of that
_FULL = 0.72  # of a column's width, for a line that stands apart to be more of the text
_LONGEST_FOOTNOTE = 0.3  # of the number of lines in its column
_LONGEST_GLOSS = 0.75  # of the length of the lines that it lies between
_BARE = 0.3  # of a line's usual density, in a space
# In heights of the main text's lines:
_SMALLER = 0.78
_OVERHANG = 1.2  # beyond an edge, for a line to have run into a note
_NEAR_EDGE = 0.8  # within which a line is flush, or the space between it and its note lies
_SPACE, _WIDE_SPACE = 0.35, 0.7  # a sign of a note, and wider than any space between words
_RUNS_ON = 1.5  # from the end of a line to a word that the finder has parted from it
_SAME_ROW = 0.4
# In line spacings:
_DETACHED = 1.65  # between the main text and what is above or below it
_BETWEEN = 0.72  # within which a gloss has a main line both above and below it

Darkness = Callable[[Line], Floats]
"""The density of ink at even steps along a line."""


def mark_notes(lines: list[Line], darkness: Darkness | None) -> list[Line]:
    """The lines with their kinds. Given their `darkness`, those that run into a note are cut."""
    columns = _main_columns([line for line in lines if line.kind in (None, "main")])
    if not columns:
        return lines
    if darkness:
        lines = _cut_at_edges(lines, columns, darkness)
    homes = {line: _home(line, columns) for line in lines}
    inside = [line for line in lines if homes[line]]
    kinds: dict[Line, Kind] = {
        line: "addition" for line in lines if not (homes[line] or _runs_on(line, inside, columns))
    }
    glosses: list[Line] = []
    for column in columns:
        own = sorted((line for line in inside if homes[line] is column), key=_y)
        kinds |= dict(_above_and_below(own, column))
        glosses += _between([line for line in own if line not in kinds], column)
    marked = {line: replace(line, kind=kind) for line, kind in kinds.items()}
    marked |= {line: replace(line, kind="addition", note=object()) for line in glosses}
    return [line if line.kind else marked.get(line, line) for line in lines]


def _main_columns(lines: list[Line]) -> list[Column]:
    """Not a narrow gloss, nor a few lines on a blank leaf unless they carry on the text."""
    columns = find_columns(lines) if lines else []
    fullest = max(columns, key=lambda column: column.lines, default=None)
    if fullest is None or fullest.lines < _FEWEST_LINES:
        return []

    def is_main(column: Column) -> bool:
        if np.ptp(column.span(column.top)) < _NARROW * np.ptp(fullest.span(column.top)):
            return False
        at_head = abs(column.top - fullest.top) < _DETACHED * fullest.spacing
        alike = _SMALLER < column.height / fullest.height < 1 / _SMALLER
        return column.lines > _FEW * fullest.lines or (at_head and alike)

    return list(filter(is_main, columns))


def _y(line: Line) -> float:
    return float(line.middle[:, 1].mean())


def _reach(line: Line, edge: Edge, side: int) -> float:
    """How far a line goes beyond an edge on the left, which is side -1, or on the right."""
    x, y = line.middle[0 if side < 0 else -1]
    return float(side * (x - edge.at(y)))


def _share_within(line: Line, column: Column) -> float:
    """Negative for a line that lies off the column."""
    (start, stop), (left, right) = line.middle[[0, -1], 0], column.span(_y(line))
    return float((min(stop, right) - max(start, left)) / max(stop - start, 1))


def _home(line: Line, columns: list[Column]) -> Column | None:
    """The column that a line lies in, or None for one in a margin."""
    shares = np.array([_share_within(line, column) for column in columns])
    return columns[int(shares.argmax())] if shares.clip(0).sum() > _INSIDE else None


def _cut_at_edges(lines: list[Line], columns: list[Column], darkness: Darkness) -> list[Line]:
    """The finder joins a note to the line beside it where the space between them is small."""
    for column in columns:
        others, least = [c for c in columns if c is not column], _OVERHANG * column.height
        for edge, side in (column.left, -1), (column.right, 1):
            beyond = [
                line
                for line in lines
                if _reach(line, edge, side) > least
                and all(_share_within(line, other) < _INSIDE / 2 for other in others)
            ]
            joined = [line for line in beyond if _share_within(line, column) * line.length > least]
            spaces = {line: _space(line, edge.at(_y(line)), darkness(line)) for line in joined}
            widths = {line: (b - a) / line.height for line, (a, b) in spaces.items()}
            # Lines that are merely longer than the rest have no space or free line to show for it.
            signs = [line for line in beyond if widths.get(line, np.inf) > _SPACE]
            cuts = {}
            for line, (start, stop) in spaces.items():
                in_note = edge.justified and _nearby(line, beyond, column) > 1
                in_note = in_note and _nearby(line, signs, column, 2) > 0
                if 0 < start <= stop < line.length and (in_note or widths[line] > _WIDE_SPACE):
                    cuts[line] = [line.part(0, start), line.part(stop, line.length)]
            lines = [part for line in lines for part in cuts.get(line, [line])]
    return lines


def _nearby(line: Line, lines: list[Line], column: Column, times: int = 1) -> int:
    """How many of the lines are at its own height, or so many `times` a line above or below it."""
    return sum(abs(_y(other) - _y(line)) < times * _DETACHED * column.spacing for other in lines)


def _space(line: Line, x: float, ink: Floats) -> tuple[float, float]:
    """Where along a line the widest space near `x` starts and stops. It may have no width."""
    place, height = x - line.middle[0, 0], line.height
    spaces = stretches(ink < _BARE * np.percentile(ink, 75)) * line.length / len(ink)
    spaces = spaces[(spaces[:, 0] > height / 2) & (spaces[:, 1] < line.length - height / 2)]
    spaces = np.vstack([spaces, (place, place)])
    away = np.maximum(spaces[:, 0] - place, place - spaces[:, 1]).clip(0)
    scores = np.where(away < _NEAR_EDGE * height, np.diff(spaces)[:, 0] - away / 4, -np.inf)
    start, stop = spaces[scores.argmax()].tolist()
    return start, stop


def _runs_on(line: Line, inside: list[Line], columns: list[Column]) -> bool:
    """Whether it is only the last or the first word of a line in a column with a ragged edge."""
    x, y = line.middle.mean(axis=0)
    edge = min((e for c in columns for e in (c.left, c.right)), key=lambda e: abs(e.at(y) - x))
    if edge.justified:
        return False
    for other in inside:
        left, right = sorted((line, other), key=lambda a: a.middle[0, 0])
        across, down = np.abs(right.middle[0] - left.middle[-1]) / other.height
        if across < _RUNS_ON and down < _SAME_ROW and line.height > _SMALLER * other.height:
            return True
    return False


def _rows(lines: list[Line], column: Column) -> int:
    """How many rows some lines make, which are in order from the top."""
    return 1 + int(np.sum(np.diff([_y(line) for line in lines]) > _SAME_ROW * column.height))


def _above_and_below(lines: list[Line], column: Column) -> Iterator[tuple[Line, Kind]]:
    """What stands apart from a column's text, and is too short or too small to be more of it.

    In a letter that may well be its date or its signature, so there only smaller writing counts.
    """
    gaps = np.flatnonzero(np.diff([_y(line) for line in lines]) > _DETACHED * column.spacing) + 1
    bands = [lines[a:b] for a, b in pairwise([0, *gaps.tolist(), len(lines)]) if a < b]
    is_ruled = column.right.justified and column.left.justified and column.lines >= _RULED_LINES

    def is_adrift(line: Line) -> bool:
        reaches = _reach(line, column.left, -1), _reach(line, column.right, 1)
        return min(map(abs, reaches)) > _NEAR_EDGE * column.height

    def is_text(band: list[Line]) -> bool:
        if _rows(band, column) > max(2, _LONGEST_FOOTNOTE * column.lines):
            return True
        if np.median([line.height for line in band]) < _SMALLER * column.height:
            return False
        full = _FULL * np.ptp(column.span(_y(band[0])))
        long = [line for line in band if line.length > full]
        return not is_ruled or 2 * len(long) >= _rows(band, column)

    text = np.flatnonzero([is_text(band) for band in bands])
    if len(text) == 0:
        return
    above, below = bands[: text[0]], bands[text[-1] + 1 :]
    if is_ruled:  # Lines that keep to neither of its edges, with no gap before them.
        head = list(takewhile(is_adrift, bands[text[0]]))
        foot = list(takewhile(is_adrift, bands[text[-1]][::-1]))[::-1]
        above += [head] if _rows(head, column) > 1 else []
        below += [foot] if _rows(foot, column) > 1 else []
    for band in above:
        yield from ((line, "display" if _rows(band, column) == 1 else "addition") for line in band)
    yield from ((line, "addition") for band in below for line in band)


def _between(lines: list[Line], column: Column) -> list[Line]:
    """The short lines that are squeezed between two longer ones."""
    ends = np.array([line.middle[[0, -1], 0] for line in lines]).reshape(-1, 2)
    lengths, ys = np.diff(ends)[:, 0], np.array([_y(line) for line in lines])
    glosses = []
    for line in lines:
        x, y = line.middle.mean(axis=0)
        over = (ends[:, 0] < x) & (x < ends[:, 1]) & (line.length < _LONGEST_GLOSS * lengths)
        near = np.flatnonzero(over & (np.abs(ys - y) < 3 * column.spacing))
        steps = np.array([np.interp(x, *lines[n].middle.T) - y for n in near]) / column.spacing
        below, above = steps[steps > 0].min(initial=np.inf), -steps[steps < 0].max(initial=-np.inf)
        is_small = line.height < _SMALLER * column.height
        if below + above < 2 * _BETWEEN or (is_small and min(below, above) < _BETWEEN):
            glosses.append(line)
    return glosses
