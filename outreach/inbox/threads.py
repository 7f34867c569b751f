"""Adds messages to threads and updates their read state, labels and snooze."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction

from outreach.errors import Invalid
from outreach.inbox import first_replies
from outreach.inbox.models import FROM_A_PERSON, Kind, Label, Message, Participant, Thread
from outreach.inbox.selectors import OLDEST_FIRST
from outreach.outbox.models import Send

MAX_LABELS = 20
MAX_LABEL_LENGTH = 100
MAX_PARTICIPANTS = 100


def lock(thread: Thread) -> None:
    """Lock the thread until the transaction ends, and reload its user-set fields."""
    fields = ["unread", "snoozed_until", "dismissed_at", "brought_back_at"]
    thread.refresh_from_db(
        fields=fields, from_queryset=Thread.objects.select_for_update(no_key=True)
    )


def add_message(message: Message) -> None:
    """Save a new message in its thread, which must be new or locked."""
    thread = message.thread
    message.save()
    Participant.objects.bulk_create(participants_of(message), ignore_conflicts=True)
    if message.is_incoming:
        thread.unread = True
    if message.kind in FROM_A_PERSON:
        thread.snoozed_until = None
    summarise(thread)


def participants_of(message: Message) -> list[Participant]:
    """Return unsaved rows for those it names, except the mailbox and the first recipient."""
    thread, workspace = message.thread, message.workspace
    named = dict.fromkeys([message.from_address, message.reply_to, *message.to, *message.cc])
    others = [address for address in named if address not in ("", message.mailbox.email)]
    hashes = set(map(workspace.keyed_hash, others[:MAX_PARTICIPANTS])) - {thread.address_hash}
    return [Participant(workspace=workspace, thread=thread, address_hash=each) for each in hashes]


def summarise(thread: Thread) -> None:
    """Recompute a locked thread's summary fields from its messages, and save it."""
    thread.kind, thread.needs_reply = Kind.SENT, False
    thread.first_reply_at = thread.first_response_at = None
    messages = thread.messages.order_by(*OLDEST_FIRST)
    for kind, at, stored_at, send in messages.values_list("kind", "at", "created_at", "send__kind"):
        thread.last_message_at = at
        if kind == Kind.SENT:
            # A campaign's follow-up does not count as an answer.
            if send != Send.Kind.CAMPAIGN and thread.first_reply_at:
                thread.needs_reply = False
                thread.first_response_at = thread.first_response_at or at
        elif kind in FROM_A_PERSON:
            dismissed = thread.dismissed_at is not None and stored_at <= thread.dismissed_at
            thread.kind, thread.needs_reply = kind, kind == Kind.REPLY and not dismissed
            if kind == Kind.REPLY:
                thread.first_reply_at = thread.first_reply_at or at
        elif thread.kind not in FROM_A_PERSON:
            thread.kind = kind  # An automatic message never overrides a person's.
    if thread.brought_back_at and thread.kind == Kind.REPLY and not thread.dismissed_at:
        since = thread.messages.filter(kind=Kind.SENT, at__gte=thread.brought_back_at)
        thread.needs_reply |= not since.exclude(send__kind=Send.Kind.CAMPAIGN).exists()
    _copy_intent(thread)
    followed = ["kind", "needs_reply", "last_message_at", "first_reply_at", "first_response_at"]
    followed += ["intent", "confidence"]
    thread.save(update_fields=[*followed, "unread", "snoozed_until", "dismissed_at"])
    first_replies.follow_intent(thread)


def _copy_intent(thread: Thread) -> None:
    """A thread of the kind `reply` has the intent of its latest reply."""
    thread.intent, thread.confidence = "", None
    if thread.kind == Kind.REPLY:
        fields = ("thread", "kind", "predicted_intent", "predicted_confidence", "corrected_intent")
        latest = thread.messages.filter(kind=Kind.REPLY).only(*fields).latest(*OLDEST_FIRST)
        thread.intent, thread.confidence = latest.intent or "", latest.confidence


@transaction.atomic
def update_thread(
    thread: Thread,
    now: datetime,
    *,
    read: bool | None = None,
    labels: Collection[str] | None = None,
    snoozed_until: datetime | None = None,
    needs_reply: bool | None = None,
) -> None:
    """Update the given fields. A past time ends a snooze. Nothing changes on the mail server."""
    lock(thread)
    if read is not None:
        thread.unread = not read
    if snoozed_until is not None:
        thread.snoozed_until = snoozed_until if snoozed_until > now else None
    if needs_reply is not None:
        thread.dismissed_at = None if needs_reply else now
    if labels is not None:
        _set_labels(thread, labels)
    summarise(thread)


def clean_label(text: str) -> str:
    return " ".join(text.lower().split())


def _set_labels(thread: Thread, labels: Collection[str]) -> None:
    names = set(map(clean_label, labels)) - {""}
    if len(names) > MAX_LABELS or any(len(name) > MAX_LABEL_LENGTH for name in names):
        raise Invalid(
            "labels",
            f"A thread has at most {MAX_LABELS} labels of {MAX_LABEL_LENGTH} characters each.",
            "Use fewer or shorter ones.",
        )
    Label.objects.filter(thread=thread).delete()
    Label.objects.bulk_create(
        Label(workspace_id=thread.workspace_id, thread=thread, name=name) for name in names
    )
