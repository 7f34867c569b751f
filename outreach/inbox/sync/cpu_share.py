"""Limits reading to half of a worker's CPU time while the campaign scheduler is at work.

A worker's threads take turns in one interpreter. Beside twenty readers, the scheduler's one thread
would get a twentieth of it, and little mail would be queued.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import process_time, thread_time

from outreach.campaigns.sending import scheduler

SHARE = 0.5
MOST_CREDIT = 2.5
"""In seconds of CPU time: the share of the time between two sweeps. A debt has the same limit."""


class CpuShare:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._credit, self._credited_at = MOST_CREDIT, process_time()

    @contextmanager
    def spend(self) -> Iterator[bool]:
        """Charge the block's CPU time. Yields whether the share was used up before it."""
        began = thread_time()
        try:
            yield self._charge(0) <= 0
        finally:
            self._charge(thread_time() - began)

    def _charge(self, seconds: float) -> float:
        with self._lock:
            used = process_time()
            left = self._credit + SHARE * (used - self._credited_at) - seconds
            if not scheduler.ticking.locked():
                left = MOST_CREDIT
            self._credit, self._credited_at = min(max(left, -MOST_CREDIT), MOST_CREDIT), used
            return self._credit
