"""Runs requests one at a time in arrival order, unless one is slow.

SQLite releases the GIL for every row, so concurrent threads spend much of their time switching, and
competing writers sleep in SQLite's busy handler. We still need threads for the few requests that
wait for a task, a mail server or an upload.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# The longest that a request blocks the next one. After that, both run concurrently.
TURN_SECONDS = 0.05


class QueuedRequest:
    def __init__(self) -> None:
        self.unfinished = threading.Lock()
        self.lapses_at = math.inf
        """Known once it has begun."""

    def wait_until_over(self, turn_seconds: float) -> None:
        """Its beginning wakes nobody, because each waking takes the GIL from it."""
        while (left := self.lapses_at - time.monotonic()) > 0:
            if self.unfinished.acquire(timeout=min(left, turn_seconds)):
                return


class RequestQueue:
    def __init__(self, seconds: float = TURN_SECONDS) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()
        self._last: QueuedRequest | None = None

    @contextmanager
    def take(self) -> Iterator[None]:
        mine = QueuedRequest()
        with mine.unfinished:
            with self._lock:
                before, self._last = self._last, mine
            if before:
                before.wait_until_over(self._seconds)
            mine.lapses_at = time.monotonic() + self._seconds
            yield
