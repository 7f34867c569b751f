"""Shares a worker's threads and CPU time, so that reading starves no mailbox and no sending."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings

from outreach.inbox.models import Reader
from outreach.inbox.sync import sync_locks

SLOW_SECONDS = 1.0
CPU_SHARE = 0.5
MOST_CREDIT = 2.5
"""In seconds of CPU time: the share of the time between two sweeps."""


@dataclass(eq=False)
class Turn:
    began: float
    reader_pk: int = 0
    is_failing: bool = False


class ReaderPlaces:
    """A third of the threads read. A slow reading gives up its place, until two thirds are busy.

    Mailboxes whose last reading failed get a quarter of the places. All threads share one
    interpreter, of which the scheduler's one thread would get little beside twenty readers. So once
    reading has used its share of the CPU time, only urgent readings begin.
    """

    def __init__(
        self,
        threads: int,
        clock: Callable[[], float] = time.monotonic,
        cpu_clock: Callable[[], float] = time.thread_time,
    ) -> None:
        self.count = max(1, threads // 3)
        self._clock, self._cpu_clock, self._lock = clock, cpu_clock, threading.Lock()
        self._credit, self._credited_at = MOST_CREDIT, clock()
        self._turns: list[Turn] = []

    @contextmanager
    def next_due(self, now: datetime) -> Iterator[Reader | None]:
        """Lease the next reader that is due and has a place, and keep the place for the block."""
        turn, cpu_before = Turn(self._clock()), self._cpu_clock()
        with self._lock:
            is_spent = self._charge(0) <= 0
            others = self._turns.copy()
            fresh = sum(turn.began - each.began < SLOW_SECONDS for each in others)
            if has_place := fresh < self.count and len(others) < 2 * self.count:
                self._turns.append(turn)
        if not has_place:
            yield None
            return
        try:
            # A reading may outlast its lease, and must not take a second thread then.
            skip = [each.reader_pk for each in others]
            reader = sync_locks.take_next(now, skip=skip, urgent=is_spent, failing=False)
            if reader is None and self._admit_failing(turn):
                reader = sync_locks.take_next(now, skip=skip, urgent=is_spent)
            turn.reader_pk = reader.pk if reader else 0
            yield reader
        finally:
            with self._lock:
                self._turns.remove(turn)
                self._charge(self._cpu_clock() - cpu_before)

    def _charge(self, seconds: float) -> float:
        """Return the credit that is left. The debt is capped, so one dear reading is soon paid."""
        now = self._clock()
        earned = min(self._credit + CPU_SHARE * (now - self._credited_at), MOST_CREDIT)
        self._credit, self._credited_at = max(earned - seconds, -MOST_CREDIT), now
        return self._credit

    def _admit_failing(self, turn: Turn) -> bool:
        with self._lock:
            turn.is_failing = sum(each.is_failing for each in self._turns) < max(1, self.count // 4)
            return turn.is_failing


PLACES = ReaderPlaces(settings.WORKER_THREADS)
