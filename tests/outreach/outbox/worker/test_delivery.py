from datetime import timedelta
from itertools import count
from unittest.mock import Mock

import pytest
from django.db import OperationalError
from django.utils import timezone

from outreach.events.audit import OPERATOR
from outreach.events.models import Event
from outreach.mailboxes.connecting import reconnect_mailbox
from outreach.mailboxes.sessions import open_sender
from outreach.outbox import claims
from outreach.outbox.models import Send, State
from outreach.outbox.outcomes import failures
from outreach.outbox.worker import delivery, send_commit
from tests.support.smtp import HANG_UP
from tests.support.work import deliver_due


@pytest.fixture
def send(agent, mailbox):
    agent.allow()
    return agent.compose()["send_id"]


@pytest.fixture
def later(time_machine):
    def work_after(**delay):
        time_machine.move_to(timezone.now() + timedelta(**delay))
        claims.recover(timezone.now())
        deliver_due()

    return work_after


def outcome(agent, send_id):
    seen = agent.call("get_send", send_id=send_id)
    return seen["status"], seen["reason"] and seen["reason"]["code"]


def test_the_mail_carries_the_id_that_its_send_was_given(agent, send, smtp):
    message_id = agent.call("get_send", send_id=send)["message_id"]
    deliver_due()
    assert smtp.received[0].message["Message-ID"] == message_id
    assert Event.objects.get(type="send.sent").data["send_id"] == send


def test_scheduled_mail_waits_for_its_time(agent, mailbox, smtp, later):
    agent.allow()
    agent.compose(send_at=(timezone.now() + timedelta(hours=2)).isoformat())
    later(hours=1)
    assert smtp.received == []
    later(hours=1)
    assert len(smtp.received) == 1


@pytest.mark.parametrize(
    ("stage", "reply"),
    [("on_rcpt", "451 4.7.1 Greylisted"), ("on_rcpt", HANG_UP), ("on_data", "452 4.3.1 Full")],
)
def test_what_was_surely_not_accepted_is_retried(agent, send, smtp, later, stage, reply):
    setattr(smtp, stage, lambda _: reply)
    deliver_due()
    assert outcome(agent, send) == ("queued", "server_unavailable")
    setattr(smtp, stage, lambda _: None)
    deliver_due()
    assert smtp.received == []
    later(minutes=1)
    assert (outcome(agent, send), len(smtp.received)) == (("sent", None), 1)


def test_retries_end_after_about_a_day(agent, send, smtp, later):
    smtp.on_rcpt = lambda _: "451 4.7.1 Greylisted"
    Send.objects.update(attempts=failures.MAX_ATTEMPTS - 2)
    deliver_due()
    assert outcome(agent, send) == ("queued", "server_unavailable")
    later(hours=1)
    assert outcome(agent, send) == ("failed", "retries_exhausted")


def test_an_address_that_cannot_be_found_is_given_up_within_the_hour(agent, send, smtp, later):
    smtp.on_rcpt = lambda _: "450 4.1.2 Recipient address rejected: Domain not found"
    for _ in range(2):
        later(minutes=5)
    assert outcome(agent, send) == ("queued", "server_unavailable")
    for _ in range(10):
        later(minutes=5)
    assert outcome(agent, send) == ("failed", "retries_exhausted")
    assert not agent.call("check_suppression", value="lead@example.com")["suppressed"]


def test_silence_after_the_body_is_unknown_and_never_retried(agent, send, smtp, later):
    smtp.on_data = lambda _: HANG_UP
    deliver_due()
    smtp.on_data = lambda _: None
    later(hours=5)
    assert agent.compose()["duplicate"]
    deliver_due()
    assert (outcome(agent, send), len(smtp.received)) == (("unknown", "outcome_unknown"), 1)


@pytest.mark.parametrize(
    ("reply", "code", "suppressed"),
    [
        ("550 5.1.1 No such user", "hard_bounce", True),
        ("552 5.2.2 Mailbox over quota", "rejected", False),
        ("554 5.7.1 Blocked as spam", "rejected", False),
    ],
)
def test_only_an_unknown_address_is_suppressed(agent, send, smtp, reply, code, suppressed):
    smtp.on_rcpt = lambda address: reply if address == "lead@example.com" else None
    agent.compose("next@example.com")
    deliver_due()
    assert outcome(agent, send) == ("failed", code)
    assert agent.call("check_suppression", value="lead@example.com")["suppressed"] is suppressed
    assert smtp.recipients == ["next@example.com"]


def test_a_failed_login_pauses_the_mailbox_and_fails_no_send(agent, send, mailbox, smtp):
    smtp.password = "changed at the provider"
    deliver_due()
    assert agent.call("get_mailbox", mailbox_id=mailbox.public_id)["status"] == "reconnect"
    assert outcome(agent, send) == ("queued", "mailbox_unhealthy")
    reconnect_mailbox(mailbox, OPERATOR, smtp.password)
    deliver_due()
    assert outcome(agent, send) == ("sent", None)


def test_a_providers_quota_pauses_the_mailbox(agent, send, mailbox, smtp):
    smtp.on_data = lambda _: "550 5.4.5 Daily user sending limit exceeded"
    deliver_due()
    assert agent.call("get_mailbox", mailbox_id=mailbox.public_id)["status"] == "paused"
    assert outcome(agent, send) == ("queued", "mailbox_unhealthy")


def test_a_dead_workers_claim_is_retried_and_its_token_is_void(send, mailbox, smtp, later):
    [stale] = claims.claim(mailbox.pk, timezone.now())
    deliver_due()
    assert smtp.received == []
    later(minutes=2)
    assert not claims.transition(stale, State.HANDING_OVER)
    assert len(smtp.received) == 1


def test_a_worker_that_lost_its_claim_cannot_requeue_its_successors_mail(send, mailbox):
    [stale] = claims.claim(mailbox.pk, timezone.now())
    then = timezone.now() + timedelta(minutes=2)
    claims.recover(then)
    [current] = claims.claim(mailbox.pk, then)
    assert not claims.transition(stale, State.QUEUED)
    assert send_commit.begin(current, then)


def test_a_dead_workers_hand_over_is_unknown_until_an_answer(agent, send, mailbox, smtp, later):
    [slow] = claims.claim(mailbox.pk, timezone.now())
    claims.transition(slow, State.HANDING_OVER, handed_over_at=timezone.now())
    later(minutes=3)
    assert (outcome(agent, send), smtp.received) == (("unknown", "outcome_unknown"), [])
    assert claims.transition(slow, State.SENT)
    assert outcome(agent, send) == ("sent", None)


def test_a_server_that_takes_minutes_to_answer_still_gets_the_mail(
    send, smtp, time_machine, monkeypatch
):
    def open_slowly(mailbox):
        assert next(connections) == 0, "The claim lapsed, as every later one would."
        for _ in range(4):
            time_machine.move_to(timezone.now() + timedelta(seconds=30))
            claims.recover(timezone.now())
        return open_sender(mailbox)

    connections = count()
    monkeypatch.setattr(delivery, "open_sender", open_slowly)
    deliver_due()
    assert len(smtp.received) == 1


@pytest.mark.parametrize(("seconds", "claims_made"), [(40, 1), (90, 4)])
def test_a_batch_renews_its_own_claim_and_ends_once_that_is_lost(
    agent, send, smtp, time_machine, monkeypatch, seconds, claims_made
):
    def finish_while_another_process_sweeps(send, now):
        finish(send, now)
        tokens.add(send.claim_token)
        time_machine.move_to(timezone.now() + timedelta(seconds=seconds))
        with monkeypatch.context() as patch:
            patch.setattr(claims, "_active_claims", set())
            claims.recover(timezone.now())

    for n in range(3):
        agent.compose(f"lead{n}@example.com")
    finish, tokens, opened = send_commit.finish, set(), Mock(wraps=open_sender)
    monkeypatch.setattr(send_commit, "finish", finish_while_another_process_sweeps)
    monkeypatch.setattr(delivery, "open_sender", opened)
    deliver_due()
    assert (len(smtp.received), len(tokens), opened.call_count) == (4, claims_made, 1)


def test_mail_whose_last_check_could_not_be_made_is_tried_again(send, smtp, later, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(send_commit, "filter_sendable", Mock(side_effect=OperationalError("locked")))
        with pytest.raises(OperationalError):
            deliver_due()
    assert smtp.received == []
    later(minutes=3)
    assert len(smtp.received) == 1
