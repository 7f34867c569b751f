"""Handing a mailbox's due sends to its sender, each at most once."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path

from django.utils import timezone

from outreach.attachments.store import contents_of
from outreach.errors import Invalid
from outreach.mail.outgoing import build
from outreach.mail.transports import errors
from outreach.mail.transports.base import MailSender, keeps_drafts
from outreach.mail.transports.errors import MailError
from outreach.mailboxes import outages
from outreach.mailboxes.models import Mailbox
from outreach.mailboxes.sessions import open_sender
from outreach.outbox import claims
from outreach.outbox.models import Send, State
from outreach.outbox.outcomes import drafts
from outreach.outbox.outcomes.failures import record_failure
from outreach.outbox.worker import send_commit, unsent_marks
from outreach.outbox.worker.final_checks import filter_sendable
from outreach.outbox.worker.hanging_servers import HANGING

Clock = Callable[[], datetime]

shutting_down = threading.Event()
"""Once set, each delivery finishes its current mail and releases the rest."""


class Connection:
    """A mailbox's connection, opened on first use and reopened after an error."""

    def __init__(self) -> None:
        self.sender: MailSender | None = None

    def open(self, mailbox: Mailbox) -> MailSender:
        self.sender = self.sender or open_sender(mailbox)
        return self.sender

    def close(self) -> None:
        if self.sender:
            self.sender.close()
        self.sender = None


def deliver(mailbox_pk: int, now: datetime | None = None) -> int:
    """Send all that is due at `now`, and count the sends that were claimed.

    A worker gives no `now`: it reads the clock before each step.
    """
    claimed = 0
    clock: Clock = (lambda: now) if now else timezone.now
    with HANGING.admit(mailbox_pk) as go_on, closing(Connection()) as line:
        while go_on and not shutting_down.is_set() and (batch := claims.claim(mailbox_pk, clock())):
            with claims.working_on(batch):
                go_on = _deliver_batch(filter_sendable(batch, clock()), line, clock)
            claimed += len(batch)
    return claimed


def _deliver_batch(sends: list[Send], line: Connection, clock: Clock) -> bool:
    """Return False if the server hangs, so that the thread is freed for other mailboxes."""
    for position, send in enumerate(sends):
        if shutting_down.is_set() or not claims.keep_claim(sends[position:], clock()):
            break
        began = time.monotonic()
        try:
            sender = line.open(send.mailbox)
        except MailError as error:
            for waiting in sends[position:]:
                record_failure(waiting, error, clock())
            return not HANGING.note_failure(send.mailbox_id, began)
        try:
            if _deliver_one(send, sender, clock):
                HANGING.note_success(send.mailbox_id)
                outages.note_success(send.mailbox)
            else:
                line.close()  # This abandons the prepared mail.
        except (MailError, Invalid) as error:
            line.close()
            record_failure(send, error, clock())
            if HANGING.note_failure(send.mailbox_id, began):
                return False
            if isinstance(error, errors.Throttled) or not send.mailbox.is_active:
                break
    return True


def _deliver_one(send: Send, sender: MailSender, clock: Clock) -> bool:
    mail, draft = send.mail, ""
    left_as = drafts.withdraw_earlier(send, sender) if keeps_drafts(sender) else None
    if left_as is None:
        raw = build(mail, send.message_id, clock(), contents_of(mail.attachments))
        if draft := sender.prepare(mail, raw):
            drafts.remember(send, draft, clock())
    # A draft shows after a crash whether its mail left. Other mail needs a mark.
    mark = None if keeps_drafts(sender) else unsent_marks.make(send)
    if not _may_commit(send, sender, mark, clock):
        return False
    claims.record_message_id(send, sender.commit() if left_as is None else left_as)
    send_commit.finish(send, clock())
    if draft:
        drafts.forget(send, draft)
    return True


def _may_commit(send: Send, sender: MailSender, mark: Path | None, clock: Clock) -> bool:
    """The mark is taken last, because a kill after that leaves the send `unknown`."""
    may_leave = send_commit.begin(send, clock())
    try:
        if may_leave:
            sender.raise_if_server_gave_up()
    finally:
        is_ours = mark is None or unsent_marks.take(mark)
    if may_leave and not is_ours:
        # The sweep took this worker for dead, and may not have requeued the mail yet.
        claims.transition(send, State.QUEUED)
    return may_leave and is_ours
