"""Derives a lead's status from its marks, its outcome and its progress.

Services change those under the campaign's lock and then call `recompute_statuses`. That is the only
function that keeps the statuses, the campaign's counters and the outbox consistent.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db.models import QuerySet

from outreach.campaigns.leads.next_step import next_step_and_due, step_after
from outreach.campaigns.models import (
    ACTIVE_STATUSES,
    AWAITING_ENTRY,
    EXCLUDED_STATUSES,
    MAIL_IN_REVIEW,
    NEEDS_MAIL,
    Campaign,
    Lead,
    LeadMail,
    Mark,
    Step,
    StepSend,
)
from outreach.campaigns.states import move
from outreach.outbox import reasons
from outreach.outbox.cancel_and_hold import stop_sends
from outreach.outbox.models import Send, State

Status = Lead.Status

Decisions = dict[str, tuple[str, str]]
"""By a lead's address: a status that no fact implies, such as `removed`, and its reason."""

DERIVED = {*Status} - {*EXCLUDED_STATUSES, Status.FAILED}
"""Statuses that follow from facts. Only a decision moves a lead into or out of the others."""

ANSWERED = {Status.REPLIED, Status.OPTED_OUT, Status.BOUNCED}
"""These outrank a failure, whichever came first."""

MOVES: dict[str, set[Status]] = {
    **{old: {*Status} - {Status.DRAFT} for old in DERIVED},
    **{old: {Status.NEW, Status.SKIPPED, Status.REMOVED} for old in EXCLUDED_STATUSES},
    Status.FAILED: {Status.FAILED, Status.REMOVED, Status.NEW, *ANSWERED},
}

# In order of priority: the first mark that applies sets the status.
STOPS = {
    Mark.Kind.COMPLAINT: Status.OPTED_OUT,
    Mark.Kind.OPT_OUT: Status.OPTED_OUT,
    Mark.Kind.HARD_BOUNCE: Status.BOUNCED,
    Mark.Kind.REPLY: Status.REPLIED,
    Mark.Kind.BLOCKED: Status.BOUNCED,
    Mark.Kind.SUPPRESSED: Status.STOPPED,
    Mark.Kind.COLLEAGUE_REPLIED: Status.STOPPED,
    Mark.Kind.EXITED: Status.STOPPED,
    Mark.Kind.POSSIBLE_OPT_OUT: Status.STOPPED,
}
_CHANGING = [
    *("contact", "timezone", "values", "status", "reason", "outcome", "paused_until", "in_outbox"),
    *("mailbox", "position", "last_send", "last_sent_at", "next_step", "due_at"),
    *("permit", "lacks_permit", "has_unreviewed_values", "entry", "trigger_event", "pending_event"),
    *("acts_at", "progressed_at", "started_position", "answer"),
]


def adjust_count(counts: dict[str, int], key: str, change: int) -> None:
    counts[key] = counts.get(key, 0) + change
    if not counts[key]:
        del counts[key]


def recompute_statuses(
    campaign: Campaign, leads: Sequence[Lead], now: datetime, decided: Decisions | None = None
) -> None:
    """Work out these leads' statuses and next steps, store them, and cancel unwanted mail."""
    steps, marks = campaign.live_steps, defaultdict(list)
    for mark in Mark.objects.filter(lead__in=[lead.pk for lead in leads if lead.pk]):
        marks[mark.lead_id].append(mark)
    waits = waits_for_mail(campaign, leads, steps)
    without_mail = {step.pk for step in steps if not step.spec.is_mail}
    for lead in leads:
        pauses = [(m.until, m.kind) for m in marks[lead.pk] if m.until and m.until > now]
        lead.paused_until, pause = max(pauses, default=(None, ""))
        if decided and lead.email in decided:
            if lead.status in EXCLUDED_STATUSES and not lead.position:
                lead.progressed_at = now  # The first step's wait starts here.
            _move_lead(campaign, lead, *decided[lead.email])
        derived = derived_status(lead, steps, marks[lead.pk], pause)
        if lead.status in DERIVED or (lead.status == Status.FAILED and derived[0] in ANSWERED):
            _move_lead(campaign, lead, *derived)
        if lead.status in (Status.NEW, Status.WAITING):
            lead.reason = waits.get(lead.email, lead.reason)
        lead.lacks_permit &= lead.status == Status.PAUSED
        lead.next_step_id, lead.due_at = next_step_and_due(campaign, lead, steps)
        lead.acts_at = lead.due_at if lead.next_step_id in without_mail else None
        if lead.status not in ACTIVE_STATUSES:
            lead.pending_event_id = None
    # An upsert is much faster than bulk_update, and also inserts new leads.
    Lead.objects.bulk_create(
        leads, update_conflicts=True, unique_fields=["pk"], update_fields=_CHANGING
    )
    if halted := [lead for lead in leads if lead.in_outbox and lead.status != Status.SENDING]:
        cancel_queued_sends(StepSend.objects.filter(lead__in=halted))
    if campaign.status == Campaign.Status.COMPLETED and campaign.count(*ACTIVE_STATUSES):
        move(campaign, Campaign.Status.ACTIVE)


def waits_for_mail(campaign: Campaign, leads: Sequence[Lead], steps: list[Step]) -> dict[str, str]:
    """Return, by address, why each lead waits for a personal mail."""
    rows = LeadMail.objects.filter(campaign=campaign, contact__in={x.contact_id for x in leads})
    known: dict[tuple[int | None, int], str] = {}
    for contact, step_pk, batch, review in rows.values_list("contact", "step", "batch", "review"):
        if batch:
            known[contact, step_pk] = MAIL_IN_REVIEW
        else:
            left_out = review == LeadMail.Review.LEFT_OUT
            known.setdefault((contact, step_pk), NEEDS_MAIL if left_out else "")
    waits = {}
    for lead in leads:
        if step := step_after(lead, steps):
            otherwise = NEEDS_MAIL if step.spec.personal else ""
            if reason := known.get((lead.contact_id, step.pk), otherwise):
                waits[lead.email] = reason
    return waits


def delete_leads(campaign: Campaign, leads: Sequence[Lead]) -> None:
    for lead in leads:
        adjust_count(campaign.lead_counts, lead.status, -1)
    cancel_queued_sends(StepSend.objects.filter(lead__in=leads))
    Lead.objects.filter(pk__in=[lead.pk for lead in leads]).delete()


def cancel_queued_sends(step_sends: QuerySet[StepSend]) -> None:
    """Cancel sends that have not started. The scheduler queues them again if they are still due."""
    if pending := list(step_sends.filter(state=StepSend.State.PENDING).values_list("send")):
        sends = Send.objects.filter(pk__in=[pk for (pk,) in pending])
        stop_sends(sends, State.CANCELLED, reasons.CAMPAIGN_CHANGED)


def _move_lead(campaign: Campaign, lead: Lead, status: str, reason: str) -> None:
    if status not in MOVES[lead.status]:
        raise ValueError(f"A lead cannot move from {lead.status} to {status}.")
    adjust_count(campaign.lead_counts, lead.status, -1)
    adjust_count(campaign.lead_counts, status, 1)
    lead.status, lead.reason = status, reason


def derived_status(lead: Lead, steps: list[Step], marks: list[Mark], pause: str) -> tuple[str, str]:
    stopping = {mark.kind for mark in marks if mark.stops}
    for kind, status in STOPS.items():
        if kind in stopping:
            return status, kind
    if lead.pending_event_id and not lead.in_outbox:
        return Status.PAUSED, AWAITING_ENTRY
    if (step := step_after(lead, steps)) is None:
        return Status.FINISHED, ""
    if lead.outcome:
        return Status.STOPPED, "outcome_set"
    if pause:
        return Status.PAUSED, pause
    if any(mark.kind == Mark.Kind.ANSWERED_BEFORE for mark in marks):
        return Status.PAUSED, Mark.Kind.ANSWERED_BEFORE
    if lead.lacks_permit:
        return Status.PAUSED, reasons.PERMIT_MISSING.code
    if lead.in_outbox:
        return Status.SENDING, ""
    if lead.started_position == step.position:
        return Status.WAITING, step.spec.type
    return (Status.WAITING if lead.position else Status.NEW), ""
