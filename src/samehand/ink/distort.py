"""Alterations of a page, for experiments and for training. Each takes and gives uint8 grey.

Writing is dark on light. Random alterations depend only on the generator that they are given.
"""

from collections.abc import Callable

import cv2
import numpy as np

from samehand.arrays import Floats, Pixels
from samehand.errors import UsageError
from samehand.ink.binarise import INKED, ink_coverage, is_bilevel

THICKER = 0.22
THINNER = 0.67
"""Values of `coverage` for `change_pen` that give a plainly different, still legible, pen."""

_PEN_BLUR = 1.3
"""Pixels: the σ that spreads each stroke before it is cut again."""
_INK_FRINGE = 5
"""Pixels across the neighbourhood of a stroke in which a grey page still shows its soft edge."""


def rotate(grey: Pixels, degrees: float) -> Pixels:
    """Turn a page anticlockwise, on a canvas that holds all of it. Bilevel stays bilevel."""
    height, width = grey.shape
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    size = np.array([width, height])
    # Growing by whole pixels on both sides keeps the centre from shifting by half a pixel.
    growth = np.ceil(np.round((np.abs(matrix[:, :2]) @ size - size) / 2, 6)).astype(int)
    matrix[:, 2] += growth
    canvas = (size + 2 * growth).tolist()
    paper = (_paper(grey),)
    return _resample(
        grey,
        lambda method: cv2.warpAffine(grey, matrix, canvas, flags=method, borderValue=paper),
        cv2.INTER_LINEAR,
    )


def rescale(grey: Pixels, factor: float) -> Pixels:
    """Resample a page, as if scanned at `factor` times the resolution. Bilevel stays bilevel."""
    if not 0 < factor < np.inf:
        raise UsageError(f"the scale factor must be above 0, not {factor}")
    size = [max(1, round(side * factor)) for side in grey.shape[::-1]]
    smooth = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    return _resample(grey, lambda method: cv2.resize(grey, size, interpolation=method), smooth)


def change_pen(grey: Pixels, coverage: float) -> Pixels:
    """Blur the ink and keep what is covered by more than `coverage`, as black on white.

    Below one half the pen gets thicker, and above it thinner.
    """
    if not 0 < coverage < 1:
        raise UsageError(f"coverage must be between 0 and 1, not {coverage}")
    spread = cv2.GaussianBlur(ink_coverage(grey) / np.float32(255), (0, 0), _PEN_BLUR)
    return np.where(spread > coverage, np.uint8(0), np.uint8(255))


def remove_components(grey: Pixels, keep: float, rng: np.random.Generator) -> Pixels:
    """Erase connected components at random, leaving the share `keep` of them, and at least one.

    With generators seeded alike, what a smaller share leaves is part of what a larger one does.
    """
    if not 0 < keep <= 1:
        raise UsageError(f"the share to keep must be above 0 and at most 1, not {keep}")
    ink = (ink_coverage(grey) > INKED).view(np.uint8)
    count, components = cv2.connectedComponents(ink, connectivity=8)
    doomed = np.r_[False, rng.permutation(count - 1) >= max(1, round(keep * (count - 1)))]
    erased = doomed[components]
    fringe = cv2.dilate(erased.view(np.uint8), np.ones((_INK_FRINGE, _INK_FRINGE), np.uint8))
    return np.where(erased | (fringe > ink), np.uint8(_paper(grey)), grey)


def rule(grey: Pixels, rng: np.random.Generator) -> Pixels:
    """Put the writing on ruled or squared paper with a margin line, slightly askew."""
    height, width = grey.shape
    y, x = np.arange(height, dtype=np.float32)[:, None], np.arange(width, dtype=np.float32)
    tilt = float(np.radians(rng.uniform(-0.8, 0.8)))
    down, across = y + tilt * x, x - tilt * y
    # Rules 6 to 10 mm apart and squares of 4 to 6 mm, taking the page to be 200 mm wide.
    squared = rng.random() < 1 / 3
    spacing = max(12, width / 200 * (rng.uniform(4, 6) if squared else rng.uniform(6, 10)))
    thickness = max(1, width / 1400) * rng.uniform(1, 2.2)
    darkness = rng.uniform(0.25, 0.75)

    def line(offset: Floats) -> Floats:
        return np.clip((thickness + 1) / 2 - np.abs(offset), 0, 1)

    def lines(position: Floats) -> Floats:
        steps = position / spacing + rng.random()
        return line((steps - np.rint(steps)) * spacing)

    printed = np.maximum(lines(down), lines(across)) if squared else lines(down)
    margin = line(across - width * rng.uniform(0.04, 0.14))
    printed = np.maximum(darkness * printed, min(1.3 * darkness, 0.85) * margin)
    return _pixels(grey * (1 - printed * (1 + 0.12 * _swell(grey.shape, rng))))


def photograph(grey: Pixels, rng: np.random.Generator) -> Pixels:
    """Show the sheet on a darker table, in mild perspective and uneven light, soft and noisy.

    The picture is larger than the page, so that the writing keeps about its size.
    """
    size = np.array(grey.shape[::-1])
    border = size.min() * rng.uniform(0.08, 0.16) + 0.02 * size
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    seen = corners + border + rng.uniform(-1, 1, (4, 2)) * 0.025 * np.minimum(size, 2 * size.min())
    view = cv2.getPerspectiveTransform(corners.astype(np.float32), seen.astype(np.float32))
    # A camera sees neither pure black in ink nor pure white in paper.
    ink, paper, table = rng.uniform(20, 55), rng.uniform(205, 240), rng.uniform(40, 120)
    sheet = grey.astype(np.float32) * ((paper - ink) / 255) + ink
    canvas = np.ceil(size + 2 * border).astype(int).tolist()
    scene: Pixels = cv2.warpPerspective(sheet, view, canvas, borderValue=(table,))
    scene *= 1 - rng.uniform(0.1, 0.2) * (1 + _swell(scene.shape, rng))
    scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.5, 1.1))
    return _pixels(scene + rng.uniform(2, 5) * rng.standard_normal(scene.shape, np.float32))


def compress(grey: Pixels, quality: int) -> Pixels:
    """Save a page as a JPEG of that quality, from 1 to 100, and read it back."""
    if not 1 <= quality <= 100:
        raise UsageError(f"JPEG quality must be from 1 to 100, not {quality}")
    _, encoded = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))


def _paper(grey: Pixels) -> int:
    """The grey of the paper: the median, since most of a page is bare."""
    below = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256]), dtype=float)
    return int(np.searchsorted(below, below[-1] / 2, side="right"))


def _resample(grey: Pixels, sample: Callable[[int], Pixels], method: int) -> Pixels:
    """Call `sample` with an OpenCV interpolation, and keep a bilevel page bilevel."""
    resampled = sample(method)
    if not is_bilevel(grey):
        return resampled
    # Halving leaves many pixels exactly half covered. Giving them all to the paper would thin
    # the pen by a seventh, so each follows the nearest pixel of the original.
    tied = (resampled == 127) | (resampled == 128)
    decided = np.where(tied, sample(cv2.INTER_NEAREST), resampled)
    return cv2.threshold(decided, 127, 255, cv2.THRESH_BINARY)[1]


def _swell(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """A smooth field from about -1 to 1 that rises and falls once or twice across the page."""
    knots = rng.uniform(-1, 1, (3, 3)).astype(np.float32)
    return np.asarray(cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def _pixels(values: Floats) -> Pixels:
    return np.asarray(np.clip(np.rint(values), 0, 255), np.uint8)
