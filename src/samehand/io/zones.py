"""The parts of a page that a layout file marks as handwriting."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from samehand.arrays import Floats


@dataclass(frozen=True, slots=True, eq=False)
class Zone:
    """One line of handwriting, or a region whose lines are not marked."""

    outline: Floats
    """(points, 2) as x, y."""
    baseline: Floats | None = None
    """(points, 2) as x, y, where the file gives one."""
    is_line: bool = True

    def moved(self, move: Callable[[Floats], Floats]) -> "Zone":
        """The same zone with `move` applied to its points."""
        baseline = None if self.baseline is None else move(self.baseline)
        return replace(self, outline=move(self.outline), baseline=baseline)
