"""Telling ink from paper, however the page is stained or lit."""

import cv2
import numpy as np

from samehand.arrays import Floats, Pixels
from samehand.kernels import kernel

INKED = 127
"""A pixel is ink where its coverage, from 0 to 255, is above this."""

_TILE = 16  # samples along a side of the tiles that vote on polarity
_DARK_GROUND = 140  # grey level; writing can be the lighter only on a ground below it
_SHRINK = 4  # the paper's own brightness varies slowly, so it is estimated at quarter size
_WIDEST_STROKE = 1 / 60  # of the page's longer side; wider dark areas are stains or shadow
_DEEPEST_SHADOW = 0.3  # of the paper's brightness; darker ground is the table or a border
_NOISE_MARGIN = 4.0  # standard deviations of the paper's grain that ink must exceed
_FAINTEST = 7  # darkness above the paper's, out of 255, below which nothing is ink
_EDGE = 0.45  # share of a typical stroke's darkness at its edge; under a half keeps hairlines


def is_bilevel(grey: Pixels) -> bool:
    """Whether the page is pure black and white."""
    return not cv2.hasNonZero(cv2.inRange(grey, 1, 254))  # type: ignore[call-overload]


def dark_on_light(grey: Pixels) -> Pixels:
    """The page, inverted if its writing is lighter than its ground.

    Ink is the minority wherever there is writing, so it pulls a tile's mean away from its median.
    Tiles vote, so that a black table round a white sheet does not count as ground.
    """
    step = max(1, int(np.sqrt(grey.size) / 200))
    sample = grey[::step, ::step]
    rows, columns = sample.shape[0] // _TILE, sample.shape[1] // _TILE
    dark_share = np.count_nonzero(sample < _DARK_GROUND) / sample.size
    if dark_share < 0.3:
        return grey
    if rows == 0 or columns == 0:
        return cv2.bitwise_not(grey) if sample.mean() > np.median(sample) else grey
    tiles = sample[: rows * _TILE, : columns * _TILE].reshape(rows, _TILE, columns, _TILE)
    tiles = tiles.swapaxes(1, 2).reshape(rows * columns, -1)
    ground = np.median(tiles, axis=1)
    pull = tiles.mean(axis=1) - ground
    light_votes = np.clip(pull[ground < _DARK_GROUND] - 0.5, 0, 3).sum()
    dark_votes = np.clip(-pull - 0.5, 0, 3).sum()
    return cv2.bitwise_not(grey) if light_votes > 2 * dark_votes else grey


def ink_coverage(grey: Pixels, inside: Pixels | None = None) -> Pixels:
    """How much ink covers each pixel of a dark-on-light page, from 0 to 255.

    Coverage stays grey so that resizing keeps the strokes' edges. Where a mask `inside` is given,
    ink is judged and kept within it alone.
    """
    if is_bilevel(grey):
        coverage = cv2.bitwise_not(grey)
        return coverage if inside is None else cv2.bitwise_and(coverage, inside)
    darkness = _darkness(grey)
    sample = darkness[::3, ::3] if inside is None else darkness[::3, ::3][inside[::3, ::3] > 0]
    if inside is not None:
        darkness = cv2.bitwise_and(darkness, inside)
    paper, edge = _paper_and_edge(darkness, sample)
    levels = (np.arange(256) - paper) / (edge - paper) * (INKED + 0.5)
    return cv2.LUT(darkness, np.clip(levels, 0, 255).round().astype(np.uint8))


def _darkness(grey: Pixels) -> Pixels:
    """How much darker each pixel is than the paper round it, as a share of 255."""
    height, width = grey.shape
    small = cv2.resize(
        grey, (max(1, width // _SHRINK), max(1, height // _SHRINK)), interpolation=cv2.INTER_AREA
    )
    reach = max(7, int(max(small.shape) * _WIDEST_STROKE)) | 1
    paper = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    lit = cv2.blur(small, (reach, reach))
    paper[lit < _DEEPEST_SHADOW * np.percentile(lit[::4, ::4], 95)] = 0
    # Eroding keeps bright paper from spilling over the edge of the sheet when it is enlarged.
    paper = cv2.resize(cv2.erode(paper, np.ones((3, 3), np.uint8)), (width, height))
    return cv2.divide(cv2.subtract(paper, grey), paper, scale=255)


def _paper_and_edge(darkness: Pixels, sample: Pixels) -> tuple[float, float]:
    """The darkness of bare paper, and the darkness at which a stroke begins.

    Otsu's threshold follows area, so a border or a picture drags it past faint writing. Here each
    crossing of a stroke by a row counts once, weighted by its darkness so that writing outvotes
    what shows through from the other side.
    """
    share = np.cumsum(np.bincount(sample.ravel(), minlength=256)) / max(1, sample.size)
    # Low quantiles, since dense script covers nearly half of its block. For normal noise these
    # two are one standard deviation apart.
    low, paper = np.searchsorted(share, [0.13, 0.45])
    grain = max(float(paper - low), 0.5 * float(np.median(_steps(darkness))))
    floor = paper + max(_FAINTEST, _NOISE_MARGIN * grain)
    contrast = np.maximum(np.arange(256) - paper, 0)
    votes = np.cumsum(_stroke_peaks(darkness[::3], int(min(floor, 127))) * contrast**2)
    typical = np.searchsorted(votes, votes[-1] / 2)
    edge = max(paper + _EDGE * (typical - paper), paper + 0.7 * (floor - paper))
    return float(paper), float(edge)


def _steps(darkness: Pixels) -> Floats:
    """Differences between pixels a little apart, whose median measures the grain."""
    rows = darkness[:: max(1, darkness.shape[0] // 40)].astype(np.float32)
    return np.abs(rows - np.roll(rows, 3, axis=1))


@kernel
def _stroke_peaks(darkness: Pixels, floor: int) -> Floats:
    """A histogram of the greatest darkness in each run of pixels darker than `floor`."""
    peaks = np.zeros(256)
    for y in range(darkness.shape[0]):
        peak = 0
        for x in range(darkness.shape[1]):
            value = darkness[y, x]
            if value > floor:
                peak = max(peak, value)
            elif peak:
                peaks[peak] += 1
                peak = 0
    return peaks


def inked(coverage: Pixels) -> Pixels:
    """1 where there is ink, else 0."""
    return cv2.threshold(coverage, INKED, 1, cv2.THRESH_BINARY)[1]
