"""Applies a tracked event to the campaigns that listen for it, in the event's own transaction."""

from datetime import datetime

from celery import signature
from django.db import transaction

from outreach.campaigns.content.plan import Plan
from outreach.campaigns.flows import step_rules
from outreach.campaigns.flows.due_steps import mark_exited
from outreach.campaigns.flows.trigger_entries import request_entry
from outreach.campaigns.leads.next_step import step_after
from outreach.campaigns.leads.status import cancel_queued_sends, recompute_statuses
from outreach.campaigns.locks import locked
from outreach.campaigns.models import ACTIVE_STATUSES, AWAITING_ENTRY, Campaign, Lead, StepSend
from outreach.campaigns.selectors import current_plan
from outreach.campaigns.states import LAUNCHED
from outreach.contacts.models import TrackedEvent


def apply_event(event: TrackedEvent, now: datetime) -> dict[str, str]:
    """Return by campaign id what the event did, as a code. It names only campaigns that reacted."""
    launched = Campaign.objects.filter(workspace=event.workspace_id, status__in=LAUNCHED)
    listening = launched.filter(listens_to__isnull=False).order_by("pk")
    effects = {}
    for campaign in listening:
        if event.name not in (campaign.listens_to or ()):
            continue
        # Lock it even without a lead, or a lead that is just starting to wait could miss the event.
        with locked(campaign):
            if campaign.status in LAUNCHED and (effect := _react(campaign, event, now)):
                effects[campaign.public_id] = effect
                if effect in ("entered", "continued", AWAITING_ENTRY):
                    advance_soon(campaign)
    return effects


def advance_soon(campaign: Campaign) -> None:
    """Run the scheduler for this campaign after commit. If the broker is down, the tick does."""
    task = signature("outreach.campaigns.tasks.advance", args=(campaign.pk,))
    transaction.on_commit(task.delay, robust=True)


def _react(campaign: Campaign, event: TrackedEvent, now: datetime) -> str:
    plan, effect = current_plan(campaign), ""
    # The lead may be under a former address.
    theirs = [x for x in event.contact.leads.all() if x.campaign_id == campaign.pk]
    for lead in theirs:
        if lead.status in ACTIVE_STATUSES:
            effect = _steer(campaign, plan, lead, event, now) or effect
    if effect or not plan.trigger or plan.trigger.event != event.name:
        return effect
    address = campaign.leads.filter(email=event.contact.email)
    if refusal := request_entry(campaign, plan, address.first(), event, now):
        return refusal
    return AWAITING_ENTRY if address.get().pending_event_id else "entered"


def _steer(campaign: Campaign, plan: Plan, lead: Lead, event: TrackedEvent, now: datetime) -> str:
    step = step_after(lead, campaign.live_steps)
    if event.name in plan.exit_on:
        mark_exited(lead, now)
        recompute_statuses(campaign, [lead], now)
        return "exited"
    if step and not lead.pending_event_id and step_rules.is_waiting_for(lead, step, event.name):
        step_rules.pass_step(lead, step, now)
        recompute_statuses(campaign, [lead], now)
        return "continued"
    if step and lead.in_outbox and step.spec.unless and step.spec.unless.event == event.name:
        # The scheduler judges the step again.
        cancel_queued_sends(StepSend.objects.filter(lead=lead))
    return ""
