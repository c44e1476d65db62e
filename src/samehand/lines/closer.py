"""A second look for notes, which the finder misses where they are small, faint or hemmed in.

The main text is wiped off a larger copy of the page. The page network then looks at the margins,
and the marks that are left between the lines are joined into glosses.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from samehand.arrays import Bools, Floats, Pixels
from samehand.lines.block import Block, chosen, pointing, wrapped
from samehand.lines.finder import turned_copy
from samehand.lines.geometry import inverted, resized
from samehand.lines.line import Line
from samehand.lines.networks import run_page_network
from samehand.lines.profiles import stretches
from samehand.lines.strips import FLIPPED, MIRRORED, PRINT, UPRIGHT, WRITING, each_line
from samehand.lines.tracing import trace_lines

_HEIGHT = 32.0  # pixels, of the main text's lines in the copy; a note is then of the usual height
_MAX_PIXELS, _MAX_ZOOM = 5_000_000, 2.0
_LEVEL, _MOST_ASKEW = 3.0, 25.0  # degrees: of a page that is not turned, and of a note on it
_WRITTEN, _PRINTED, _GHOST = 2.0, 2.5, 1.0  # logits of the strip network
_GLOSS_WRITTEN = 4.0  # more, since a stain leaves loose marks too
_FINER = 0.9  # of the width of the text's strokes
# In line heights:
_BAND = 0.36  # across the small letters; a mark that touches this belongs to the line
_REACH = 1.5  # across a line, as far as its tall letters and tails go
_TAKEN = 0.7  # across a note that is known, where no other can lie
_SHORTEST = 1.2
_LETTER_GAP = 0.35  # between the marks of one gloss
_GLOSS_HEIGHTS = 0.15, 0.8
_FEWEST_STROKES = 8  # across a gloss, or about four letters; signs of abbreviation have fewer
_CLOSE_STROKES = 3.5  # to a line height of the gloss's length


def look_closer(grey: Pixels, text: Block, known: Sequence[Line]) -> tuple[list[Line], list[Line]]:
    """The handwriting round `text`, and that between its lines, which is not among `known`."""
    zoom = min(_HEIGHT / text.height, float(np.sqrt(_MAX_PIXELS / grey.size)), _MAX_ZOOM)
    angle = -text.turn + text.tilt * (abs(text.tilt) > _LEVEL)
    small, matrix = turned_copy(resized(grey, zoom), angle, grey.shape)
    main, height = [line.moved(matrix) for line in text.lines], text.height * zoom
    taken = _drawn(small.shape, [line.moved(matrix) for line in known], _TAKEN)
    body = _drawn(small.shape, main, _REACH)
    side = int(height / 2) | 1
    paper = cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
    marks, stroke = _loose_marks(cv2.subtract(paper, small), _drawn(small.shape, main, _BAND))

    margins = np.where(body, cv2.blur(paper, (side, side)), small)
    found = trace_lines(run_page_network(margins), margins)
    around = [part for line in pointing(found, 0) for part in _free(line, body | taken)]
    around = [line for line in around if abs(wrapped(line.angle)) < _MOST_ASKEW]
    marks &= body & ~taken
    between = list(_glosses(marks.view(np.uint8), height, stroke))
    near = cv2.dilate(marks.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    back = inverted(matrix)
    return (
        [line.moved(back) for line in handwritten(margins, around)],
        [
            line.moved(back)
            for line in handwritten(np.where(near, small, paper), between, _GLOSS_WRITTEN)
        ],
    )


def _drawn(shape: tuple[int, ...], lines: Sequence[Line], width: float) -> Bools:
    """True along each line, over `width` of its height."""
    mask = np.zeros(shape, np.uint8)
    for line in lines:
        step = line.down * line.height * width / 2
        band = np.vstack([line.middle - step, line.middle[::-1] + step])
        cv2.fillPoly(mask, [np.rint(band).astype(np.int32)], 1)
    return mask > 0


def _loose_marks(darkness: Pixels, band: Bools) -> tuple[Bools, float]:
    """The ink that does not touch the main text's `band`, and the width of the text's strokes."""
    if not band.any():
        return band, 0.0
    ink = darkness > cv2.threshold(darkness[band], 0, 1, cv2.THRESH_OTSU)[0]
    count, marks = cv2.connectedComponents(ink.view(np.uint8))
    loose = ink & (np.bincount(marks[band], minlength=count) == 0)[marks]
    return loose, _stroke_width(ink & band)


def _crossings(ink: Bools) -> Floats:
    """How many strokes each row of pixels crosses."""
    return np.asarray(np.count_nonzero(np.diff(ink, prepend=False, append=False), axis=1) / 2)


def _stroke_width(ink: Bools) -> float:
    return float(ink.sum() / max(1, _crossings(ink).sum()))


def _glosses(marks: Pixels, height: float, stroke: float) -> Iterator[Line]:
    """Rows of marks with as many upright strokes as writing has, and finer ones than the text."""
    joined = cv2.morphologyEx(
        marks, cv2.MORPH_CLOSE, np.ones((3, int(_LETTER_GAP * height) | 1), np.uint8)
    )
    _, groups, boxes, _ = cv2.connectedComponentsWithStats(joined)
    for number, (x, y, w, h, _) in enumerate(boxes.tolist()):
        if number and w > _SHORTEST * height and _GLOSS_HEIGHTS[0] < h / height < _GLOSS_HEIGHTS[1]:
            own = (groups[y : y + h, x : x + w] == number) & (marks[y : y + h, x : x + w] > 0)
            strokes = _crossings(own)
            if _stroke_width(own) > _FINER * stroke:  # The finder has strayed from a main line.
                continue
            if strokes.max() >= max(_FEWEST_STROKES, _CLOSE_STROKES * w / height):
                middle = y + np.average(np.arange(h), weights=strokes**2)
                yield Line(np.array([(x, middle), (x + w, middle)]), max(h, height / 2))


def _free(line: Line, taken: Bools) -> Iterator[Line]:
    """The stretches of a line that lie where no other does."""
    places = np.linspace(0, line.length, int(line.length) + 2)
    x, y = np.clip(line.at(places), 0, np.array(taken.shape[::-1]) - 1).astype(int).T
    for start, stop in places[stretches(~taken[y, x]) - (0, 1)].tolist():
        if stop - start > _SHORTEST * line.height:
            yield Line(line.part(start, stop).middle, line.height)


def handwritten(image: Pixels, lines: list[Line], least: float = _WRITTEN) -> list[Line]:
    """Those that are handwriting, and not print, ornament, or what shows through from the back."""
    if not lines:
        return []
    logits = each_line(image, lines)
    shows_through = logits[:, [MIRRORED, FLIPPED]].max(axis=1) - logits[:, UPRIGHT] > _GHOST
    real = (logits[:, WRITING] > least) & (logits[:, PRINT] < _PRINTED) & ~shows_through
    return chosen(lines, real)
