"""Limits how many requests run at once. A request that waits for news gives up its slot.

The server has a thread for every waiting request too, far more than a database allows connections.
So there is one connection for each slot, and a request borrows one while it runs.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from queue import SimpleQueue

from django.db import DEFAULT_DB_ALIAS, close_old_connections, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from outreach.events import waiting


class RequestSlots:
    def __init__(self, count: int, turn: Callable[[], AbstractContextManager[object]]) -> None:
        """A request that has a slot also waits for its `turn`."""
        self._turn = turn
        self._lock, self._returning = threading.Lock(), threading.Lock()
        self._free = count
        self._queue: deque[SimpleQueue[None]] = deque()
        self._idle = [connections.create_connection(DEFAULT_DB_ALIAS) for _ in range(count)]
        for connection in self._idle:
            connection.inc_thread_sharing()

    @contextmanager
    def take(self) -> Iterator[None]:
        held = ExitStack()

        @contextmanager
        def step_aside() -> Iterator[None]:
            held.close()
            try:
                yield
            finally:
                # Queue up one at a time. One event can wake hundreds, and would put them all ahead
                # of the next new request.
                with self._returning:
                    self._enter(held)
                close_old_connections()

        token = waiting.step_aside.set(step_aside)
        try:
            self._enter(held)
            yield
        finally:
            held.close()
            waiting.step_aside.reset(token)

    def _enter(self, held: ExitStack) -> None:
        self._acquire()
        held.callback(self._release)
        held.enter_context(self._turn())
        # Take the last one used, and only now, so that few are ever opened. SQLite drops a
        # connection's page cache whenever another connection has written.
        connections[DEFAULT_DB_ALIAS] = connection = self._idle.pop()
        held.callback(self._put_back, connection)

    def _put_back(self, connection: BaseDatabaseWrapper) -> None:
        del connections[DEFAULT_DB_ALIAS]
        self._idle.append(connection)

    def _acquire(self) -> None:
        """Unlike a semaphore, this serves requests in order of arrival."""
        with self._lock:
            if self._free:
                self._free -= 1
                return
            mine: SimpleQueue[None] = SimpleQueue()
            self._queue.append(mine)
        mine.get()

    def _release(self) -> None:
        with self._lock:
            if self._queue:
                self._queue.popleft().put(None)
            else:
                self._free += 1
