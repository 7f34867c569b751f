"""Pauses a mailbox when a pattern of refusals points to it, although no single one does."""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from outreach.mail.refusals.verdicts import SPAM, SPAM_BLOCKS, Fault, Verdict
from outreach.mailboxes.models import Mailbox
from outreach.mailboxes.pausing import pause_at_fault, pause_for_refusals
from outreach.outbox.models import Send, State

ALIKE = 3
PERIOD = timedelta(days=7)
LATEST_MAILS = 100
MIN_SPAM_BLOCKS = 5
MAX_SPAM_SHARE = 0.05


def others_failed_alike(send: Send, verdict: Verdict, now: datetime) -> bool:
    """Return whether several recipients got this verdict since the server last accepted a mail."""
    if not verdict.is_doubtful:
        return False
    seen, alike = set(send.mail.recipients), 1
    answered = Q(state=State.SENT) | Q(refusal=verdict.code)
    for earlier in _latest(send.mailbox, now).filter(answered).exclude(pk=send.pk)[:LATEST_MAILS]:
        if earlier.state == State.SENT:
            break
        alike += seen.isdisjoint(earlier.mail.recipients)
        seen.update(earlier.mail.recipients)
    return alike >= ALIKE


def pause_if_often_blocked(mailbox: Mailbox, now: datetime) -> None:
    ended = _latest(mailbox, now).filter(state__in=(State.SENT, State.FAILED))
    refusals = list(ended.values_list("refusal", flat=True)[:LATEST_MAILS])
    blocked = sum(code in SPAM_BLOCKS for code in refusals)
    if blocked >= MIN_SPAM_BLOCKS and blocked > MAX_SPAM_SHARE * len(refusals):
        cause = f"{blocked} of its last {len(refusals)} mails were blocked as spam"
        pause_for_refusals(mailbox, cause, SPAM.fix)


def record_block(send: Send, verdict: Verdict, noticed_at: datetime, now: datetime) -> None:
    """Record a notice that a mail was blocked after our server had accepted it."""
    Send.objects.filter(pk=send.pk).update(refusal=verdict.code)
    mailbox = Mailbox.objects.get(pk=send.mailbox_id)
    is_over = verdict.rest is not None and noticed_at + verdict.rest <= now
    is_news = not is_over and _latest(mailbox, now).filter(pk=send.pk).exists()
    if verdict.is_spam_block:
        pause_if_often_blocked(mailbox, now)
    elif verdict.fault is Fault.MAILBOX and is_news:
        pause_at_fault(mailbox, verdict, noticed_at)


def forget_block(send: Send) -> None:
    """Undo `record_block`. A mailbox that it paused stays paused."""
    Send.objects.filter(pk=send.pk, state=State.SENT).update(refusal="")


def _latest(mailbox: Mailbox, now: datetime) -> QuerySet[Send]:
    """Return the sends that were tried lately, newest first. Resuming starts the count afresh."""
    since = max(now - PERIOD, mailbox.resumed_at or now - PERIOD)
    tried = Send.objects.filter(mailbox=mailbox, claimed_at__gt=since)
    return tried.order_by("-claimed_at", "-due_at", "-pk")
