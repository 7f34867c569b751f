"""Of two saves that arrive together, the second is checked against what the first stored."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Event

import pytest
from django.db import connections
from django.test import RequestFactory
from django.utils import timezone

from outreach.events.waiting import step_aside
from policies.models import SendPolicy
from sendsets.dashboard.agents import policy_page
from sendsets.submissions import edit_lock
from sendsets.submissions.stale_edits import CHANGED
from tests.support.forms import form_with
from tests.support.pages import signed_in

LIMIT = "max_recipients_per_day"


@pytest.fixture
def url(agent):
    return f"/agents/policies/{agent.allow(max_recipients_per_day=10).public_id}/"


@pytest.mark.django_db(transaction=True)
def test_the_second_save_waits_and_is_then_stale(admin, url, monkeypatch):
    first_is_saving, second_has_come, save_policy = Event(), Event(), policy_page.save_policy
    browsers = signed_in(admin), signed_in(admin)
    forms = [form_with(browser.get(url), LIMIT) for browser in browsers]

    def save_slowly(*arguments):
        if not first_is_saving.is_set():
            first_is_saving.set()
            assert second_has_come.wait(60)
        return save_policy(*arguments)

    def save(number, **values):
        step_aside.set(lambda: second_has_come.set() or nullcontext())
        try:
            return forms[number].filled(**values).send(browsers[number])
        finally:
            second_has_come.set()
            connections.close_all()

    monkeypatch.setattr(policy_page, "save_policy", save_slowly)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(save, 0, enabled=None)
        assert first_is_saving.wait(60)
        second = pool.submit(save, 1, **{LIMIT: 20})
        assert first.result().status_code == 302
        assert CHANGED in second.result().text
    assert SendPolicy.objects.values_list("enabled", LIMIT).get() == (False, 10)


def test_the_lock_of_a_killed_process_is_taken_over(admin, url, time_machine):
    client = signed_in(admin)
    form = form_with(client.get(url), LIMIT).filled(**{LIMIT: 20})
    with edit_lock.locked(RequestFactory().post(url, form.fields)):
        time_machine.move_to(timezone.now() + 2 * edit_lock.ABANDONED_AFTER)
        assert form.send(client).status_code == 302
        assert not edit_lock.FormReceipt.objects.filter(is_finished=False).exists()
    assert SendPolicy.objects.get().max_recipients_per_day == 20
