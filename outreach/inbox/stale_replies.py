"""Holds replies that newer mail has overtaken. The outbox checks again before it sends."""

from django.db.models import Q, QuerySet

from outreach.errors import Reason
from outreach.events.audit import SYSTEM, audit
from outreach.inbox.models import Kind, Message, Thread
from outreach.outbox import reasons
from outreach.outbox.models import STOPPABLE, Send, State
from outreach.outbox.states import lock, move


def messages_to_read(thread: Thread) -> QuerySet[Message]:
    """Return the thread's messages, and the replies in other threads with the same person."""
    same_person = Message.objects.filter(thread__address_hash=thread.address_hash)
    return same_person.filter(Q(thread=thread) | Q(kind=Kind.REPLY))


def hold_stale_replies(message: Message) -> None:
    """Hold the unsent replies to this person that were allowed before this message was seen."""
    threads = Thread.objects.filter(address_hash=message.thread.address_hash)
    unsent = Send.objects.filter(origin__in=threads.values("public_id"), state__in=STOPPABLE)
    hold_replies(unsent.filter(answer__last_seen__lt=message.pk), reasons.NEWER_MAIL)


def hold_replies(replies: QuerySet[Send], reason: Reason) -> None:
    """Hold those that would otherwise leave without a further decision about them."""
    rows = Send.objects.filter(pk__in=replies.values("pk"))
    queued = rows.filter(state__in=(State.QUEUED, State.CLAIMED))
    passing = [reasons.STOPPED.code, reasons.ANSWERED_BEFORE.code]
    if reason != reasons.NEWER_MAIL:  # Whoever lifts that hold has read the newer mail.
        passing.append(reasons.POSSIBLE_OPT_OUT.code)
    sends = lock(queued | rows.filter(state=State.HELD, reason__in=passing))
    move(sends, State.HELD, reason)
    for send in sends:
        audit(send.workspace_id, SYSTEM, f"reply.{reason.code}", send.public_id)
