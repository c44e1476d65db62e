"""Judging each stroke by its surroundings: is it part of the page's main writing?

Pictures, stamps, flourishes and officials' notes differ from the text in how dense, thick, dark and
line-like their ink is. A small network weighs those cues. Each is a ratio to what is usual on the
same page, so the network knows no script, size or pen. `scripts/train_surroundings.py` fits it.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from samehand.arrays import Bools, Floats, Ints, Pixels
from samehand.ink.marks import Marks, grid_cells
from samehand.kernels import kernel

WEIGHTS = Path(__file__).with_suffix(".npz")

_WINDOWS = ((3, 3), (11, 3), (3, 11), (21, 13))  # pitches: a letter, word, column and block
_WORD_HEIGHT = (1.0, 6.0)  # pitches
_MOST_DROPPED = 0.6  # of the strokes; a page that seems to be nearly all clutter is just unfamiliar


def out_of_place(
    coverage: Pixels,
    runs: Ints,
    marks: Marks,
    kept: Bools,
    printed: Bools,
    pitch: float,
    doubt: float,
) -> Bools:
    """Which runs have less chance than `doubt` of being main writing. The masks are of marks."""
    cues, cells = describe_cells(coverage, runs, marks, kept, printed, pitch)
    odds = _log_odds(cues, *_network())[cells]
    limit = min(np.log(doubt / (1 - doubt)), np.quantile(odds[kept[marks.of_run]], _MOST_DROPPED))
    return np.asarray(odds < limit)


def describe_cells(
    coverage: Pixels, runs: Ints, marks: Marks, kept: Bools, printed: Bools, pitch: float
) -> tuple[Floats, Ints]:
    """The cues of each cell of one pitch that has ink, and each run's row in that table."""
    cells, shape = grid_cells(runs, coverage.shape, pitch)
    counted = kept[marks.of_run]
    occupied = np.flatnonzero(np.bincount(cells))
    rows = np.zeros(shape[0] * shape[1], np.intp)
    rows[occupied] = np.arange(len(occupied))
    # What is usual is taken from word-sized marks, so that a large picture does not define it.
    height = (marks.bottom - marks.top) / pitch
    words = (kept & (height > _WORD_HEIGHT[0]) & (height < _WORD_HEIGHT[1]))[marks.of_run]
    typical = cells[words if words.any() else counted]
    usual = rows[typical[:: max(1, len(typical) // 500)]]

    def total(values: Floats | Ints | Bools) -> Floats:
        summed = np.bincount(cells, counted * values, len(rows))
        return summed.reshape(shape).astype(np.float32)

    def near(grid: Floats, window: tuple[int, int]) -> Floats:
        return np.asarray(cv2.blur(grid, window, borderType=cv2.BORDER_REFLECT).ravel()[occupied])

    strokes = total(counted)
    along = cv2.blur(strokes, (11, 1), borderType=cv2.BORDER_REFLECT)
    qualities = [
        total(np.log(runs[:, 2] - runs[:, 1])),
        total(coverage[runs[:, 0], (runs[:, 1] + runs[:, 2]) // 2] / 64),
        total(np.log(marks.bottom - marks.top)[marks.of_run]),
        total(np.log(marks.right - marks.left)[marks.of_run]),
        total(np.log(marks.runs / (marks.bottom - marks.top))[marks.of_run]),
        total(printed[marks.of_run]),
    ]
    # Lines of writing make the density swing from row to row, which pictures do not.
    swing = np.abs(along - cv2.blur(along, (1, 5), borderType=cv2.BORDER_REFLECT))
    cues = []
    for window in _WINDOWS:
        density = np.maximum(near(strokes, window), 0) + 0.01 * pitch
        cues += [np.log(density), near(swing, window) / density]
        if window in (_WINDOWS[0], _WINDOWS[1], _WINDOWS[3]):
            cues += [near(quality, window) / density for quality in qualities]
    table = np.column_stack(cues)
    return table - np.median(table[usual], axis=0), rows[cells]


@kernel
def _log_odds(
    cues: Floats, hidden: Floats, hidden_bias: Floats, output: Floats, output_bias: Floats
) -> Floats:
    """Not by BLAS, whose own threads would go on spinning on the cores that read other pages."""
    odds, units = np.empty(len(cues), np.float32), np.empty_like(hidden_bias)
    for cell in range(len(cues)):
        for unit in range(len(units)):
            units[unit] = hidden_bias[unit]
        for cue in range(len(hidden)):
            for unit in range(len(units)):
                units[unit] += cues[cell, cue] * hidden[cue, unit]
        odds[cell] = output_bias[0]
        for unit in range(len(units)):
            odds[cell] += max(units[unit], 0) * output[unit, 0]
    return odds


@cache
def _network() -> tuple[Floats, Floats, Floats, Floats]:
    with np.load(WEIGHTS) as weights:
        return weights["hidden"], weights["hidden_bias"], weights["output"], weights["output_bias"]
