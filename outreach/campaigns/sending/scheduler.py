"""The campaign scheduler's tick. When idle it writes nothing and reads no leads."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db.models import F, QuerySet

from outreach.campaigns.content.plan import Plan
from outreach.campaigns.flows.due_steps import run_due_steps
from outreach.campaigns.flows.trigger_entries import admit_waiting
from outreach.campaigns.leads import batches
from outreach.campaigns.leads.next_step import is_stale, may_wait_for_mail
from outreach.campaigns.leads.status import recompute_statuses
from outreach.campaigns.lifecycle.auto_pause import pause_revoked
from outreach.campaigns.locks import locked
from outreach.campaigns.models import ACTIVE_STATUSES, Batch, Campaign, Lead, Sender
from outreach.campaigns.responses.held_leads import free_leads
from outreach.campaigns.selectors import CHUNK, plan_with, sending_campaigns
from outreach.campaigns.sending import send_results
from outreach.campaigns.sending.due_leads import STEPS_AND_HOLDS, Due
from outreach.campaigns.sending.enqueue import Picker, enqueue_due_steps
from outreach.campaigns.sending.mailbox_limits import MailboxUsage, usage_of
from outreach.campaigns.sending.policy_limits import Counted
from outreach.campaigns.states import move

logger = logging.getLogger(__name__)

# The most transactions per campaign and job in one tick, so that no campaign starves the others.
ROUNDS = 10

ticking = threading.Lock()
"""Held while this worker runs a tick."""


def tick(now: datetime) -> None:
    """Run one tick.

    Late, repeated or concurrent ticks are safe: writes are rechecked under a lock.
    """
    send_results.cancel_late(now)
    for campaign in send_results.campaigns_with_results():
        with _isolated(campaign):
            while send_results.apply_send_results(campaign, now):
                pass
    pause_revoked()
    _activate_batches(now)
    _end_expired_pauses(now)
    free_leads(now)
    for campaign in Campaign.objects.filter(status=Campaign.Status.ACTIVE):
        with _isolated(campaign):
            _sync_step_changes(campaign, now)
    _send(sending_campaigns(), now)
    batches.clear_discarded(now)


def advance(campaign_pk: int, now: datetime) -> None:
    """Do one campaign's part of a tick, so that the mail after an event need not wait for one."""
    for campaign in send_results.campaigns_with_results():
        if campaign.pk == campaign_pk:
            send_results.apply_send_results(campaign, now)
    _send(sending_campaigns().filter(pk=campaign_pk), now)


def _activate_batches(now: datetime) -> None:
    admitting = Batch.objects.filter(state=Batch.State.ON).values("campaign")
    for campaign in Campaign.objects.filter(pk__in=admitting):
        with _isolated(campaign):
            for _ in range(ROUNDS):
                with locked(campaign):
                    if not batches.activate_batch_chunk(campaign, now):
                        break


def _end_expired_pauses(now: datetime) -> None:
    rested = Lead.objects.filter(paused_until__lte=now).order_by("paused_until")
    found = list(rested.values_list("pk", "campaign")[:CHUNK])
    for campaign in Campaign.objects.filter(pk__in={of for _, of in found}):
        with _isolated(campaign), locked(campaign):
            leads = Lead.objects.filter(pk__in=[pk for pk, of in found if of == campaign.pk])
            recompute_statuses(campaign, list(leads), now)


def _sync_step_changes(campaign: Campaign, now: datetime) -> None:
    """Bring leads up to date with changed steps, and complete a campaign that has none left."""
    for _ in range(ROUNDS):
        if campaign.reschedule_after is not None:
            with locked(campaign):
                _reschedule_chunk(campaign, now)
    if _is_done(campaign):
        with locked(campaign):
            if _is_done(campaign):
                move(campaign, Campaign.Status.COMPLETED)


def _reschedule_chunk(campaign: Campaign, now: datetime) -> None:
    if campaign.reschedule_after is not None:
        leads = list(campaign.leads.filter(pk__gt=campaign.reschedule_after).order_by("pk")[:CHUNK])
        steps = campaign.live_steps
        stale = [x for x in leads if is_stale(campaign, x, steps) or may_wait_for_mail(x, steps)]
        recompute_statuses(campaign, stale, now)
        campaign.reschedule_after = leads[-1].pk if len(leads) == CHUNK else None


def _is_done(campaign: Campaign) -> bool:
    return (
        campaign.status == Campaign.Status.ACTIVE
        and not campaign.trigger
        and not campaign.count(*ACTIVE_STATUSES)
        and not campaign.batches.filter(state=Batch.State.ON).exists()
        and campaign.reschedule_after is None
    )


def _send(sending: QuerySet[Campaign], now: datetime) -> None:
    # Campaigns that share a mailbox take turns.
    in_turn = sending.order_by(F("last_queued_at").asc(nulls_first=True), "pk")
    plans = {}
    for campaign in in_turn.prefetch_related(STEPS_AND_HOLDS):
        with _isolated(campaign):
            plan = plan_with(campaign, [])
            _run_flow(campaign, plan, now)
            if any(plan.schedule.is_open(now, zone) for zone in campaign.timezones):
                plans[campaign] = plan
    mailbox_pks = defaultdict(list)
    senders = Sender.objects.filter(campaign__in=plans).order_by("mailbox")
    for campaign_pk, mailbox_pk in senders.values_list("campaign", "mailbox"):
        mailbox_pks[campaign_pk].append(mailbox_pk)
    usages = usage_of(set().union(*mailbox_pks.values()), now)
    counted: Counted = {}
    for picker in (Due.follow_ups, Due.first_mails):
        for campaign, plan in plans.items():
            with _isolated(campaign):
                _send_rounds(campaign, plan, picker, mailbox_pks[campaign.pk], usages, counted, now)


def _run_flow(campaign: Campaign, plan: Plan, now: datetime) -> None:
    has_steps_without_mail = not all(step.spec.is_mail for step in plan.steps)
    for _ in range(ROUNDS):
        admitted = admit_waiting(campaign, now)
        if not (has_steps_without_mail and run_due_steps(campaign, now)) and not admitted:
            return


def _send_rounds(
    campaign: Campaign,
    plan: Plan,
    picker: Picker,
    mailbox_pks: list[int],
    usages: dict[int, MailboxUsage],
    counted: Counted,
    now: datetime,
) -> None:
    """Queue due mail. Check without a lock first, because on SQLite a lock blocks every writer."""
    for _ in range(ROUNDS):
        due = Due(campaign, plan, [usages[pk] for pk in mailbox_pks], now, counted)
        if not (picks := picker(due)):
            return
        picked = {pick.mailbox_pk for pick in picks}
        usages |= enqueue_due_steps(campaign, picker, picked, counted, now)


@contextmanager
def _isolated(campaign: Campaign) -> Iterator[None]:
    """Log and swallow an error, so that one campaign cannot block the others."""
    try:
        yield
    except Exception:
        logger.exception("Campaign %s could not be scheduled.", campaign.public_id)
