from datetime import timedelta

import pytest
from django.utils import timezone

from outreach.outbox import claims
from outreach.outbox.models import Send

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def woken(agent, sandbox, monkeypatch):
    agent.allow()
    mailbox_pks = []
    monkeypatch.setattr("outreach.outbox.notify_worker.notify_worker", mailbox_pks.append)
    return mailbox_pks


def test_mail_behind_queued_mail_wakes_no_second_worker(agent, sandbox, woken):
    agent.compose("first@example.com")
    agent.compose("second@example.com")
    assert woken == [sandbox.pk]
    assert len(claims.claim(sandbox.pk, timezone.now())) == 2


def test_mail_behind_claimed_mail_wakes_a_worker(agent, sandbox, woken):
    agent.compose("first@example.com")
    claims.claim(sandbox.pk, timezone.now())
    agent.compose("second@example.com")
    assert woken == [sandbox.pk] * 2


def test_mail_that_is_due_later_is_not_ahead(agent, sandbox, woken):
    agent.compose("first@example.com")
    Send.objects.update(due_at=timezone.now() + timedelta(hours=1))
    agent.compose("second@example.com")
    assert woken == [sandbox.pk] * 2
