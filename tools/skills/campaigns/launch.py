"""Tools that preview, check and start a campaign."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from typing import Annotated, Self

from pydantic import Field

from outreach.campaigns import selectors
from outreach.campaigns.content.length_limits import TOO_LONG
from outreach.campaigns.leads.recipients import Addressee
from outreach.campaigns.models import Campaign, Lead
from outreach.campaigns.preflight import checks
from outreach.campaigns.preflight.sample_lead import sample_lead
from outreach.campaigns.sending import render
from outreach.contacts.selectors import get_contact
from outreach.errors import Conflict, Invalid, NotFound, Reason
from outreach.mail.outgoing import Mail
from policies.actions.launch import Launch, Resume
from policies.actions.step_test import StepTest
from policies.callers import Caller
from policies.gate.content_checks import check_ahead
from policies.locks import lock_campaign
from policies.models import Approval
from policies.permissions import Flag, Permission
from policies.review.campaign_requests import delete_batch_if_unused
from policies.review.stored_preflight import UnderWay, check_campaign
from policies.review.waiting_changes import frozen_plan, frozen_recipient, waiting_launch
from tools.arguments import Address, Id
from tools.content_flags import WithFlags
from tools.outputs import IfAny, Output, Personal
from tools.registry import tool
from tools.send_arguments import SendInput, SendOutcome
from tools.skills.campaigns.changes import OneCampaign, SkipInvalid, changing

NOBODY = Addressee(contact_pk=0, contact_id="", email="", timezone="", values={})


class PreviewCampaign(OneCampaign):
    lead_id: Id | None = None
    """From list_campaign_leads. By default the first mailable one."""
    contact_id: Id | None = None
    """Instead of `lead_id`: any contact, in the campaign or not."""
    mailbox_id: Id | None = None
    """One of its senders. By default the lead's own, or else the first."""
    step_id: Id | None = None
    """Only this step."""


class SendTest(SendInput):
    campaign_id: Id
    lead_id: Id | None = None
    """Whose mail to show, from list_campaign_leads. By default the first mailable one."""
    step: Annotated[int, Field(ge=1)] = 1
    """Counted from 1."""
    to: Address | None = None
    """A member's own address. By default the member who connected you, else the first admin."""


class PreflightCampaign(OneCampaign):
    skip_invalid_leads: bool = False
    """Check as if start_campaign were called with this option."""


class StartCampaign(SkipInvalid, OneCampaign):
    pass


class LetterView(Output):
    step_id: str
    number: int
    variant: str
    chosen: bool
    """Whether this is the variant that the lead gets."""
    from_name: str
    from_address: str
    reply_to: IfAny[str] = None
    subject: Personal[str]
    body: Personal[str]
    missing: list[str]
    """Fields with no value and no default. A mail that has any is never sent."""
    personal: bool
    """Whether it is the lead's own mail."""
    rationale: Personal[str]
    needs_mail: bool
    """True if the lead will wait at this step for set_lead_mails."""

    @classmethod
    def of(cls, letter: render.RenderedStep) -> Self:
        own = {
            "personal": bool(letter.own),
            "rationale": letter.own.rationale if letter.own else "",
        }
        mail = dict(letter.mail) | {"reply_to": letter.mail.reply_to or None}
        return cls.model_validate(vars(letter) | mail | own)


class Preview(Output):
    contact_id: str | None
    """Null if the campaign has no leads. The fields are then shown unfilled."""
    to: Personal[str]
    mails: list[LetterView]
    approval_id: IfAny[str] = None
    """The launch that is waiting. The mails are those it would send, without later edits."""


class HistoryView(Output):
    code: str
    """possible_opt_out, said_no, asked_for_later, has_outcome, unseen_reply or recently_mailed."""
    count: int
    emails: Personal[list[str]]
    """The first 200."""
    contact_ids: list[str]


class PreflightView(WithFlags):
    ready: bool
    """True if nothing blocks it.

    To learn if it needs approval, call start_campaign with dry_run.
    """
    problems: list[Reason]
    warnings: list[Reason]
    recipients: int
    """Leads who can be mailed."""
    history: list[HistoryView]
    """The recipients whom earlier mail speaks against. remove_campaign_leads leaves them out."""
    last_mail_on: date | None
    """A forecast that assumes no replies and no other campaign on its mailboxes."""
    percent_checked: IfAny[int] = None
    """Present while a large campaign is being checked. The other fields are then incomplete."""
    leads_read_at: IfAny[datetime] = None
    """When a large campaign's leads were read. start_campaign reads them again."""

    @classmethod
    def of_unfinished(cls, check: UnderWay) -> Self:
        """Clients that know only `ready` and `problems` must not take this for a result."""
        waiting = Reason(
            "check_running",
            f"The campaign is large, so it is checked in the background: {check.percent}% so far.",
            "Call preflight_campaign again in a few seconds.",
        )
        return cls(
            ready=False,
            problems=[*check.problems, waiting],
            warnings=[],
            recipients=0,
            history=[],
            last_mail_on=None,
            percent_checked=check.percent,
        )


@tool(skill="campaigns", needs={Permission.CAMPAIGN_READ})
def preview_campaign(caller: Caller, args: PreviewCampaign) -> Preview:
    """Show every step and variant exactly as one lead would get it, footer included. Nothing is
    sent. The filled-in text is personal data; get_campaign shows the bare templates."""
    campaign = selectors.get_campaign(caller.workspace, args.campaign_id)
    launch = waiting_launch(campaign, caller.now)
    plan = frozen_plan(launch) if launch else selectors.current_plan(campaign)
    if args.step_id:
        plan.step(args.step_id)
    if args.mailbox_id and args.mailbox_id not in plan.mailbox_ids:
        raise NotFound("That mailbox is not one of its senders.", "Call get_campaign for them.")
    recipient, own_mailbox_id = _preview_recipient(campaign, args, launch, caller.now)
    letters = render.preview_steps(campaign, plan, recipient, args.mailbox_id or own_mailbox_id)
    letters = [one for one in letters if args.step_id in (None, one.step_id)]
    if number := next((one.number for one in letters if one.too_long), None):
        raise Conflict(f"Step {number}: {TOO_LONG.message}", TOO_LONG.fix, code=TOO_LONG.code)
    return Preview(
        contact_id=recipient.contact_id or None,
        to=recipient.email,
        approval_id=launch.public_id if launch else None,
        mails=list(map(LetterView.of, letters)),
    )


@tool(skill="campaigns", needs={Permission.CAMPAIGN_READ, Permission.CONVERSATION_SEND}, sends=True)
def send_test(caller: Caller, args: SendTest) -> SendOutcome:
    """Mail one step to a member of the workspace, as a lead would get it.

    The lead gets nothing, and the unsubscribe link is a dummy. It needs the pii flag. Without
    approval it also needs a policy with `email.compose`. Read `result` as for compose_email.
    """
    caller.require_flags(Flag.PII)
    wanted = PreviewCampaign(campaign_id=args.campaign_id, lead_id=args.lead_id)
    preview = preview_campaign(caller, wanted)
    if not preview.to:
        raise Conflict("The campaign has no leads.", "Add one with add_campaign_leads.")
    shown = next((one for one in preview.mails if one.number == args.step and one.chosen), None)
    if shown is None:
        raise Invalid("step", "The campaign has no such mail.", "Call get_campaign for its steps.")
    if shown.missing or shown.needs_mail:
        lacks = f"a value for {', '.join(shown.missing)}" if shown.missing else "its own mail"
        raise Conflict(f"This lead lacks {lacks}, so it gets no mail.", "Choose another lead.")
    mail = Mail(to=preview.to, **shown.model_dump(include=set(Mail.model_fields)))
    return SendOutcome.submit(caller, StepTest.of(caller, mail, args.to), args)


def _preview_recipient(
    campaign: Campaign, args: PreviewCampaign, launch: Approval | None, now: datetime
) -> tuple[Addressee, str]:
    """Return the recipient to preview for, and the id of their assigned mailbox, if any."""
    leads = campaign.leads.exclude(status=Lead.Status.REMOVED).order_by("pk")
    if args.lead_id:
        if (lead := leads.filter(public_id=args.lead_id).first()) is None:
            raise NotFound("It has no lead with that id.", "Call list_campaign_leads for the ids.")
    elif args.contact_id:
        contact = get_contact(campaign.workspace, args.contact_id)
        if (lead := leads.filter(contact=contact).first()) is None:
            return Addressee.of_contact(contact), ""
    else:
        batch_id = launch.data["batch_id"] if launch else ""
        lead = sample_lead(campaign, selectors.current_plan(campaign), now, batch_id)
        if (lead := lead or leads.first()) is None:
            return NOBODY, ""
    return frozen_recipient(launch, lead), lead.mailbox.public_id if lead.mailbox else ""


@tool(skill="campaigns", needs={Permission.CAMPAIGN_READ})
def preflight_campaign(caller: Caller, args: PreflightCampaign) -> PreflightView:
    """Check a campaign without starting it.

    Returns every blocking problem and every warning, each with its fix, the `flags` of every
    lead's mail, and the expected date of its last mail. Over 10,000 mails are checked in the
    background: while the problem `check_running` is listed, call again.
    """
    campaign = selectors.get_campaign(caller.workspace, args.campaign_id)
    plan, skip = selectors.current_plan(campaign), args.skip_invalid_leads
    check = check_campaign(caller, campaign, plan, skip_invalid_leads=skip, with_flags=True)
    if isinstance(check, UnderWay):
        return PreflightView.of_unfinished(check)
    found = check.found
    return PreflightView(
        ready=not found.problems,
        problems=found.problems,
        warnings=[
            *found.warnings,
            *map(checks.history_warning, found.history),
            *check.overlap,
        ],
        history=[
            HistoryView(
                code=known.kind.value,
                count=known.count,
                emails=known.emails,
                contact_ids=known.contact_ids,
            )
            for known in found.history
        ],
        recipients=found.survey.mailable,
        last_mail_on=found.last_mail_on,
        leads_read_at=check.leads_read_at,
    ).with_flags(check.flags)


@contextmanager
def _staged_start(caller: Caller, args: StartCampaign) -> Iterator[Launch | Resume]:
    with changing(caller, args) as campaign:
        if campaign.is_launched:
            yield Resume.of(campaign, caller.actor)
            return
        skip = args.skip_invalid_leads
        launch = Launch.stage(campaign, caller.actor, caller.now, skip_invalid_leads=skip)
        with delete_batch_if_unused(caller.workspace, launch):
            check_ahead(caller, launch, dry_run=args.dry_run)
            yield launch


@tool(
    skill="campaigns",
    needs={Permission.CAMPAIGN_SEND},
    sends=True,
    idempotent=True,
    stage=_staged_start,
)
def start_campaign(caller: Caller, args: StartCampaign, action: Launch | Resume) -> SendOutcome:
    """Launch a draft, or resume a paused campaign.

    Read `result`: `executed` means it now sends on its schedule; `awaiting_approval` means nothing
    is sent until a person approves at `approval_url` (check with get_approval; editing the draft
    withdraws the request); `blocked` lists what to fix. Suppressed leads are skipped. Retrying is
    safe.
    """
    campaign = action.campaign_in(caller.workspace)
    lock_campaign(caller.actor, campaign)
    if campaign.status in (Campaign.Status.ACTIVE, Campaign.Status.COMPLETED):
        return SendOutcome.of_launched(campaign.public_id, args)
    return SendOutcome.submit(caller, action, args)
