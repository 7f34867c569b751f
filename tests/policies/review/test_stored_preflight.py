"""Preflight of a campaign that is too large to check while the caller waits."""

from datetime import timedelta

import pytest
from django.utils import timezone

from outreach.accounts.models import Playbook
from outreach.campaigns.history.recipient_rules import set_rules
from outreach.campaigns.models import Campaign, Lead, StoredPreflight
from outreach.contacts.editing import update_contact
from outreach.contacts.erase_contact import erase_contact
from outreach.contacts.models import Contact, ReplyRecord, Suppression
from outreach.events.audit import OPERATOR
from outreach.outbox.cancel_and_hold import suppress
from policies import tasks
from policies.review import stored_preflight
from tests.simulation.reviewer import fields_of
from tests.support.campaigning import Desk
from tests.support.office import people
from tests.support.pages import signed_in
from tests.support.reviewing import parsed

LIMIT = "policies.review.mails.checking.MOST_WHILE_WAITING"
FAULTY = {"subject": "Hello", "body": "Dear {{first_name}}, see [PRODUCT NAME]."}


@pytest.fixture
def large(office, monkeypatch):
    campaign = office.drafted(people(3))
    monkeypatch.setattr(LIMIT, 1)
    return campaign


def preflight(office, campaign, **arguments):
    return office.call("preflight_campaign", campaign_id=campaign, **arguments)


def finished(office, campaign, **arguments):
    preflight(office, campaign)
    tasks.run_preflights()
    return preflight(office, campaign, **arguments)


def is_unfinished(result):
    running = "check_running" in [problem["code"] for problem in result["problems"]]
    assert running == ("percent_checked" in result)
    return running and not result["ready"]


@pytest.mark.parametrize("skip", [False, True])
def test_a_worker_finds_what_one_call_would(office, monkeypatch, skip):
    office.launched(people(1))
    office.run()
    campaign = office.drafted([*people(3), {"email": "nameless@example.com"}], steps=[FAULTY])
    office.call("add_suppressions", values=["lead1@example.com"])
    whole = preflight(office, campaign, skip_invalid_leads=skip)
    assert whole["flags"]
    assert whole["history"]
    assert (whole["ready"], StoredPreflight.objects.count()) == (skip, 0)
    monkeypatch.setattr(LIMIT, 1)
    assert is_unfinished(preflight(office, campaign, skip_invalid_leads=skip))
    stored = finished(office, campaign, skip_invalid_leads=skip)
    assert stored.pop("leads_read_at")
    assert stored == whole


def test_only_a_check_that_nobody_is_making_asks_for_a_worker(
    office, large, django_capture_on_commit_callbacks
):
    def asks():
        with django_capture_on_commit_callbacks() as callbacks:
            preflight(office, large)
        return any("run_preflights" in repr(callback) for callback in callbacks)

    assert asks()
    tasks.run_preflights()
    assert not asks()


def first_contact():
    return Contact.objects.get(email="lead0@example.com")


def swap_a_lead(office, campaign):
    office.call(
        "remove_campaign_leads", campaign_id=campaign, contact_ids=[first_contact().public_id]
    )
    new = office.imported(people(1, "new"))
    office.call("add_campaign_leads", campaign_id=campaign, contact_ids=new)


CHANGES = {
    "contact": lambda office, campaign: office.imported(
        [{"email": "lead0@example.com", "first_name": "Other"}]
    ),
    "custom field": lambda *_: update_contact(first_contact(), {}, {"city": "Oslo"}),
    "address": lambda *_: update_contact(first_contact(), {"email": "other@example.com"}, {}),
    "one lead for another": swap_a_lead,
    "step": lambda office, campaign: office.call(
        "update_campaign_step", **office.step(campaign), body="{{city}}"
    ),
    "leads": lambda office, campaign: office.call(
        "add_campaign_leads", campaign_id=campaign, contact_ids=office.imported(people(1, "new"))
    ),
    "own mail": lambda office, campaign: office.call(
        "set_lead_mails",
        campaign_id=campaign,
        mails=[{"email": "lead0@example.com", "step": 1, "body": "Mine"}],
    ),
    "domain": lambda office, _: office.call("add_suppressions", values=["example.com"]),
    "opt-out": lambda office, _: suppress(
        office.workspace, ["lead0@example.com"], Suppression.Cause.OPT_OUT
    ),
    "playbook": lambda office, _: Playbook.objects.create(
        workspace=office.workspace, forbidden_phrases=["One"]
    ),
    "rules": lambda office, _: set_rules(office.workspace, OPERATOR, [], 1),
    "time": lambda office, _: office.wait(minutes=11),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_drops_the_result(office, large, change):
    assert finished(office, large)["ready"]
    CHANGES[change](office, large)
    assert is_unfinished(preflight(office, large))


@pytest.mark.parametrize("by_import", [False, True])
def test_each_edit_of_its_own_contacts_drops_the_result_and_no_other(office, large, by_import):
    def rename(email, name):
        if by_import:
            office.imported([{"email": email, "first_name": name}])
        else:
            update_contact(Contact.objects.get(email=email), {"first_name": name}, {})

    office.imported(people(1, "stranger"))
    for name in ("One", "Two"):
        assert finished(office, large)["ready"]
        rename("lead0@example.com", name)
        assert is_unfinished(preflight(office, large))
    finished(office, large)
    rename("lead0@example.com", "Two")
    rename("stranger0@example.com", "Other")
    assert preflight(office, large)["ready"]


@pytest.mark.parametrize("days_ago", [0, 30])
def test_any_change_to_what_its_people_have_said_drops_the_result(office, large, days_ago):
    at, address = timezone.now() - timedelta(days_ago), "lead0@example.com"
    own = {"workspace": office.workspace, "created_at": at}
    records, opt_outs = ReplyRecord.objects, Suppression.objects
    for change in (
        lambda: records.create(email=address, is_unseen=True, intent="question", **own),
        lambda: records.update(is_unseen=False),
        lambda: records.update(intent="not_interested"),
        lambda: records.update(may_opt_out=True),
        lambda: records.all().delete(),
        lambda: opt_outs.create(value=address, cause=Suppression.Cause.OPT_OUT, **own),
        lambda: opt_outs.all().delete(),
    ):
        assert not is_unfinished(finished(office, large))
        change()
        assert is_unfinished(preflight(office, large))


def test_a_running_campaign_and_a_strangers_opt_out_keep_the_result(office, monkeypatch):
    running, draft = office.launched(people(2, "busy")), office.drafted()
    monkeypatch.setattr(LIMIT, 1)
    assert finished(office, running)["ready"]
    assert finished(office, draft)["ready"]
    assert office.run()
    suppress(office.workspace, ["busy0@example.com"], Suppression.Cause.OPT_OUT)
    assert preflight(office, running)["ready"]
    assert preflight(office, draft)["ready"]


def test_what_needs_no_lead_is_checked_at_each_call(office, large):
    assert finished(office, large)["ready"]
    office.pace(status="paused")
    assert [one["code"] for one in preflight(office, large)["problems"]] == ["mailbox_unhealthy"]


def test_progress_rises_and_is_never_ready(office, large, monkeypatch):
    monkeypatch.setattr(stored_preflight, "CHUNK", 1)
    seen = [preflight(office, large)]
    stored_preflight.run_next(lambda: seen.append(preflight(office, large)))
    assert all(map(is_unfinished, seen))
    percents = [result["percent_checked"] for result in seen]
    assert percents == sorted(percents)
    assert percents[0] == 0 < percents[3] < percents[-1] < 100


def test_a_check_that_is_overtaken_by_an_edit_stores_nothing(office, large):
    def edit():
        update_contact(first_contact(), {"first_name": ""}, {})
        preflight(office, large)

    preflight(office, large)
    stored_preflight.run_next(edit)
    assert is_unfinished(preflight(office, large))
    assert [one["code"] for one in finished(office, large)["problems"]] == ["missing_value"]


def test_another_worker_takes_over_from_a_stopped_or_dead_one(office, large):
    preflight(office, large)
    assert stored_preflight.run_next(lambda: True)
    with pytest.raises(ZeroDivisionError):
        stored_preflight.run_next(lambda: 1 / 0)
    assert not stored_preflight.run_next()
    office.wait(minutes=3)
    assert finished(office, large)["ready"]


def test_erasure_and_time_delete_the_result(office, large):
    finished(office, large)
    erase_contact(first_contact(), OPERATOR)
    assert not StoredPreflight.objects.exists()
    assert finished(office, large)["recipients"] == 2
    office.wait(minutes=11)
    tasks.expire_approvals()
    assert not StoredPreflight.objects.exists()


def test_the_page_shows_progress_and_then_starts_only_what_it_showed(office, large):
    client, url = signed_in(office.approver), f"/campaigns/{large}/check/"

    def start():
        tasks.run_preflights()
        assert client.get(f"{url}?polling", headers={"HX-Request": "true"})["HX-Refresh"]
        form = parsed(client.get(url)).select_one("form.decision")
        client.post(form["action"], fields_of(form))
        return Campaign.objects.get().is_launched

    waiting = parsed(client.get(url))
    assert waiting.select_one("#checking progress")["value"] == "0"
    assert not waiting.select("form.decision")
    # An opt-out of the untagged address is one of the changes that the basis does not see.
    Contact.objects.filter(email="lead0@example.com").update(email="lead0+tag@example.com")
    Lead.objects.filter(email="lead0@example.com").update(email="lead0+tag@example.com")
    client.get(url)
    tasks.run_preflights()
    suppress(office.workspace, ["lead0@example.com"], Suppression.Cause.OPT_OUT)
    assert not start()
    assert parsed(client.get(url)).select("#checking")
    assert start()


@pytest.mark.slow
def test_the_page_turns_into_the_result_in_a_browser(tab, approver, sandbox, monkeypatch):
    campaign = Desk(approver.workspace, approver.actor, sandbox, None, None).draft(2)
    monkeypatch.setattr(LIMIT, 1)
    tab.sign_in(approver)
    page = tab.open(f"/campaigns/{campaign.public_id}/check/")
    tab.check()
    StoredPreflight.objects.update(leads_percent=40)
    page.get_by_text("Checking 2 leads: 40%").wait_for()
    tasks.run_preflights()
    page.get_by_role("button", name="Start sending").wait_for()
