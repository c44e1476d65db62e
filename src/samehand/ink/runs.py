"""Ink as runs along rows, which are a hundred times fewer than pixels."""

import numpy as np

from samehand.arrays import Ints, Pixels
from samehand.kernels import kernel


def find_runs(ink: Pixels) -> Ints:
    """Each unbroken run of a 0/1 image as (row, first column, column after the last), in order."""
    height, width = ink.shape
    padded = np.zeros((height, width + 1), np.bool_)
    padded[:, :width] = ink.view(np.bool_)
    flat = padded.ravel()
    changes = np.empty_like(flat)
    changes[:1] = flat[:1]
    np.not_equal(flat[1:], flat[:-1], out=changes[1:])
    edges = np.flatnonzero(changes)
    rows, starts = np.divmod(edges[::2], width + 1)
    return np.column_stack([rows, starts, starts + edges[1::2] - edges[::2]])


@kernel
def label_runs(runs: Ints) -> Ints:
    """The number, from 0, of the eight-connected component that each run belongs to."""
    parent = np.arange(len(runs))
    above = 0
    for run in range(len(runs)):
        row, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        while runs[above, 0] < row - 1 or (runs[above, 0] == row - 1 and runs[above, 2] < start):
            above += 1
        other = above
        while runs[other, 0] == row - 1 and runs[other, 1] <= stop:
            a, b = run, other
            while parent[a] != a:
                a = parent[a]
            while parent[b] != b:
                parent[b] = parent[parent[b]]
                b = parent[b]
            parent[max(a, b)] = min(a, b)
            other += 1
    # A parent always comes before its child, so one pass numbers them all.
    count = 0
    for run in range(len(runs)):
        if parent[run] == run:
            parent[run] = count
            count += 1
        else:
            parent[run] = parent[parent[run]]
    return parent


@kernel
def fill_runs(image: Pixels, runs: Ints, value: int) -> None:
    """Set the pixels of `runs` to `value`."""
    for run in range(len(runs)):
        for x in range(runs[run, 1], runs[run, 2]):
            image[runs[run, 0], x] = value
