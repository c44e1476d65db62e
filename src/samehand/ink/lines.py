"""The columns and lines of a page's writing, in reading order."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from samehand.arrays import Floats, Ints, Pixels
from samehand.ink.measure import measure_letters, measure_pitch, measure_skew
from samehand.ink.runs import fill_runs, label_runs
from samehand.ink.writing import Writing
from samehand.pages.page import Box

_STEP = 0.25  # pitches to a bin of a profile
_GUTTER_INK = 0.15  # of a column's usual density, so that a heading may cross the gutter
_NARROWEST_COLUMN = 18.0  # pitches, about ten letters; narrower writing is a note or an initial
_FEWEST_LINES = 4  # on each side of a gutter; with fewer, spaces between words line up by chance
_NARROWEST_GUTTER = 8.0  # pitches, divided by the root of the number of lines, for the same reason
_LINE_BLUR = 0.6  # pitches; merges the top and foot of the letters, but not two lines
_LINE_DIP = 0.15  # of a line's peak: how far the ink must fall on the way to the next line
_FEWEST_LETTERS = 8  # a shorter line says nothing alone, and is read with its neighbour
_WHOLE_MARK = 0.8  # a mark with this share of its ink in one line belongs to it, tails and all


@dataclass(frozen=True, slots=True)
class Line:
    """One line of writing, without the tails of its neighbours."""

    column: int
    box: Box
    """In pixels of the writing's coverage."""
    coverage: Pixels
    """Of that box."""
    skew: float
    letters: float


def find_lines(writing: Writing, *, right_to_left: bool = False) -> Iterator[Line]:
    """Each column's lines from the top. An opening is read as the columns of both its pages."""
    columns = _columns(writing)
    for number, runs in enumerate(columns[::-1] if right_to_left else columns):
        # The two pages of an opening lean differently.
        skew = writing.skew if len(columns) == 1 else measure_skew(runs, writing.pitch)
        for line in _lines(runs, writing.pitch, skew):
            letters = measure_letters(line, measure_pitch(line) or writing.pitch)
            yield Line(number, *_cut_out(writing.coverage, line), skew, letters)


def _level(runs: Ints, pitch: float, skew: float) -> tuple[Floats, Floats]:
    """How far each run lies along the lines and down the page, in pitches."""
    x, y = (runs[:, 1] + runs[:, 2]) / 2, runs[:, 0]
    cos, sin = np.cos(np.radians(skew)), np.sin(np.radians(skew))
    along, down = (x * cos + y * sin) / pitch, (y * cos - x * sin) / pitch
    return along - along.min(), down - down.min()


def _profile(positions: Floats, blur: float) -> Floats:
    from scipy.ndimage import gaussian_filter1d

    counts = np.bincount((positions / _STEP).astype(np.intp)).astype(float)
    return np.asarray(gaussian_filter1d(counts, blur / _STEP, mode="constant"))


def _columns(writing: Writing) -> list[Ints]:
    # A turned sheet leans its gutter with its lines; a hand that runs uphill leaves it upright.
    readings = (_split_at_gutters(writing, skew) for skew in {writing.skew, 0.0})
    return max(readings, key=len)


def _split_at_gutters(writing: Writing, skew: float) -> list[Ints]:
    along, _ = _level(writing.runs, writing.pitch, skew)
    _, down = _level(writing.runs, writing.pitch, writing.skew)
    profile = _profile(along, 0.4)
    written = profile > _GUTTER_INK * np.median(profile[(along / _STEP).astype(np.intp)])
    blocks = np.flatnonzero(np.diff(written, prepend=False, append=False)).reshape(-1, 2) * _STEP
    cuts, last = [], None
    for left, right in blocks[np.diff(blocks)[:, 0] >= _NARROWEST_COLUMN]:
        inside = down[(along >= left) & (along < right)]
        lines = len(_between_lines(inside - inside.min())) + 1
        if last is not None:
            edge, fewest = last[0], min(lines, last[1])
            if fewest >= _FEWEST_LINES and left - edge >= _NARROWEST_GUTTER / np.sqrt(fewest):
                gutter = profile[int(edge / _STEP) : int(left / _STEP)]
                cuts.append(edge + _STEP * np.median(np.flatnonzero(gutter == gutter.min())))
        last = right, lines
    column = np.searchsorted(cuts, along)
    return [writing.runs[column == number] for number in range(len(cuts) + 1)]


def _between_lines(down: Floats) -> Floats:
    """Where the ink is thinnest between each line and the next."""
    from scipy.signal import find_peaks

    profile = np.pad(_profile(down, _LINE_BLUR), 1)
    peaks, found = find_peaks(profile, prominence=0)
    peaks = peaks[found["prominences"] > _LINE_DIP * profile[peaks]]
    dips = [top + profile[top:foot].argmin() for top, foot in pairwise(peaks)]
    return np.array([(dip - 0.5) * _STEP for dip in dips], float)


def _lines(runs: Ints, pitch: float, skew: float) -> list[Ints]:
    _, down = _level(runs, pitch, skew)
    cuts = list(_between_lines(down))
    while cuts:
        sizes = np.bincount(np.searchsorted(cuts, down), minlength=len(cuts) + 1)
        shortest = int(sizes.argmin())
        if sizes[shortest] / len(runs) * measure_letters(runs, pitch) >= _FEWEST_LETTERS:
            break
        # A short line usually ends a paragraph, so it joins the line above.
        del cuts[max(0, shortest - 1)]
    line, mark = np.searchsorted(cuts, down), label_runs(runs)
    extent = np.bincount(mark)
    home = np.searchsorted(cuts, np.bincount(mark, down) / extent)[mark]
    whole = np.bincount(mark, line == home) >= _WHOLE_MARK * extent
    line = np.where(whole[mark], home, line)
    return [runs[line == number] for number in np.unique(line)]


def _cut_out(coverage: Pixels, runs: Ints) -> tuple[Box, Pixels]:
    """The box round some runs, and their ink with its soft edges."""
    left, top = max(0, int(runs[:, 1].min()) - 1), max(0, int(runs[0, 0]) - 1)
    around = coverage[top : runs[-1, 0] + 2, left : runs[:, 2].max() + 1]
    kept = np.zeros_like(around)
    fill_runs(kept, runs - (top, left, left), 255)
    ink = around & cv2.dilate(kept, np.ones((3, 3), np.uint8))
    return Box(left, top, ink.shape[1], ink.shape[0]), ink
