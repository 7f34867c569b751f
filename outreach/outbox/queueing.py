"""Adds a mail to the outbox. Only the gate and the campaign scheduler may call this."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db import IntegrityError, transaction

from outreach.accounts import quick_writes
from outreach.mail.addresses import domain_of
from outreach.mail.outgoing import Mail, new_message_id
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import Mention, Permit, Recipient, Send
from outreach.outbox.notify_worker import notify_if_first


@transaction.atomic(savepoint=False)
def queue_send(
    mail: Mail,
    mailbox: Mailbox,
    permit: Permit,
    kind: Send.Kind,
    now: datetime,
    *,
    send_at: datetime | None = None,
    meant_for: Collection[str] = (),
    concerns: Collection[str] = (),
    **fields: Any,
) -> Send:
    """Queue a mail and tell a worker. `fields` are those of `Send`.

    Raises `IntegrityError` if a send that is or may be sent has its `once_key`.
    """
    send = new_send(mail, mailbox, permit, kind, now, meant_for=sorted(meant_for), **fields)
    send.due_at = max(now, send_at or now)
    _insert([send])
    quick_writes.insert([Mention(send=send, address_hash=each) for each in concerns])
    if send.due_at <= now:
        notify_if_first(send)
    return send


def new_send(
    mail: Mail, mailbox: Mailbox, permit: Permit, kind: Send.Kind, now: datetime, **fields: Any
) -> Send:
    """Return a send that is due now and is not stored yet."""
    if kind == Send.Kind.CAMPAIGN and mailbox.reply_to:
        # Only an admin sets it, so a launched campaign follows it at once.
        mail = mail.model_copy(update={"reply_to": mailbox.reply_to.email})
    return Send(
        workspace=mailbox.workspace,
        created_at=now,
        kind=kind,
        actor_id=permit.holder_id,
        permit=permit,
        mailbox=mailbox,
        message_id=new_message_id(mail.from_address),
        content=mail.model_dump(mode="json", exclude_defaults=True),
        due_at=now,
        **fields,
    )


def queue_each_once(sends: list[Send]) -> list[Send]:
    """Queue the new sends whose `once_key` is free, and return them. The caller tells a worker."""
    if not sends:
        return []
    try:
        with transaction.atomic():
            _insert(sends)
    except IntegrityError:
        # This is rare, so only now find out which of them it was.
        return [x for x in sends if queue_each_once([x])] if len(sends) > 1 else []
    return sends


def _insert(sends: list[Send]) -> None:
    quick_writes.insert(sends)
    recipients = [
        Recipient(
            workspace=send.workspace,
            send=send,
            address_hash=send.workspace.keyed_hash(address),
            domain_hash=send.workspace.keyed_hash(domain_of(address)),
        )
        for send in sends
        for address in send.mail.recipients
    ]
    quick_writes.insert(recipients)
