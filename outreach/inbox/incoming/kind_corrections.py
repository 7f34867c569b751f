"""Lets a person correct the kind of a message."""

from datetime import datetime

from django.db import transaction

from outreach.contacts.erasure_lock import wait_for_erasure
from outreach.errors import Conflict, Invalid
from outreach.events.audit import Author, audit
from outreach.inbox import threads
from outreach.inbox.events import emit_message_event
from outreach.inbox.incoming import effects
from outreach.inbox.models import Kind, Message
from outreach.mail.classification.classify import stated_return_date
from outreach.mail.classification.kinds import INCOMING_KINDS


@transaction.atomic
def correct_kind(message: Message, kind: str, by: Author, now: datetime) -> None:
    """Undo the effects of the old kind and apply those of the new one.

    This can remove an opt-out, so only signed-in approvers and admins may do it, and no tool offers
    it.
    """
    if kind not in INCOMING_KINDS:
        raise Invalid(
            "kind", "It is not a kind of incoming message.", f"Use {', '.join(INCOMING_KINDS)}."
        )
    wait_for_erasure(message.workspace_id)
    threads.lock(message.thread)
    message.refresh_from_db()
    if not message.is_incoming or message.erased:
        raise Conflict(
            "Sent mail and erased mail cannot be reclassified.", "Choose an incoming message."
        )
    if message.kind == kind:
        return
    details = {"was": message.kind, "kind": kind}
    effects.undo(message, by, now)
    message.kind = kind
    if kind == Kind.AUTO_REPLY:
        arrived = message.at.astimezone(message.workspace.zone).date()
        message.return_date = stated_return_date(message.subject, message.text, arrived)
    else:
        message.return_date = None
    message.save(update_fields=["kind", "return_date"])
    threads.summarise(message.thread)
    effects.apply(message, now, away=True)
    audit(message.workspace_id, by, "message.corrected", message.public_id, **details)
    emit_message_event(message)
