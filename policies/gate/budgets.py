"""Works out how much of a policy's daily limits is used. Read it under the grant's lock."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate

from django.db.models import QuerySet

from outreach.accounts import quick_queries
from outreach.mail.addresses import domain_of
from outreach.outbox.models import State
from policies.actions.base import PolicyRequest
from policies.models import Reservation, SendPolicy

DAY = timedelta(hours=24)
MAX_RECORDED_DOMAINS = 10_000


@dataclass(frozen=True)
class BudgetUsage:
    recipients: int
    actions: int


def reservation_for(policy: SendPolicy, capability: str, request: PolicyRequest) -> Reservation:
    """Return the unsaved charge for an action. Call it before the action changes the campaign."""
    workspace = policy.grant.workspace
    domains = Counter(map(domain_of, request.addresses))
    hashed = None
    if len(domains) <= MAX_RECORDED_DOMAINS:
        hashed = {workspace.keyed_hash(name): count for name, count in domains.items()}
    return Reservation(
        workspace=workspace,
        grant_id=policy.grant_id,
        capability=capability,
        recipients=request.recipients,
        domains=hashed or None,
        mailbox_pks=[mailbox.pk for mailbox in request.mailboxes],
        counts_at=request.counts_at,
    )


def usage(policy: SendPolicy, at: datetime) -> BudgetUsage:
    """Return the highest use in any 24 hours that contain `at`. Scheduled mail may lie after it."""
    rows = _charges(policy, at)
    times = [moment for moment, _ in rows]
    totals = [0, *accumulate(recipients for _, recipients in rows)]
    spans = [
        (bisect_right(times, end - DAY), bisect_right(times, end))
        for end in (at, *times[bisect_right(times, at) :])
    ]
    return BudgetUsage(
        recipients=max(totals[last] - totals[first] for first, last in spans),
        actions=max(last - first for first, last in spans),
    )


def affords(policy: SendPolicy, request: PolicyRequest) -> bool:
    # The plain sum is never below the exact figure, so far from the limit it is enough.
    at = request.counts_at
    return _fits(policy, request, _plain_sum(policy, at)) or _fits(
        policy, request, usage(policy, at)
    )


def _plain_sum(policy: SendPolicy, at: datetime) -> BudgetUsage:
    """Add up all the rows of `_reservations_near`."""
    capabilities = policy.covered_capabilities
    sql = f"""
        SELECT COALESCE(SUM(recipients), 0), COUNT(*) FROM policies_reservation
        WHERE grant_id = %s AND counts_at > %s AND counts_at < %s
        AND capability IN ({quick_queries.placeholders(capabilities)})
    """
    [totals] = quick_queries.run(sql, [policy.grant_id, at - DAY, at + DAY, *capabilities])
    return BudgetUsage(*totals)


def _fits(policy: SendPolicy, request: PolicyRequest, used: BudgetUsage) -> bool:
    if request.recipients and used.recipients + request.recipients > policy.max_recipients_per_day:
        return False
    return policy.max_actions_per_day is None or used.actions < policy.max_actions_per_day


def _charges(policy: SendPolicy, at: datetime) -> list[tuple[datetime, int]]:
    """Return the time and recipients of each charge that this policy could have covered."""
    live = _reservations_near(policy, at).exclude(send__state=State.CANCELLED).order_by("counts_at")
    own_mailboxes = set(policy.policymailbox_set.values_list("mailbox", flat=True))
    own_domains = {policy.workspace.keyed_hash(name) for name in policy.allowed_domains}
    if not own_mailboxes and not own_domains:
        return list(live.values_list("counts_at", "recipients"))
    charges = []
    for row in live:
        if own_mailboxes and row.mailbox_pks and own_mailboxes.isdisjoint(row.mailbox_pks):
            continue
        if not own_domains or row.domains is None:
            charges.append((row.counts_at, row.recipients))
        elif shared := own_domains.intersection(row.domains):
            inside = sum(row.domains[name] for name in shared)
            charges.append((row.counts_at, min(inside, row.recipients)))
    return charges


def _reservations_near(policy: SendPolicy, at: datetime) -> QuerySet[Reservation]:
    # Filter by grant, so that replacing a policy or adding a second one refills nothing.
    return Reservation.objects.filter(
        grant=policy.grant_id,
        capability__in=policy.covered_capabilities,
        counts_at__gt=at - DAY,
        counts_at__lt=at + DAY,
    )
