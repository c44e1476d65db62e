"""Why handwriting that was found may still be unfit to weigh."""

from enum import IntEnum


class Flaw(IntEnum):
    """Collections and feature files store these numbers, so they never change."""

    NONE = 0
    MIRRORED = 1
    TOO_COARSE = 2
    MOSTLY_LOST = 3
    UNCERTAIN_DIRECTION = 4

    @property
    def reason(self) -> str | None:
        """What is wrong, and what to do about it. None for suitable writing."""
        return _REASONS.get(self)


_REASONS = {
    Flaw.MIRRORED: "the writing is mirrored: scan the other side, or flip the image",
    Flaw.TOO_COARSE: "the image is too coarse to show the strokes: scan at a higher resolution",
    Flaw.MOSTLY_LOST: "most of the writing is too faint or broken to read: make a better image",
    Flaw.UNCERTAIN_DIRECTION: (
        "it is not clear which way up the writing is: look at the page, and add #rotate=0, 90, 180"
        " or 270 to its name, whichever turns it upright clockwise"
    ),
}
