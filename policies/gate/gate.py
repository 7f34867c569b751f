"""The gate. Every request that can cause mail must go through `submit`."""

from dataclasses import replace

from django.db import transaction

from outreach.accounts import quick_writes
from outreach.events.audit import audit
from policies.actions.base import Action, ExecutionContext
from policies.callers import Caller
from policies.gate import budgets, spot_checks
from policies.gate.content_checks import findings_of
from policies.gate.decisions import Decision, Result, decide
from policies.locks import lock_actor
from policies.review import approvals

# A request that is held anyway is checked under the gate's locks only up to this size.
MOST_CHECKED_WHEN_HELD = 1000


@transaction.atomic(savepoint=False)
def submit(caller: Caller, action: Action, *, dry_run: bool = False) -> Decision:
    """Decide under the grant's lock, then execute the action, hold it for approval or block it."""
    caller.require(action.permission)
    actor = lock_actor(caller.actor)
    caller = replace(caller, actor=actor, workspace=actor.workspace, findings={**caller.findings})
    action.lock(caller.workspace)
    decision = decide(caller, action)
    if dry_run:
        return replace(decision, findings=findings_of(caller, action))
    if not decision.duplicate:
        decision = _apply_decision(caller, action, decision)
    subject = decision.send or decision.approval
    audit(
        caller.workspace.pk,
        caller.author,
        f"gate.{decision.result}",
        subject.public_id if subject else decision.policy_request.campaign_id,
        kind=action.kind,
        digest=action.digest,
        reasons=[reason.code for reason in decision.reasons],
        policy=decision.policy and decision.policy.public_id,
        duplicate=decision.duplicate,
    )
    return decision


def _apply_decision(caller: Caller, action: Action, decision: Decision) -> Decision:
    if decision.result == Result.BLOCKED:
        return decision
    policy, request = decision.policy, decision.policy_request
    if policy and spot_checks.is_drawn(policy, action, request, caller.now):
        decision = replace(
            decision, result=Result.AWAITING_APPROVAL, reasons=[spot_checks.SPOT_CHECK]
        )
    if decision.result == Result.AWAITING_APPROVAL:
        if request.recipients <= MOST_CHECKED_WHEN_HELD or action.digest in caller.findings:
            decision = replace(decision, findings=findings_of(caller, action))
        return replace(decision, approval=approvals.request(caller, action, decision))
    charge = policy and budgets.reservation_for(policy, action.capability, request)
    context = ExecutionContext(
        caller.actor,
        caller.now,
        idempotency_key=caller.idempotency_key,
        policy=policy,
        approver=None if caller.grant else caller.actor,
    )
    send = action.execute(context)
    approvals.withdraw_rivals(action, caller.workspace, "", caller.author, caller.now)
    if charge:
        charge.send = send
        quick_writes.insert([charge])
    return replace(decision, send=send)
