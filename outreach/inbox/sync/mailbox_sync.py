"""Syncs mailboxes over IMAP.

These functions can run for long, so they read the clock themselves.
"""

import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from outreach.accounts import quick_queries, quick_writes
from outreach.errors import Reason
from outreach.inbox.models import Reader
from outreach.inbox.sync import sync_locks
from outreach.inbox.sync.folder_reading import FolderReading
from outreach.inbox.sync.reader_places import PLACES
from outreach.inbox.sync.sent_folder import append_copies
from outreach.inbox.thread_sent_mail import file_sent_mail
from outreach.mail.transports.base import FolderStore, MailReader
from outreach.mail.transports.errors import AccountRefused, MailError, Throttled
from outreach.mailboxes.models import Mailbox
from outreach.mailboxes.pausing import pause_refused_mailbox
from outreach.mailboxes.sessions import open_reader
from outreach.outbox.worker.delivery import shutting_down

AT_ONCE = 16
TURN_SECONDS = 30
TURN_MESSAGES = 500
RENEW_EVERY = timedelta(seconds=10)


@dataclass
class Report:
    stored: int = 0
    more: bool = False
    """True if the sync stopped before all the work was done."""
    problem: Reason | None = None


@dataclass
class Allowance:
    """Limits one sync, so that a full or slow mailbox leaves time for the others."""

    reader: Reader
    messages: int = 0
    began: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.renewed_at = timezone.now()

    def may_go_on(self) -> bool:
        self.messages += 1
        # Always allow one message, so that even a very slow server makes progress.
        overtime = self.messages > 1 and time.monotonic() - self.began > TURN_SECONDS
        if overtime or self.messages > TURN_MESSAGES or shutting_down.is_set():
            return False
        if timezone.now() - self.renewed_at < RENEW_EVERY:
            return True
        self.renewed_at = timezone.now()
        return sync_locks.renew(self.reader, self.renewed_at)


def sync_due() -> None:
    """Sync mailboxes one after another until none is due."""
    while not shutting_down.is_set():
        with PLACES.next_due(timezone.now()) as reader:
            if reader is None:
                return
            sync_mailbox(reader)


def sync_all(mailboxes: Iterable[Mailbox]) -> dict[Mailbox, Report]:
    """Run `sync_now` for several mailboxes concurrently, so that none waits for a slow one."""

    def sync(mailbox: Mailbox) -> tuple[Mailbox, Report]:
        with closing(connection):
            return mailbox, sync_now(mailbox)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        return dict(pool.map(sync, mailboxes))


def sync_now(mailbox: Mailbox) -> Report:
    """Read all of a mailbox's new mail, even if it is not due. Waits for any sync in progress."""
    while file_sent_mail(timezone.now()):
        pass
    sync_locks.enrol(Mailbox.objects.filter(pk=mailbox.pk), timezone.now())
    total = Report(more=True)
    while total.more and not shutting_down.is_set():
        if reader := sync_locks.take(mailbox, timezone.now()):
            turn = sync_mailbox(reader)
            total = Report(total.stored + turn.stored, turn.more, turn.problem)
        else:
            time.sleep(0.2)
    return total


def sync_mailbox(reader: Reader) -> Report:
    [mailbox] = quick_queries.instances(Mailbox, id=reader.mailbox_id)
    report, wait = Report(), timedelta()
    problem = "Reading failed unexpectedly. The worker's log has the cause."
    try:
        with closing(open_reader(mailbox)) as session:
            _sync(mailbox, session, Allowance(reader), report)
        problem = ""
    except MailError as error:
        report.problem, problem = error.reason, str(error)
        if isinstance(error, AccountRefused):
            pause_refused_mailbox(mailbox, error, timezone.now())
        elif isinstance(error, Throttled):
            wait = error.wait
    finally:
        sync_locks.release(reader, timezone.now(), more=report.more, problem=problem, at_least=wait)
    return report


def _sync(mailbox: Mailbox, session: MailReader, allowance: Allowance, report: Report) -> None:
    began = timezone.now()
    reading = FolderReading(mailbox, session, allowance.may_go_on)
    try:
        done = reading.read_all(session.folders())
        if done and not reading.retrying:
            # Campaign mail waits for this, so set it only when no reply is left unread.
            quick_writes.update(Mailbox, [mailbox.pk], {"last_read_at": began})
        if done and isinstance(session, FolderStore):
            done = append_copies(mailbox, session, allowance.may_go_on)
            reading.skip_copies(session)
        report.more = not done
    finally:
        report.stored = reading.stored
