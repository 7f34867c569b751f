"""The last check's plain SQL gives the answers of the ORM's conditions."""

from datetime import timedelta
from itertools import product

from django.utils import timezone

from outreach.accounts.models import Actor, Member, Role, User, Workspace
from outreach.outbox.models import Permit, Send
from outreach.outbox.permits import approver_is_gone, halted_permits
from outreach.outbox.worker.standing import Standing, halted_among, standing_of


def queued(agent):
    agent.allow(max_recipients_per_day=7)
    return Send.objects.get(public_id=agent.compose(cc=["copy@example.com"])["send_id"])


def test_a_standing_has_the_switches_and_the_permit_of_its_send(agent, mailbox):
    send, now = queued(agent), timezone.now()
    second = timedelta(seconds=1)
    ends = (None, now - second, now, now + second)
    for revoked, stopped, all_stopped, end in product(*[(None, now)] * 3, ends):
        Actor.objects.update(revoked_at=revoked, stopped_at=stopped)
        Workspace.objects.update(stopped_at=all_stopped)
        Permit.objects.update(ends_at=end, end_reason="policy_ended")
        assert standing_of([send.pk], now) == {
            send.pk: Standing(
                is_revoked=bool(revoked),
                is_stopped=bool(stopped or all_stopped),
                mailbox_status="active",
                has_permit=True,
                has_ended=end and end <= now,
                end_reason="policy_ended",
                approver_is_gone=False,
                campaign_id="",
                actor_pk=send.permit.actor_id,
                policy_id=send.permit.policy_id,
                daily_limit=7,
                recipients=2,
            )
        }
    Send.objects.update(permit=None)
    assert not standing_of([send.pk], now)[send.pk].has_permit


def test_an_approver_is_gone_when_the_orm_says_so(agent, approver, mailbox):
    send, answers = queued(agent), set()
    approvers = (None, approver.actor, agent.grant.actor)  # The last is no member.
    for actor, role, is_active in product(approvers, Role, (True, False)):
        Permit.objects.update(approver=actor)
        Member.objects.update(role=role)
        User.objects.update(is_active=is_active)
        is_gone = Send.objects.filter(approver_is_gone()).exists()
        assert standing_of([send.pk], timezone.now())[send.pk].approver_is_gone == is_gone
        answers.add(is_gone)
    assert answers == {True, False}


def test_a_campaign_is_halted_when_the_orm_says_so(workspace, agent, approver):
    holders = {"cmp_agent": agent.grant.actor, "cmp_person": approver.actor}
    for campaign_id, holder in holders.items():
        Permit.objects.create(
            workspace=workspace, actor=agent.grant.actor, holder=holder, campaign_id=campaign_id
        )
    for revoked, stopped in product((None, timezone.now()), repeat=2):
        Actor.objects.filter(pk=agent.grant.actor.pk).update(revoked_at=revoked, stopped_at=stopped)
        halted = {each for each in holders if halted_permits(each).exists()}
        assert halted_among(holders) == halted == ({"cmp_agent"} if revoked or stopped else set())
        assert halted_among(["cmp_person"]) == set()
