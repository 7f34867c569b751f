"""Counts the mail that really left under a policy: its single mails and its leads' first mails."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Sum

from outreach.accounts.quick_queries import placeholders, run, to_time
from outreach.mailboxes.models import Mailbox
from outreach.outbox import reasons
from outreach.outbox.models import NEVER_LEFT, STOPPABLE, Send, State

DAY = timedelta(hours=24)
# Plain SQL, because the last check asks twice for every single mail. It is one statement, so that a
# first mail that leaves meanwhile is counted exactly once.
RECENT = f"s.handed_over_at > %s AND s.state NOT IN ({placeholders(NEVER_LEFT)})"
SETTLED = f"FILTER (WHERE s.state <> '{State.HANDING_OVER}')"
USE = f"""
    SELECT SUM(p.recipients), SUM(p.recipients) {SETTLED}, MIN(s.handed_over_at)
    FROM outbox_send s JOIN outbox_permit p ON p.id = s.permit_id
    WHERE {RECENT} AND s.actor_id = %s AND s.kind IN ('{Send.Kind.COMPOSE}', '{Send.Kind.REPLY}')
        AND p.policy_id = %s AND s.id NOT IN ({{without}})
    UNION ALL
    SELECT COUNT(*), COUNT(*) {SETTLED}, MIN(s.handed_over_at) FROM outbox_send s
    WHERE {RECENT} AND s.entry_policy_id = %s
    UNION ALL
    SELECT COUNT(*), 0, NULL FROM outbox_send
    WHERE entry_policy_id = %s AND handed_over_at IS NULL AND state IN ({placeholders(STOPPABLE)})
"""


@dataclass(frozen=True)
class PolicyUse:
    recipients: int
    settled: int
    """The recipients whose mail can no longer fail."""
    since: datetime | None
    """When the oldest of these mails left."""


def use_of(
    actor_pk: int, policy_id: str, now: datetime, *, without: Collection[int] = ()
) -> PolicyUse:
    """Return the use in the last 24 hours. A first mail counts as soon as it is queued."""
    recent, left_out = [now - DAY, *NEVER_LEFT], without or [0]  # SQL has no empty list.
    singles = [*recent, actor_pk, policy_id, *left_out]
    firsts, queued = [*recent, policy_id], [policy_id, *STOPPABLE]
    rows = run(USE.format(without=placeholders(left_out)), [*singles, *firsts, *queued])
    recipients, settled, oldest = (list(filter(None, column)) for column in zip(*rows, strict=True))
    since = min(oldest, default=None)
    if isinstance(since, str):  # SQLite does not know the type of a computed column.
        since = datetime.fromisoformat(since)
    return PolicyUse(sum(recipients), sum(settled), to_time(since))


def recipients_waiting(actor_pk: int, policy_id: str) -> int:
    """Count the recipients of single mails that wait only for this policy's limit."""
    waiting = Send.objects.filter(
        state__in=(State.QUEUED, State.CLAIMED),
        reason=reasons.POLICY_PACE.code,
        mailbox__status=Mailbox.Status.ACTIVE,
        permit__actor=actor_pk,
        permit__policy_id=policy_id,
    )
    return int(waiting.aggregate(all=Sum("permit__recipients", default=0))["all"])
