"""The last checks before mail is sent, against the current state of the database."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import F

from outreach.accounts.models import Workspace
from outreach.contacts.suppressions import shared_among, suppressed_among, wants_no_mail
from outreach.errors import Reason
from outreach.mailboxes.models import Mailbox
from outreach.outbox import reasons
from outreach.outbox.claims import transition
from outreach.outbox.models import Send, State
from outreach.outbox.reply_holds import holds_on
from outreach.outbox.worker.policy_pace import postponements
from outreach.outbox.worker.standing import Standing, halted_among, standing_of

UNREAD_WAIT = timedelta(minutes=1)


def filter_sendable(sends: list[Send], now: datetime) -> list[Send]:
    """Return the claimed sends that may be sent. Cancel, hold or requeue the others."""
    recipients = {send.pk: send.mail.recipients for send in sends}
    addresses: defaultdict[Workspace, set[str]] = defaultdict(set)
    for send in sends:
        addresses[send.workspace].update(recipients[send.pk])
    suppressed = {place: suppressed_among(place, addresses[place]) for place in addresses}
    standings = standing_of(recipients, now)
    halted = halted_among({send.origin for send in sends if send.kind == Send.Kind.CAMPAIGN})
    stale = _stale_replies(sends)
    holds = holds_on(sends)
    clear = []
    for send in sends:
        standing = standings[send.pk]
        listed = suppressed[send.workspace].intersection(recipients[send.pk])
        if listed or _is_meant_for_suppressed(send):
            transition(send, State.CANCELLED, reasons.SUPPRESSED)
        elif send.origin in halted:
            transition(send, State.CANCELLED, reasons.CAMPAIGN_CHANGED)
        elif send.pk in holds and send.kind == Send.Kind.CAMPAIGN:
            transition(send, State.CANCELLED, holds[send.pk])  # The scheduler holds its lead.
        elif send.pk in holds:
            transition(send, State.HELD, holds[send.pk])
        elif standing.is_revoked:
            transition(send, State.HELD, reasons.REVOKED)
        elif lapse := _lapse(standing):
            transition(send, State.HELD, lapse)
        elif standing.is_stopped:
            transition(send, State.HELD, reasons.STOPPED)
        elif send.pk in stale:
            transition(send, State.HELD, reasons.NEWER_MAIL)
        elif send.not_after and now >= send.not_after:
            transition(send, State.CANCELLED, reasons.TOO_LATE)
        elif standing.mailbox_status != Mailbox.Status.ACTIVE:
            transition(send, State.QUEUED)
        elif send.kind == Send.Kind.CAMPAIGN and send.mailbox.is_reading_overdue(now):
            transition(send, State.QUEUED, reasons.MAILBOX_UNREAD, due_at=now + UNREAD_WAIT)
        else:
            clear.append(send)
    waits = postponements({send.pk: standings[send.pk] for send in clear}, now)
    for send in clear:
        if send.pk in waits:
            transition(send, State.QUEUED, reasons.POLICY_PACE, due_at=waits[send.pk])
    return [send for send in clear if send.pk not in waits]


def _is_meant_for_suppressed(send: Send) -> bool:
    """A reply may go to a Reply-To address. Only the clear address finds a shared entry."""
    if not send.meant_for:
        return False
    answered = Send.objects.filter(pk=send.pk).values_list(
        "answer__message__thread__address", "answer__message__from_address"
    )
    workspace = send.workspace
    people = [one for one in answered[0] if one and workspace.keyed_hash(one) in send.meant_for]
    return wants_no_mail(workspace, send.meant_for) or bool(shared_among(workspace, people))


def _lapse(standing: Standing) -> Reason | None:
    """Return why the permit no longer allows its mail. A campaign outlasts its key and approver."""
    if not standing.has_permit:
        return reasons.PERMIT_MISSING
    if standing.has_ended:
        return reasons.BY_CODE[standing.end_reason]
    return reasons.APPROVER_GONE if standing.approver_is_gone and not standing.campaign_id else None


def _stale_replies(sends: list[Send]) -> set[int]:
    """Return replies whose thread has a message from a person that their sender has not seen."""
    if not (replies := [send.pk for send in sends if send.kind == Send.Kind.REPLY]):
        return set()
    stale = Send.objects.filter(
        pk__in=replies,
        answer__message__thread__messages__kind="reply",
        answer__message__thread__messages__pk__gt=F("answer__last_seen"),
    )
    return set(stale.values_list("pk", flat=True))
