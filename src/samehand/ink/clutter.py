"""Telling handwriting from specks, borders, stamps, pictures and print.

Every test is relative to the page's own writing, so none depends on a script or a resolution.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.arrays import Bools, Floats, Ints
from samehand.ink.runs import label_runs
from samehand.kernels import kernel

_SPECK = 0.14  # pitches across; the dot of an i is larger
_TALLEST = 14.0  # pitches; an ascender joined to a descender is about half of it
_CROWDED = 2.3  # times the usual density of ink or strokes: a stamp, a picture or a blot
_LONELY = 0.14  # times the usual density of strokes: a stray mark, away from any line
_PRINT_RUN = 5  # near neighbours with the same top and foot, which a hand seldom makes
_PRINT_SHARE = 0.35  # of the strokes; more than this in line is a formal hand, not a header


@dataclass(frozen=True, slots=True)
class Marks:
    """The connected components of a page's ink."""

    of_run: Ints
    left: Ints
    top: Ints
    right: Ints
    bottom: Ints
    area: Floats
    runs: Ints

    @property
    def extent(self) -> Ints:
        """The longer side of each mark's box."""
        return np.maximum(self.right - self.left, self.bottom - self.top)


def find_marks(runs: Ints) -> Marks:
    """Join runs into marks."""
    labels = label_runs(runs)
    boxes = _boxes(runs, labels, labels.max() + 1)
    area = np.bincount(labels, runs[:, 2] - runs[:, 1])
    return Marks(labels, boxes[0], boxes[1], boxes[2], boxes[3], area, np.bincount(labels))


@kernel
def _boxes(runs: Ints, labels: Ints, count: int) -> Ints:
    boxes = np.zeros((4, count), np.int64)
    for run in range(len(runs)):
        mark = labels[run]
        if boxes[3, mark] == 0:
            boxes[0, mark], boxes[1, mark] = runs[run, 1], runs[run, 0]
        boxes[0, mark] = min(boxes[0, mark], runs[run, 1])
        boxes[2, mark] = max(boxes[2, mark], runs[run, 2])
        boxes[3, mark] = runs[run, 0] + 1
    return boxes


def stroke_like(marks: Marks) -> Bools:
    """Which marks are long and thin, as no speck, grain or blot is."""
    extent = marks.extent
    return (extent >= 6) & (extent**2 >= 2.2 * marks.area)


def find_clutter(
    runs: Ints, marks: Marks, shape: tuple[int, int], pitch: float, skew: float
) -> Bools:
    """Which marks are not handwriting."""
    height, width = marks.bottom - marks.top, marks.right - marks.left
    clutter = marks.area < max(3.0, (_SPECK * pitch) ** 2)
    # Tall marks are frames and flourishes, unless they are lines of dense script that touch.
    clutter |= (height > _TALLEST * pitch) & (marks.runs < 3.0 * height)
    at_edge = (np.minimum(marks.left, marks.top) == 0) | (marks.right == shape[1])
    at_edge |= marks.bottom == shape[0]
    solid = marks.area > 1.5 * pitch * marks.runs
    clutter |= at_edge & (np.maximum(height, width) > _TALLEST * pitch) & solid
    if clutter.all():
        return clutter
    odd = _in_odd_places(runs, ~clutter[marks.of_run], shape, pitch)
    clutter |= np.bincount(marks.of_run, odd) > 0.5 * marks.runs
    printed = _printed(marks, ~clutter, skew)
    if marks.runs[printed].sum() < _PRINT_SHARE * marks.runs[~clutter].sum():
        clutter |= printed
    return clutter


def _in_odd_places(runs: Ints, counted: Bools, shape: tuple[int, int], pitch: float) -> Bools:
    """Which runs lie where the ink is far denser, or far sparser, than in the writing."""
    rows, columns = int(shape[0] / pitch) + 1, int(shape[1] / pitch) + 1
    cells = (runs[:, 0] / pitch).astype(np.intp) * columns
    cells += ((runs[:, 1] + runs[:, 2]) / (2 * pitch)).astype(np.intp)
    strokes = np.bincount(cells, counted, rows * columns).reshape(rows, columns)
    ink = np.bincount(cells, counted * (runs[:, 2] - runs[:, 1]), rows * columns)
    sample = cells[counted][::7]

    def relative(density: Floats, window: tuple[int, int]) -> Floats:
        smooth = cv2.blur(density, window, borderType=cv2.BORDER_REFLECT).ravel()
        return np.asarray(smooth / np.median(smooth[sample]))

    odd = relative(strokes, (5, 5)) > _CROWDED
    odd |= relative(ink.reshape(rows, columns), (5, 5)) > _CROWDED
    odd |= relative(strokes, (21, 5)) < _LONELY
    return np.asarray(odd[cells])


def _printed(marks: Marks, candidates: Bools, skew: float) -> Bools:
    """Which marks belong to a line of type: separate letters, exactly in line."""
    chosen = np.flatnonzero(candidates)
    x = (marks.left + marks.right)[chosen] / 2
    foot = marks.bottom[chosen] - np.tan(np.radians(skew)) * x
    order = np.argsort(foot, kind="stable")
    chosen = chosen[order]
    printed = np.zeros(len(candidates), np.bool_)
    printed[chosen] = _in_type(
        x[order],
        foot[order],
        (marks.bottom - marks.top)[chosen],
        (marks.right - marks.left)[chosen],
    )
    return printed


@kernel
def _in_type(x: Floats, foot: Floats, height: Ints, width: Ints) -> Bools:
    """For marks sorted by `foot`: those near a letter that most of its neighbours line up with."""
    printed = np.zeros(len(x), np.bool_)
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
        if aligned >= _PRINT_RUN and aligned >= 0.5 * near:
            for other in range(first, last):
                if abs(x[other] - x[mark]) < 8 * size and height[other] < 2 * size:
                    printed[other] = True
    return printed
