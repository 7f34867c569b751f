"""Applies the outcomes of sends to their leads."""

from datetime import datetime, timedelta

from django.db.models import QuerySet

from outreach.campaigns.leads.status import Decisions, recompute_statuses
from outreach.campaigns.lifecycle.auto_pause import pause_if_rates_exceeded
from outreach.campaigns.locks import locked
from outreach.campaigns.models import EXCLUDED_STATUSES, Campaign, Lead, Mark, StepSend
from outreach.campaigns.reports.daily_counts import count_sends
from outreach.campaigns.responses.stop_leads import add_mark
from outreach.campaigns.selectors import CHUNK
from outreach.outbox import reasons
from outreach.outbox.cancel_and_hold import stop_sends
from outreach.outbox.models import IN_FLIGHT, STOPPABLE, Send, State

UNDER_WAY = {*STOPPABLE, *IN_FLIGHT}
SHORTEST_DEFERRAL = timedelta(minutes=5)


def campaigns_with_results() -> list[Campaign]:
    with_results = list(_results().values_list("campaign", flat=True).distinct())
    return list(Campaign.objects.filter(pk__in=with_results))


def cancel_late(now: datetime) -> None:
    """Cancel mail that missed its window while no worker served its mailbox, to free its leads."""
    late = StepSend.objects.filter(state=StepSend.State.PENDING).values_list("send", "counts_at")
    if send_pks := [pk for pk, not_after in late if not_after <= now]:
        stop_sends(Send.objects.filter(pk__in=send_pks), State.CANCELLED, reasons.TOO_LATE)


def apply_send_results(campaign: Campaign, now: datetime) -> bool:
    """Apply one chunk of the campaign's send results. Return True if there may be more."""
    with locked(campaign):
        rows = _results().filter(campaign=campaign).select_related("send", "step", "lead")
        results = list(rows[:CHUNK])
        used = campaign.senders.filter(mailbox__in={step_send.mailbox_id for step_send in results})
        senders = set(used.values_list("mailbox", flat=True))
        _record(campaign, results, now)
        decided: Decisions = {}
        for step_send in results:
            if step_send.lead and step_send.send.reason == reasons.RECIPIENT_DEFERRED.code:
                _defer_lead(step_send.lead, step_send.send, now)
            if step_send.lead and step_send.send.state != State.UNKNOWN:
                _advance_lead(step_send.lead, step_send, senders, decided)
        count_sends(campaign, results)
        recompute_statuses(
            campaign, [step_send.lead for step_send in results if step_send.lead], now, decided
        )
        for step_send in results:
            if step_send.send.reason == reasons.HARD_BOUNCE.code:
                cause = step_send.send.public_id
                add_mark(campaign, step_send, Mark.Kind.HARD_BOUNCE, cause, now)
        pause_if_rates_exceeded(campaign, now)
    return len(results) >= CHUNK


def _results() -> QuerySet[StepSend]:
    # Use exclusions, so that the join starts from the few open rows, not the many finished sends.
    unsettled = StepSend.objects.filter(state__in=(StepSend.State.PENDING, StepSend.State.UNKNOWN))
    changed = unsettled.exclude(state=StepSend.State.UNKNOWN, send__state=State.UNKNOWN)
    return changed.exclude(send__state__in=UNDER_WAY)


def _record(campaign: Campaign, results: list[StepSend], now: datetime) -> None:
    if cancelled := [each.pk for each in results if each.send.state == State.CANCELLED]:
        StepSend.objects.filter(pk__in=cancelled).delete()
    ended = [each for each in results if each.send.state != State.CANCELLED]
    for step_send in ended:
        send = step_send.send
        step_send.state = send.state
        step_send.counts_at = send.sent_at or send.handed_over_at or now
        campaign.sent_count += send.state == State.SENT
    # An upsert is much faster than bulk_update.
    StepSend.objects.bulk_create(
        ended, update_conflicts=True, unique_fields=["pk"], update_fields=["state", "counts_at"]
    )


def _defer_lead(lead: Lead, send: Send, now: datetime) -> None:
    """Let the other leads go first until the recipient is worth another try."""
    lead.marks.filter(kind=Mark.Kind.DEFERRED).delete()
    lead.marks.create(
        workspace_id=lead.workspace_id,
        campaign_id=lead.campaign_id,
        kind=Mark.Kind.DEFERRED,
        cause=send.public_id,
        stops=False,
        until=max(send.due_at, now + SHORTEST_DEFERRAL),
        created_at=now,
    )


def _advance_lead(lead: Lead, step_send: StepSend, senders: set[int], decided: Decisions) -> None:
    send = step_send.send
    lead.in_outbox = False
    if send.state == State.SENT:
        lead.position, lead.last_send = step_send.step.position, send
        lead.last_sent_at = step_send.counts_at
        lead.mailbox_id = send.mailbox_id if send.mailbox_id in senders else None
    elif lead.status in EXCLUDED_STATUSES:
        return
    elif send.state == State.FAILED and send.reason != reasons.HARD_BOUNCE.code:
        decided[lead.email] = Lead.Status.FAILED, send.reason
    elif send.reason == reasons.TAKEN_BACK.code:
        # Someone cancelled this specific mail, so don't queue it again.
        decided[lead.email] = Lead.Status.SKIPPED, send.reason
