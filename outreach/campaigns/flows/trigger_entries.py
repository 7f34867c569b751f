"""Lets people into a campaign on its trigger's standing permit, at the approved rate."""

from datetime import datetime, timedelta

from django.db.models import Count, Max, QuerySet

from outreach.campaigns.content.plan import Plan
from outreach.campaigns.content.templating import EVENT_PREFIX
from outreach.campaigns.content.triggers_and_conditions import flat_values
from outreach.campaigns.flows import step_rules
from outreach.campaigns.leads.recipients import values_of
from outreach.campaigns.leads.status import Decisions, adjust_count, recompute_statuses
from outreach.campaigns.locks import locked
from outreach.campaigns.models import Campaign, Entry, Lead, Mark
from outreach.campaigns.selectors import CHUNK, current_plan, sending_campaigns
from outreach.contacts.models import TrackedEvent
from outreach.contacts.suppressions import suppressed_among
from outreach.events.emit import emit
from outreach.mail.addresses import domain_of
from outreach.outbox.reasons import SUPPRESSED

DAY = timedelta(hours=24)
TRIGGER_WITHDRAWN = "trigger_withdrawn"


def request_entry(
    campaign: Campaign, plan: Plan, lead: Lead | None, event: TrackedEvent, now: datetime
) -> str:
    """Queue the event's contact for entry, and admit leads up to the limit. Lock the campaign.

    Returns a code for why they are not queued, or "".
    """
    assert plan.trigger
    workspace, contact = campaign.workspace, event.contact
    if not plan.trigger.accepts(event.actor.public_id):
        return "source_not_allowed"
    if suppressed_among(workspace, [contact.email]):
        return SUPPRESSED.code
    earlier = Entry.objects.filter(address_hash=workspace.keyed_hash(contact.email))
    last_entry = earlier.filter(campaign=campaign).aggregate(at=Max("at"))["at"]
    if refusal := step_rules.why_no_entry(plan, lead, last_entry, campaign.live_steps, now):
        return refusal
    if not plan.reentry and contact.events.filter(name__in=plan.exit_on).exists():
        return Mark.Kind.EXITED
    if lead is None:
        lead = Lead(
            workspace=workspace,
            campaign=campaign,
            email=contact.email,
            domain=domain_of(contact.email),
            created_at=now,
            entry=0,
        )
        adjust_count(campaign.lead_counts, lead.status, 1)
    else:
        # These ended an earlier entry. An opt-out, a hard bounce and a hold stay in force.
        lead.marks.filter(kind=Mark.Kind.EXITED).delete()
        endings = [Mark.Kind.REPLY, Mark.Kind.COLLEAGUE_REPLIED, Mark.Kind.BLOCKED]
        lead.marks.filter(kind__in=endings).update(stops=False)
    lead.contact, lead.pending_event = contact, event
    if not lead.in_outbox:
        _take_values(campaign, lead, event)
    recompute_statuses(campaign, [lead], now, {lead.email: (Lead.Status.NEW, "")})
    _admit(campaign, plan, now)
    return ""


def admit_waiting(campaign: Campaign, now: datetime) -> bool:
    """Admit one chunk of the leads that wait for entry. Return whether any lead changed."""
    if not campaign.trigger_permit_id or not list(_waiting(campaign).values_list("pk")[:1]):
        return False
    is_full = campaign.trigger and not entries_left(campaign, campaign.trigger["max_per_day"], now)
    if is_full and _was_reported(campaign, now):
        return False
    with locked(campaign):
        return _admit(campaign, current_plan(campaign), now)


def entries_left(campaign: Campaign, max_per_day: int, now: datetime) -> int:
    return max(max_per_day - campaign.entries.filter(at__gt=now - DAY).count(), 0)


def _waiting(campaign: Campaign) -> QuerySet[Lead]:
    """Return the leads that could enter, oldest event first. A stop switch delays its events."""
    leads = campaign.leads.filter(pending_event__isnull=False, in_outbox=False)
    return leads.filter(pending_event__actor__stopped_at=None).order_by("pending_event_id")


def _admit(campaign: Campaign, plan: Plan, now: datetime) -> bool:
    if not sending_campaigns().filter(pk=campaign.pk).exists():
        return False
    trigger = plan.trigger
    capacity = entries_left(campaign, trigger.max_per_day, now) if trigger else CHUNK
    rows = _waiting(campaign).select_related("pending_event__actor", "pending_event__contact")
    waiting = list(rows[: min(capacity, CHUNK) + 1])
    leads = waiting[: min(capacity, CHUNK)]
    hashes = {lead.email: campaign.workspace.keyed_hash(lead.email) for lead in leads}
    earlier = Entry.objects.filter(address_hash__in=hashes.values(), campaign=campaign)
    counts = dict(earlier.values_list("address_hash").annotate(Count("pk")))
    decided: Decisions = {}
    entries = []
    for lead in leads:
        event, address_hash = lead.pending_event, hashes[lead.email]
        assert event
        if not trigger or event.actor.revoked_at or not trigger.accepts(event.actor.public_id):
            decided[lead.email] = Lead.Status.SKIPPED, TRIGGER_WITHDRAWN
            continue
        _take_values(campaign, lead, event)
        before = max(counts.get(address_hash, 0), lead.entry, bool(lead.last_sent_at))
        step_rules.restart(lead, before + 1, now)
        entries.append(Entry(campaign=campaign, address_hash=address_hash, at=now))
    if leads:
        Entry.objects.bulk_create(entries)
        recompute_statuses(campaign, leads, now, decided)
    if len(waiting) > len(leads) and len(entries) == capacity and not _was_reported(campaign, now):
        campaign.limit_reached_at = now
        emit(campaign.workspace_id, "campaign.limit_reached", campaign_id=campaign.public_id)
    return bool(leads)


def _was_reported(campaign: Campaign, now: datetime) -> bool:
    return campaign.limit_reached_at is not None and campaign.limit_reached_at > now - DAY


def _take_values(campaign: Campaign, lead: Lead, event: TrackedEvent) -> None:
    # The contact's address may have changed while the lead waited.
    own = values_of(event.contact) | {"email": lead.email}
    lead.values = own | flat_values(event.data, EVENT_PREFIX)
    lead.permit_id, lead.has_unreviewed_values = campaign.trigger_permit_id, True
    lead.timezone = event.contact.timezone
    campaign.timezones = sorted({*campaign.timezones, lead.timezone})
