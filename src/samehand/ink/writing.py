"""Finding the handwriting on a page."""

from dataclasses import dataclass

import cv2
import numpy as np

from samehand.arrays import Ints, Pixels
from samehand.ink.binarise import INKED, dark_on_light, ink_coverage, inked, is_bilevel, reduce
from samehand.ink.clutter import find_clutter, find_print
from samehand.ink.marks import Marks, find_marks, stroke_like
from samehand.ink.measure import measure_letters, measure_pitch, measure_skew, measure_stroke
from samehand.ink.ruling import remove_ruling
from samehand.ink.runs import fill_runs, find_runs
from samehand.ink.suitability import Flaw
from samehand.ink.surroundings import out_of_place
from samehand.pages.page import Scan

READER_VERSION = 1
"""Of the code from pixels to ink. Raise it when that changes: `index` then reads pages again."""

LITTLE_WRITING = 60
"""Letters, about a line and a half. A page with fewer is still ranked, and marked so."""

_WORKING_PIXELS = 13_000_000  # above A4 at 300 dpi and most phones; larger pages are tried reduced
_AMPLE_PITCH = 11.0  # pixels; writing smaller than this loses detail, so it is not reduced
_SMALLEST_PITCH = 3.5  # pixels; closer marks are grain or a halftone screen
_WIDEST_PITCH = 6.5  # stroke widths; wider, it is of squared paper or of words far apart
_SPARSEST = 14.0  # stroke widths to a pitch; more than the finest pen gives in running text
_DOUBT = 0.3  # a stroke is dropped where its chance of being main writing is less than this
_DOUBT_FOR_EVERY_HAND = 0.03  # still drops most pictures and stamps
_HAIRLINE = 1.5  # pixels; where the usual run is narrower, it may be of ruling and not of a pen
_ASTRAY = 3.0  # degrees; ruling is followed from a first slope that is no further out than this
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
    flaw: Flaw = Flaw.NONE

    @property
    def letters(self) -> float:
        """Roughly how many letters it holds."""
        return measure_letters(self.runs, self.pitch)


def find_writing(scan: Scan, *, every_hand: bool = False) -> Writing | None:
    """The writing on a page, or None. A large page is reduced, as far as its writing allows.

    Writing that is unlike the rest, such as an official's note, is dropped unless `every_hand`.
    """
    doubt = _DOUBT_FOR_EVERY_HAND if every_hand else _DOUBT
    reduction = int(np.ceil(np.sqrt(scan.grey.size / _WORKING_PIXELS)))
    reduction = min(reduction, *scan.grey.shape)
    writing = _clean(*all_ink(scan, reduction), reduction, doubt)
    if reduction > 1 and (writing is None or writing.pitch < _AMPLE_PITCH):
        finer = reduction / 2 if writing is None else reduction * writing.pitch / _AMPLE_PITCH
        reduction = max(1, int(finer))
        writing = _clean(*all_ink(scan, reduction), reduction, doubt)
    return writing


def binarise(scan: Scan) -> Pixels | None:
    """The 0/1 ink that the paper's method reads, or None for a page with no writing.

    Nothing is resized or turned, and a page that is already bilevel keeps every mark.
    """
    if not is_bilevel(scan.grey):
        writing = _clean(*all_ink(scan, 1), 1)
        return None if writing is None else inked(writing.coverage)
    inside = _text_mask(scan, scan.grey, 1)
    ink = _within(
        cv2.threshold(dark_on_light(scan.grey), INKED, 1, cv2.THRESH_BINARY_INV)[1], inside
    )
    # A band across the middle settles nearly every page, at a fraction of the cost.
    middle = len(ink) // 2
    if _plainly_written(ink[max(0, middle - 64) : middle + 64]) or _clean(ink * 255, inside, 1):
        return ink
    return None


def all_ink(scan: Scan, reduction: int) -> tuple[Pixels, Pixels | None]:
    """The coverage of all ink, handwriting or not, and a mask of the text where it is outlined."""
    grey = scan.grey if reduction == 1 else reduce(scan.grey, reduction)
    inside = _text_mask(scan, grey, reduction)
    return ink_coverage(dark_on_light(grey), inside), inside


def _text_mask(scan: Scan, reduced: Pixels, reduction: int) -> Pixels | None:
    if not scan.text:
        return None
    inside = np.zeros_like(reduced)
    for zone in scan.text:
        cv2.fillPoly(inside, [(zone.outline / reduction).round().astype(np.int32)], 255)
    return inside


def visible_ink(scan: Scan) -> Pixels:
    """The coverage of all ink within the page's text outlines, at full size."""
    return _within(*all_ink(scan, 1))


def _within(coverage: Pixels, inside: Pixels | None) -> Pixels:
    return coverage if inside is None else cv2.bitwise_and(coverage, inside)


def _plainly_written(ink: Pixels) -> bool:
    runs = find_runs(ink)
    if len(runs) == 0:
        return False
    marks = find_marks(runs)
    strokes = stroke_like(marks) & (marks.extent >= 15) & (marks.bottom - marks.top < len(ink))
    return bool(strokes.sum() >= 10 and marks.runs[strokes].sum() > 0.6 * len(runs))


def _clean(
    coverage: Pixels, inside: Pixels | None, reduction: int, doubt: float = _DOUBT
) -> Writing | None:
    """Erase all but the handwriting from `coverage`, in place, and measure what is left."""
    found = _strokes(_within(coverage, inside))
    if found is None:
        return None
    runs, marks, pitch, skew = found
    # Before masking, which would cut a rule into pieces too short to recognise.
    ruled = remove_ruling(coverage, pitch, skew)
    if abs(skew) > _ASTRAY and measure_stroke(runs) < _HAIRLINE:
        # A fine grid outnumbers the writing's runs, and its crossings line up at false angles.
        ruled |= remove_ruling(coverage, pitch, 0.0)
    coverage = _within(coverage, inside)
    if ruled:
        found = _strokes(coverage)
        if found is None:
            return None
        runs, marks, pitch, skew = found
    kept = ~find_clutter(runs, marks, coverage.shape, pitch)
    strokes = marks.runs[stroke_like(marks) & (marks.extent > 0.6 * pitch) & kept].sum()
    if strokes <= 0.4 * marks.runs[kept].sum():
        return None
    printed = find_print(marks, kept, skew)
    wanted = (kept & ~printed)[marks.of_run]
    if inside is None and measure_letters(runs, pitch) > LITTLE_WRITING:
        wanted &= ~out_of_place(coverage, runs, marks, kept, printed, pitch, doubt)
    runs = runs[wanted]
    stroke = measure_stroke(runs) if len(runs) else 0.0
    pitch = min(measure_pitch(runs), _SPARSEST * stroke)
    if pitch < _SMALLEST_PITCH or measure_letters(runs, pitch) < _FEWEST_LETTERS:
        return None
    mask = np.zeros_like(coverage)
    fill_runs(mask, runs, 255)
    # One pixel more keeps the strokes' soft edges.
    cv2.bitwise_and(coverage, cv2.dilate(mask, np.ones((3, 3), np.uint8)), coverage)
    return Writing(coverage, reduction, runs, pitch, stroke, skew)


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
    pitch = min(pitch, _WIDEST_PITCH * measure_stroke(strokes))
    return runs, marks, pitch, measure_skew(strokes, pitch)
