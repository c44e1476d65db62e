"""The outlines of the ink, as evenly spaced points placed between pixels."""

import cv2
import numpy as np

from samehand.arrays import Floats, Ints, Pixels
from samehand.kernels import kernel

STEP = 1.4
"""Pixels from one point to the next."""

_SHORTEST = 8  # An outline of fewer pixels is a pinhole or a speck.


def trace_contours(ink: Pixels, coverage: Pixels, level: int) -> tuple[Floats, Ints]:
    """All outlines' points, (n, 2) as x, y, and the index at which each closed outline ends.

    Walking along an outline, the ink is on the left as seen on the page.
    """
    found, _ = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    outlines = [outline for outline in found if len(outline) >= _SHORTEST]
    if not outlines:
        return np.empty((0, 2), np.float32), np.empty(0, np.int64)
    pixels = np.asarray(np.concatenate(outlines), np.int32).reshape(-1, 2)
    points = _onto_edge(pixels, coverage, level + 0.5)
    return _respace(points, np.cumsum([len(outline) for outline in outlines], dtype=np.int64))


@kernel
def _onto_edge(pixels: Ints, coverage: Pixels, level: float) -> Floats:
    """Move each border pixel down the gradient to where coverage equals `level`."""
    height, width = coverage.shape
    points = np.empty((len(pixels), 2), np.float32)
    for index in range(len(pixels)):
        x = min(max(pixels[index, 0], 1), width - 2)
        y = min(max(pixels[index, 1], 1), height - 2)
        dx = (float(coverage[y, x + 1]) - float(coverage[y, x - 1])) / 2
        dy = (float(coverage[y + 1, x]) - float(coverage[y - 1, x])) / 2
        # The constant damps the step on the flat ridge of a thin stroke.
        reach = (level - coverage[y, x]) / (dx * dx + dy * dy + 200)
        points[index, 0] = x + min(max(reach * dx, -0.9), 0.9)
        points[index, 1] = y + min(max(reach * dy, -0.9), 0.9)
    return points


@kernel
def _respace(points: Floats, ends: Ints) -> tuple[Floats, Ints]:
    """Smooth each closed outline by 1-2-1, and walk it in steps of `STEP`."""
    # Neighbouring pixels, each moved by under one, lie less than 4 apart.
    spaced = np.empty((int(4 / STEP * len(points)) + len(ends), 2), np.float32)
    spaced_ends = np.empty_like(ends)
    count, start = 0, 0
    for outline in range(len(ends)):
        end = ends[outline]
        x, y, due = 0.0, 0.0, 0.0
        before, here = end - 1, start
        for walked in range(end - start + 1):
            after = here + 1 if here + 1 < end else start
            next_x = (points[before, 0] + 2 * points[here, 0] + points[after, 0]) / 4
            next_y = (points[before, 1] + 2 * points[here, 1] + points[after, 1]) / 4
            length = np.sqrt((next_x - x) ** 2 + (next_y - y) ** 2) if walked else 0.0
            while due < length:
                spaced[count, 0] = x + (next_x - x) * due / length
                spaced[count, 1] = y + (next_y - y) * due / length
                count += 1
                due += STEP
            due -= length
            x, y, before, here = next_x, next_y, here, after
        spaced_ends[outline] = count
        start = end
    return spaced[:count], spaced_ends
