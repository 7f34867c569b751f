"""Applies and undoes an incoming message's effects on leads and suppressions."""

from datetime import datetime

from outreach.campaigns.models import Mark
from outreach.campaigns.responses import stop_leads
from outreach.contacts.models import Contact, Suppression
from outreach.contacts.suppressions import delete_suppression
from outreach.events.audit import Author
from outreach.inbox import first_replies
from outreach.inbox.incoming.out_of_office import hold_until
from outreach.inbox.incoming.whom_to_suppress import addresses_to_suppress
from outreach.inbox.intents import hold_rules
from outreach.inbox.models import Kind, Message
from outreach.inbox.stale_replies import hold_stale_replies
from outreach.mail.refusals.verdicts import Verdict, blocking
from outreach.outbox import reasons
from outreach.outbox.cancel_and_hold import stop_sends, suppress_current_address, suppress_hashes
from outreach.outbox.models import Send, State
from outreach.outbox.outcomes import mailbox_auto_pause

SUPPRESSING = (Kind.OPT_OUT, Kind.COMPLAINT, Kind.HARD_BOUNCE)


def apply(message: Message, now: datetime, *, away: bool) -> None:
    """Apply the message's effects, in the transaction that stores it.

    `away` is True for an out-of-office note and False for other automatic replies.
    """
    send = message.send
    assert send
    if message.kind == Kind.REPLY:
        hold_rules.lock_campaigns(message)
        _mark_lead(message, Mark.Kind.REPLY, now)
        hold_rules.record_arrival(message, now)
        hold_stale_replies(message)
    elif message.kind == Kind.AUTO_REPLY and away:
        hold_rules.record_absence_note(message, now)
        _mark_lead(message, Mark.Kind.AWAY, now, until=hold_until(message))
    elif message.kind == Kind.SOFT_BOUNCE and (verdict := _block_of(message, send)):
        stop_leads.apply_reply(send, Mark.Kind.BLOCKED, message.public_id, now)
        mailbox_auto_pause.record_block(send, verdict, message.at, now)
    elif message.kind in SUPPRESSING:
        workspace, cause = message.workspace, message.public_id
        values = addresses_to_suppress(message, send)
        in_thread = Send.objects.filter(messages__thread=message.thread)
        stop_leads.lock_campaigns(workspace, values.values(), in_thread)
        if message.thread.address_hash in values:
            _mark_lead(message, Mark.Kind(message.kind), now)
        elif message.kind == Kind.OPT_OUT:
            _mark_lead(message, Mark.Kind.REPLY, now)
        for address in filter(None, values.values()):
            stop_leads.stop_address(workspace, address, cause, now)
        suppress_hashes(workspace, values, Suppression.Cause(message.kind), cause, message.reason)
        if message.kind != Kind.HARD_BOUNCE:
            if message.thread.address_hash in values:
                contact = Contact.objects.filter(pk=message.thread.contact_id or 0).first()
                suppress_current_address(contact, message.thread.address_hash, cause)
            # Cancel by thread too, because a queued reply may be addressed to their Reply-To.
            waiting = Send.objects.filter(origin=message.thread.public_id)
            stop_sends(waiting, State.CANCELLED, reasons.SUPPRESSED)


def undo(message: Message, by: Author, now: datetime) -> None:
    """Undo this message's effects. Effects with other causes remain."""
    hold_rules.withdraw(message, by, now)
    answered = first_replies.leads_answered_by(message)
    stop_leads.undo(message.workspace, message.public_id, now)
    first_replies.record(answered)
    if message.kind == Kind.SOFT_BOUNCE and message.send and _block_of(message, message.send):
        mailbox_auto_pause.forget_block(message.send)
    for row in Suppression.objects.filter(workspace=message.workspace, source=message.public_id):
        delete_suppression(row, by)


def _block_of(notice: Message, send: Send) -> Verdict | None:
    """Return why the send was blocked. A notice about an address behind a forward is not ours."""
    is_ours = not notice.about or not set(notice.about).isdisjoint(send.mail.recipients)
    return blocking(notice.reason) if is_ours else None


def _mark_lead(
    message: Message, kind: Mark.Kind, now: datetime, until: datetime | None = None
) -> None:
    """Attribute the message to the step that it answers, or else to the thread's latest step."""
    steps = message.thread.messages.filter(kind=Kind.SENT, send__kind=Send.Kind.CAMPAIGN)
    step = steps.filter(send=message.send).first() or steps.order_by("at").last()
    if step and step.send:
        stop_leads.apply_reply(step.send, kind, message.public_id, now, until=until)
        if kind == Mark.Kind.REPLY:
            first_replies.record(first_replies.leads_answered_by(message))
