"""The queue of replies that hold mail, a member's decision on each, and an agent's `opt_out`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from outreach.accounts.models import Workspace
from outreach.contacts.erasure_lock import wait_for_erasure
from outreach.contacts.models import ReplyRecord, Suppression
from outreach.contacts.reply_records import records_of
from outreach.errors import Conflict
from outreach.events.audit import Author, audit
from outreach.inbox import threads
from outreach.inbox.events import emit_message_event
from outreach.inbox.incoming import effects
from outreach.inbox.incoming.kind_corrections import correct_kind
from outreach.inbox.intents import hold_rules
from outreach.inbox.intents.intent_corrections import correct_intent
from outreach.inbox.models import Kind, Message
from outreach.mail.intents.labels import Intent
from outreach.mailboxes.models import Mailbox
from outreach.outbox.cancel_and_hold import suppress_hashes


@dataclass(frozen=True)
class HeldReply:
    record: ReplyRecord
    addresses: list[str]
    message: Message | None
    """None if it was erased, or lost in a restore."""


def one_per_reply(workspace: Workspace, which: Q) -> QuerySet[ReplyRecord]:
    """Return the first matching record of each reply."""
    earlier = ReplyRecord.objects.filter(which, source=OuterRef("source"), pk__lt=OuterRef("pk"))
    return ReplyRecord.objects.filter(which, ~Exists(earlier), workspace=workspace).order_by("pk")


def describe(workspace: Workspace, records: Sequence[ReplyRecord]) -> list[HeldReply]:
    if not (sources := [record.source for record in records]):
        return []
    messages = _messages_of(workspace, records)
    addresses = defaultdict(list)
    named = ReplyRecord.objects.filter(source__in=sources).exclude(email="").order_by("pk")
    for source, email in named.values_list("source", "email"):
        addresses[source].append(email)
    return [HeldReply(each, addresses[each.source], messages.get(each.source)) for each in records]


def _messages_of(workspace: Workspace, records: Sequence[ReplyRecord]) -> dict[str, Message]:
    """Return the replies by key. After a restore, a record may name a thread that is gone."""
    sources = {record.source for record in records}
    stored = Message.objects.filter(erased=False).select_related("thread").defer("html")
    named = stored.filter(thread__public_id__in={record.thread_id for record in records})
    found = {
        each.key: each
        for each in named.filter(key__in=sources)
        if each.workspace_id == workspace.pk
    }
    if missing := sources - found.keys():
        mailboxes = list(Mailbox.objects.filter(workspace=workspace).values_list("pk", flat=True))
        found |= {each.key: each for each in stored.filter(mailbox__in=mailboxes, key__in=missing)}
    return found


@transaction.atomic
def confirm_opt_out(record: ReplyRecord, by: Author, now: datetime) -> None:
    """Suppress everyone whom this reply holds. Only a member may call this."""
    workspace = record.workspace
    wait_for_erasure(workspace.pk)
    if message := describe(workspace, [record])[0].message:
        correct_kind(message, Kind.OPT_OUT, by, now)
        return
    hold_rules.lift(workspace, record.source, by, now)
    people = dict(records_of(workspace, record.source).values_list("address_hash", "email"))
    suppress_hashes(workspace, people, Suppression.Cause.OPT_OUT, record.public_id)


@transaction.atomic
def allow_mail(record: ReplyRecord, by: Author, now: datetime, *, may_opt_out: bool) -> None:
    """Lift the reply's holds. `may_opt_out` is what the member's page showed."""
    wait_for_erasure(record.workspace_id)
    if message := describe(record.workspace, [record])[0].message:
        threads.lock(message.thread)
        message.refresh_from_db()
        hold_rules.lock_campaigns(message)
    record.refresh_from_db()
    if message and message.kind == Kind.OPT_OUT:
        raise Conflict("This reply is already an opt-out.", "To undo that, correct its kind.")
    if record.may_opt_out and not may_opt_out:
        raise Conflict("This reply now counts as a possible opt-out.", "Read it again.")
    if message and message.intent == Intent.POSSIBLE_OPT_OUT:
        correct_intent(message, Intent.OTHER, by, now)
    else:
        hold_rules.lift(record.workspace, record.source, by, now)


@transaction.atomic
def label_opt_out(message: Message, by: Author, now: datetime) -> None:
    """Apply an agent's `opt_out` label. Leads that the reply stopped stay stopped."""
    wait_for_erasure(message.workspace_id)
    threads.lock(message.thread)
    message.refresh_from_db()
    if message.kind == Kind.OPT_OUT:
        return
    if message.kind not in (Kind.REPLY, Kind.AUTO_REPLY) or message.erased:
        raise Conflict(
            "Only a reply that has not been erased can be an opt-out.",
            "Choose a message of the kind `reply`, or call add_suppressions.",
        )
    details = {"was": message.kind, "kind": Kind.OPT_OUT}
    hold_rules.withdraw(message, by, now)
    message.kind = Kind.OPT_OUT
    message.save(update_fields=["kind"])
    threads.summarise(message.thread)
    effects.apply(message, now, away=False)
    audit(message.workspace_id, by, "message.corrected", message.public_id, **details)
    emit_message_event(message)
