"""Every transaction, and every write outside one, waits in the database's `WriteQueue`."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.backends.sqlite3 import base

from sendsets.server.sqlite.write_queue import WriteQueue, queue_for

TAKES_WRITE_LOCK = re.compile(r"\s*(BEGIN|INSERT|UPDATE|DELETE|ANALYZE)\b", re.IGNORECASE)


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._turn_in: WriteQueue | None = None
        self.execute_wrappers.append(self._execute_in_turn)

    def commit(self) -> None:
        super().commit()  # If it fails, the transaction stays open until a rollback.
        self._end_turn()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self._end_turn()

    def close(self) -> None:
        super().close()
        self._end_turn()

    def _execute_in_turn(self, execute: Callable[..., Any], sql: str, *details: Any) -> Any:
        if self._turn_in or not TAKES_WRITE_LOCK.match(sql):
            return execute(sql, *details)
        queue = queue_for(str(self.settings_dict["NAME"]))
        deadline = time.monotonic() + self._timeout
        queue.begin_turn(deadline)
        self._turn_in, stays_open = queue, False
        try:
            with queue.ahead_of_other_processes(deadline), self._waiting_until(deadline):
                result = execute(sql, *details)
            stays_open = self.connection.in_transaction
            return result
        finally:
            if not stays_open:
                self._end_turn()

    def _end_turn(self) -> None:
        queue, self._turn_in = self._turn_in, None
        if queue:
            queue.end_turn()

    @property
    def _timeout(self) -> float:
        return float(self.settings_dict["OPTIONS"]["timeout"])

    @contextmanager
    def _waiting_until(self, deadline: float) -> Iterator[None]:
        """Count a long wait in the queue against SQLite's own timeout."""
        left = max(deadline - time.monotonic(), 0)
        if left > 0.9 * self._timeout:
            yield
            return
        self.connection.execute(f"PRAGMA busy_timeout={left * 1000:.0f}")
        try:
            yield
        finally:
            self.connection.execute(f"PRAGMA busy_timeout={self._timeout * 1000:.0f}")
