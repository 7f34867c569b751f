"""Workers claim sends before delivering them. Every update is conditional on the claim token."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from outreach.accounts import quick_queries
from outreach.accounts.models import Actor, Workspace
from outreach.errors import Reason
from outreach.mailboxes.models import Mailbox
from outreach.mailboxes.rate_limits import reserve_rate_slots
from outreach.outbox import reasons
from outreach.outbox.models import IN_FLIGHT, STOPPABLE, Draft, Send, State
from outreach.outbox.states import lock, lock_and_move, move, select_unlocked

BATCH = 50
# Reclaiming a send from a slow worker is safe, because its token no longer matches.
CLAIM_LIFETIME = 4 * settings.SENDSETS_FIRST_RETRY
RENEW_AFTER = CLAIM_LIFETIME / 4
# Marking a slow hand-over as unknown is also safe, because a late answer is still recorded.
HAND_OVER_LIFETIME = 2 * CLAIM_LIFETIME
MESSAGE_ID = re.compile(r"<[!-;=?-~]{3,298}>")
# Plain SQL, because a paced mailbox claims each of its mails on its own.
CLAIMABLE = f"""
    FROM outbox_send WHERE mailbox_id = %s AND state = '{State.QUEUED}' AND due_at <= %s
    AND NOT EXISTS (
        SELECT 1 FROM outbox_send busy WHERE busy.mailbox_id = %s AND busy.claimed_at > %s
        AND busy.state IN ('{State.CLAIMED}', '{State.HANDING_OVER}')
    )
"""
NEXT_BATCH = f"SELECT {quick_queries.columns(Send)} {CLAIMABLE} ORDER BY due_at, id LIMIT %s"

_active_claims: set[str] = set()
"""The claim tokens that this process's threads are using."""


def due_sends(now: datetime) -> QuerySet[Send]:
    return Send.objects.filter(state=State.QUEUED, due_at__lte=now)


def due_mailboxes(now: datetime) -> list[int]:
    """Return the mailboxes that have due mail and no worker sending it."""
    sends = due_sends(now).filter(mailbox__status=Mailbox.Status.ACTIVE)
    idle = sends.exclude(mailbox__in=_in_flight(now).values("mailbox"))
    return list(idle.values_list("mailbox_id", flat=True).distinct())


def _in_flight(now: datetime) -> QuerySet[Send]:
    return Send.objects.filter(state__in=IN_FLIGHT, claimed_at__gt=now - CLAIM_LIFETIME)


def claim(mailbox_pk: int, now: datetime) -> list[Send]:
    """Claim the mailbox's next due sends. Return [] if another worker is using the mailbox."""
    # Look without a lock first. Most calls find nothing, and on SQLite they would delay all mail.
    params = [mailbox_pk, now, mailbox_pk, now - CLAIM_LIFETIME]
    if not quick_queries.run(f"SELECT 1 {CLAIMABLE} LIMIT 1", params):
        return []
    with transaction.atomic(savepoint=False):
        mailbox = quick_queries.locked(Mailbox, mailbox_pk)
        if mailbox.status != Mailbox.Status.ACTIVE:
            return []
        rows = select_unlocked(NEXT_BATCH, [*params, BATCH])
        del rows[reserve_rate_slots(mailbox, len(rows), now) :]
        sends = [quick_queries.to_instance(Send, row) for row in rows]
        [mailbox.workspace] = quick_queries.instances(Workspace, id=mailbox.workspace_id)
        actors = {a.pk: a for a in quick_queries.instances(Actor, id={s.actor_id for s in sends})}
        token = secrets.token_hex(16)
        move(sends, State.CLAIMED, keep_reason=True, claim_token=token, claimed_at=now)
    for send in sends:
        send.mailbox, send.workspace, send.actor = mailbox, mailbox.workspace, actors[send.actor_id]
    return sends


@transaction.atomic(savepoint=False)
def transition(send: Send, state: State, reason: Reason | None = None, **fields: Any) -> bool:
    """Move a claimed send to a new state. Return False if this worker has lost its claim."""
    leaving = send.state == State.HANDING_OVER
    expected = [send.state, State.UNKNOWN] if leaving else [send.state]
    rows = lock(Send.objects.filter(pk=send.pk, claim_token=send.claim_token, state__in=expected))
    if not rows:
        return False
    [row] = rows
    if row.state == State.UNKNOWN and state in STOPPABLE:
        # We already said that it would not be retried, so someone may have sent it again.
        state, reason = State.FAILED, reasons.PUT_OFF_LATE
    elif leaving and state in STOPPABLE and row.reason:
        # Someone tried to cancel it during the hand-over.
        state, reason = State.CANCELLED, reasons.BY_CODE[row.reason]
    if row.state != state:
        move(rows, state, reason, **fields)
    send.state = state
    return True


def confirm_sent(send: Send) -> None:
    """Mark a send as sent because the provider's own copy or a person says that it left."""
    in_doubt = Send.objects.filter(pk=send.pk, state__in=(State.HANDING_OVER, State.UNKNOWN))
    lock_and_move(in_doubt, State.SENT, sent_at=send.handed_over_at)


def record_message_id(send: Send, message_id: str) -> None:
    """Keep the Message-ID that the provider really used. Follow-ups and replies refer to it."""
    if message_id == send.message_id or not MESSAGE_ID.fullmatch(message_id):
        return
    if not Send.objects.filter(message_id=message_id).exists():
        Send.objects.filter(pk=send.pk).update(message_id=message_id)
        send.message_id = message_id


@contextmanager
def working_on(batch: list[Send]) -> Iterator[None]:
    """Let `recover` renew the claim while the block runs, then release any unprocessed sends."""
    token = batch[0].claim_token
    _active_claims.add(token)
    try:
        yield
    finally:
        _active_claims.remove(token)
        if left := [send.pk for send in batch if send.state == State.CLAIMED]:
            ours = Send.objects.filter(pk__in=left, claim_token=token, state=State.CLAIMED)
            lock_and_move(ours, State.QUEUED, keep_reason=True)


def keep_claim(remaining: list[Send], now: datetime) -> bool:
    """Renew an ageing claim on the rest of a batch. Return False if the claim is lost.

    `recover` renews claims too, but it may run in another process.
    """
    first = remaining[0]
    if first.claimed_at and now - first.claimed_at < RENEW_AFTER:
        return True
    for send in remaining:
        send.claimed_at = now
    ours = Send.objects.filter(claim_token=first.claim_token, state=State.CLAIMED)
    return _renew(ours.filter(pk__in=[send.pk for send in remaining]), now)


def recover(now: datetime) -> None:
    """Recover from dead workers: requeue unsent mail, and mark possibly sent mail as unknown."""
    _renew_active_claims(now)
    lapsed = Send.objects.filter(state=State.CLAIMED, claimed_at__lt=now - CLAIM_LIFETIME)
    lock_and_move(lapsed, State.QUEUED, keep_reason=True)
    silent = Send.objects.filter(
        state=State.HANDING_OVER, handed_over_at__lt=now - HAND_OVER_LIFETIME
    )
    # A send that has a draft is settled by it.
    lock_and_move(
        silent.exclude(pk__in=Draft.objects.values("send")), State.UNKNOWN, reasons.IN_DOUBT
    )


def _renew_active_claims(now: datetime) -> None:
    """Renew this process's claims. Otherwise a server that is slow before DATA never gets mail."""
    ageing = Send.objects.filter(
        state=State.CLAIMED,
        claim_token__in=_active_claims.copy(),
        claimed_at__lt=now - RENEW_AFTER,
    )
    if ageing.exists():
        _renew(ageing, now)


@transaction.atomic(savepoint=False)
def _renew(rows: QuerySet[Send], now: datetime) -> bool:
    pks = [send.pk for send in lock(rows, skip_locked=True)]
    return bool(Send.objects.filter(pk__in=pks).update(claimed_at=now))
