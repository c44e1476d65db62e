"""Reading pages as a book: column by column, and line by line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from samehand.arrays import Ints
from samehand.ink.lines import cut_lines
from samehand.ink.writing import find_writing
from samehand.model.corpus import Corpus
from samehand.model.encoders import Reading
from samehand.model.model import Model
from samehand.model.scanner import Scanner
from samehand.pages.page import Box, Page, Scan
from samehand.tasks.inputs import NO_WRITING


@dataclass(frozen=True, slots=True, eq=False)
class Book:
    """Row n of each belongs to line n. No image is kept."""

    lines: Corpus
    pages: Ints
    columns: Ints
    """Like `pages`, numbered through the whole book."""
    boxes: Ints
    """(lines, 4): left, top, right and bottom, in pixels of the upright image."""

    def parts(self, hands: Ints) -> list[tuple[range, Box | None]]:
        """The lines of each run of a hand on a page, and its region if the page has other runs.

        A run that starts or stops within a column has a part for each column, since one box round
        it would take in the other hand's lines.
        """
        parts: list[tuple[range, Box | None]] = []
        for page in _stretches(range(len(hands)), self.pages):
            runs = _stretches(page, hands)
            if len(runs) == 1:
                parts.append((page, None))
                continue
            edges = {column.start for column in _stretches(page, self.columns)} | {page.stop}
            for run in runs:
                pieces = [run] if {run.start, run.stop} <= edges else _stretches(run, self.columns)
                parts += [(piece, self._region(piece)) for piece in pieces]
        return parts

    def _region(self, lines: range) -> Box:
        boxes = self.boxes[lines]
        corner = boxes[:, :2].min(axis=0)
        return Box(*corner.tolist(), *(boxes[:, 2:].max(axis=0) - corner).tolist())


def read_book(
    pages: Sequence[Page], model: Model, scanner: Scanner, *, right_to_left: bool
) -> Book:
    """Describe every line of the pages, in reading order."""
    model.require_current()
    work = partial(_read_lines, model=model, right_to_left=right_to_left)
    read = list(scanner.results(work, pages))
    if not read:
        raise scanner.log.failure(NO_WRITING)
    numbers = np.repeat(np.arange(len(read)), [len(lines) for _, lines in read])
    readings, columns, boxes = zip(*(line for _, lines in read for line in lines), strict=True)
    corpus = Corpus.of([read[number][0] for number in numbers], readings, model)
    breaks = (np.diff(numbers, prepend=0) != 0) | (np.diff(columns, prepend=0) != 0)
    return Book(corpus, numbers, np.cumsum(breaks), np.array(boxes))


def _read_lines(
    page: Page, scan: Scan, model: Model, right_to_left: bool
) -> Sequence[tuple[Reading, int, Ints]] | None:
    writing = find_writing(scan, every_hand=True)
    if writing is None:
        return None
    lines = []
    for line in cut_lines(writing, right_to_left=right_to_left or scan.right_to_left):
        reading = model.encoder.encode(line.coverage, line.skew, line.letters)
        x, y, w, h = line.box
        box = np.array([x, y, x + w, y + h]) + np.tile(scan.origin, 2)
        lines.append((replace(reading, flaw=writing.flaw), line.column, box))
    return lines


def _stretches(rows: range, numbers: Ints) -> list[range]:
    """`rows`, cut wherever their number changes."""
    together = (list(stretch) for _, stretch in groupby(rows, lambda row: numbers[row]))
    return [range(stretch[0], stretch[-1] + 1) for stretch in together]
