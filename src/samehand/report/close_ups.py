"""A few lines of a book, cut from the original and turned upright."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samehand.pages.decode import read_picture
from samehand.pages.fragments import part_of, turned
from samehand.pages.page import Box, Page
from samehand.report.pictures import PagePictures, embedded
from samehand.tasks.cluster import HandRun

_LONGEST = 900  # pixels
_ROUND = 0.3  # of a line's height, to spare on each side
_LEADING = 2.0  # heights from line to line; one further off is in another column


class CloseUp(NamedTuple):
    """A picture, and how wide it is in pixels of its page."""

    source: str
    width: int


def close_ups(
    wanted: Sequence[tuple[HandRun, Sequence[Box]]], pictures: PagePictures
) -> list[CloseUp | None]:
    """One for each row with some of its lines, of which the first is always shown.

    None where its file cannot be reached.
    """
    pages = [_around(row, lines) for row, lines in wanted]
    made = pictures.for_each(_close_up, pages)
    return [made[page.key] for page in pages]


def _around(row: HandRun, lines: Sequence[Box]) -> Page:
    region = row.region or row.page.region
    if lines:
        boxes = np.array(lines)
        height = float(np.median(boxes[:, 2:].min(axis=1)))
        across = (boxes[:, :2] + boxes[:, 2:] / 2)[:, 0 if row.turn % 180 else 1]
        boxes = boxes[np.abs(across - across[0]) < _LEADING * height * len(boxes)]
        spare = round(_ROUND * height)
        start = np.maximum(boxes[:, :2].min(axis=0) - spare, 0)
        end = (boxes[:, :2] + boxes[:, 2:]).max(axis=0) + spare
        region = Box(*start.tolist(), *(end - start).tolist())
    return turned(part_of(row.page, row.page.frame, region), row.turn)


def _close_up(page: Page) -> CloseUp:
    picture = read_picture(page, _LONGEST).rotate(-(page.turn or 0), expand=True)
    reduction = max(page.region[2:]) / max(picture.size) if page.region else 1
    return CloseUp(embedded(picture, 60), round(picture.width * reduction))
