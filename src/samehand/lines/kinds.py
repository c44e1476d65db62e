"""A page's lines, sorted into its main text, its additions and its display script."""

from dataclasses import replace

import cv2
import numpy as np

from samehand.arrays import Floats, Pixels
from samehand.groups import connected, members
from samehand.io.zones import Kind, Zone
from samehand.lines.block import Block, Sureness, extents, line_spacing, mean_angle
from samehand.lines.closer import handwritten, look_closer
from samehand.lines.display import is_title, mark_headings, mark_rubrics
from samehand.lines.geometry import inverted, turning_back
from samehand.lines.line import Line
from samehand.lines.margins import mark_notes
from samehand.lines.order import reading_order
from samehand.lines.page import PageLines, page_lines
from samehand.lines.profiles import densities
from samehand.lines.strays import dark_enough, is_on_leaf, on_this_page
from samehand.pages.page import Scan

_MOST_NOTES = 0.5  # of a page's writing; with more outside its columns it is a table or a form
_FORM = 0.08  # of the main text's length, where a page has more print than that
_SECOND_TEXT = 0.5  # of the main text's size; less that runs another way is an addition
_COLUMN_LINES = 11  # a "note" with this many lines is a column of the text,
_COLUMN_SHAPE = 0.25, 0.4, 0.9  # if it has these shares of the text's width, depth and spacing
_SURELY_WRITTEN = 5.0  # the logit that a line needs if it runs another way than the text
# In heights of their own lines:
_LINE_GAP, _WORD_GAP = 1.9, 1.5  # between two lines of one note, and two pieces of one line
_SHORTEST, _NARROWEST = 2.5, 1.2  # all of a note's lines together, and its longest


def sorted_lines(scan: Scan) -> PageLines:
    """Like `page_lines`, with all that is not main text among the `asides`."""
    return sort_lines(scan, page_lines(scan))


def sort_lines(scan: Scan, found: PageLines) -> PageLines:
    """A page that has no main text has its largest aside as its first block."""
    if not found.blocks or found.blocks[0].sureness is not Sureness.SURE:
        return found
    first, colour = found.blocks[0], scan.colour()
    blocks, asides = [], []
    for block in found.blocks:
        lines = block.lines
        if scan.text and found.ink is not None:
            lines = [_as_its_zone(line, scan.text) for line in lines]
        if block is first:
            lines = with_kinds(lines, block.angle, scan.grey if found.ink else None)
            if not scan.text:
                lines = _with_missed_notes(lines, scan.grey, found)
        elif block.sureness is not Sureness.SURE and not any(line.kind for line in lines):
            blocks.append(block)  # It is not read, but its ink is not the main text's either.
            continue
        elif block.size < _SECOND_TEXT * first.size:
            if not scan.text:  # A ruler or the edge of the leaves can pass for writing.
                lines = handwritten(scan.grey, lines, _SURELY_WRITTEN)
            lines = [replace(line, kind=line.kind or "addition") for line in lines]
        text, own = _parted(replace(block, lines=lines), colour, scan)
        asides += own if scan.text else [a for a in own if is_on_leaf(a, first, scan.grey)]
        blocks += [replace(block, lines=text)] if text else []
    blocks.sort(key=lambda block: (block.sureness is not Sureness.SURE, -block.size))
    if not any(block.sureness is Sureness.SURE for block in blocks):
        if not asides:
            return found
        blocks.insert(0, max(asides, key=lambda aside: aside.size))
        asides.remove(blocks[0])
    return replace(found, blocks=blocks, asides=asides)


def _as_its_zone(line: Line, zones: tuple[Zone, ...]) -> Line:
    """A line that the finder found, with the kind of the smallest zone round its middle."""
    middle = line.middle.mean(axis=0).tolist()
    around = [z for z in zones if cv2.pointPolygonTest(z.outline.astype("f"), middle, False) >= 0]
    zone = min(around, key=lambda z: cv2.contourArea(z.outline.astype("f")), default=None)
    return replace(line, kind=zone.kind, note=zone.note) if zone else line


def with_kinds(lines: list[Line], angle: float, grey: Pixels | None) -> list[Line]:
    """The lines with the kinds that their places and sizes show. They are cut only given `grey`."""
    if all(line.kind for line in lines):
        return list(lines)
    level = turning_back(angle)
    back = inverted(level)

    def darkness(line: Line) -> Floats:
        assert grey is not None
        return densities(grey, line.moved(back))[:, 0]

    levelled = [line.moved(level) for line in lines]
    columns = reading_order(levelled)
    if len(columns) == 1 and is_title([[levelled[n] for n in row] for row in columns[0]]):
        return [replace(line, kind=line.kind or "display") for line in lines]
    marked = mark_notes(levelled, None if grey is None else darkness)
    if _length(marked, "addition") - _length(lines, "addition") > _MOST_NOTES * _length(lines):
        return list(lines)
    return [line.moved(back) for line in mark_headings(marked)]


def _length(lines: list[Line], kind: Kind | None = None) -> float:
    return sum(line.length for line in lines if kind in (None, line.kind))


def _with_missed_notes(lines: list[Line], grey: Pixels, found: PageLines) -> list[Line]:
    """The first block's lines, and the additions that only a closer look finds."""
    block = found.blocks[0]
    text = [line for line in lines if line.kind != "addition"]
    if not text:
        return lines
    known = [line for line in lines if line.kind == "addition"]
    known += [line for other in found.blocks[1:] for line in other.lines]
    if _length(found.printed) > _FORM * _length(text):  # Less may be notes that look like print.
        known += found.printed
    around, between = look_closer(grey, replace(block, lines=text), known)
    if around:
        # They may show that a line has run into a note, so all is sorted again.
        missed = object()
        new = [replace(line, note=missed) for line in around]
        lines = [
            replace(line, note=None) if line.note is missed else line
            for line in with_kinds(block.lines + new, block.angle, grey)
            if line.note is not missed or line.kind == "addition"
        ]
    return lines + [replace(line, kind="addition", note=object()) for line in between]


def _parted(block: Block, colour: Pixels | None, scan: Scan) -> tuple[list[Line], list[Block]]:
    """The lines of a block's main text, and its asides."""
    text = [line for line in block.lines if line.kind in (None, "main")]
    asides = []
    added = [line for line in block.lines if line.kind == "addition"]
    if not scan.text:
        added = dark_enough(added, text, scan.grey)
    notes = _groups(added, block, "addition")
    for note in notes if scan.text else on_this_page(notes, text, block, scan.grey.shape):
        if _is_column(note, text, block.angle):
            text += [replace(line, kind=None) for line in note.lines]
        else:
            asides.append(note)
    lines = text if colour is None else mark_rubrics(text, colour)
    display = [line for line in (*block.lines, *lines) if line.kind == "display"]
    asides += _groups(display, block, "display")
    asides = [a for a in asides if (scan.text and a.lines[0].note) or _is_writing(a)]
    return [line for line in lines if line.kind != "display"], asides


def _groups(lines: list[Line], block: Block, kind: Kind) -> list[Block]:
    """Each note or heading of a block, from the top: its lines of one kind that lie together."""
    if not lines:
        return []
    left, right, y = extents(lines, block.angle)
    heights = np.array([line.height for line in lines])
    height = np.maximum.outer(heights, heights)
    across = (np.maximum.outer(left, left) - np.minimum.outer(right, right)) / height
    down = np.abs(y[:, None] - y) / height
    near = ((across < 0) & (down < _LINE_GAP)) | ((across < _WORD_GAP) & (down < 0.5))
    notes = np.array([id(line.note) if line.note else 0 for line in lines])
    together = (notes[:, None] == notes) & (near | (notes != 0))
    groups = members(connected(len(lines), *np.nonzero(together)))
    parts = ([lines[n] for n in rows] for rows in sorted(groups, key=lambda rows: y[rows].min()))
    return [Block(part, mean_angle(part), block.sureness, kind) for part in parts]


def _is_column(note: Block, text: list[Line], angle: float) -> bool:
    """A list, say, which is narrower than the rest of the text but ruled as that is."""
    if note.lines[0].note is not None or len(note.lines) < _COLUMN_LINES or not text:
        return False

    def shape(lines: list[Line]) -> Floats:
        left, right, y = extents(lines, angle)
        return np.array([np.percentile(right - left, 75), np.ptp(y), line_spacing(lines, angle)])

    return bool(np.all(shape(note.lines) > _COLUMN_SHAPE * shape(text)))


def _is_writing(aside: Block) -> bool:
    """Not a folio number, a stray mark or a column of initials."""
    longest = max(line.length for line in aside.lines)
    return aside.size >= _SHORTEST and longest >= _NARROWEST * aside.height
