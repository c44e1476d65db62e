"""What an examiner checks by eye: strokes that two pages share, and the directions of outlines.

These describe the writing. They are no part of any score.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from samehand.arrays import Floats
from samehand.descriptors.contours import trace_contours
from samehand.descriptors.hinges import ahead, directions
from samehand.ink.normalise import View
from samehand.model.views import unit

STROKE_SIDE = 51
"""Pixels of the normalised view in the square that holds a stroke: about two letters."""
SLANTS = np.arange(-70, 71, 2.0)
"""Degrees from upright, positive to the right."""
HEADINGS = np.arange(0, 360, 5.0)
"""Degrees clockwise from the direction of the line."""

_SHRINK = 3  # strokes are matched this much smaller, which forgives a pixel's wobble
_TRIED = (1200, 24_000)  # the most squares tried on the first page and the second
_CENTRED = 0.8  # shrunk pixels from a square's middle to that of its ink
_ALIKE = 0.7  # correlation below which two squares do not look like one shape
_REPEATED = 0.72  # correlation above which a stroke shows nothing new
_LEG = 6  # contour points; long enough to follow a stroke instead of its rough edge
_SLANT_BLUR, _HEADING_BLUR = 3.0, 4.0  # degrees


@dataclass(frozen=True, slots=True)
class Directions:
    """The share of the outlines at each of `SLANTS`, and at each of `HEADINGS`."""

    slants: Floats
    headings: Floats

    @property
    def slant(self) -> float:
        """The commonest slant, in degrees."""
        return float(SLANTS[self.slants.argmax()])


def measure_directions(views: Sequence[View]) -> Directions:
    """The directions in some pages' writing, taken together."""
    outlines = [trace_contours(view.ink, view.coverage, view.level) for view in views]
    turns = np.concatenate([directions(points, ahead(ends, _LEG)) for points, ends in outlines])
    degrees = np.arange(360)
    counts = np.bincount(np.rint(turns * 360).astype(int) % 360, minlength=360)

    def shares(at: Floats, period: int, blur: float) -> Floats:
        apart = (degrees - at[:, None] + period / 2) % period - period / 2
        smoothed = np.exp(-((apart / blur) ** 2) / 2) @ counts
        return np.asarray(smoothed / max(smoothed.sum(), 1))

    # Level strokes are long, and would otherwise pass for the slant of a very sloping hand.
    slants = shares(SLANTS + 90, 180, _SLANT_BLUR) * np.cos(np.radians(SLANTS))
    return Directions(slants / max(slants.sum(), 1e-9), shares(HEADINGS, 360, _HEADING_BLUR))


def like_strokes(first: View, second: View, most: int) -> list[tuple[Floats, Floats]]:
    """The middles, as x, y in each view, of strokes that look alike. Each pair is another shape."""
    (here, ours), (there, theirs) = _squares(first, _TRIED[0]), _squares(second, _TRIED[1])
    if len(here) == 0 or len(there) == 0:
        return []
    correlations = ours @ theirs.T
    partner, likeness = correlations.argmax(axis=1), correlations.max(axis=1)
    pairs: list[tuple[Floats, Floats]] = []
    while len(pairs) < most and likeness.max() > _ALIKE:
        best = likeness.argmax()
        pairs.append((here[best], there[partner[best]]))
        for middles in here, there[partner]:
            likeness[np.abs(middles - middles[best]).max(axis=1) < STROKE_SIDE] = 0
        likeness[ours @ ours[best] > _REPEATED] = 0
    return pairs


def _squares(view: View, most: int) -> tuple[Floats, Floats]:
    """Squares that are centred on plenty of ink: their middles, and their shapes as unit rows."""
    side = STROKE_SIDE // _SHRINK
    padded = np.pad(view.ink, STROKE_SIDE).astype(np.float32)
    ink = cv2.resize(padded, None, fx=1 / _SHRINK, fy=1 / _SHRINK, interpolation=cv2.INTER_AREA)
    ink = cv2.GaussianBlur(ink, (3, 3), 0.7)
    offsets = np.arange(side, dtype=np.float32) - side // 2
    bell = np.exp(-((offsets / (0.3 * side)) ** 2) / 2).astype(np.float32)
    mass = cv2.sepFilter2D(ink, -1, bell, bell)
    # Squares sit on the body of a line, anywhere along it.
    drift = cv2.sepFilter2D(ink, -1, bell, bell * offsets)
    centred = (np.abs(drift) < _CENTRED * mass) & (mass > 1)
    if not centred.any():
        return np.empty((0, 2)), np.empty((0, side * side))
    ys, xs = np.nonzero(centred & (mass >= np.median(mass[centred])))
    chosen = np.random.default_rng(0).permutation(len(ys))[:most]
    ys, xs = ys[chosen], xs[chosen]
    squares = sliding_window_view(np.pad(ink, side // 2), (side, side))[ys, xs]
    weights = np.outer(bell, bell).ravel()
    shapes = squares.reshape(len(ys), -1)
    shapes = (shapes - (shapes @ weights / weights.sum())[:, None]) * np.sqrt(weights)
    return (np.column_stack([xs, ys]) + 0.5) * _SHRINK - STROKE_SIDE, unit(shapes)
