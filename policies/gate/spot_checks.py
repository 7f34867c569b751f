"""Holds a random share of what a policy allows for review, and suspends the policy on a denial."""

import secrets
from datetime import datetime, timedelta

from outreach.errors import Reason
from outreach.events.audit import Author, audit
from outreach.events.journal_backlog import append_or_keep
from outreach.outbox import reasons
from outreach.outbox.cancel_and_hold import stop_sends
from outreach.outbox.models import STOPPABLE, Permit, Send, State
from policies.actions.base import Action, PolicyRequest
from policies.models import Approval, PermissionGrant, SendPolicy

MEMORY = timedelta(days=14)
MOST_REMEMBERED = 1000

SPOT_CHECK = Reason(
    "spot_check",
    "The send policy allows this, but holds a random share for review. "
    "Denying it suspends the policy.",
    "Give the approval link to a person. Sending it again does not avoid the review.",
)
POLICY_SUSPENDED = Reason(
    "policy_suspended",
    "The send policy is suspended, because a reviewer denied a spot check.",
    "Read their note with get_playbook. An admin can put the policy in force again.",
)


def explain_suspension(
    grant: PermissionGrant, capability: str, refusals: list[Reason]
) -> list[Reason]:
    """Add the suspension of a policy for this capability to the reasons why none covers it."""
    suspended = grant.policies.filter(enabled=False).exclude(suspended_at=None)
    if any(capability in policy.covered_capabilities for policy in suspended):
        return [POLICY_SUSPENDED, *refusals]
    return refusals


def is_drawn(policy: SendPolicy, action: Action, request: PolicyRequest, now: datetime) -> bool:
    """Decide whether to hold an action that `policy` allows. Never call it for a dry run."""
    if not policy.review_percent:
        return False
    return secrets.randbelow(100) < policy.review_percent or _has_undecided_check(
        policy, action, request, now
    )


def _has_undecided_check(
    policy: SendPolicy, action: Action, request: PolicyRequest, now: datetime
) -> bool:
    """Whether a new draw would let the agent escape a spot check that no person has decided.

    That is so for the same request, for any request to the same people, and for the first request
    after a spot check was withdrawn.
    """
    checks = Approval.objects.filter(
        spot_check_of__grant=policy.grant_id, created_at__gt=now - MEMORY
    ).only("status", "fingerprint", "decided_at", "decided_by", "created_at", "facts")
    recent = list(checks.order_by("-pk")[:MOST_REMEMBERED])
    waiting: set[str] = set()
    dropped: set[str] = set()
    for check in reversed(recent):
        marks = {check.fingerprint, *check.facts["address_hashes"]}
        if check.decided_by_id:
            dropped -= marks
        elif check.status == Approval.Status.PENDING:
            waiting |= marks
        else:
            dropped |= marks
            since = check.decided_at or now
            if check is recent[0] or since > recent[0].created_at:
                return True
    if not (undecided := waiting | dropped):
        return False
    workspace = policy.workspace
    return action.fingerprint(workspace) in undecided or not undecided.isdisjoint(
        map(workspace.keyed_hash, request.addresses)
    )


def suspend(approval: Approval, by: Author, now: datetime) -> None:
    """Switch off the policy whose spot check was denied, and hold its unsent single mails.

    Call it under the lock of the policy's actor.
    """
    policy = SendPolicy.objects.filter(spot_checks=approval, enabled=True).first()
    if policy is None:
        return
    policy.enabled, policy.suspended_at = False, now
    policy.save(update_fields=["enabled", "suspended_at"])
    unsent = Send.objects.filter(
        state__in=(*STOPPABLE, State.HANDING_OVER), permit__policy_id=policy.public_id
    ).exclude(kind=Send.Kind.CAMPAIGN)
    permits = Permit.objects.filter(pk__in=unsent.values("permit"))
    permits.update(ends_at=now, end_reason=reasons.POLICY_ENDED.code)
    stop_sends(unsent.exclude(state=State.HELD), State.HELD, reasons.POLICY_ENDED)
    append_or_keep({"type": "policy.disabled", "subject": policy.public_id})
    audit(policy.workspace_id, by, "policy.suspended", policy.public_id, cause=approval.public_id)
