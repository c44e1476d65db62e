"""From a score to a likelihood ratio."""

from dataclasses import dataclass

from samehand.arrays import Floats


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    population: Floats
