"""The same work on the machines of a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from samehand import version
from samehand.errors import SamehandError
from samehand.model.extraction import in_parallel
from samehand.model.model import EXTRACTION
from samehand.pages.page import Skipped

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 8  # pages queued for each thread of the cluster, to hide the network and a slow page
_CONNECT_SECONDS = 10.0
_WORKER_SECONDS = 60.0  # without any worker before giving up; a batch system is slow to start one


def spread(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, scheduler: str | None
) -> Iterator[Result | Skipped]:
    """Like `map`: on `jobs` threads here, or on the workers of a `scheduler`."""
    if scheduler is None:
        return in_parallel(work, items, jobs)
    return _on_cluster(work, iter(items), scheduler)


def _on_cluster(
    work: Callable[[Item], Result], items: Iterator[Item], scheduler: str
) -> Iterator[Result | Skipped]:
    try:
        import distributed
    except ImportError:
        raise SamehandError("--scheduler needs Dask: pip install distributed") from None
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SamehandError(
            f"cannot reach a Dask scheduler at {scheduler} ({error}). Start one with 'dask "
            "scheduler', and give the address that it prints."
        ) from error
    try:
        with client:
            threads = _threads(client, scheduler)
            for worker, found in client.run(_release, on_error="return").items():
                _require_release(
                    found if isinstance(found, str) else "no samehand", _release(), worker
                )
            # A task rather than scattered data, which would die with the worker that held it.
            shared = client.submit(_held, work, pure=False)
            pending: deque[tuple[Item, Any]] = deque()
            while True:
                for item in islice(items, max(0, _AHEAD * threads - len(pending))):
                    pending.append(
                        (item, client.submit(_run, shared, item, _release(), pure=False))
                    )
                if not pending:
                    return
                try:
                    outcome = pending[0][1].result(timeout=_CONNECT_SECONDS)
                except TimeoutError:
                    threads = _threads(client, scheduler)
                    continue
                except distributed.KilledWorker:
                    outcome = Skipped(str(pending[0][0]), "every worker that tried it died")
                pending.popleft()
                yield outcome
    except (OSError, distributed.CancelledError) as error:
        raise SamehandError(f"lost the Dask scheduler at {scheduler}: {error}") from error


def _threads(client: Any, scheduler: str) -> int:
    """How many pages the cluster can read at once. Waits for a first worker."""
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise SamehandError(
            f"the Dask scheduler has no workers. Start some with: dask worker {scheduler}"
        ) from None
    return max(1, sum(client.nthreads().values()))


def _release() -> str:
    extraction = ".".join(map(str, EXTRACTION.values()))
    return f"samehand {version.__version__} (extraction {extraction})"


def _require_release(found: str, wanted: str, worker: str) -> None:
    if found != wanted:
        raise SamehandError(
            f"the Dask worker {worker} has {found}, but this is {wanted}. "
            "Install the same release on every machine."
        )


def _held(work: Callable[[Item], Result]) -> Callable[[Item], Result]:
    return work


def _run(work: Callable[[Item], Result], item: Item, release: str) -> Result:
    _require_release(_release(), release, "that joined later")
    return work(item)
