"""Tools that compose a mail and read or cancel sends."""

from datetime import datetime
from typing import Annotated, Literal, Self

from django.db.models import QuerySet
from pydantic import Field

from outreach.accounts.lookup import find
from outreach.errors import Reason
from outreach.health.sends import with_lateness
from outreach.mail.outgoing import Attached, Mail
from outreach.mailboxes.selectors import get_mailbox
from outreach.outbox import cancel_and_hold
from outreach.outbox.models import Permit, Send
from outreach.outbox.reasons import reason_for
from outreach.outbox.selectors import sends_in, with_status
from policies.actions.mail import Compose
from policies.callers import Caller
from policies.default_mailbox import default_mailbox
from policies.file_access import attachable, people_behind
from policies.models import Answer, Approval
from policies.permissions import Permission
from tools.arguments import Address, Id, Input, OneLine
from tools.no_effect_warning import no_effect
from tools.outputs import Content, IfAny, Output, Personal, Untrusted
from tools.paging import Page, PageInput
from tools.registry import tool
from tools.send_arguments import MailInput, SendOutcome

Status = Literal["queued", "held", "sent", "failed", "unknown", "cancelled"]


class ComposeEmail(MailInput):
    to: Address
    """One plain address, such as name@example.com."""
    subject: Annotated[str, Field(min_length=1, max_length=500), OneLine]
    mailbox_id: Id | None = None
    """From list_mailboxes. By default the workspace's first mailbox that can send."""


class OneSend(Input):
    send_id: Id


class ListSends(PageInput):
    status: Status | None = None
    idempotency_key: Annotated[str, Field(min_length=1, max_length=255)] | None = None
    """Finds this credential's send if a call's response was lost."""


class SendSummary(Output):
    send_id: str
    status: str
    """`queued`, `held`, `sent`, `failed`, `cancelled`, or `unknown` when it may have arrived."""
    reason: Reason | None
    kind: str
    """`compose`, `reply` or `campaign`."""
    mailbox_id: str
    sandbox: bool
    to: Personal[str]
    cc: Personal[list[str]]
    subject: Content[str]
    message_id: str
    created_at: datetime
    due_at: datetime
    """When it will be sent or next retried."""
    sent_at: datetime | None
    late: IfAny[bool] = None
    """It should have left an hour ago."""

    @classmethod
    def of(cls, send: Send, **more: object) -> Self:
        mail = send.mail
        return cls.from_row(
            send,
            send_id=send.public_id,
            reason=reason_for(send),
            late=getattr(send, "is_late", False) or None,
            mailbox_id=send.mailbox.public_id,
            sandbox=send.mailbox.is_sandbox,
            to=mail.to,
            cc=list(mail.cc),
            subject=mail.subject,
            **more,
        )


class PermitView(Output):
    basis: str
    """`policy`, `approval`, or `person` when a member acted in their own name."""
    policy_id: str | None
    approval_id: str | None

    @classmethod
    def of(cls, permit: Permit) -> Self:
        ids = {"policy_id": permit.policy_id or None, "approval_id": permit.approval_id or None}
        return cls(basis=permit.basis, **ids)


class SendView(SendSummary):
    permit: IfAny[PermitView] = None
    """What allowed this mail."""
    body: Content[str]
    body_html: Content[str]
    attachments: Content[IfAny[list[Attached]]] = None
    reply_to: IfAny[str] = None
    edited: bool
    """A reviewer changed the mail before approving it. This is their version."""
    answers_message_id: IfAny[str] = None
    """For a reply, the message of its thread that it answers."""
    detail: Personal[Untrusted[str]]
    """The mail server's last response."""
    resent_at: IfAny[datetime] = None
    """When a member sent this failed mail again. Do not repeat it."""
    resent_as: IfAny[str] = None
    """The id of the new send. A campaign's mail has none."""
    dismissed_at: IfAny[datetime] = None
    """When a member dismissed this failure."""


class SendPage(Page):
    sends: list[SendSummary]


@tool(skill="inbox", needs={Permission.CONVERSATION_SEND}, sends=True)
def compose_email(caller: Caller, args: ComposeEmail) -> SendOutcome:
    """Send one new mail.

    Read `result`: `executed` means it is in the outbox (check with get_send); `awaiting_approval`
    means nothing is sent until a person approves at `approval_url` (check with get_approval);
    `blocked` means nobody may send it. Retrying is safe: the same mail to the same person within 24
    hours returns the first one.
    """
    if args.mailbox_id:
        mailbox = get_mailbox(caller.workspace, args.mailbox_id)
    else:
        mailbox = default_mailbox(caller)
    files = attachable(caller, args.attachment_ids or ())
    mail = Mail(
        **mailbox.sender_fields,
        to=args.to,
        cc=args.copies(args.to),
        subject=args.subject,
        body=args.body,
        body_html=args.body_html or "",
        attachments=tuple(file.attached for file in files),
    )
    send_at = args.checked_send_at(caller.now)
    action = Compose(
        mailbox_id=mailbox.public_id, mail=mail, send_at=send_at, concerns=people_behind(files)
    )
    return SendOutcome.submit(caller, action, args)


@tool(skill="inbox")
def get_send(caller: Caller, args: OneSend) -> SendView:
    """Show a send's status, the reason for it, and the final mail.

    `sent` means that the mail server accepted it. Never repeat an `unknown` send: it may have
    arrived.
    """
    send = _find(caller, args.send_id)
    mail = send.mail
    edited = Approval.objects.filter(send=send, edited_at__isnull=False).exists()
    answers = Answer.objects.filter(send=send).values_list("message__public_id", flat=True)
    return SendView.of(
        send,
        body=mail.body,
        body_html=mail.body_html,
        attachments=list(mail.attachments) or None,
        reply_to=mail.reply_to or None,
        permit=send.permit and PermitView.of(send.permit),
        edited=edited,
        detail=send.detail,
        answers_message_id=answers.first(),
        resent_at=send.resent_at,
        resent_as=send.resent_as or None,
        dismissed_at=send.dismissed_at,
    )


@tool(skill="inbox")
def list_sends(caller: Caller, args: ListSends) -> SendPage:
    """List sends, newest first: this credential's own, or with conversation_read the whole
    workspace's. Mail that awaits approval is not a send yet; see list_approvals."""
    sends = _visible(caller)
    if args.status:
        sends = with_status(sends, args.status)
    if args.idempotency_key:
        sends = sends.filter(actor=caller.actor, idempotency_key=args.idempotency_key)
    return SendPage.of(caller, args, sends, SendSummary.of)


@tool(skill="inbox", needs={Permission.CONVERSATION_SEND}, writes=True, idempotent=True)
def cancel_scheduled_send(caller: Caller, args: OneSend) -> SendSummary:
    """Cancel a queued or held send.

    Cancelling another credential's send also needs conversation_write. For mail that awaits
    approval, call withdraw_approval.
    """
    send = _find(caller, args.send_id)
    if send.actor_id != caller.actor.pk:
        caller.require(Permission.CONVERSATION_WRITE)
    if send.status == "cancelled":
        no_effect(caller, "The send is already cancelled.")
    cancel_and_hold.cancel_send(send, caller.author)
    return SendSummary.of(send)


def _visible(caller: Caller) -> QuerySet[Send]:
    sends = with_lateness(sends_in(caller.workspace), caller.now)
    if Permission.CONVERSATION_READ in caller.permissions:
        return sends
    return sends.filter(actor=caller.actor)


def _find(caller: Caller, send_id: str) -> Send:
    return find(_visible(caller), caller.workspace, send_id, "Call list_sends for the ids.")
