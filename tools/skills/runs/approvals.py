"""Tools that read and withdraw a credential's own approval requests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from django.db.models import Q, QuerySet
from django.utils import timezone

from outreach.accounts.lookup import find
from outreach.errors import Conflict, Reason
from outreach.events.waiting import Condition
from outreach.outbox.reasons import NEWER_MAIL
from policies.actions.kinds import action_of
from policies.actions.reply import Reply
from policies.callers import Caller
from policies.gate.decisions import Result
from policies.models import Approval, MailDecision
from policies.review import approvals
from tools.arguments import Id, Input
from tools.endpoints.waiting import WaitSeconds
from tools.no_effect_warning import no_effect
from tools.outputs import Content, IfAny, Output, Personal
from tools.paging import Page, PageInput
from tools.registry import tool

MAX_DECISIONS = 1000


class OneApproval(Input):
    approval_id: Id


class GetApproval(OneApproval):
    wait_seconds: WaitSeconds = 0
    """While it is pending, wait this long. It returns as soon as there is a decision."""


class ListApprovals(PageInput):
    status: Literal["pending", "approved", "denied", "expired", "withdrawn"] | None = None


class MailUnderReview(Output):
    mailbox_id: str
    to: Personal[str]
    cc: Personal[list[str]]
    subject: Content[str]
    send_at: datetime | None


class DecidedMail(Output):
    email: Personal[str]
    contact_id: str
    step: int
    note: str
    """The reviewer's reason, if they gave one."""
    flags: list[str]
    """The codes of the flags that it had."""
    subject: Personal[str | None]
    """After an edit."""
    body: Personal[str | None]

    @classmethod
    def of(cls, decision: MailDecision) -> Self:
        edited = decision.choice == MailDecision.Choice.EDITED
        return cls.from_row(
            decision,
            contact_id=decision.contact.public_id,
            subject=(decision.subject or decision.original_subject) if edited else None,
            body=decision.body if edited else None,
        )


class ApprovalView(Output):
    approval_id: str
    status: str
    """`pending`, `approved`, `denied`, `expired` or `withdrawn`."""
    kind: str
    reasons: list[Reason]
    """Why it was held."""
    note: str
    """The reviewer's note to you."""
    edited: bool
    """A reviewer changed it. get_send shows the final text of a single mail."""
    edited_mails: IfAny[list[DecidedMail]] = None
    """From get_approval, for a campaign: the first 1,000 mails that a reviewer rewrote."""
    left_out_mails: IfAny[list[DecidedMail]] = None
    """Likewise, those that a reviewer left out. They are not sent."""
    mails_opened: IfAny[int] = None
    """How many of a campaign's mails the approver opened in full."""
    approval_url: str
    result: IfAny[Result] = None
    """`executed`, once approved."""
    send_id: IfAny[str] = None
    campaign_id: IfAny[str] = None
    step_id: IfAny[str] = None
    """The step that it added, once approved."""
    mail: IfAny[MailUnderReview] = None
    sandbox: bool
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None

    @classmethod
    def of(cls, approval: Approval, now: datetime) -> Self:
        view = cls.from_row(
            approval,
            approval_id=approval.public_id,
            status=approval.status_at(now),
            edited=approval.edited_at is not None,
            approval_url=approval.url,
            result=Result.EXECUTED if approval.status == Approval.Status.APPROVED else None,
            send_id=approval.send.public_id if approval.send else None,
            campaign_id=approval.campaign_id or None,
            step_id=approval.created.get("step_id"),
            mails_opened=approval.shown.get("review", {}).get("opened"),
        )
        action = action_of(approval)
        is_open_reply = view.status == Approval.Status.PENDING and isinstance(action, Reply)
        if is_open_reply and NEWER_MAIL not in view.reasons:
            # This one can arise after the request was made.
            view.reasons[:0] = {NEWER_MAIL}.intersection(action.holds(approval.workspace, now))
        described = action.describe()
        if mail := described.mail:
            view.mail = MailUnderReview(
                mailbox_id=described.mailbox_id,
                to=mail.to,
                cc=list(mail.cc),
                subject=mail.subject,
                send_at=described.send_at,
            )
        return view


class ApprovalPage(Page):
    approvals: list[ApprovalView]


@dataclass(frozen=True)
class NoLongerPending(Condition):
    approval_pk: int

    @classmethod
    def met_among(cls, conditions: Sequence[Self]) -> Iterator[Self]:
        rows = Approval.objects.filter(pk__in={each.approval_pk for each in conditions})
        closed = rows.exclude(status=Approval.Status.PENDING, expires_at__gt=timezone.now())
        return map(cls, closed.values_list("pk", flat=True))


def _decision(caller: Caller, args: GetApproval) -> NoLongerPending | None:
    approval = _find(caller, args.approval_id)
    is_pending = approval.status_at(caller.now) == Approval.Status.PENDING
    return NoLongerPending(approval.pk) if is_pending else None


@tool(skill="runs", waits_for=_decision)
def get_approval(caller: Caller, args: GetApproval) -> ApprovalView:
    """Get the decision on one of this credential's approval requests.

    If `approved`, it has the `send_id` or `campaign_id`; if `denied`, the reviewer's `note`. Only a
    person can approve, so while it is `pending`, share `approval_url` and call again with
    `wait_seconds`.
    """
    approval = _find(caller, args.approval_id)
    view = ApprovalView.of(approval, caller.now)
    if approval.campaign_id:
        view.edited_mails = _decided(approval, MailDecision.Choice.EDITED)
        view.left_out_mails = _decided(approval, MailDecision.Choice.LEFT_OUT)
    return view


def _decided(approval: Approval, choice: str) -> list[DecidedMail]:
    rows = approval.mail_decisions.filter(choice=choice).select_related("contact").order_by("pk")
    return [DecidedMail.of(row) for row in rows[:MAX_DECISIONS]]


@tool(skill="runs")
def list_approvals(caller: Caller, args: ListApprovals) -> ApprovalPage:
    """List this credential's requests for approval, newest first."""
    rows = _own(caller)
    overdue = Q(status=Approval.Status.PENDING, expires_at__lte=caller.now)
    if args.status == "expired":
        rows = rows.filter(Q(status=args.status) | overdue)
    elif args.status:
        rows = rows.filter(status=args.status).exclude(overdue)
    return ApprovalPage.of(caller, args, rows, lambda row: ApprovalView.of(row, caller.now))


@tool(skill="runs", writes=True, idempotent=True)
def withdraw_approval(caller: Caller, args: OneApproval) -> ApprovalView:
    """Withdraw one of this credential's pending requests, so that nobody can approve it."""
    approval = _find(caller, args.approval_id)
    if approval.status == Approval.Status.WITHDRAWN:
        no_effect(caller, "The request is already withdrawn.")
    approvals.withdraw(approval, caller.author, caller.now)
    if (status := approval.status_at(caller.now)) != Approval.Status.WITHDRAWN:
        raise Conflict(
            f"This request is already {status}.",
            "What was approved can still be stopped with cancel_scheduled_send or pause_campaign.",
        )
    return ApprovalView.of(approval, caller.now)


def _own(caller: Caller) -> QuerySet[Approval]:
    return Approval.objects.filter(grant__actor=caller.actor).select_related("send")


def _find(caller: Caller, approval_id: str) -> Approval:
    return find(_own(caller), caller.workspace, approval_id, "Call list_approvals for the ids.")
