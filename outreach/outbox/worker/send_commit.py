"""The commits before and after a mail's hand-over. Each is on disk before the mail proceeds."""

from datetime import datetime

from django.db import DatabaseError, transaction

from outreach.events import journal
from outreach.mail.addresses import domain_of
from outreach.outbox import claims, reasons
from outreach.outbox.models import Send, State
from outreach.outbox.states import LockedSend, lock_unlocked, move
from outreach.outbox.worker.final_checks import filter_sendable
from outreach.outbox.worker.group_commit import GroupCommit


def begin(send: Send, now: datetime) -> bool:
    """Commit that a claimed send is being handed over. If this returns False, do not send it."""
    # Match the token too, because the group may have the same send under another claim.
    return _claim(send) in map(_claim, _commit((send, now)))


def finish(send: Send, now: datetime) -> None:
    """Commit that the server accepted the send."""
    _commit((send, now))
    if send.state != State.SENT:
        # The row was locked. Waiting for it outside the group blocks nobody and cannot deadlock.
        claims.transition(send, State.SENT, detail="", sent_at=now)


def _claim(send: Send | LockedSend) -> tuple[int, str]:
    return send.pk, send.claim_token


def _record(group: list[tuple[Send, datetime]]) -> list[Send]:
    """Advance each send to `handing_over` or `sent`. Return those that may now be transmitted."""
    sends, now = [send for send, _ in group], max(at for _, at in group)
    with transaction.atomic(savepoint=False):
        # Skip locked rows: they are being stopped, and waiting for one could deadlock.
        found = lock_unlocked([send.pk for send in sends])
        rows = {row.pk: row for row in found}
        claimed = {_claim(row) for row in found if row.state == State.CLAIMED}
        leaving = [
            send for send in sends if send.state == State.CLAIMED and _claim(send) in claimed
        ]
        accepted = [send for send in sends if send.state == State.HANDING_OVER and send.pk in rows]
        # The server's answer counts even when it comes so late that the send was called unknown.
        unconfirmed = [rows[send.pk] for send in accepted if rows[send.pk].state != State.SENT]
        move(unconfirmed, State.SENT, detail="", sent_at=now)
        move([rows[send.pk] for send in leaving], State.HANDING_OVER, handed_over_at=now)
    # The workers' own copies change only once the commit has succeeded.
    for send in (*accepted, *leaving):
        send.state = rows[send.pk].state
    return _check_and_journal(leaving, now) if leaving else []


def _check_and_journal(sends: list[Send], now: datetime) -> list[Send]:
    # We check after the commit, so we see every earlier opt-out, stop or revocation without taking
    # a lock.
    try:
        clear = filter_sendable(sends, now)
        journal.append(*map(_journal_entry, clear))
    except (DatabaseError, OSError) as error:
        # Nothing has been transmitted, so requeue these instead of leaving them unknown.
        reason = reasons.NO_JOURNAL if isinstance(error, OSError) else None
        for send in sends:
            if send.state == State.HANDING_OVER:
                claims.transition(send, State.QUEUED, reason, due_at=now + claims.CLAIM_LIFETIME)
        raise
    return clear


def _journal_entry(send: Send) -> dict[str, object]:
    """Return enough to recreate the row, without its text or addresses."""
    workspace = send.workspace
    return {
        "type": "hand_over",
        "subject": send.public_id,
        "workspace": workspace.public_id,
        "mailbox": send.mailbox.public_id,
        "actor": send.actor.public_id,
        "kind": send.kind,
        "origin": send.origin,
        "message_id": send.message_id,
        "once_key": send.once_key,
        "fingerprint": send.fingerprint,
        "recipients": [
            [workspace.keyed_hash(address), workspace.keyed_hash(domain_of(address))]
            for address in send.mail.recipients
        ],
    }


_commit = GroupCommit(_record)
