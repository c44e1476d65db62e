"""What looks like a note and is none: show-through, the facing page, a ruler beside the leaf."""

import numpy as np

from samehand.arrays import Floats, Pixels
from samehand.lines.block import Block, line_spacing
from samehand.lines.line import Line
from samehand.lines.profiles import densities, stretches

_SLIVER_LINES = 7  # that one side of the image cuts off, for them to be of the facing page,
_SLIVER_SPACING = 0.85  # unless they are closer than this share of the text's spacing
_FAINTEST = 0.25  # of the density of the main text's ink
_AT_EDGE = 1.5  # line heights from the edge of the image
_BACKGROUND = 0.35  # of the paper's brightness; a darker stretch as wide as a line is off the leaf


def dark_enough(notes: list[Line], text: list[Line], grey: Pixels) -> list[Line]:
    """The lines that are dark enough not to be ruling, or writing on the back of the leaf."""
    if not notes or not text:
        return notes

    def darkness(line: Line) -> float:
        return float(np.percentile(densities(grey, line), 70))

    usual = np.median([darkness(line) for line in text[:: len(text) // 8 + 1]])
    return [line for line in notes if darkness(line) > _FAINTEST * usual]


def is_on_leaf(note: Block, text: Block, grey: Pixels) -> bool:
    """Whether no dark background lies on the straight way from it to the nearest line of text."""
    usual = np.median([line.length for line in text.lines])
    body = np.vstack([a.middle for a in text.lines if a.length >= usual])
    start = note.lines[0].middle.mean(axis=0)
    end = body[np.linalg.norm(body - start, axis=1).argmin()]

    def brightness(places: Floats) -> Pixels:
        x, y = np.clip(places, 0, np.array(grey.shape[::-1]) - 1).astype(int).T
        return np.asarray(grey[y, x])

    way = np.linspace(start, end, int(np.linalg.norm(end - start)) + 2)
    dark = stretches(brightness(way) < _BACKGROUND * np.percentile(brightness(body), 80))
    return bool(np.diff(dark).max(initial=0) < text.height)


def on_this_page(
    notes: list[Block], text: list[Line], page: Block, shape: tuple[int, ...]
) -> list[Block]:
    """Without the strip of the facing page that a photograph takes in at one side."""
    if not notes:
        return notes

    def cut_off(note: Block) -> Floats:
        """(4,): how many of its lines end at the left, top, right and bottom of the image."""
        ends = np.array([line.middle[[0, -1]] for line in note.lines])
        room = np.hstack([ends.min(axis=1), shape[::-1] - ends.max(axis=1)])
        return np.asarray(np.sum(room < _AT_EDGE * page.height, axis=0))

    counts = np.array([cut_off(note) for note in notes])
    spacing = line_spacing(text, page.angle)
    like_text = [line_spacing(note.lines, page.angle) > _SLIVER_SPACING * spacing for note in notes]
    facing = counts[like_text].sum(axis=0) >= _SLIVER_LINES
    return [note for note, own in zip(notes, counts, strict=True) if not own[facing].any()]
