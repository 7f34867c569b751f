"""Shares a worker's threads among mailboxes, so that hanging servers delay no other mailbox."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings

from outreach.inbox.models import Reader
from outreach.inbox.sync import sync_locks
from outreach.inbox.sync.cpu_share import CpuShare

SLOW_SECONDS = 1.0


@dataclass(eq=False)
class Turn:
    began: float
    reader_pk: int = 0
    is_failing: bool = False


class ReaderPlaces:
    """A third of the threads read. A slow reading gives up its place, until two thirds are busy.

    Mailboxes whose last reading failed get a quarter of the places.
    """

    def __init__(self, threads: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.count = max(1, threads // 3)
        self._clock, self._lock = clock, threading.Lock()
        self._turns: list[Turn] = []
        self._share = CpuShare()

    @contextmanager
    def next_due(self, now: datetime) -> Iterator[Reader | None]:
        """Lease the next reader that is due and has a place, and keep the place for the block."""
        turn = Turn(self._clock())
        with self._lock:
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
            with self._share.spend() as is_spent:
                failing = self._admit_failing(turn)
                reader = sync_locks.take_next(now, skip=skip, failing=failing, urgent=is_spent)
                turn.reader_pk = reader.pk if reader else 0
                turn.is_failing = bool(reader and reader.failures)
                yield reader
        finally:
            with self._lock:
                self._turns.remove(turn)

    def _admit_failing(self, turn: Turn) -> bool:
        with self._lock:
            turn.is_failing = sum(each.is_failing for each in self._turns) < max(1, self.count // 4)
            return turn.is_failing


PLACES = ReaderPlaces(settings.WORKER_THREADS)
