"""From pages to vectors, on every core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import cv2
import numpy as np

from samehand.arrays import Floats, Pixels
from samehand.descriptors.fused import describe
from samehand.descriptors.olbp import DEFAULT_RADIUS, olbp_features
from samehand.errors import ModelError, PageError, UsageError
from samehand.ink.normalise import as_scanned, normalised
from samehand.ink.suitability import Flaw
from samehand.ink.writing import binarise, find_writing
from samehand.kernels import usable_cores
from samehand.model.model import Model
from samehand.model.projection import unit
from samehand.pages.decode import decoded
from samehand.pages.page import Page, Scan, Skipped
from samehand.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 4  # items queued for each thread: enough to hide a slow page, few enough to stop quickly


@dataclass(frozen=True, slots=True)
class Reading:
    """What a model makes of one page."""

    vector: Floats
    letters: float
    """Roughly how many letters it holds. The paper's method does not count them: NaN."""
    length: float
    """Of the normalised view before it was made 1, which evidence needs. NaN likewise."""
    layout: str | None = None
    """The ALTO or PAGE file that limited it."""
    flaw: Flaw = Flaw.NONE


def read_scan(scan: Scan, model: Model) -> Reading | None:
    """Describe a decoded page. None if it has no writing."""
    if model.method == "olbp":
        ink = binarise(scan)
        return None if ink is None else Reading(read_ink(ink, model), np.nan, np.nan, scan.layout)
    writing = find_writing(scan)
    if writing is None:
        return None
    vector, length = read_coverage(writing.coverage, writing.skew, model)
    return Reading(vector, writing.letters, length, scan.layout, writing.flaw)


def read_ink(ink: Pixels, model: Model) -> Floats:
    """The vector that the paper's method makes of 0/1 ink."""
    features = olbp_features(ink, model.radius or DEFAULT_RADIUS)
    return model.projections[0](features) if model.projections else features


def read_coverage(coverage: Pixels, skew: float, model: Model) -> tuple[Floats, float]:
    """The vector that the default method makes of writing, or any part of it, and its `length`."""
    views = normalised(coverage, skew), as_scanned(coverage)
    halves = [part(describe(view)) for part, view in zip(model.projections, views, strict=True)]
    return unit(np.array(halves)).ravel(), float(np.linalg.norm(halves[0]))


def require_current(model: Model) -> None:
    """Refuse to read new pages with a model that expects other extraction code."""
    if model.outdated:
        raise ModelError(
            f"the model {model.name} was made for another release's way of reading pages. Train it "
            "again with 'samehand train', or refresh a collection with 'samehand index --model'."
        )


def map_scans(
    work: Callable[[Scan], Result | None],
    pages: Sequence[Page],
    *,
    layout: bool = True,
    jobs: int | None = None,
    stage: str = "Reading pages",
) -> Iterator[Result | Skipped]:
    """Decode each page and `work` on it, in order and in parallel. None means no writing."""
    results = in_parallel(partial(on_scan, work, layout=layout), pages, jobs)
    return track(results, stage, len(pages))


def on_scan(work: Callable[[Scan], Result | None], page: Page, *, layout: bool) -> Result | Skipped:
    """Decode one page and `work` on it, turning a failure into its cause."""
    try:
        with decoded(page, layout=layout) as scan:
            result = work(scan)
    except PageError as error:
        return Skipped(page.name, str(error))
    except MemoryError:
        return Skipped(page.name, "too large for this machine's memory")
    return Skipped(page.name, "no writing", "blank") if result is None else result


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Iterator[Result]:
    """Like `map`, on `jobs` threads, and never far ahead of its consumer."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be at least 1, not {jobs}")
    jobs = jobs or usable_cores()
    # OpenCV's own pool would fight ours for the same cores.
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    pool = ThreadPoolExecutor(jobs)
    try:
        if jobs == 1:
            yield from map(work, items)
            return
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > _AHEAD * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(opencv_threads)
