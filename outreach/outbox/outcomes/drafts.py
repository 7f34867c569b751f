"""The drafts that the Gmail API and Microsoft Graph hold between `prepare` and `commit`.

A draft can be sent only once. So when a worker dies or the provider's answer is lost, the draft
shows the outcome: either its sent copy exists, or we delete it and know that it never left.
"""

import logging
from contextlib import closing, suppress
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, QuerySet

from outreach.mail.transports.base import DraftSender, keeps_drafts
from outreach.mail.transports.errors import MailError, Rejected, ServerFault, TemporaryError
from outreach.mailboxes.models import Mailbox
from outreach.mailboxes.sessions import open_sender
from outreach.outbox import claims, reasons
from outreach.outbox.models import STOPPABLE, Draft, Send, State
from outreach.outbox.outcomes.failures import FIRST_RETRY, LONGEST_RETRY, record_failure

logger = logging.getLogger(__name__)

BATCH = 50
UNKNOWN_AFTER = 5 * claims.HAND_OVER_LIFETIME
FORGET_AFTER = timedelta(days=30)


def remember(send: Send, reference: str, now: datetime) -> None:
    Draft.objects.create(
        workspace_id=send.workspace_id,
        created_at=now,
        send=send,
        reference=reference,
        claim_token=send.claim_token,
        check_at=now + FIRST_RETRY,
    )


def forget(send: Send, reference: str) -> None:
    Draft.objects.filter(send=send, reference=reference).delete()


def withdraw_earlier(send: Send, sender: DraftSender) -> str | None:
    """Delete the drafts of earlier attempts. If one has left after all, return its Message-ID."""
    for draft in Draft.objects.filter(send=send).exclude(claim_token=F("send__claim_token")):
        if (message_id := sender.find_sent(draft.reference, send.mail.to)) is not None:
            return message_id
        sender.withdraw(draft.reference)
        forget(send, draft.reference)
    return None


def due_mailboxes(now: datetime) -> list[int]:
    return list(_due(now).values_list("send__mailbox", flat=True).distinct())


def resolve_drafts(mailbox_pk: int, now: datetime) -> None:
    """Find out what became of the mailbox's open drafts, and delete those that are not needed."""
    due = _due(now).filter(send__mailbox=mailbox_pk).select_related("send__mailbox")
    drafts = [draft for draft in due.order_by("check_at")[:BATCH] if _take(draft, now)]
    if not drafts:
        return
    mailbox = Mailbox.objects.get(pk=mailbox_pk)
    try:
        with closing(open_sender(mailbox)) as sender:
            for draft in drafts:
                with suppress(Rejected, ServerFault):  # The other drafts must not wait for it.
                    if keeps_drafts(sender) and _resolve(draft, sender, now):
                        forget(draft.send, draft.reference)
    except MailError as error:
        fields = {"mailbox_id": mailbox.public_id, "error": error.code}
        logger.warning("A draft could not be checked", extra={"fields": fields})
    finally:
        for draft in drafts:
            _give_up_if_overdue(draft, now)


def _due(now: datetime) -> QuerySet[Draft]:
    return Draft.objects.filter(check_at__lte=now)


def _take(draft: Draft, now: datetime) -> bool:
    """Set the next check, which also keeps a second worker from making this one."""
    wait = min(max((now - draft.created_at) / 4, FIRST_RETRY), LONGEST_RETRY)
    return bool(_due(now).filter(pk=draft.pk).update(check_at=now + wait))


def _resolve(draft: Draft, sender: DraftSender, now: datetime) -> bool:
    """Return whether the draft needs no further check."""
    send = draft.send
    if draft.is_current and send.state in (State.SENT, State.CLAIMED):
        return send.state == State.SENT
    message_id = sender.find_sent(draft.reference, send.mail.to)
    if message_id is not None:
        claims.record_message_id(send, message_id)
        claims.confirm_sent(send)
        return send.state not in STOPPABLE  # Its next attempt must find this draft.
    if not draft.is_current or send.state not in (State.HANDING_OVER, State.UNKNOWN):
        sender.withdraw(draft.reference)
        return True
    # Until then, the request that sends it may still be under way.
    if _waited(send, now) < claims.HAND_OVER_LIFETIME or not sender.withdraw(draft.reference):
        return False
    if send.state == State.UNKNOWN:
        claims.transition(send, State.FAILED, reasons.STILL_A_DRAFT)
    else:
        record_failure(send, TemporaryError("The provider did not send it.", "Wait."), now)
    return True


@transaction.atomic
def _give_up_if_overdue(draft: Draft, now: datetime) -> None:
    send = draft.send
    in_doubt = draft.is_current and send.state == State.HANDING_OVER
    if in_doubt and _waited(send, now) > UNKNOWN_AFTER:
        claims.transition(send, State.UNKNOWN, reasons.IN_DOUBT)
    if now - draft.created_at > FORGET_AFTER:
        Draft.objects.filter(pk=draft.pk).delete()


def _waited(send: Send, now: datetime) -> timedelta:
    return now - (send.handed_over_at or now)
