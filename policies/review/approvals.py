"""Creates approval requests and approves, denies, withdraws or expires each exactly once."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction

from outreach.accounts.ids import digest_of
from outreach.accounts.models import Member, User, Workspace
from outreach.errors import Conflict, Invalid, Problem, Reason
from outreach.events.audit import SYSTEM, Author, audit
from outreach.events.emit import emit
from outreach.mail.outgoing import Mail
from outreach.outbox import reasons
from policies.actions.base import Action, ExecutionContext
from policies.actions.campaign_base import CampaignAction
from policies.actions.kinds import action_of
from policies.actions.permits import key_expiry
from policies.callers import Caller
from policies.gate import spot_checks
from policies.gate.decisions import Decision, blocks_of
from policies.gate.request_facts import facts_of
from policies.locks import lock_actor
from policies.models import Approval
from policies.review.mails import applying, checking

MAX_NOTE_LENGTH = 2000
Status = Approval.Status


class Blocked(Problem):
    """The action is blocked, and even a reviewer cannot allow it."""

    code = "blocked"

    def __init__(self, blocks: list[Reason]) -> None:
        super().__init__(" ".join(block.message for block in blocks), blocks[0].fix)
        self.blocks = blocks


def request(caller: Caller, action: Action, decision: Decision) -> Approval:
    """Store an action for review. The gate calls this while it holds its locks."""
    assert caller.grant
    approval = Approval.objects.create(
        workspace=caller.workspace,
        created_at=caller.now,
        grant=caller.grant,
        kind=action.kind,
        version=action.version,
        data=action.model_dump(mode="json"),
        digest=action.digest,
        fingerprint=action.fingerprint(caller.workspace),
        idempotency_key=caller.idempotency_key,
        reasons=[asdict(reason) for reason in decision.reasons],
        sandbox=decision.policy_request.sandbox,
        campaign_id=decision.policy_request.campaign_id,
        spot_check_of=decision.policy,
        facts=facts_of(
            caller.workspace,
            decision.policy_request,
            flagged=bool(decision.findings and decision.findings.holds),
            spot_check=decision.policy is not None,
        ),
        expires_at=caller.now + settings.SENDSETS_APPROVAL_LIFETIME,
    )
    action.on_held(caller.workspace, approval.public_id)
    # So that its page opens at once. If this fails, the page checks the mails itself.
    transaction.on_commit(lambda: checking.check_soon(approval), robust=True)
    emit(
        approval.workspace_id,
        "approval.requested",
        actor_pk=caller.actor.pk,
        approval_id=approval.public_id,
    )
    return approval


def approve(
    approval: Approval,
    member: Member,
    by: Author,
    digest: str,
    now: datetime,
    seen: str = "",
    previewed: str = "",
) -> None:
    """Execute the request if `digest` matches what the reviewer saw. Approving twice sends once.

    Raises `Blocked` if the action is blocked. The request then stays open, unless a recipient is
    suppressed.
    """
    member.require_approver(approval.workspace_id, "decide on a request")
    action = action_of(approval)
    if isinstance(action, CampaignAction) and approval.status_at(now) == Status.PENDING:
        checking.ensure_checked(approval, action)
    with transaction.atomic():
        action = _lock(approval)
        if approval.status == Status.APPROVED:
            return
        _require_pending(approval, now)
        _require_seen(approval, digest)
        if seen and seen != action.surroundings(approval.workspace, approval.public_id, now):
            what = "campaign or the playbook" if approval.campaign_id else "conversation"
            raise Conflict(f"The {what} changed while you were reading.", "Read it again.")
        if action.permission not in approval.grant.permissions and not action.asked_by_system:
            raise Conflict("The credential that asked may no longer send.", "Deny the request.")
        actor = approval.grant.actor
        if (expires_at := key_expiry(actor)) and expires_at <= now and not action.asked_by_system:
            raise Conflict("The key that asked has expired.", "Deny the request.")
        blocks = blocks_of(action, actor, now)
        if not blocks:
            review = _finish_review(approval, action, member)
            approval.shown = action.snapshot(approval.workspace, previewed) | review
            context = ExecutionContext(
                actor,
                now,
                approval.public_id,
                approval.idempotency_key,
                seen=seen,
                approver=member.actor,
                outlives_key=any(r["code"] == reasons.KEY_EXPIRED.code for r in approval.reasons),
            )
            approval.send, approval.created = action.execute(context), context.created
            _close(approval, Status.APPROVED, by, now, user=member.user)
            withdraw_rivals(action, approval.workspace, approval.public_id, by, now)
            return
        if reasons.SUPPRESSED in blocks:
            _drop(approval, action, Status.DENIED, by, now, reasons.SUPPRESSED.message)
    raise Blocked(blocks)


def _finish_review(approval: Approval, action: Action, member: Member) -> dict[str, Any]:
    """Carry out the decisions on a campaign's single mails, and return the record of the review."""
    if not isinstance(action, CampaignAction):
        return {}
    tally = applying.require_decided(approval, action, member.user)
    applying.apply_decisions(approval, action)
    return {"review": asdict(tally)} if tally.mails else {}


@transaction.atomic
def edit(
    approval: Approval, member: Member, by: Author, digest: str, mail: Mail, now: datetime
) -> None:
    """Replace the mail of an open request. It gets a new digest and still needs approval.

    The fingerprint is unchanged, so that the agent's retry of its original text finds this request.
    """
    action = lock_for_editing(approval, member, digest, now)
    edited = action.with_mail(mail)
    if edited == action:
        return
    if blocks := edited.check(approval.workspace, now):
        raise Blocked(blocks)
    if (before := action.describe().mail) and not approval.original:
        approval.original = before.model_dump(include={"to", "subject", "body", "body_html"})
        approval.save(update_fields=["original"])
    save_edit(approval, edited, member, by, now)


def lock_for_editing(
    approval: Approval, member: Member, digest: str | None, now: datetime
) -> Action:
    """Lock an open request that this member may edit and has seen, and return its action."""
    member.require_approver(approval.workspace_id, "decide on a request")
    action = _lock(approval)
    _require_pending(approval, now)
    _require_seen(approval, approval.digest if digest is None else digest)
    return action


def save_edit(
    approval: Approval, edited: Action, member: Member, by: Author, now: datetime
) -> None:
    """Replace the action of a request that `lock_for_editing` has locked."""
    digest = approval.digest
    approval.data, approval.digest = edited.model_dump(mode="json"), edited.digest
    approval.version, approval.edited_at = edited.version, now
    approval.save(update_fields=["version", "data", "digest", "edited_at"])
    details = {"before": digest, "digest": edited.digest, "reviewer": member.user.public_id}
    audit(approval.workspace_id, by, "approval.edited", approval.public_id, **details)


@transaction.atomic
def deny(approval: Approval, member: Member, by: Author, note: str, now: datetime) -> None:
    """Deny a request, with a note that its agent can read."""
    member.require_approver(approval.workspace_id, "decide on a request")
    if len(note) > MAX_NOTE_LENGTH:
        raise Invalid("note", f"It has more than {MAX_NOTE_LENGTH} characters.", "Shorten it.")
    action = _lock(approval)
    if approval.status != Status.DENIED:
        _require_pending(approval, now)
        _drop(approval, action, Status.DENIED, by, now, note, member.user)
        spot_checks.suspend(approval, by, now)


@transaction.atomic
def withdraw(approval: Approval, by: Author, now: datetime, note: str = "") -> None:
    """Withdraw a request if it is still open. `approval` is updated with the outcome."""
    action = _lock(approval)
    if approval.status_at(now) == Status.PENDING:
        _drop(approval, action, Status.WITHDRAWN, by, now, note)


def withdraw_rivals(
    action: Action, workspace: Workspace, approval_id: str, by: Author, now: datetime
) -> None:
    """Call after executing `action`, under its lock, which its rivals share.

    Their actors are not locked, because that would break the lock order.
    """
    for rival in action.rivals(workspace, approval_id, now):
        note = "Another reply to the same message was sent instead."
        _drop(rival, action_of(rival), Status.WITHDRAWN, by, now, note)


def expire_overdue(now: datetime) -> None:
    for approval in Approval.objects.filter(status=Status.PENDING, expires_at__lte=now):
        with transaction.atomic():
            action = _lock(approval)
            if approval.status == Status.PENDING:
                _drop(approval, action, Status.EXPIRED, SYSTEM, approval.expires_at)


def _lock(approval: Approval) -> Action:
    """Take the locks in the standard order, reload `approval` and return its action."""
    actor = lock_actor(approval.grant.actor)
    action_of(approval).lock(actor.workspace)
    rows = Approval.objects.select_for_update(no_key=True, of=["self"]).select_related("grant")
    approval.refresh_from_db(from_queryset=rows)
    approval.grant.actor, approval.workspace = actor, actor.workspace
    return action_of(approval)


def _require_pending(approval: Approval, now: datetime) -> None:
    if (status := approval.status_at(now)) != Status.PENDING:
        raise Conflict(f"This request is {status}.", "There is nothing left to decide.")


def _require_seen(approval: Approval, digest: str) -> None:
    stored = digest_of([approval.kind, approval.version, approval.data])
    if not digest == approval.digest == stored:
        raise Conflict("This request is not the one you saw.", "Reload it and read it again.")


def _drop(
    approval: Approval,
    action: Action,
    status: Status,
    by: Author,
    now: datetime,
    note: str = "",
    user: User | None = None,
) -> None:
    approval.note = note
    action.on_dropped(approval.workspace, approval.public_id)
    _close(approval, status, by, now, user)


def _close(
    approval: Approval, status: Status, by: Author, now: datetime, user: User | None
) -> None:
    approval.status, approval.decided_at, approval.decided_by = status, now, user
    approval.save(
        update_fields=["status", "decided_at", "decided_by", "note", "send", "created", "shown"]
    )
    change = f"approval.{status}"
    send_id = approval.send and approval.send.public_id
    audit(
        approval.workspace_id,
        by,
        change,
        approval.public_id,
        digest=approval.digest,
        reviewer=user and user.public_id,
        send=send_id,
    )
    emit(
        approval.workspace_id,
        change,
        actor_pk=approval.grant.actor_id,
        approval_id=approval.public_id,
        send_id=send_id,
    )
