"""Reads and changes whether a permit has ended, and who is responsible for it."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from outreach.accounts.models import Actor, Member, Role
from outreach.outbox.models import Permit

HALTED = Q(holder__revoked_at__isnull=False) | Q(holder__stopped_at__isnull=False)
"""Matches permits whose holder is revoked or stopped."""


def personal_permit(actor: Actor) -> Permit:
    """Write the permit for a held mail that a person releases in their own name."""
    return Permit.objects.create(
        workspace_id=actor.workspace_id,
        basis=Permit.Basis.PERSON,
        actor=actor,
        holder=actor,
        approver=actor,
    )


def halted_permits(campaign_id: str | OuterRef) -> QuerySet[Permit]:
    """Return the campaign's permits whose holder is revoked or stopped."""
    return Permit.objects.filter(HALTED, campaign_id=campaign_id)


def take_over(campaign_id: str, person: Actor) -> None:
    """Make a person responsible for the campaign's permits whose holder is revoked or stopped."""
    halted_permits(campaign_id).update(holder=person)


def approver_is_gone() -> Q:
    """Match sends that a person allowed who may no longer approve."""
    approvers = Member.objects.filter(actor=OuterRef("permit__approver"), user__is_active=True)
    return Q(permit__approver__isnull=False) & ~Q(Exists(approvers.exclude(role=Role.VIEWER)))
