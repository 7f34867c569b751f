"""Decides whether a send action is executed, held or blocked. Deciding writes nothing."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum, auto

from django.db.models import Q

from outreach.accounts import quick_queries
from outreach.accounts.models import Actor
from outreach.campaigns.preflight.content_flags import Findings
from outreach.errors import Reason
from outreach.outbox import reasons
from outreach.outbox.models import NEVER_LEFT, STOPPABLE, Send
from policies.actions.base import Action, PolicyRequest
from policies.callers import Caller
from policies.gate.content_checks import CONTENT_FLAGGED, findings_of
from policies.gate.policy_matching import find_matching_policy
from policies.gate.spot_checks import SPOT_CHECK, explain_suspension
from policies.models import Approval, SendPolicy

RETRY_WINDOW = timedelta(hours=24)

DENIED_BEFORE = Reason(
    "denied_before",
    "A person denied this same request in the last 24 hours.",
    "Read their note with get_approval, and change it before asking again.",
)


class Result(StrEnum):
    EXECUTED = auto()
    AWAITING_APPROVAL = auto()
    BLOCKED = auto()


@dataclass(frozen=True)
class Decision:
    result: Result
    policy_request: PolicyRequest
    reasons: list[Reason] = field(default_factory=list)
    policy: SendPolicy | None = None
    approval: Approval | None = None
    send: Send | None = None
    duplicate: bool = False
    """True if this is the result of an earlier, identical request."""
    findings: Findings | None = None
    """The flags of its text, if it was checked."""


def decide(caller: Caller, action: Action) -> Decision:
    workspace, now = caller.workspace, caller.now
    policy_request = action.policy_request(workspace, now)
    fingerprint = action.fingerprint(workspace)
    asked = _earlier_request(caller, action, fingerprint)
    # Check this before the blocks, so that a retry of sent mail is never reported as unsent.
    if send := (asked and asked.send) or _earlier_send(caller, action, fingerprint):
        return Decision(Result.EXECUTED, policy_request, approval=asked, send=send, duplicate=True)
    if blocks := blocks_of(action, caller.actor, now):
        return Decision(Result.BLOCKED, policy_request, blocks)
    if asked and asked.status == Approval.Status.DENIED:
        return Decision(
            Result.BLOCKED, policy_request, [DENIED_BEFORE], approval=asked, duplicate=True
        )
    if asked:
        held = [Reason(**reason) for reason in asked.reasons]
        return Decision(
            Result.AWAITING_APPROVAL, policy_request, held, approval=asked, duplicate=True
        )
    if caller.grant is None:
        # A member needs no approval, because only approvers and admins have permission to send.
        return Decision(Result.EXECUTED, policy_request)
    match = find_matching_policy(caller.grant, action.capability, policy_request)
    holds = action.holds(workspace, now)
    if not isinstance(match, SendPolicy):
        refusals = explain_suspension(caller.grant, action.capability, match)
        return Decision(Result.AWAITING_APPROVAL, policy_request, holds + refusals)
    if match.hold_flagged and findings_of(caller, action).holds:
        holds = [*holds, CONTENT_FLAGGED]
    if holds:
        return Decision(Result.AWAITING_APPROVAL, policy_request, holds)
    if match.review_percent == 100:  # Any smaller share is drawn later, unseen by a dry run.
        return Decision(Result.AWAITING_APPROVAL, policy_request, [SPOT_CHECK], policy=match)
    return Decision(Result.EXECUTED, policy_request, policy=match)


def blocks_of(action: Action, actor: Actor, now: datetime) -> list[Reason]:
    """Return the reasons that block an action even if a policy or a person allows it."""
    blocks = action.check(actor.workspace, now)
    if actor.revoked_at:
        blocks.append(reasons.REVOKED)
    if actor.stopped_at or actor.workspace.stopped_at:
        blocks.append(reasons.STOPPED)
    return blocks


def _earlier_send(caller: Caller, action: Action, fingerprint: str) -> Send | None:
    if not quick_queries.exists(Send, actor=caller.actor.pk, fingerprint=fingerprint):
        return None
    since = caller.now - RETRY_WINDOW
    recent = Q(created_at__gt=since) | Q(handed_over_at__gt=since) | Q(state__in=STOPPABLE)
    applies = (recent & ~Q(state__in=NEVER_LEFT)) | Q(resent_at__gt=since)
    alike = Send.objects.filter(applies, actor=caller.actor, fingerprint=fingerprint)
    tries = map(_latest_try, filter(action.repeats, alike.order_by("created_at")))
    return next((send for send in tries if send.state not in NEVER_LEFT), None)


def _latest_try(send: Send) -> Send:
    """A member may have sent a failed mail again, in their own name."""
    while send.resent_as and send.state in NEVER_LEFT:
        send = Send.objects.get(public_id=send.resent_as)
    return send


def _earlier_request(caller: Caller, action: Action, fingerprint: str) -> Approval | None:
    if caller.grant is None or not quick_queries.exists(Approval, fingerprint=fingerprint):
        return None
    recent = Q(decided_at__gt=caller.now - RETRY_WINDOW)
    still_applies = (
        Approval.waiting(caller.now)
        # A request denied by a block has no `decided_by`. It may be made again once the block is
        # gone.
        | (recent & Q(status=Approval.Status.DENIED, decided_by__isnull=False))
        | (recent & Q(send__isnull=False) & ~Q(send__state__in=NEVER_LEFT))
        # An edited request's send has different text, so `_earlier_send` cannot find it.
        | Q(send__state__in=STOPPABLE)
        | (Q(send__handed_over_at__gt=caller.now - RETRY_WINDOW) & ~Q(send__state__in=NEVER_LEFT))
    )
    alike = Approval.objects.filter(still_applies, grant=caller.grant, fingerprint=fingerprint)
    requests = alike.select_related("send").order_by("created_at")
    return next((each for each in requests if not each.send or action.repeats(each.send)), None)
