"""Handwriting drawn at one size: whole pages, the map over their ink, and excerpts."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from samehand.arrays import Bools, Floats, Pixels
from samehand.ink.normalise import SIZE
from samehand.report.palette import AGREE, DIFFER, FAINT, INK, PAPER
from samehand.tasks.explaining.exhibits import Exhibit
from samehand.tasks.explaining.explain import Explanation, Leaf

_MARGIN = 1.5 * SIZE  # pixels of the view kept round the writing
_TALLEST = 2.2  # times the width; a taller column of writing makes every page smaller
_GREATEST_ZOOM = 3.0  # times the view; a single word would otherwise fill the page
_EXCERPT = (40 * SIZE, 17.5 * SIZE)  # pixels of the view: a few words of three or four lines
_FULL_COLOUR = 92  # the percentile of the effects' sizes that is drawn at full strength
_WASH = 0.24  # opacity of the colour behind a piece at full strength
_WASH_BLUR = 4  # pixels of the view
_UNWEIGHED = (222, 220, 215)  # ink that the model did not take for handwriting
_GUTTER = 28  # pixels


class ScaledPages:
    """An explanation's pages as pictures `width` wide, with the writing of all at one size."""

    def __init__(self, explanation: Explanation, width: int) -> None:
        exhibits = [exhibit for side in explanation.sides for exhibit in side.exhibits]
        spans = [np.ptp(_bounds(exhibit), axis=0) / exhibit.scale for exhibit in exhibits]
        self._width = width
        self._zoom = width / max((max(w, h / _TALLEST) for w, h in spans), default=1)
        self._zoom = min(self._zoom, _GREATEST_ZOOM)

    def page(self, exhibit: Exhibit) -> Image.Image:
        """The writing as it was scanned."""
        return self._on_sheet(self._cut(exhibit))

    def map(self, leaf: Leaf) -> Image.Image | None:
        """The writing in blue where it raises the measure, and in red where it lowers it."""
        exhibit = leaf.exhibit
        if exhibit is None or leaf.pieces is None or leaf.effects is None:
            return None
        grey = np.asarray(self._cut(exhibit).convert("L"))
        to_cut = exhibit.to_picture.copy()
        to_cut[:, 2] -= _bounds(exhibit)[0]
        to_cut *= self._zoom / exhibit.scale

        def from_view(values: Floats | Bools) -> Floats:
            warped = cv2.warpAffine(values.astype(np.float32), to_cut, grey.shape[::-1])
            return np.asarray(warped, np.float32)[..., None]

        strengths = np.clip(leaf.effects / full_colour(leaf.effects), -1, 1)[leaf.pieces]
        strength, weighed = from_view(strengths), from_view(leaf.pieces > 0)
        wash = from_view(cv2.GaussianBlur(strengths, (0, 0), _WASH_BLUR))
        paper = _mix(PAPER, np.where(wash > 0, AGREE, DIFFER), _WASH * np.abs(wash))
        colour = _mix(FAINT, np.where(strength > 0, AGREE, DIFFER), np.abs(strength))
        colour = _mix(_UNWEIGHED, colour, weighed)
        # The ink is the scan's own, so that no stroke is redrawn.
        darkness = _darkness(grey, self._zoom, from_view(exhibit.view.ink)[..., 0] > 0.5)
        return self._on_sheet(Image.fromarray(_mix(paper, colour, darkness).astype(np.uint8)))

    def _cut(self, exhibit: Exhibit) -> Image.Image:
        return _cutting(exhibit, _bounds(exhibit), self._zoom)

    def _on_sheet(self, picture: Image.Image) -> Image.Image:
        sheet = Image.new("RGB", (self._width, picture.height), PAPER)
        sheet.paste(picture, ((self._width - picture.width) // 2, 0))
        return sheet


def full_colour(effects: Floats) -> float:
    """The size of effect that a page's map draws at full strength."""
    return max(float(np.percentile(np.abs(effects), _FULL_COLOUR)), 1e-9)


def map_picture(explanation: Explanation, width: int = 800) -> Image.Image:
    """Each side's first page with its map, side by side and each `width` wide, over a key."""
    scaled = ScaledPages(explanation, width)
    maps = [scaled.map(side.leaves[0]) for side in explanation.sides]
    bottom = max((picture.height for picture in maps if picture), default=0) + _GUTTER
    sheet = Image.new("RGB", (2 * width + 3 * _GUTTER, bottom + 2 * _GUTTER), PAPER)
    for number, picture in enumerate(maps):
        if picture is not None:
            sheet.paste(picture, (_GUTTER + number * (width + _GUTTER), _GUTTER // 2))
    draw, font, left = ImageDraw.Draw(sheet), ImageFont.load_default(20), 2.0 * _GUTTER
    for colour, words in (AGREE, "raises the score"), (DIFFER, "lowers the score"):
        draw.rounded_rectangle((left, bottom + 3, left + 18, bottom + 21), 4, colour)
        draw.text((left + _GUTTER, bottom), words, INK, font)
        left += 2 * _GUTTER + font.getlength(words)
    return sheet


def excerpt_picture(exhibit: Exhibit, width: int) -> Image.Image:
    """The fullest few lines of a page. Every excerpt of one width has writing of one size."""
    ink = exhibit.view.ink
    across, down = _EXCERPT
    density = cv2.blur(
        ink * np.uint8(255), (int(across), int(down)), borderType=cv2.BORDER_CONSTANT
    )
    ys, xs = np.nonzero(density == density.max())
    middle = exhibit.locate(np.array([xs[len(xs) // 2], ys[len(ys) // 2]], float))
    size = np.array(_EXCERPT) * exhibit.scale
    slack = exhibit.picture.size - size
    corner = np.where(slack > 0, np.clip(middle - size / 2, 0, np.abs(slack)), slack / 2)
    return _cutting(exhibit, np.array([corner, corner + size]), width / across)


def _bounds(exhibit: Exhibit) -> Floats:
    """The top left and bottom right corners of the writing, in the picture."""
    ys, xs = np.nonzero(exhibit.view.coverage[::4, ::4])
    points, margin = exhibit.locate(4.0 * np.column_stack([xs, ys])), _MARGIN * exhibit.scale
    corners = np.array([points.min(axis=0) - margin, points.max(axis=0) + margin])
    return np.asarray(np.clip(corners, 0, exhibit.picture.size).round())


def _cutting(exhibit: Exhibit, corners: Floats, zoom: float) -> Image.Image:
    """Part of the picture, at `zoom` times the size of the view. Beyond the page is paper."""
    left, top, right, bottom = np.rint(corners).astype(int).ravel().tolist()
    cutting = Image.new("RGB", (max(1, right - left), max(1, bottom - top)), PAPER)
    cutting.paste(exhibit.picture, (-left, -top))
    width, height = np.rint(np.ptp(corners, axis=0) * zoom / exhibit.scale).astype(int).tolist()
    return cutting.resize((max(1, width), max(1, height)), Image.Resampling.LANCZOS)


def _darkness(grey: Pixels, zoom: float, writing: Bools) -> Floats:
    """From 0 for the paper, whatever its shade, to 1 for the usual ink of `writing`."""
    side = 2 * int(zoom * SIZE) + 3
    contrast = cv2.absdiff(grey, cv2.medianBlur(grey, min(side, 255))).astype(np.float32)
    usual = max(float(np.percentile(contrast[writing], 70)), 1) if writing.any() else 255
    return np.asarray(np.clip(1.25 * contrast / usual - 0.25, 0, 1))[..., None]


def _mix(under: ArrayLike, over: ArrayLike, share: Floats) -> Floats:
    return np.asarray(
        np.asarray(under, np.float32) * (1 - share) + np.asarray(over, np.float32) * share
    )
