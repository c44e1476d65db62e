"""Marks that are plainly not handwriting: specks, frames and print.

Every test is relative to the page's own writing, so none depends on a script or a resolution.
"""

import cv2
import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.ink.marks import Marks, grid_cells
from samehand.kernels import kernel

_SPECK = 0.14  # pitches across; the dot of an i is larger
_CRUMB = 0.45  # pitches tall; smaller marks are writing only beside a stroke, as accents are
_TALLEST = 14.0  # pitches; an ascender joined to a descender is about half of it
_PRINT_RUN = 5  # near neighbours with the same top and foot, which a hand seldom makes
_PRINT_SHARE = 0.35  # of the strokes; more than this in line is a formal hand, not a header
_FORMAL_SHARE = 0.25  # of the other letters; if so many are in line with a neighbour, likewise


def find_clutter(runs: Ints, marks: Marks, shape: tuple[int, ...], pitch: float) -> Bools:
    """Which marks are specks, crumbs or frames."""
    height, width = marks.bottom - marks.top, marks.right - marks.left
    clutter = marks.area < max(3.0, (_SPECK * pitch) ** 2)
    at_edge = (np.minimum(marks.left, marks.top) == 0) | (marks.right == shape[1])
    at_edge |= marks.bottom == shape[0]
    solid = marks.area > 1.5 * pitch * marks.runs
    clutter |= at_edge & (np.maximum(height, width) > _TALLEST * pitch) & solid
    # A frame is tall and empty. Lines of writing that a flourish has joined are tall and full.
    clutter |= (height > _TALLEST * pitch) & (marks.runs < 2.1 * height)

    small = height < _CRUMB * pitch
    cells, grid = grid_cells(runs, shape, pitch)
    strokes = np.zeros(grid, np.uint8)
    strokes.flat[cells[(~clutter & ~small)[marks.of_run]]] = 1
    beside = cv2.dilate(strokes, np.ones((3, 3), np.uint8)).ravel()[cells]
    return np.asarray(clutter | (small & (np.bincount(marks.of_run, beside) == 0)))


def find_print(marks: Marks, kept: Bools, skew: float) -> Bools:
    """Which of the `kept` marks belong to a line of type: separate letters, exactly in line."""
    chosen = np.flatnonzero(kept)
    x = (marks.left + marks.right)[chosen] / 2
    foot = marks.bottom[chosen] - np.tan(np.radians(skew)) * x
    order = np.argsort(foot, kind="stable")
    chosen = chosen[order]
    height, width = (marks.bottom - marks.top)[chosen], (marks.right - marks.left)[chosen]
    printed, aligned = np.zeros(len(kept), np.bool_), np.zeros(len(kept), np.bool_)
    printed[chosen], aligned[chosen] = _in_type(x[order], foot[order], height, width)
    rest = marks.runs[kept & ~printed].sum()
    formal = marks.runs[aligned & ~printed].sum() > _FORMAL_SHARE * rest
    return printed & (
        not formal and marks.runs[printed].sum() < _PRINT_SHARE * marks.runs[kept].sum()
    )


@kernel
def _in_type(x: Floats, foot: Floats, height: Ints, width: Ints) -> tuple[Bools, Bools]:
    """For marks sorted by `foot`: those near a letter that most of its neighbours line up with,
    and those that any neighbour lines up with."""
    printed = np.zeros(len(x), np.bool_)
    paired = np.zeros(len(x), np.bool_)
    for mark in range(len(x)):
        size = height[mark]
        if size < 8 or width[mark] > 1.5 * size:
            continue
        first = np.searchsorted(foot, foot[mark] - 0.6 * size)
        last = np.searchsorted(foot, foot[mark] + 0.6 * size)
        slack = max(1.0, 0.04 * size)
        near, aligned = 0, 0
        for other in range(first, last):
            if other != mark and abs(x[other] - x[mark]) < 8 * size:
                near += 1
                aligned += (
                    abs(foot[other] - foot[mark]) <= slack
                    and abs(height[other] - size) <= slack
                    and width[other] <= 1.5 * size
                )
        paired[mark] = aligned > 0
        if aligned >= _PRINT_RUN and aligned >= 0.5 * near:
            for other in range(first, last):
                if abs(x[other] - x[mark]) < 8 * size and height[other] < 2 * size:
                    printed[other] = True
    return printed, paired
