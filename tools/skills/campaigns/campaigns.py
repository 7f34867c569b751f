"""Tools that read, create, pause and archive campaigns. None of them can cause mail."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from outreach.campaigns import selectors
from outreach.campaigns.content.plan import PlannedStep
from outreach.campaigns.content.schedule import Schedule
from outreach.campaigns.content.triggers_and_conditions import Condition, Reentry, Trigger
from outreach.campaigns.lifecycle import drafts, pause
from outreach.campaigns.models import Campaign, Mark
from outreach.errors import Reason
from outreach.health.campaigns import stalled_campaigns
from policies.callers import Caller
from policies.permissions import Permission
from policies.review.campaign_requests import withdraw_outdated
from tools.no_effect_warning import no_effect
from tools.outputs import IfAny, Output
from tools.paging import Page, PageInput, QuickRows
from tools.registry import tool
from tools.skills.campaigns.changes import OneCampaign
from tools.skills.campaigns.inputs import NewCampaign

READ, WRITE = {Permission.CAMPAIGN_READ}, {Permission.CAMPAIGN_WRITE}
SUMMARY_COLUMNS = (
    *("public_id", "name", "status", "created_at", "launched_at"),
    *("lead_counts", "answer_counts", "sent_count"),
)


class ListCampaigns(PageInput):
    status: Literal["draft", "active", "paused", "completed", "archived"] | None = None
    query: Annotated[str, Field(max_length=200)] | None = None
    """Text that the name contains."""


class PauseCampaign(OneCampaign):
    reason: Annotated[str, Field(max_length=500)] = ""
    """Visible to everyone who can see the campaign, so do not name a contact."""


class CampaignSummary(Output):
    campaign_id: str
    name: str
    status: str
    """`draft`, `active`, `paused`, `completed` (nothing is left to send) or `archived`."""
    leads: int
    sent: int
    replies: int
    bounces: int
    created_at: datetime
    launched_at: datetime | None
    problem: IfAny[Reason] = None
    """In list_campaigns and get_campaign: why its mailboxes stall it."""

    @classmethod
    def of(cls, campaign: Campaign, **more: Any) -> Self:
        return cls(
            campaign_id=campaign.public_id,
            name=campaign.name,
            status=campaign.status,
            leads=campaign.lead_count,
            sent=campaign.sent_count,
            replies=campaign.answer_counts.get(Mark.Kind.REPLY, 0),
            bounces=campaign.bounce_count,
            created_at=campaign.created_at,
            launched_at=campaign.launched_at,
            **more,
        )


class VariantView(Output):
    subject: str
    body: str
    weight: int


class StepView(VariantView):
    step_id: str
    number: int
    type: str
    wait_days: int
    wait_minutes: IfAny[int] = None
    only_if: IfAny[Condition] = None
    unless: IfAny[Condition] = None
    event: IfAny[str] = None
    timeout_minutes: IfAny[int] = None
    webhook_id: IfAny[str] = None
    variants: list[VariantView]
    personal: bool
    """True if it has no template, and each lead waits for its own mail."""
    held: bool
    """True while the step is not sent because a change to it awaits approval."""

    @classmethod
    def of(cls, step: PlannedStep, number: int, held: bool) -> Self:
        return cls(step_id=step.step_id, number=number, held=held, **step.spec.model_dump())


class SenderView(Output):
    mailbox_id: str
    email: str
    name: str


class CampaignView(CampaignSummary):
    steps: list[StepView]
    senders: list[SenderView]
    schedule: Schedule
    daily_limit: int | None
    stop_on_reply: bool
    stop_company_on_reply: bool
    trigger: Trigger | None
    exit_on: list[str]
    reentry: Reentry | None
    leads_by_status: dict[str, int]
    pause_code: str
    """`requested`, `bounce_rate`, `complaint_rate` or `grant_revoked`, while it is paused."""
    pause_reason: str

    @classmethod
    def read(cls, campaign: Campaign, problem: Reason | None = None) -> Self:
        plan = selectors.current_plan(campaign)
        held = set(campaign.steps.filter(holds__isnull=False).values_list("public_id", flat=True))
        return cls.of(
            campaign,
            steps=[StepView.of(s, n, s.step_id in held) for n, s in enumerate(plan.steps, 1)],
            **plan.model_dump(exclude={"steps"}),
            leads_by_status=campaign.lead_counts,
            problem=problem,
            pause_code=campaign.pause_code,
            pause_reason=campaign.pause_reason,
        )


class CampaignPage(Page):
    campaigns: list[CampaignSummary]


@tool(skill="campaigns", needs=READ)
def list_campaigns(caller: Caller, args: ListCampaigns) -> CampaignPage:
    """List campaigns, newest first, each with its status and totals. get_campaign shows one's
    steps and settings."""
    equal = {"workspace": caller.workspace.pk} | ({"status": args.status} if args.status else {})
    stalled = cache(partial(stalled_campaigns, caller.workspace, caller.now))

    def summary(row: Campaign) -> CampaignSummary:
        is_active = row.status == Campaign.Status.ACTIVE
        return CampaignSummary.of(row, problem=stalled().get(row.pk) if is_active else None)

    if args.query:
        named = Campaign.objects.filter(name__icontains=args.query, **equal)
        return CampaignPage.of(caller, args, named.only(*SUMMARY_COLUMNS), summary)
    return CampaignPage.of(caller, args, QuickRows(Campaign, SUMMARY_COLUMNS, equal), summary)


@tool(skill="campaigns", needs=READ)
def get_campaign(caller: Caller, args: OneCampaign) -> CampaignView:
    """Show a campaign: its steps with their ids, senders, schedule, leads by status, and why it is
    paused.

    Changes that await approval are not included.
    """
    campaign = selectors.get_campaign(caller.workspace, args.campaign_id)
    stalled = stalled_campaigns(caller.workspace, caller.now)
    return CampaignView.read(campaign, stalled.get(campaign.pk))


@tool(skill="campaigns", needs=WRITE, writes=True)
def create_campaign_draft(caller: Caller, args: NewCampaign) -> CampaignView:
    """Create a draft campaign, which sends nothing.

    Then call add_campaign_leads, preview_campaign, preflight_campaign and start_campaign.
    create_run does all of that in one call.
    """
    plan = args.plan(caller.workspace)
    return CampaignView.read(drafts.create_draft(caller.workspace, caller.author, args.name, plan))


@tool(skill="campaigns", needs=WRITE, writes=True, idempotent=True)
def pause_campaign(caller: Caller, args: PauseCampaign) -> CampaignSummary:
    """Pause a launched campaign at once, including its queued mail.

    This needs no approval, but resuming with start_campaign or editing it while paused may.
    """
    campaign = selectors.get_campaign(caller.workspace, args.campaign_id)
    if campaign.status == Campaign.Status.PAUSED:
        no_effect(caller, "The campaign is already paused.")
    pause.pause(campaign, caller.author, args.reason)
    return CampaignSummary.of(campaign)


@contextmanager
def _stage_archive(caller: Caller, args: OneCampaign) -> Iterator[Campaign]:
    yield selectors.get_campaign(caller.workspace, args.campaign_id)
    withdraw_outdated(caller.now, args.campaign_id)


@tool(skill="campaigns", needs=WRITE, destructive=True, idempotent=True, stage=_stage_archive)
def archive_campaign(caller: Caller, args: OneCampaign, campaign: Campaign) -> CampaignSummary:
    """End a campaign permanently and withdraw its approval requests.

    Its statistics remain and its unsubscribe links keep working. For a temporary stop, call
    pause_campaign.
    """
    if campaign.status == Campaign.Status.ARCHIVED:
        no_effect(caller, "The campaign is already archived.")
    pause.archive(campaign, caller.author)
    return CampaignSummary.of(campaign)
