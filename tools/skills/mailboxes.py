"""The tools of the `mailboxes` skill."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Self

from pydantic import Field

from outreach.errors import Reason
from outreach.health import mailboxes as fleet
from outreach.mailboxes import editing, pausing, selectors
from outreach.mailboxes.checks import mailbox_check
from outreach.mailboxes.checks.findings import Finding
from outreach.mailboxes.models import MAX_DAILY_LIMIT, MAX_GAP, MAX_SIGNATURE, Mailbox
from outreach.mailboxes.sessions import max_mail_size
from policies import mailbox_pace
from policies.callers import Caller
from policies.permissions import Permission
from policies.review.waiting_changes import about_mailbox
from tools.arguments import Id, Input, OneLine
from tools.no_effect_warning import warn_if_same
from tools.outputs import IfAny, Output
from tools.paging import Page, PageInput, read_page
from tools.registry import tool

Tag = Annotated[str, Field(max_length=editing.MAX_TAG_LENGTH)]


class MailboxInput(Input):
    mailbox_id: Id


class ListMailboxes(PageInput):
    tag: Tag | None = None


class CheckMailbox(MailboxInput):
    dkim_selector: Annotated[str, Field(max_length=127)] | None = None
    """Needed only if the domain's DKIM key is not found under the usual selectors."""


class PauseMailbox(MailboxInput):
    reason: Annotated[str, Field(max_length=500)] | None = None
    """Shown to staff."""


class UpdateMailbox(MailboxInput):
    name: Annotated[str, Field(max_length=200), OneLine] | None = None
    signature: Annotated[str, Field(max_length=MAX_SIGNATURE)] | None = None
    tags: Annotated[list[Tag], Field(max_length=editing.MAX_TAGS)] | None = None
    """Replaces all of its tags. No campaign's senders change."""
    daily_limit: Annotated[int, Field(ge=0, le=MAX_DAILY_LIMIT)] | None = None
    """Campaign mails a day, over all campaigns."""
    min_gap: Annotated[int, Field(ge=0, le=MAX_GAP)] | None = None
    """Seconds between campaign mails."""
    ramp: bool | None = None
    """Start at 10 a day and gain 5 a day."""


class CheckView(Output):
    mailbox_id: str
    healthy: bool
    """False if any finding is `failed`."""
    findings: list[Finding]
    checked_at: datetime


class MailboxView(Output):
    mailbox_id: str
    email: str
    name: str
    signature: str
    tags: list[str]
    reply_to: str | None
    """The mailbox to which replies go instead. Only an admin sets it, in the dashboard."""
    status: str
    """`active`, `paused`, `reconnect` when its login no longer works, or `disconnected`."""
    status_reason: str
    health: str
    """`reconnect`, `server_failing`, `unreadable`, `paused`, `ok` or `disconnected`."""
    problem: str | None
    resumes_at: datetime | None
    """When a pause for the provider's quota ends automatically."""
    sandbox: bool
    """Its mail stays in the dashboard and reaches nobody."""
    max_mail_size: int
    """In bytes, after encoding, which makes a file 37% larger."""
    reads_replies: bool
    last_read_at: datetime | None
    daily_limit: int
    """Campaign mails a day, over all campaigns."""
    min_gap: int
    """Seconds between campaign mails."""
    ramp: bool
    used_today: int
    """Campaign mails in the last 24 hours, queued ones included."""
    limit_today: int
    """Lower than `daily_limit` during the ramp."""
    sent_7d: int
    replies_7d: int
    bounces_7d: int

    @classmethod
    def read(cls, caller: Caller, mailbox: Mailbox) -> Self:
        row = fleet.mailboxes_with_health(caller.workspace, caller.now).get(pk=mailbox.pk)
        return cls.of(row, fleet.use_of(caller.workspace, [row.pk], caller.now)[row.pk])

    @classmethod
    def of(cls, mailbox: Mailbox, use: fleet.Use) -> Self:
        return cls.from_row(
            mailbox,
            mailbox_id=mailbox.public_id,
            reply_to=mailbox.reply_to.email if mailbox.reply_to else None,
            sandbox=mailbox.is_sandbox,
            max_mail_size=max_mail_size(mailbox),
            health=fleet.health_of(mailbox),
            problem=fleet.problem_of(mailbox) or None,
            **asdict(use),
        )


class EditedMailbox(MailboxView):
    warnings: IfAny[list[Reason]] = None
    """`request_waiting`: a request that waits for approval would still send the earlier details."""


class MailboxPage(Page):
    mailboxes: list[MailboxView]


@tool(skill="mailboxes", needs={Permission.MAILBOX_READ})
def list_mailboxes(caller: Caller, args: ListMailboxes) -> MailboxPage:
    """List the sending mailboxes with their tags, use and health, worst first.

    Only an `active` one sends. A person connects new ones in the dashboard or on the command line.
    """
    rows = fleet.mailboxes_with_health(caller.workspace, caller.now)
    if args.tag:
        rows = selectors.with_tag(rows, args.tag)
    # One more than the page holds shows whether another follows.
    nearest, _ = read_page(rows.only("pk"), args.cursor, args.limit + 1, fleet.WORST_FIRST)
    pks = [mailbox.pk for mailbox in nearest]
    use = fleet.use_of(caller.workspace, pks, caller.now)
    return MailboxPage.of(
        caller,
        args,
        rows.filter(pk__in=pks).select_related("reply_to"),
        lambda mailbox: MailboxView.of(mailbox, use[mailbox.pk]),
        order=fleet.WORST_FIRST,
    )


@tool(skill="mailboxes", needs={Permission.MAILBOX_READ})
def get_mailbox(caller: Caller, args: MailboxInput) -> MailboxView:
    """Show one mailbox: its status and the reason for it, its sender name, tags, pace and use."""
    return MailboxView.read(caller, selectors.get_mailbox(caller.workspace, args.mailbox_id))


@tool(skill="mailboxes", needs={Permission.MAILBOX_READ}, open_world=True)
def check_mailbox(caller: Caller, args: CheckMailbox) -> CheckView:
    """Test a mailbox's SMTP and IMAP logins and its domain's SPF, DKIM and DMARC records. No mail
    is sent. A finding is `ok`, `warning`, `failed`, or `unknown` when DNS could not be reached,
    and says how to fix it."""
    mailbox = selectors.get_mailbox(caller.workspace, args.mailbox_id)
    checkup = mailbox_check.check_mailbox(mailbox, caller.now, args.dkim_selector)
    return CheckView(
        mailbox_id=mailbox.public_id,
        healthy=all(finding["status"] != "failed" for finding in checkup.findings),
        findings=checkup.findings,
        checked_at=checkup.checked_at,
    )


@tool(skill="mailboxes", needs={Permission.MAILBOX_WRITE}, writes=True, idempotent=True)
def pause_mailbox(caller: Caller, args: PauseMailbox) -> MailboxView:
    """Stop all mail from a mailbox. Queued mail waits until resume_mailbox."""
    mailbox = selectors.get_mailbox(caller.workspace, args.mailbox_id)
    before = MailboxView.read(caller, mailbox)
    pausing.pause_mailbox(mailbox, caller.author, args.reason or "Paused on request.")
    return warn_if_same(
        caller, before, MailboxView.read(caller, mailbox), "The mailbox already sends nothing."
    )


@tool(skill="mailboxes", needs={Permission.MAILBOX_WRITE}, writes=True, idempotent=True)
def resume_mailbox(caller: Caller, args: MailboxInput) -> MailboxView:
    """End a pause that this credential started with pause_mailbox. Other pauses need an admin."""
    mailbox = selectors.get_mailbox(caller.workspace, args.mailbox_id)
    before = MailboxView.read(caller, mailbox)
    pausing.resume_mailbox(mailbox, caller.author, caller.now, only_own_pause=caller.member is None)
    return warn_if_same(
        caller, before, MailboxView.read(caller, mailbox), "The mailbox is already active."
    )


@tool(skill=None, needs={Permission.MAILBOX_WRITE}, writes=True, idempotent=True)
def update_mailbox(caller: Caller, args: UpdateMailbox) -> EditedMailbox:
    """Change a mailbox's sender name, signature, tags or pace.

    Launched campaigns keep their approved name and signature. If a campaign that is launched or
    awaits approval uses the mailbox, you can slow it down, but only a person can speed it up.
    """
    mailbox = selectors.get_mailbox(caller.workspace, args.mailbox_id)
    changes = args.model_dump(exclude={"mailbox_id"}, exclude_none=True)
    before = MailboxView.read(caller, mailbox)
    editing.update_mailbox(
        mailbox, caller.author, may_speed_up=mailbox_pace.may_speed_up(caller, mailbox), **changes
    )
    after = MailboxView.read(caller, mailbox)
    warn_if_same(caller, before, after, "The mailbox already has these settings.")
    warnings = about_mailbox(mailbox, caller.now)
    return EditedMailbox(**dict(after), warnings=warnings or None)
