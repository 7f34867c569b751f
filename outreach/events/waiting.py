"""Lets requests sleep until something is true in the database.

One thread per process checks for all of them, with one connection. Its cost follows the kinds of
condition, not the number of waiters.
"""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import ClassVar, Self

from django.db import connection

from outreach.events.commit_notifications import Listener

logger = logging.getLogger(__name__)

MAX_WAITERS = 500
MAX_WAITERS_PER_ACTOR = 250
PAUSE_SECONDS = 0.05
ROUTINE_SECONDS = 1.0  # Finds what no notification announces, such as an expiry.
CPU_SHARE = 0.05

step_aside: ContextVar[Callable[[], AbstractContextManager[object]]] = ContextVar(
    "step_aside", default=nullcontext
)
"""The web server sets this. Inside it, other requests have this one's slot and connection."""


class Condition(ABC):
    urgent: ClassVar[bool] = True
    """If False, it is checked only once a second."""

    @classmethod
    @abstractmethod
    def met_among(cls, conditions: Sequence[Self]) -> Iterable[Self]:
        """Return those that are met, in a fixed number of reading queries."""


@dataclass(eq=False)
class _Waiter:
    actor_pk: int
    conditions: Sequence[Condition]
    woken: threading.Event = field(default_factory=threading.Event)


class Watcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiters: set[_Waiter] = set()
        self._is_running = self._is_stopped = self._has_newcomers = False

    def __len__(self) -> int:
        return len(self._waiters)

    def wait(self, actor_pk: int, conditions: Sequence[Condition], seconds: float) -> bool:
        """Sleep until one of the conditions is met. Call it outside any transaction.

        Return False if the caller should answer with what it has: the time is up, the process is
        stopping, or too many are waiting.
        """
        waiter = _Waiter(actor_pk, conditions)
        if seconds <= 0 or not self._add(waiter):
            return False
        with step_aside.get()():
            try:
                return waiter.woken.wait(seconds) and not self._is_stopped
            finally:
                with self._lock:
                    self._waiters.discard(waiter)

    def stop(self) -> None:
        """End every wait now, and allow no new one."""
        with self._lock:
            self._is_stopped = True
            for waiter in self._waiters:
                waiter.woken.set()

    def _add(self, waiter: _Waiter) -> bool:
        with self._lock:
            own = sum(other.actor_pk == waiter.actor_pk for other in self._waiters)
            if self._is_stopped or len(self) >= MAX_WAITERS or own >= MAX_WAITERS_PER_ACTOR:
                return False
            if not self._is_running:
                threading.Thread(target=self._run, name="waiting", daemon=True).start()
            self._waiters.add(waiter)
            self._is_running = self._has_newcomers = True
        return True

    def _run(self) -> None:
        while True:
            try:
                with closing(connection):
                    self._watch()
            except Exception as error:
                fields = {"error": type(error).__name__}
                logger.warning("Waiting requests could not be checked", extra={"fields": fields})
                time.sleep(ROUTINE_SECONDS)
            with self._lock:
                if not self._waiters:
                    self._is_running = False
                    return

    def _watch(self) -> None:
        """Return at the first routine check that finds nobody waiting."""
        listener, routine_at = Listener(), time.monotonic() + ROUTINE_SECONDS
        while True:
            began, is_routine = time.thread_time(), time.monotonic() >= routine_at
            with self._lock:
                waiters = list(self._waiters)
                has_newcomers, self._has_newcomers = self._has_newcomers, False
            if is_routine:
                if not waiters:
                    return
                routine_at = time.monotonic() + ROUTINE_SECONDS
            if waiters and (listener.has_news() or has_newcomers or is_routine):
                _wake(waiters, is_routine)
            time.sleep(max(PAUSE_SECONDS, min((time.thread_time() - began) / CPU_SHARE, 0.5)))


def _wake(waiters: list[_Waiter], is_routine: bool) -> None:
    by_kind: defaultdict[type[Condition], list[Condition]] = defaultdict(list)
    for waiter in waiters:
        for condition in waiter.conditions:
            if is_routine or condition.urgent:
                by_kind[type(condition)].append(condition)
    met = {each for kind, conditions in by_kind.items() for each in kind.met_among(conditions)}
    for waiter in waiters:
        if not met.isdisjoint(waiter.conditions):
            waiter.woken.set()


watcher = Watcher()
