"""The plain SQL that counts a policy's use agrees with counting the same sends one by one."""

import random
from datetime import timedelta

from django.utils import timezone

from outreach.outbox.models import NEVER_LEFT, STOPPABLE, Permit, Send, State
from outreach.outbox.policy_use import DAY, PolicyUse, use_of


def counted(sends, actor_pk, now, without):
    left, queued = [], 0
    for send in sends:
        is_first, at = send.entry_policy_id == "pol_a", send.handed_over_at
        queued += is_first and at is None and send.state in STOPPABLE
        if at is None or at <= now - DAY or send.state in NEVER_LEFT:
            continue
        is_own = (send.actor_id, send.permit.policy_id) == (actor_pk, "pol_a")
        if is_own and send.kind != Send.Kind.CAMPAIGN and send.pk not in without:
            left.append((send, send.permit.recipients))
        if is_first:
            left.append((send, 1))
    return PolicyUse(
        recipients=sum(count for _, count in left) + queued,
        settled=sum(count for send, count in left if send.state != State.HANDING_OVER),
        since=min((send.handed_over_at for send, _ in left), default=None),
    )


def test_the_use_is_that_of_the_sends_counted_one_by_one(workspace, agent, approver, sandbox):
    pick, now, actor = random.Random(1).choice, timezone.now(), agent.grant.actor
    assert use_of(actor.pk, "pol_a", now) == PolicyUse(0, 0, None)
    own = {"workspace": workspace, "actor": actor, "holder": actor}
    permits = [
        Permit.objects.create(**own, policy_id=policy_id, recipients=recipients)
        for policy_id, recipients in (("pol_a", 1), ("pol_a", 3), ("pol_b", 2))
    ]
    times = [None, None, now - DAY, *(now - timedelta(hours=hours) for hours in (0, 5, 23, 25))]
    sends = Send.objects.bulk_create(
        Send(
            workspace=workspace,
            mailbox=sandbox,
            message_id=n,
            content={},
            due_at=now,
            actor=pick([actor, approver.actor]),
            permit=pick(permits),
            kind=pick(Send.Kind.values),
            state=pick(State.values),
            entry_policy_id=pick(["", "pol_a", "pol_b"]),
            handed_over_at=pick(times),
        )
        for n in range(300)
    )
    for without in (set(), {send.pk for send in sends[::2]}):
        expected = counted(sends, actor.pk, now, without)
        assert use_of(actor.pk, "pol_a", now, without=without) == expected
        assert expected.recipients > expected.settled > 0
