"""Finding the handwriting on a page."""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.arrays import Ints, Pixels
from samehand.ink.binarise import dark_on_light, ink_coverage, inked, is_bilevel
from samehand.ink.clutter import Marks, find_clutter, find_marks, stroke_like
from samehand.ink.measure import measure_letters, measure_pitch, measure_skew, measure_stroke
from samehand.ink.ruling import remove_ruling
from samehand.ink.runs import fill_runs, find_runs
from samehand.pages.page import Scan

LITTLE_WRITING = 60
"""Letters, about a line and a half. A page with fewer is still ranked, and marked so."""

_WORKING_PIXELS = 13_000_000  # above A4 at 300 dpi and most phones; larger pages are tried reduced
_AMPLE_PITCH = 11.0  # pixels; writing smaller than this loses detail, so it is not reduced
_SMALLEST_PITCH = 3.5  # pixels; closer marks are grain or a halftone screen
_FEWEST_LETTERS = 1.5  # fewer is a stray mark


@dataclass(frozen=True, slots=True)
class Writing:
    """The handwriting of a page, as it was scanned."""

    coverage: Pixels
    """From 0 to 255, with all that is not handwriting erased. It has the page's shape, reduced."""
    reduction: int
    """How many of the page's pixels make one of `coverage`, along a side."""
    runs: Ints
    """The runs of its ink. These and the sizes below are in pixels of `coverage`."""
    pitch: float
    stroke: float
    skew: float
    """Degrees, positive where lines fall to the right."""

    @property
    def letters(self) -> float:
        """Roughly how many letters it holds."""
        return measure_letters(self.runs, self.pitch)


def find_writing(scan: Scan) -> Writing | None:
    """The writing on a page, or None if it has none. A large page is reduced if its writing allows."""
    reduction = int(np.ceil(np.sqrt(scan.grey.size / _WORKING_PIXELS)))
    reduction = min(reduction, *scan.grey.shape)
    writing = _clean(all_ink(scan, reduction), reduction)
    if reduction > 1 and (writing is None or writing.pitch < _AMPLE_PITCH):
        finer = reduction / 2 if writing is None else reduction * writing.pitch / _AMPLE_PITCH
        reduction = max(1, int(finer))
        writing = _clean(all_ink(scan, reduction), reduction)
    return writing


def binarise(scan: Scan) -> Pixels | None:
    """The 0/1 ink that the paper's method reads, or None for a page with no writing.

    Nothing is resized or turned, and a page that is already bilevel keeps every mark.
    """
    if not is_bilevel(scan.grey):
        writing = _clean(all_ink(scan, 1), 1)
        return None if writing is None else inked(writing.coverage)
    coverage = all_ink(scan, 1)
    ink = inked(coverage)
    # A band across the middle settles nearly every page, at a fraction of the cost.
    middle = len(ink) // 2
    if _plainly_written(ink[max(0, middle - 64) : middle + 64]) or _clean(coverage, 1):
        return ink
    return None


def all_ink(scan: Scan, reduction: int) -> Pixels:
    """The coverage of all ink within the page's text outlines, handwriting or not."""
    grey = scan.grey
    if reduction > 1:
        height, width = (side // reduction for side in grey.shape)
        whole = grey[: height * reduction, : width * reduction]
        grey = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
    inside = None
    if scan.text:
        inside = np.zeros_like(grey)
        for outline in scan.text:
            cv2.fillPoly(inside, [(outline / reduction).round().astype(np.int32)], 255)
    return ink_coverage(dark_on_light(grey), inside)


def _plainly_written(ink: Pixels) -> bool:
    runs = find_runs(ink)
    if len(runs) == 0:
        return False
    marks = find_marks(runs)
    strokes = stroke_like(marks) & (marks.extent >= 15) & (marks.bottom - marks.top < len(ink))
    return bool(strokes.sum() >= 10 and marks.runs[strokes].sum() > 0.6 * len(runs))


def _clean(coverage: Pixels, reduction: int) -> Writing | None:
    """Erase all but the handwriting from `coverage`, in place, and measure what is left."""
    found = _strokes(coverage)
    if found is None:
        return None
    runs, marks, pitch, skew = found
    if remove_ruling(coverage, pitch, skew):
        found = _strokes(coverage)
        if found is None:
            return None
        runs, marks, pitch, skew = found
    clutter = find_clutter(runs, marks, coverage.shape, pitch, skew)
    strokes = marks.runs[stroke_like(marks) & (marks.extent > 0.6 * pitch) & ~clutter].sum()
    if strokes <= 0.4 * marks.runs[~clutter].sum():
        return None
    runs = runs[~clutter[marks.of_run]]
    pitch = measure_pitch(runs)
    if pitch < _SMALLEST_PITCH or measure_letters(runs, pitch) < _FEWEST_LETTERS:
        return None
    kept = np.zeros_like(coverage)
    fill_runs(kept, runs, 255)
    # One pixel more keeps the strokes' soft edges.
    cv2.bitwise_and(coverage, cv2.dilate(kept, np.ones((3, 3), np.uint8)), coverage)
    return Writing(coverage, reduction, runs, pitch, measure_stroke(runs), skew)


def _strokes(coverage: Pixels) -> tuple[Ints, Marks, float, float] | None:
    """Runs and marks, with a first pitch and skew from the marks that could be pen strokes."""
    runs = find_runs(inked(coverage))
    if len(runs) == 0:
        return None
    marks = find_marks(runs)
    strokes = runs[((marks.extent >= 6) & (marks.bottom - marks.top >= 4))[marks.of_run]]
    pitch = measure_pitch(strokes)
    if pitch < _SMALLEST_PITCH:
        return None
    # Two distant marks, such as the edges of the sheet, are not one huge letter.
    pitch = min(pitch, max(coverage.shape) / 8)
    return runs, marks, pitch, measure_skew(strokes, pitch)
