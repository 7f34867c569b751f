"""Launches, resumes and changes a campaign once the gate allows it. Each is one short write."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from outreach.accounts.models import Actor
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.leads import store_personal_mails
from outreach.campaigns.leads.batches import activate_batch_chunk, mailable_rows
from outreach.campaigns.leads.status import cancel_queued_sends
from outreach.campaigns.lifecycle.save_plan import save_plan
from outreach.campaigns.locks import locked
from outreach.campaigns.models import Batch, Campaign, LeadMail
from outreach.campaigns.permits.held_mail import recheck_held_mail
from outreach.campaigns.permits.reach import cover
from outreach.campaigns.states import LAUNCHED, move, require
from outreach.errors import Conflict
from outreach.events.emit import emit
from outreach.outbox.models import Permit
from outreach.outbox.permits import take_over

Status = Campaign.Status


def launch(campaign: Campaign, plan: Plan, batch: Batch, permit: Permit, now: datetime) -> None:
    """Start a draft with exactly this plan and these recipients."""
    with locked(campaign):
        require(campaign, Status.DRAFT)
        save_plan(campaign, plan, permit)
        campaign.launched_at = now
        _activate(campaign, now)
        _switch_on(campaign, batch, permit, now)


def resume(campaign: Campaign, actor: Actor, now: datetime) -> None:
    """Resume it, and count its bounce and complaint rates from now.

    A person takes over the permits of revoked and stopped actors. An agent takes over nothing.
    """
    with locked(campaign):
        require(campaign, Status.PAUSED)
        if actor.kind == Actor.Kind.PERSON:
            take_over(campaign.public_id, actor)
            recheck_held_mail(campaign, now)
        _activate(campaign, now)


def change(
    campaign: Campaign, plan: Plan, permit: Permit, paid_for: QuerySet[Any, str], now: datetime
) -> None:
    """Replace a launched campaign's plan. Queued mail is cancelled and rendered again."""
    with locked(campaign):
        require(campaign, *LAUNCHED)
        if not permit.is_held_by_person:
            cover(campaign, permit, paid_for)
        recheck_held_mail(campaign, now)
        save_plan(campaign, plan, permit)
        cancel_queued_sends(campaign.sends.all())
        _record_change(campaign)


def add_batch(campaign: Campaign, batch: Batch, permit: Permit, now: datetime) -> None:
    """Add a batch of new or refreshed leads to a launched campaign."""
    with locked(campaign):
        require(campaign, *LAUNCHED)
        _record_change(campaign)
        _switch_on(campaign, batch, permit, now)


def set_mails(campaign: Campaign, batch: Batch, permit: Permit, now: datetime) -> None:
    """Put a batch of mails for existing leads into effect."""
    with locked(campaign):
        require(campaign, *LAUNCHED)
        cover(campaign, permit, mailable_rows(batch).values_list("email", flat=True))
        left_out = batch.mails.exclude(contact__in=mailable_rows(batch).values("contact"))
        left_out.update(review=LeadMail.Review.LEFT_OUT)
        batch.state, batch.permit = Batch.State.ADMITTED, permit
        batch.save(update_fields=["state", "permit"])
        contact_pks = store_personal_mails.contacts_of(batch)
        store_personal_mails.put_into_effect(batch, contact_pks)
        batch.rows.all().delete()
        store_personal_mails.reschedule(campaign, contact_pks, now)
        recheck_held_mail(campaign, now)
        emit(campaign.workspace_id, "campaign.changed", campaign_id=campaign.public_id)


def _activate(campaign: Campaign, now: datetime) -> None:
    move(campaign, Status.ACTIVE)
    campaign.resumed_at = now
    campaign.pause_code = campaign.pause_reason = campaign.paused_by = ""


def _record_change(campaign: Campaign) -> None:
    if campaign.status == Status.COMPLETED:
        move(campaign, Status.ACTIVE)
    emit(campaign.workspace_id, "campaign.changed", campaign_id=campaign.public_id)


def _switch_on(campaign: Campaign, batch: Batch, permit: Permit, now: datetime) -> None:
    staged = campaign.batches.filter(pk=batch.pk, state=Batch.State.STAGED)
    if not staged.update(state=Batch.State.ON, permit=permit):
        raise Conflict("These recipients are no longer staged.", "Make the request again.")
    # Activate the first chunk now, so a small batch appears at once. The scheduler does the rest.
    activate_batch_chunk(campaign, now)
