"""Decides which holds a reply puts on further mail, and lifts them for a member.

No tool may reach `mark_opened` or `lift`, except to replace a hold by a suppression.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from django.db import transaction

from outreach.accounts.models import Workspace
from outreach.campaigns.responses import held_leads as lead_holds
from outreach.campaigns.responses import stop_leads
from outreach.contacts import reply_records
from outreach.contacts.models import UNSEEN, ReplyRecord
from outreach.errors import Invalid
from outreach.events.audit import Author, audit
from outreach.inbox.intents.follow_ups import start_of
from outreach.inbox.models import Kind, Message
from outreach.inbox.thread_sent_mail import addressee_hash
from outreach.mail.addresses import clean_address
from outreach.mail.classification.opt_outs import asks_to_opt_out
from outreach.mail.intents.labels import Intent
from outreach.outbox import reply_holds
from outreach.outbox.models import Send

EAGER_INTENTS = (Intent.INTERESTED, Intent.QUESTION)
CONFIDENT = 0.8


def lock_campaigns(message: Message) -> None:
    """Lock every campaign that this reply can change, before any one of them is changed."""
    known = reply_records.records_of(message.workspace, message.key).values_list("email", flat=True)
    addresses = {*_people(message).values(), *known}
    in_thread = Send.objects.filter(messages__thread=message.thread)
    stop_leads.lock_campaigns(message.workspace, addresses, in_thread)


def record_arrival(message: Message, now: datetime) -> None:
    """Record a new reply as unseen, and apply its holds."""
    _add_records(message, is_unseen=True)
    record_prediction(message, now)


def record_prediction(message: Message, now: datetime) -> None:
    """Apply the model's prediction. A reply from before holds existed is not recorded as unseen."""
    _add_records(message)
    is_confident = (message.predicted_confidence or 0) >= CONFIDENT
    changes: dict[str, object] = {
        "is_eager": message.predicted_intent in EAGER_INTENTS and is_confident
    }
    in_doubt = message.unreadable or message.predicted_intent == Intent.POSSIBLE_OPT_OUT
    if in_doubt and not _is_decided(message):
        changes["may_opt_out"] = True
    _change(message, now, changes)


def record_absence_note(message: Message, now: datetime) -> None:
    """Hold the author of a note that asks for no more mail. A member judges who it is meant for."""
    if asks_to_opt_out(message.text) and not _is_decided(message):
        _add_records(message)
        _change(message, now, {"may_opt_out": True})


def record_label(message: Message, by: Author, now: datetime, *, by_member: bool) -> None:
    """Apply a corrected intent. An agent's label can add a hold, and lifts none."""
    _add_records(message)
    if message.intent == Intent.POSSIBLE_OPT_OUT:
        _change(message, now, {"may_opt_out": True})
        return
    _change(message, now, {})
    if by_member:
        lift(message.workspace, message.key, by, now)


def record_follow_up(message: Message) -> None:
    workspace, day = message.workspace, message.follow_up_on
    reply_records.records_of(workspace, message.key).update(
        follow_up_at=day and start_of(day, workspace)
    )


def withdraw(message: Message, by: Author, now: datetime) -> None:
    """Lift the holds of a message whose kind is being corrected, and forget its intent."""
    lock_campaigns(message)
    _add_records(message)
    lift(message.workspace, message.key, by, now)
    reply_records.records_of(message.workspace, message.key).update(intent="", follow_up_at=None)


@transaction.atomic
def lift(workspace: Workspace, source: str, by: Author, now: datetime) -> None:
    """Lift both holds of a reply. The outbox's sweep requeues the single mails that they held."""
    records = reply_records.change_records(
        workspace, source, may_opt_out=False, is_unseen=False, opened_at=None, is_decided=True
    )
    lead_holds.free_leads(now, source)
    for record in records[:1]:
        audit(workspace.pk, by, "hold.lifted", record.thread_id, record=record.public_id)


def mark_opened(
    workspace: Workspace, messages: Iterable[Message], by: Author, now: datetime
) -> None:
    """Record that a page showed these messages to a member. A possible opt-out stays held."""
    shown = {each.key: each for each in messages if each.kind == Kind.REPLY and not each.erased}
    unseen = ReplyRecord.objects.filter(UNSEEN, source__in=shown)
    for source in set(unseen.values_list("source", flat=True)):
        with transaction.atomic():
            reply_records.change_records(workspace, source, is_unseen=False, opened_at=now)
            audit(workspace.pk, by, "message.seen", shown[source].public_id)


def _is_decided(message: Message) -> bool:
    return reply_records.records_of(message.workspace, message.key).filter(is_decided=True).exists()


def _change(message: Message, now: datetime, changes: dict[str, object]) -> None:
    workspace = message.workspace
    lock_campaigns(message)
    records = reply_records.change_records(
        workspace,
        message.key,
        intent=message.intent or "",
        thread_id=message.thread.public_id,
        **changes,
    )
    if held := list(filter(reply_records.is_holding, records)):
        lead_holds.hold_leads(workspace, held, now)
        reply_holds.hold_mail_to([record.address_hash for record in held])


def _add_records(message: Message, **fields: object) -> None:
    workspace, people = message.workspace, _people(message)
    thread_id = message.thread.public_id
    reply_records.add_records(
        workspace, message.key, people, thread_id=thread_id, created_at=message.at, **fields
    )
    # A record that a restore rebuilt has only the hash.
    reply_records.link_addresses(workspace, filter(None, people.values()))


def _people(message: Message) -> dict[str, str]:
    """Return, by hash, the addresses at which the author may be reached.

    If we never mailed the author, they may be the addressee writing from another address.
    """
    workspace, send, contact = message.workspace, message.send, message.thread.contact
    people = {}
    for text in (message.from_address, message.reply_to):
        with suppress(Invalid):
            address = clean_address(text)
            people[workspace.keyed_hash(address)] = address
    if send and not send.recipients.filter(address_hash__in=people).exists():
        people[addressee_hash(send)] = send.mail.to
    if contact and message.thread.address_hash in people:
        # The contact's address may have been edited, before or after a launch.
        for address in {contact.email, *contact.leads.values_list("email", flat=True)}:
            people[workspace.keyed_hash(address)] = address
    people.pop(workspace.keyed_hash(message.mailbox.email), None)
    return people
