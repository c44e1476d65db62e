"""Which lines are handwriting and which way up they are, judged from their letters.

A few strips settle nearly every page. Only where they disagree is each line asked about.
"""

from dataclasses import replace

import numpy as np

from samehand.arrays import Bools, Floats, Pixels
from samehand.lines.block import (
    Block,
    Sureness,
    by_axis,
    chosen,
    mean_angle,
    pointing,
    weighted_median,
    wrapped,
)
from samehand.lines.line import Line
from samehand.lines.strips import (
    FAMILIAR,
    FLIPPED,
    MIRRORED,
    PRINT,
    UPRIGHT,
    UPSIDE_DOWN,
    WRITING,
    each_line,
    sample_lines,
)

_FIRST_STRIPS, _MORE_STRIPS = 3, 14
_AMPLE = 40.0  # line heights of length; the logits of less writing count for less

# Leads in logits. They were chosen on upright and turned Latin, Greek, Hebrew and Arabic.
_PLAIN = 2.5  # of one strip or line, that needs no second look
# The less familiar the script, the more lead is needed. These are for each of `_FAMILIARITY`.
_FAMILIARITY = 0.0, 3.5, 5.0
_TURNS = 3.0, 2.2, 1.0  # to turn a page
_DOUBTS = 1.5, 0.9, 0.0  # to keep a level page from being taken as it lies
_MIRRORS = 2.2, 1.6, 0.5  # to call writing mirrored
_FEW_GHOSTS = 0.85  # of the lines' length; where more is mirrored, the image itself is


def find_blocks(
    grey: Pixels, lines: list[Line], turn: int | None
) -> tuple[list[Block], list[Line]]:
    """The handwriting by its direction, the largest block first, and the lines of print.

    `turn` is what the user says makes the page upright, in degrees clockwise.
    """
    upright = -(turn or 0)
    written, printed = [line for line in lines if not line.printed], []
    for parallel in by_axis([line for line in lines if line.printed], upright):
        by_hand = _hand_printed(grey, parallel)
        written += chosen(parallel, by_hand)
        printed += chosen(parallel, ~by_hand)
    blocks = []
    for parallel in by_axis(written, upright):
        logits = sample_lines(grey, parallel, _FIRST_STRIPS)
        if not _plainly_upright(logits):
            logits = sample_lines(grey, parallel, _MORE_STRIPS)
        # Beside print, a scrap may be a letter of it that was misjudged.
        scraps = np.array([bool(printed) and line.is_scrap for line in parallel])
        if not scraps.any() and not _mixed(logits):
            blocks.append(_oriented(parallel, logits))
            continue
        each = each_line(grey, parallel)
        real = (each[:, WRITING] > 0) & ~_ghosts(parallel, each)
        is_print = real & (_printed(parallel, each) | (scraps & (each[:, PRINT] > -_PLAIN)))
        printed += chosen(parallel, is_print)
        over = _turned_round(each, real & ~is_print)
        for rows in real & ~is_print & ~over, over:
            if rows.any():
                blocks.append(_oriented(chosen(parallel, rows), each[rows]))
    blocks.sort(key=lambda block: -block.size)
    if turn is not None and blocks:
        blocks[0] = _as_told(blocks[0], upright)
    return blocks, printed


def _over(logits: Floats) -> Floats:
    """The lead of upside down over upright."""
    return np.asarray(logits[..., UPSIDE_DOWN] - logits[..., UPRIGHT])


def _mirrored(logits: Floats) -> Floats:
    """The lead of the two mirrored ways over the other two."""
    plain = logits[..., [UPRIGHT, UPSIDE_DOWN]].max(axis=-1)
    return np.asarray(logits[..., [MIRRORED, FLIPPED]].max(axis=-1) - plain)


def _hand_printed(grey: Pixels, lines: list[Line]) -> Bools:
    """Which lines that look like print from afar are, seen closer, neat handwriting."""
    if sample_lines(grey, lines, _FIRST_STRIPS)[:, PRINT].mean() > 0:
        return np.zeros(len(lines), np.bool_)
    return np.asarray(each_line(grey, lines)[:, PRINT] < -_PLAIN)


def _plainly_upright(logits: Floats) -> bool:
    doubt = np.maximum(_over(logits), _mirrored(logits))
    return bool(doubt.mean() < -_PLAIN and doubt.max() < 0 and not _mixed(logits))


def _mixed(logits: Floats) -> bool:
    """Whether some strips are of print or of no writing, or run against the others."""
    if logits[:, PRINT].max() > 0 or logits[:, WRITING].min() < 0:
        return True
    return _both(_over(logits), logits) or _both(_mirrored(logits), logits)


def _both(leads: Floats, logits: Floats) -> bool:
    """Whether, in a familiar script, some leads are plainly for and some plainly against."""
    fewer = min(np.sum(leads > _PLAIN), np.sum(leads < -_PLAIN))
    return bool(fewer >= 2 and logits[:, FAMILIAR].mean() > _FAMILIARITY[1])


def _ghosts(lines: list[Line], each: Floats) -> Bools:
    """Mirrored lines among others, which show through from the back of the leaf."""
    leads, lengths = _mirrored(each), np.array([line.length for line in lines])
    some = _both(leads, each) and lengths[leads > 0].sum() < _FEW_GHOSTS * lengths.sum()
    return np.asarray(some & (leads > 0))


def _printed(lines: list[Line], each: Floats) -> Bools:
    """Which lines are print after all. The doubtful ones go with most of the others."""
    mostly = weighted_median(each[:, PRINT], [line.length for line in lines]) > 0
    return np.asarray(each[:, PRINT] > (-_PLAIN if mostly else _PLAIN) / 2)


def _turned_round(each: Floats, written: Bools) -> Bools:
    """Which `written` lines were plainly added with the sheet the other way up."""
    leads = _over(each)
    if not written.any() or not _both(leads[written], each[written]):
        return np.zeros_like(written)
    return np.asarray(written & (leads * np.sign(np.median(leads[written])) < -_PLAIN))


def _oriented(lines: list[Line], logits: Floats) -> Block:
    """The lines the right way up. A level page stays as it is unless its letters object."""
    block, mean = Block(lines, mean_angle(lines)), logits.mean(axis=0)
    turns, doubts, mirrors = (
        np.interp(mean[FAMILIAR], _FAMILIARITY, leads) for leads in (_TURNS, _DOUBTS, _MIRRORS)
    )
    weight = min(1.0, np.sqrt(block.size / _AMPLE))
    over, mirrored = weight * _over(mean), weight * _mirrored(mean)
    if mirrored > mirrors:
        return replace(block, sureness=Sureness.MIRRORED)
    level = block.turn == 0
    if level and over < doubts:
        return block
    sureness = Sureness.SURE if abs(over) > turns else Sureness.UNSURE
    if over > 0 and (sureness is Sureness.SURE or not level):
        return Block([line.turned_over() for line in lines], wrapped(block.angle + 180), sureness)
    return replace(block, sureness=sureness)


def _as_told(block: Block, upright: float) -> Block:
    """The block as the user says that it lies. Its lines may run down the page, as Chinese can."""
    lines = pointing(block.lines, upright)
    angle = mean_angle(lines)
    sureness = Sureness.MIRRORED if block.sureness is Sureness.MIRRORED else Sureness.SURE
    return Block(lines, angle if abs(wrapped(angle - upright)) < 45 else upright, sureness)
