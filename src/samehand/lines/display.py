"""Telling display script from the main text: rubrics by colour, headings by size, and titles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from samehand.arrays import Floats, Pixels
from samehand.lines.block import chosen, weighted_median
from samehand.lines.line import Line
from samehand.lines.profiles import STEPS, densities, stretches

# Redness is 1 less the density of the ink in red light over that in green: 0 for black or grey.
_RED, _REDDER = 0.45, 0.25  # that a rubric has, and has more than the page's usual ink
_WINDOW = 2 * STEPS  # samples over which it is taken, about a word
_SHORTEST_RUBRIC = 3.0  # line heights; less is an initial or a paragraph mark
_SHORTEST_REST = 2.0  # line heights of a line that are worth keeping apart from its rubric
_LARGER = 1.45  # times the usual height, for a heading
# More large lines than this, as a share of the page's or close together, are another hand's.
_MOST_HEADINGS, _HEADING_LINES = 0.2, 3
_LEADING = 1.5  # line heights from one line of a heading to the next, at most
_TITLE_LINES = 3, 14
_CENTRED = 0.06  # of the longest line's length, within which the middles of a title's lines lie
_INDENTED = 0.12  # of the same, by which most of them are set in at each end


def mark_rubrics(lines: list[Line], colour: Pixels) -> list[Line]:
    """The same lines, with their red stretches cut out as display script. Notes stay notes."""
    profiles = {line: densities(colour, line) for line in lines if line.kind in (None, "main")}
    if not profiles:
        return lines
    redness = {line: _redness(profile) for line, profile in profiles.items()}
    least = max(_RED, float(np.median(np.concatenate([*redness.values()]))) + _REDDER)
    parts = {line: _cut(line, stretches(red > least) / len(red)) for line, red in redness.items()}
    return [part for line in lines for part in parts.get(line, [line])]


def _redness(profile: Floats) -> Floats:
    from scipy.ndimage import uniform_filter1d

    red, green, _ = uniform_filter1d(profile, _WINDOW, axis=0).T
    return np.asarray((green - red) / (green + 0.05))


def _cut(line: Line, shares: Floats) -> list[Line]:
    """`shares`, (stretches, 2), say where the line is red."""
    spans, rest = shares * line.length, _SHORTEST_REST * line.height
    parts, reached = [], 0.0
    for start, stop in spans[np.diff(spans)[:, 0] >= _SHORTEST_RUBRIC * line.height].tolist():
        if start - reached > rest:
            parts.append(line.part(reached, start))
            reached = start
        stop = stop if line.length - stop > rest else line.length
        parts.append(replace(line.part(reached, stop), kind="display"))
        reached = stop
    if reached < line.length:
        parts.append(line.part(reached, line.length) if parts else line)
    return parts


def mark_headings(lines: list[Line]) -> list[Line]:
    """The same lines, with the few that are far larger than the rest as display script."""
    text = [line for line in lines if line.kind is None]
    if not text:
        return lines
    usual = weighted_median([line.height for line in text], [line.length for line in text])
    large = [line for line in text if line.height > _LARGER * usual and not line.is_scrap]
    if len(large) > _MOST_HEADINGS * len(text):
        return lines
    ys = np.array([line.middle[:, 1].mean() for line in large])
    crowds = (np.abs(ys[:, None] - ys) < _HEADING_LINES * _LARGER * usual * _LEADING).sum(axis=1)
    large = chosen(large, crowds <= _HEADING_LINES)
    return [replace(line, kind="display") if line in large else line for line in lines]


def is_title(rows: Sequence[Sequence[Line]]) -> bool:
    """Whether these level rows of writing are a title: few, of many lengths, and centred."""
    if not _TITLE_LINES[0] <= len(rows) <= _TITLE_LINES[1]:
        return False
    places = [np.vstack([line.middle for line in row])[:, 0] for row in rows]
    starts, stops = np.array([(x.min(), x.max()) for x in places]).T
    middles, longest = (starts + stops) / 2, (stops - starts).max()
    centred = np.abs(middles - np.median(middles)) < _CENTRED * longest
    indented = stops - starts < (1 - 2 * _INDENTED) * longest
    return bool(centred.mean() >= 0.8 and (centred & indented).mean() >= 0.5)
