"""Watches inboxes with IMAP IDLE, and has a mailbox read as soon as mail arrives.

This only makes the usual reading due sooner, so a failure here delays a reply but loses none. One
thread watches every connection. A lease gives each mailbox to one worker.
"""

import logging
import random
import resource
import secrets
import selectors
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime, timedelta
from queue import SimpleQueue

from django.db import DatabaseError, close_old_connections, connection
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from outreach.errors import Problem
from outreach.inbox.models import Reader, Thread
from outreach.inbox.sync import sync_locks
from outreach.inbox.sync.reader_places import PLACES, SLOW_SECONDS
from outreach.mail.transports.errors import MailError
from outreach.mail.transports.imap import ImapReader
from outreach.mail.transports.imap_idle import IdleConnection
from outreach.mailboxes.models import Mailbox
from outreach.mailboxes.sessions import open_reader

logger = logging.getLogger(__name__)

MAX_CONNECTING = 4
LEASED_AHEAD = 100
TICK_SECONDS = 0.2
REVIEW_SECONDS = 2.0
LEASE = timedelta(minutes=1)
# Routers drop silent connections. Each renewal also offers the place to a busier mailbox.
LIFETIME_SECONDS = (360, 540)
RETRY_SECONDS = 60.0
RETRY_WITHOUT_IDLE_SECONDS = 3600.0
# A flood of mail causes a burst of 30 readings, and then one every 4 seconds.
READING_GAP_SECONDS = 4
BURST_SECONDS = 120
OTHER_FILES = 800
"""The file descriptors that are left for the rest of the worker."""


def make_room_for(connections: int) -> int:
    """Raise this process's limit of open files, and return how many of the connections fit."""
    needed = connections + OTHER_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return connections
    allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        soft = allowed
    return min(connections, max(soft - OTHER_FILES, soft // 5))


def watchable() -> QuerySet[Reader]:
    """The readers of IMAP mailboxes whose last reading worked."""
    mailboxes = sync_locks.readable().filter(transport=Mailbox.Transport.SMTP)
    return Reader.objects.filter(mailbox__in=mailboxes.exclude(last_read_at=None), failures=0)


class InboxWatcher:
    def __init__(self, limit: int, start_reading: Callable[[], object]) -> None:
        self._limit, self._start_reading = limit, start_reading
        self._token = secrets.token_hex(16)
        self._selector = selectors.DefaultSelector()
        self._opened: SimpleQueue[tuple[int, IdleConnection | None, float]] = SimpleQueue()
        self._leased: deque[Reader] = deque()
        # These are keyed by the reader's primary key. Times are monotonic.
        self.watched: dict[int, tuple[IdleConnection, float]] = {}
        self._connecting: dict[int, float] = {}
        self._with_news: set[int] = set()
        self._retry_at: dict[int, float] = {}
        self._next_reading_at: dict[int, float] = {}
        self._review_at = 0.0

    def run(self, stop: threading.Event) -> None:
        with closing(connection), closing(self):
            while not stop.is_set():
                try:
                    self.tick()
                except Exception as error:
                    fields = {"error": type(error).__name__}
                    logger.warning("Inboxes could not be watched", extra={"fields": fields})
                    connection.close()
                    stop.wait(REVIEW_SECONDS)

    def tick(self) -> None:
        self._take_opened()
        if time.monotonic() >= self._review_at:
            self._review_at = time.monotonic() + REVIEW_SECONDS
            self._review(timezone.now())
        self._connect_leased()
        for key, _ in self._selector.select(TICK_SECONDS / 4 if self._leased else TICK_SECONDS):
            try:
                if self.watched[key.data][0].has_new_mail():
                    self._with_news.add(key.data)
            except MailError:
                self._drop(key.data)
                self._retry_at[key.data] = time.monotonic() + RETRY_SECONDS
        self._report_news(timezone.now())

    def close(self) -> None:
        self._take_opened()
        for pk in list(self.watched):
            self._drop(pk)
        self._selector.close()
        with suppress(DatabaseError):
            Reader.objects.filter(watched_by=self._token).update(watched_until=None)

    def _review(self, now: datetime) -> None:
        """Drop the connections that are old or no longer ours, and fill the free places."""
        close_old_connections()
        ours = watchable().filter(watched_by=self._token)
        leases = dict(ours.values_list("pk", "watched_until"))
        for pk, (_, ends_at) in list(self.watched.items()):
            if pk not in leases or time.monotonic() >= ends_at:
                self._drop(pk)
        self._leased = deque(reader for reader in self._leased if reader.pk in leases)
        busy = {*self.watched, *self._connecting, *(reader.pk for reader in self._leased)}
        if any(not (until := leases.get(pk)) or until < now + LEASE / 2 for pk in busy):
            ours.filter(pk__in=busy).update(watched_until=now + LEASE)
        if (places := min(self._limit - len(busy), LEASED_AHEAD - len(self._leased))) <= 0:
            return
        self._retry_at = {pk: at for pk, at in self._retry_at.items() if at > time.monotonic()}
        free = watchable().filter(~Q(watched_until__gt=now) | Q(watched_by=self._token))
        threads = Thread.objects.filter(mailbox=OuterRef("mailbox")).order_by("-last_message_at")
        busiest = free.alias(last=Subquery(threads.values("last_message_at")[:1]))
        busiest = busiest.order_by(F("last").desc(nulls_last=True), "pk")
        wanted = busiest.exclude(pk__in={*busy, *self._retry_at}).values_list("pk", flat=True)
        if pks := list(wanted[:places]):
            free.filter(pk__in=pks).update(watched_by=self._token, watched_until=now + LEASE)
            won = ours.select_related("mailbox").in_bulk(pks)
            self._leased += [won[pk] for pk in pks if pk in won]

    def _connect_leased(self) -> None:
        # A server that hangs must not keep the others from being connected.
        fresh = sum(time.monotonic() - began < SLOW_SECONDS for began in self._connecting.values())
        for _ in range(min(MAX_CONNECTING - fresh, len(self._leased))):
            reader = self._leased.popleft()
            self._connecting[reader.pk] = time.monotonic()
            threading.Thread(target=self._open, args=[reader], name="idle", daemon=True).start()

    def _open(self, reader: Reader) -> None:
        """Runs in a thread of its own, because a server can take long to answer."""
        idle, retry_seconds = None, RETRY_SECONDS
        try:
            # The usual reading reports a server's problems.
            with suppress(Problem, MailError, Mailbox.DoesNotExist), closing(connection):
                session = open_reader(reader.mailbox)
                assert isinstance(session, ImapReader)
                idle, retry_seconds = session.idle(), RETRY_WITHOUT_IDLE_SECONDS
        finally:
            self._opened.put((reader.pk, idle, retry_seconds))

    def _take_opened(self) -> None:
        while not self._opened.empty():
            pk, idle, retry_seconds = self._opened.get()
            del self._connecting[pk]
            if idle is None:
                self._retry_at[pk] = time.monotonic() + retry_seconds
                continue
            self.watched[pk] = idle, time.monotonic() + random.uniform(*LIFETIME_SECONDS)
            self._selector.register(idle, selectors.EVENT_READ, pk)
            self._with_news.add(pk)  # Mail may have come while nobody was watching.

    def _drop(self, pk: int) -> None:
        idle, _ = self.watched.pop(pk)
        self._selector.unregister(idle)
        self._with_news.discard(pk)
        idle.close()

    def _report_news(self, now: datetime) -> None:
        """A reading in progress may have missed the mail, so news is kept until that has ended."""
        clock = time.monotonic()
        ready = [pk for pk in self._with_news if self._next_reading_at.get(pk, clock) <= clock]
        moved_up = sync_locks.put_first(ready, now) if ready else []
        for pk in moved_up:
            self._with_news.remove(pk)
            allowed_at = max(self._next_reading_at.get(pk, -BURST_SECONDS), clock - BURST_SECONDS)
            self._next_reading_at[pk] = allowed_at + READING_GAP_SECONDS
        for _ in moved_up[: PLACES.count]:
            self._start_reading()
