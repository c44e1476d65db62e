"""From the page network's maps to lines."""

from itertools import pairwise

import cv2
import numpy as np

from samehand.arrays import Bools, Floats, Pixels
from samehand.lines.line import Line
from samehand.lines.networks import USUAL_HEIGHT, Maps

_IN_BAND = 0.42  # the probability, of handwriting and print together, at the edge of a band
_SURE = 0.55  # the mean probability that a band needs, so that wisps over a stain are no lines
_GHOST = 0.18  # of the darker lines' contrast; fainter lines show through from another page
_SHORTEST = 0.7  # heights; about one letter
_STRAIGHT = 2.5  # heights; a shorter band is too short to show its own slope
_STEP = 1.5  # heights between the points of a line


def trace_lines(maps: Maps, grey: Pixels) -> list[Line]:
    """The lines in pixels of `grey`, the network's input. Which end is which is not yet known."""
    either = maps.hand + maps.print
    band = either > _IN_BAND
    if not band.any():
        return []
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8))[::2, ::2]
    relative = contrast.astype(np.float32) / max(1.0, float(np.percentile(contrast[band], 85)))
    planes = either, relative, maps.log_height, maps.level
    # Handwriting and print are told apart over a word or so, since a form has both in one line.
    printed = cv2.blur(maps.print - maps.hand, (13, 13)) > 0
    return [*_trace(band & ~printed, planes, False), *_trace(band & printed, planes, True)]


def _trace(band: Bools, planes: tuple[Floats, ...], printed: bool) -> list[Line]:
    count, labels = cv2.connectedComponents(band.view(np.uint8), connectivity=4)
    rows, columns = np.nonzero(band)
    order = np.argsort(labels[rows, columns], kind="stable")
    rows, columns = rows[order], columns[order]
    starts = np.searchsorted(labels[rows, columns], np.arange(1, count + 1))
    points = 2.0 * np.column_stack([columns, rows]) + 0.5
    values = np.array([plane[rows, columns] for plane in planes])
    lines = []
    for start, stop in pairwise(starts):
        sureness, contrast, log_height, level = values[:, start:stop].mean(axis=1).tolist()
        height = USUAL_HEIGHT * np.exp(log_height)
        if sureness >= _SURE and contrast >= _GHOST:
            middle = _middle(points[start:stop], level > 0, height)
            if middle is not None:
                lines.append(Line(middle, float(height), printed))
    return lines


def _middle(points: Floats, level: bool, height: float) -> Floats | None:
    """A polyline along a band's pixels. None for too short a band."""
    x, y = (points - points.mean(axis=0)).T
    short = np.hypot(np.ptp(x), np.ptp(y)) < _STRAIGHT * height
    # A long band lies along its principal axis.
    angle = (0 if level else np.pi / 2) if short else np.arctan2(2 * x @ y, x @ x - y @ y) / 2
    along, down = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    u, v = points @ along, points @ down
    first, last = u.min() - 1, u.max() + 1
    if last - first < _SHORTEST * height:
        return None
    if short:
        places, offsets = np.array([first, last]), np.full(2, v.mean())
    else:
        steps = max(2, round((last - first) / (_STEP * height)))
        step = ((u - first) / (last - first) * steps).astype(np.intp)
        sizes = np.bincount(step)
        places, offsets = (np.bincount(step, a)[sizes > 0] / sizes[sizes > 0] for a in (u, v))
        slope = (offsets[-1] - offsets[0]) / (places[-1] - places[0])
        offsets[[0, -1]] += slope * ((first, last) - places[[0, -1]])
        places[[0, -1]] = first, last
    return np.asarray(places[:, None] * along + offsets[:, None] * down)
