"""Queries that look up campaigns, leads and a campaign's current plan."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet

from outreach.accounts.lookup import find, find_quickly
from outreach.accounts.models import Workspace
from outreach.campaigns.content.plan import Plan, PlannedSender, PlannedStep
from outreach.campaigns.models import NEEDS_MAIL, Batch, Campaign, Lead, LeadMail, Sender
from outreach.outbox.permits import halted_permits

CHUNK = 500
Row = TypeVar("Row", bound=Model)


def get_campaign(workspace: Workspace, campaign_id: str) -> Campaign:
    return find_quickly(Campaign, workspace, campaign_id, "Call list_campaigns for the ids.")


def get_lead(workspace: Workspace, lead_id: str) -> Lead:
    leads = Lead.objects.select_related("campaign", "contact", "mailbox")
    return find(leads, workspace, lead_id, "Call list_campaign_leads for the ids.")


def get_batch(workspace: Workspace, batch_id: str) -> Batch:
    return find_quickly(Batch, workspace, batch_id, "Make the request again.")


def sending_campaigns() -> QuerySet[Campaign]:
    """Return active campaigns that no stop switch, revocation or missing postal address blocks."""
    return (
        Campaign.objects.filter(status=Campaign.Status.ACTIVE, workspace__stopped_at=None)
        .exclude(workspace__postal_address="")
        .exclude(Exists(halted_permits(OuterRef("public_id"))))
    )


def current_plan(campaign: Campaign) -> Plan:
    """Return the current plan. A draft uses its mailboxes' current names and signatures."""
    identity = (f"mailbox__{name}" for name in ("public_id", "email", "name", "signature"))
    senders = campaign.senders.select_related("mailbox")
    return plan_with(campaign, senders.only("campaign", "name", "signature", *identity))


def plan_with(campaign: Campaign, stored_senders: Iterable[Sender]) -> Plan:
    """Return the current plan with only these of its senders, of which it may have 1,000."""
    senders = []
    for sender in stored_senders:
        frozen = {"name": sender.name, "signature": sender.signature}
        planned = PlannedSender.of(sender.mailbox)
        senders.append(planned.model_copy(update=frozen) if campaign.is_launched else planned)
    return Plan(
        steps=[
            PlannedStep(step_id=step.public_id, position=step.position, spec=step.spec)
            for step in campaign.live_steps
        ],
        senders=sorted(senders, key=lambda sender: sender.email),
        schedule=campaign.schedule,
        daily_limit=campaign.daily_limit,
        trigger=campaign.trigger,
        exit_on=campaign.exit_on or [],
        reentry=campaign.reentry,
        stop_on_reply=campaign.stop_on_reply,
        stop_company_on_reply=campaign.stop_company_on_reply,
    )


def own_mails(
    campaign: Campaign, contact_pks: Collection[int], batch: Batch | None = None
) -> defaultdict[int, dict[str, LeadMail]]:
    """Return these contacts' own mails by contact and step id. Those staged in `batch` win."""
    rows = LeadMail.objects.filter(
        Q(batch=None) | Q(batch=batch), campaign=campaign, contact__in=contact_pks
    ).annotate(step_public_id=F("step__public_id"))
    found: defaultdict[int, dict[str, LeadMail]] = defaultdict(dict)
    for mail in sorted(rows, key=lambda mail: mail.batch_id or 0):
        found[mail.contact_id][mail.step_public_id] = mail
    return found


def needing_mail(campaign: Campaign) -> QuerySet[Lead]:
    """Return the leads whose next step waits for a mail that nobody has written yet."""
    if campaign.is_launched:
        waiting = (Lead.Status.NEW, Lead.Status.WAITING)
        return campaign.leads.filter(status__in=waiting, reason=NEEDS_MAIL)
    first = campaign.steps.order_by("position").first()
    if first is None or not first.spec.personal:
        return campaign.leads.none()
    written = LeadMail.objects.filter(contact=OuterRef("contact"), step=first, batch=None)
    return campaign.leads.exclude(Exists(written))


def in_chunks(rows: QuerySet[Row]) -> Iterator[list[Row]]:
    """Yield rows in chunks by keyset, so that no cursor or transaction stays open between them."""
    after = 0
    while chunk := list(rows.filter(pk__gt=after).order_by("pk")[:CHUNK]):
        after = chunk[-1].pk
        yield chunk
