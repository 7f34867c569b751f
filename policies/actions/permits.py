"""Writes the permit for an action that the gate allowed."""

from datetime import datetime
from typing import Any

from outreach.accounts import quick_queries, quick_writes
from outreach.accounts.models import Actor
from outreach.outbox import reasons
from outreach.outbox.models import Permit
from policies.actions.base import ExecutionContext
from policies.models import SendPolicy


def campaign_permit(context: ExecutionContext, campaign_id: str, *, lets_in: bool) -> Permit:
    policy = context.policy
    mailboxes = policy.policymailbox_set.values_list("mailbox", flat=True) if policy else []
    return _write(
        context,
        campaign_id=campaign_id,
        lets_in=lets_in,
        mailbox_pks=sorted(mailboxes),
        daily_limit=policy.max_recipients_per_day if policy and lets_in else None,
    )


def mail_permit(context: ExecutionContext, recipients: int) -> Permit:
    """Write the permit for a single mail. It ends with the key or the policy behind it."""
    key_ends_at = None if context.outlives_key else key_expiry(context.actor)
    return _write(context, recipients=recipients, **mail_terms(context.policy, key_ends_at))


def mail_terms(policy: SendPolicy | None, key_ends_at: datetime | None) -> dict[str, Any]:
    """Return the fields of a single mail's permit that follow its key and its policy."""
    ends = [(key_ends_at, reasons.KEY_EXPIRED.code)]
    if policy:
        ends.append((policy.expires_at, reasons.POLICY_ENDED.code))
    ends_at, code = min(((at, code) for at, code in ends if at), default=(None, ""))
    limit = policy.max_recipients_per_day if policy else None
    return {"ends_at": ends_at, "end_reason": code, "daily_limit": limit}


def key_expiry(actor: Actor) -> datetime | None:
    sql = """
        SELECT k.expires_at FROM policies_permissiongrant g
        JOIN policies_apikey k ON k.grant_id = COALESCE(g.first_id, g.id) WHERE g.actor_id = %s
    """
    rows = quick_queries.run(sql, [actor.pk])
    return quick_queries.to_time(rows[0][0]) if rows else None


def _write(context: ExecutionContext, **fields: Any) -> Permit:
    if context.policy:
        basis = Permit.Basis.POLICY
    else:
        basis = Permit.Basis.APPROVAL if context.approval_id else Permit.Basis.PERSON
    permit = Permit(
        workspace_id=context.actor.workspace_id,
        created_at=context.now,
        basis=basis,
        actor=context.actor,
        holder=context.actor,
        approver=context.approver,
        approval_id=context.approval_id,
        policy_id=context.policy.public_id if context.policy else "",
        **fields,
    )
    quick_writes.insert([permit])
    return permit
