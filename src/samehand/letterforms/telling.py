"""How well a letter tells two hands apart, against how much each of them varies."""

from typing import Literal, TypeAlias

from samehand.arrays import Floats

Verdict: TypeAlias = Literal["differs", "agrees", "unclear"]

FEWEST = 3
"""Samples of a letter that a hand needs for its variation to be measured."""

_DIMENSIONS = 16  # In effect: the directions in which one hand's samples of a letter vary.
_OWN = 0.25  # The separation that a letter reaches between documents by one writer.


def separation(first: Floats, second: Floats) -> tuple[float, float]:
    """The squared distance between two sets' mean shapes over their variance, and its error.

    Each set is (samples, dimensions). What chance adds to the distance is taken off (Bai and
    Saranadasa 1996), so two sets from one hand give about 0, however few samples they have.
    """
    sets = first, second
    chance = 1 / len(first) + 1 / len(second)
    variance = sum(len(a) * a.var(axis=0).sum() for a in sets) / (len(first) + len(second) - 2)
    distance = ((first.mean(axis=0) - second.mean(axis=0)) ** 2).sum()
    apart = max(0.0, float(distance / (variance + 1e-3) - chance))
    freedom = len(first) + len(second) - 2  # The variance is an estimate too.
    error = (4 * apart * chance + 2 * chance**2 + 2 * (apart + chance) ** 2 / freedom) / _DIMENSIONS
    return apart, float(error**0.5)


def verdict(apart: float, error: float) -> Verdict:
    """Whether a separation is clearly more than one writer shows, or clearly not."""
    if apart - 2 * error > _OWN:
        return "differs"
    return "agrees" if apart + error < _OWN else "unclear"
