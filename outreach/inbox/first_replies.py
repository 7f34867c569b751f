"""Keeps each lead's first reply with its present intent, so that a report reads one table."""

from collections.abc import Iterable

from outreach.campaigns.models import Mark
from outreach.inbox.models import FROM_A_PERSON, FirstReply, Kind, Message, Thread

OPTED_OUT = "opted_out"
OPTING_OUT = (Kind.OPT_OUT, Kind.COMPLAINT)


def leads_answered_by(message: Message) -> list[int]:
    """Return the leads for which this message counts as a reply."""
    marks = Mark.objects.filter(cause=message.public_id).values_list("kind", "lead")
    return [lead for kind, lead in marks if kind == Mark.Kind.REPLY and lead]


def record(lead_pks: Iterable[int]) -> None:
    """Call this under the campaign's lock, after a lead has gained or lost a reply."""
    for lead_pk in lead_pks:
        marks = Mark.objects.filter(lead=lead_pk).select_related("step_send").order_by("pk")
        if first := next((mark for mark in marks if mark.kind == Mark.Kind.REPLY), None):
            FirstReply.objects.bulk_create([_row_for(first)], ignore_conflicts=True)


def follow_intent(thread: Thread) -> None:
    """Call this under the thread's lock, after its kind or intent may have changed."""
    if thread.kind in FROM_A_PERSON:
        intent = _intent(thread.kind, thread.intent)
        FirstReply.objects.filter(thread=thread).exclude(intent=intent).update(intent=intent)


def _row_for(mark: Mark) -> FirstReply:
    row = FirstReply(
        workspace_id=mark.workspace_id,
        created_at=mark.created_at,
        mark=mark,
        campaign_id=mark.campaign_id,
    )
    if sent := mark.step_send:
        row.step_id, row.variant, row.mailbox_id = sent.step_id, sent.variant, sent.mailbox_id
    cause = Message.objects.filter(public_id=mark.cause)
    for thread_pk, kind, intent in cause.values_list("thread", "thread__kind", "thread__intent"):
        row.thread_id, row.intent = thread_pk, _intent(kind, intent)
    return row


def _intent(kind: str, intent: str) -> str:
    """A thread loses its intent when its person opts out after replying."""
    return OPTED_OUT if kind in OPTING_OUT else intent
