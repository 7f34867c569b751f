"""Gives SQLite's one write lock to writers in turn.

SQLite's own waiters sleep and try again, so a writer that is never idle can keep the lock for good.
Here a waiter stands in a doorway until it has the lock. Whoever had it must pass through the same
doorway to get it back. Threads have one doorway, and processes another.

The queue only orders writers. SQLite's lock is still what keeps them apart.
"""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from django.db import OperationalError

POLL_SECONDS = 0.002
LOCKED = "database is locked"


class WriteQueue:
    """Deadlines are on the monotonic clock."""

    def __init__(self, database: Path) -> None:
        # Not the file itself: closing a descriptor of it would drop SQLite's own locks.
        self._folder = database.parent
        self._doorway, self._turn = threading.Lock(), threading.Lock()

    def begin_turn(self, deadline: float) -> None:
        """Wait for this process's other threads."""
        _acquire(self._doorway, deadline)
        try:
            _acquire(self._turn, deadline)
        finally:
            self._doorway.release()

    def end_turn(self) -> None:
        self._turn.release()

    @contextmanager
    def ahead_of_other_processes(self, deadline: float) -> Iterator[None]:
        """Keep other processes from asking for the lock. The kernel lets them if this one dies."""
        with ExitStack() as stack:
            with suppress(OSError):  # Without flock, writers still get by on SQLite's own waiting.
                doorway = os.open(self._folder, os.O_RDONLY)
                stack.callback(os.close, doorway)
                _flock(doorway, deadline)
            yield


def _acquire(lock: threading.Lock, deadline: float) -> None:
    if not lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
        raise OperationalError(LOCKED)


def _flock(descriptor: int, deadline: float) -> None:
    """A blocking flock has no timeout. Only one thread of each process polls here."""
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.monotonic() >= deadline:
            raise OperationalError(LOCKED)
        time.sleep(POLL_SECONDS)


_queues: dict[str, WriteQueue] = {}


def queue_for(database: str) -> WriteQueue:
    return _queues.get(database) or _queues.setdefault(database, WriteQueue(Path(database)))
