"""Bounding memory: a limit on the pixels that all threads together may have decoded."""

import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """A semaphore that counts pixels, and serves threads in the order in which they ask."""

    def __init__(self, pixels: int) -> None:
        self._pixels = pixels
        self._held: Counter[int] = Counter()
        self._queue: deque[int] = deque()
        self._changed = threading.Condition()

    @contextmanager
    def reserve(self, pixels: int) -> Iterator[None]:
        """Wait until `pixels` are free, and hold them. One over the limit waits until all are."""
        thread = threading.get_ident()
        with self._changed:
            if not self._held[thread]:  # Otherwise it could wait for its own pixels for ever.
                self._queue.append(thread)
                try:
                    self._changed.wait_for(lambda: self._queue[0] == thread and self._fits(pixels))
                finally:
                    self._queue.remove(thread)
                    self._changed.notify_all()
            self._held[thread] += pixels
        try:
            yield
        finally:
            with self._changed:
                self._held -= Counter({thread: pixels})
                self._changed.notify_all()

    def _fits(self, pixels: int) -> bool:
        return not self._held or self._held.total() + pixels <= self._pixels
