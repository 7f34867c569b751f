"""Limits how many requests run at once. A request that waits for news gives up its slot.

The server has a thread for every waiting request too, far more than a database allows connections.
So a connection belongs to a slot, not to a thread.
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
        self._free = [connections.create_connection(DEFAULT_DB_ALIAS) for _ in range(count)]
        self._queue: deque[SimpleQueue[BaseDatabaseWrapper]] = deque()
        for connection in self._free:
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
        connections[DEFAULT_DB_ALIAS] = connection = self._acquire()
        held.callback(self._release, connection)
        held.enter_context(self._turn())

    def _acquire(self) -> BaseDatabaseWrapper:
        with self._lock:
            if self._free:
                return self._free.pop()  # The last one used, so that few are ever opened.
            mine: SimpleQueue[BaseDatabaseWrapper] = SimpleQueue()
            self._queue.append(mine)
        return mine.get()

    def _release(self, connection: BaseDatabaseWrapper) -> None:
        del connections[DEFAULT_DB_ALIAS]
        with self._lock:
            if self._queue:
                self._queue.popleft().put(connection)
            else:
                self._free.append(connection)
