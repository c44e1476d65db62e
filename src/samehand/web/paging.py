"""Showing a long list one screenful at a time."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from fastapi import Query

Item = TypeVar("Item")

Screen = Annotated[int, Query(ge=1, lt=10**9)]
"""Which screenful is wanted, from 1."""


def last_screen(count: int, each: int) -> int:
    """How many screens `count` items fill. An empty list has one."""
    return max(1, -(-count // each))


def screenful(items: Sequence[Item], each: int, at: int) -> tuple[Sequence[Item], dict[str, int]]:
    """The items on a screen, or on the last if there are fewer, and what the pager shows."""
    at = min(at, last := last_screen(len(items), each))
    return items[(at - 1) * each : at * each], {"at": at, "last": last}
