from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from outreach.campaigns.leads.editing import set_outcome
from outreach.campaigns.models import DailyTally, Milestone
from outreach.contacts.models import Contact
from outreach.events.audit import OPERATOR
from outreach.inbox.incoming.kind_corrections import correct_kind
from outreach.inbox.models import FirstReply
from tests.support.agents import Agent
from tests.support.reporting import answers, sandbox_campaign
from tools.call import call, find_tool

FIGURES = ("sent", "replies", "opt_outs", "bounces", "meetings", "wins")
GROUPINGS = ("campaign", "step", "variant", "mailbox")


@pytest.fixture
def campaign(office, sandbox):
    return sandbox_campaign(office, sandbox)


def figures(row):
    return Counter({name: row[name] for name in FIGURES} | row["intents"])


def outcome(campaign, number, name):
    set_outcome(campaign.leads.get(email=f"lead{number}@example.com"), name, timezone.now())


def test_every_grouping_adds_up_to_the_same_totals(office, campaign, sandbox, other_workspace):
    office.agent.allow()
    for name in ("one", "two"):
        office.agent.compose(f"{name}@example.net", mailbox_id=sandbox.public_id)
    office.agent.compose("later@example.net", send_at="2030-01-09T09:00:00Z")
    office.run()
    answers("one@example.net", "question")
    answers("two@example.net", text="Unsubscribe me")
    answers("lead0@example.com", "question")
    office.wait(minutes=1)
    answers("lead0@example.com", "interested", "Yes, let us talk.")
    answers("lead1@example.com", "not_now")
    office.wait(minutes=1)
    answers("lead1@example.com", text="Unsubscribe me")
    outcome(campaign, 0, "meeting")
    outcome(campaign, 0, "won")
    expected = Counter(sent=8, replies=3, opt_outs=2, meetings=1, wins=1)
    expected.update(question=1, interested=1, opted_out=1)
    for group_by in GROUPINGS:
        report = office.call("get_report", group_by=group_by)
        assert figures(report) == expected == sum(map(figures, report["rows"]), Counter())
    ours, single = office.call("get_report")["rows"]
    stats = office.call("get_campaign_stats", campaign_id=campaign.public_id)
    assert (ours["sent"], ours["replies"]) == (stats["sent"], stats["replies"]) == (6, 2)
    assert (single["name"], single["sent"], single["reply_rate"]) == ("Single mails", 2, 0.5)
    assert figures(Agent.create(other_workspace).call("get_report")) == Counter()

    for contact in Contact.objects.filter(email__in=["lead0@example.com", "lead1@example.com"]):
        office.call("delete_contact", contact_id=contact.public_id)
    assert figures(office.call("get_report")) == expected


def test_when_a_first_reply_turns_out_to_be_none_the_next_one_counts(office, campaign):
    def replies_by_day():
        days = ("2030-01-07", "2030-01-08")
        return [office.call("get_report", start=day, end=day)["replies"] for day in days]

    first = answers("lead0@example.com", "other")
    office.wait(days=1)
    second = answers("lead0@example.com", "interested", "Yes, let us talk.")
    assert replies_by_day() == [1, 0]
    correct_kind(first, "auto_reply", OPERATOR, timezone.now())
    assert replies_by_day() == [0, 1]
    assert office.call("get_report")["intents"]["interested"] == 1
    correct_kind(second, "auto_reply", OPERATOR, timezone.now())
    assert replies_by_day() == [0, 0]
    correct_kind(first, "reply", OPERATOR, timezone.now())
    assert office.call("get_report")["replies"] == 1


def test_replies_from_before_the_upgrade_count_as_new_ones_do(office, campaign):
    for number, intent in enumerate(("question", "not_now", "interested")):
        answers(f"lead{number}@example.com", intent)
        office.wait(minutes=1)
        answers(f"lead{number}@example.com", intent, "One more thing.")
    answers("lead1@example.com", text="Unsubscribe me")
    erased = Contact.objects.get(email="lead2@example.com")
    office.call("delete_contact", contact_id=erased.public_id)
    expected = [office.call("get_report", group_by=group_by) for group_by in GROUPINGS]
    assert expected[0]["replies"] == 3
    FirstReply.objects.all().delete()
    import_module("outreach.inbox.migrations.0008_first_replies").record_existing_replies(
        apps, None
    )
    assert [office.call("get_report", group_by=group_by) for group_by in GROUPINGS] == expected


def test_days_are_those_of_the_workspace(office, sandbox, workspace):
    workspace.timezone = "Pacific/Auckland"
    workspace.save()
    office.clock.move_to(datetime(2030, 1, 7, 11, 30, tzinfo=UTC))  # 00:30 on the 8th there.
    campaign = sandbox_campaign(office, sandbox, leads=1)
    office.agent.allow()
    office.agent.compose("one@example.net", mailbox_id=sandbox.public_id)
    office.run()
    answers("one@example.net", "other")
    answers("lead0@example.com", "other")
    outcome(campaign, 0, "meeting")

    def on(day):
        return figures(office.call("get_report", start=day, end=day))

    assert on("2030-01-07") == on("2030-01-09") == Counter()
    assert on("2030-01-08") == Counter(sent=2, replies=2, other=2, meetings=1)


def test_a_meeting_keeps_its_day_unless_it_is_corrected(office, campaign):
    for number in range(3):
        outcome(campaign, number, "meeting")
    office.wait(days=1)
    for number, name in enumerate(("won", "lost", "")):
        outcome(campaign, number, name)
    outcome(campaign, 0, "won")
    first = office.call("get_report", end="2030-01-07")
    second = office.call("get_report", start="2030-01-08")
    assert [(each["meetings"], each["wins"]) for each in (first, second)] == [(2, 0), (0, 1)]


def test_outcomes_from_before_the_upgrade_are_dated_by_the_reply(office, campaign):
    answers("lead0@example.com", "interested")
    office.wait(days=3)
    outcome(campaign, 0, "won")
    Milestone.objects.all().delete()
    migration = import_module("outreach.campaigns.migrations.0008_milestones_and_report_links")
    migration.record_existing_outcomes(apps, SimpleNamespace(connection=connection))
    rows = office.call("get_report", end="2030-01-07", group_by="variant")["rows"]
    assert [(row["replies"], row["wins"]) for row in rows if row["wins"]] == [(1, 1)]


def test_variants_are_compared_on_all_their_mail_up_to_the_last_day(office, campaign, workspace):
    DailyTally.objects.all().delete()
    step = campaign.live_steps[0]
    for day, variant, sent, replies in [
        ("2030-01-01", "A", 200, 0),
        ("2030-01-01", "B", 200, 1),
        ("2030-01-02", "A", 0, 10),
        ("2030-01-02", "B", 1, 30),
    ]:
        fields = {"day": day, "variant": variant, "sent": sent, "replies": replies}
        DailyTally.objects.create(workspace=workspace, campaign=campaign, step=step, **fields)

    def comparison(day):
        report = office.call("get_report", start=day, end=day, group_by="step")
        return report["rows"][0]["comparison"]

    assert comparison("2030-01-01")["verdict"] == "too_few_replies"
    later = comparison("2030-01-02")
    assert (later["leader"], later["significant"]) == ("B", True)
    assert later["samples"][1] == {"variant": "B", "sent": 201, "replies": 31}


def test_rows_that_do_not_fit_follow_from_an_offset(office, campaign):
    office.run(days=2)
    office.run(minutes=1)
    caller, tool = replace(office.agent.caller, page_bytes=10), find_tool("get_report")
    first = call(caller, tool, {"group_by": "step"}).data
    rest = call(caller, tool, {"group_by": "step", "offset": first["next_offset"]}).data
    assert [row["step_number"] for row in first["rows"] + rest["rows"]] == [1, 2]
    assert "next_offset" not in rest


@pytest.mark.parametrize(
    "days",
    [{"start": "2030-01-02", "end": "2030-01-01"}, {"end": "0001-01-01"}, {"end": "9999-12-31"}],
)
def test_impossible_days_are_refused(agent, days):
    assert agent.error("get_report", **days)["code"].lower() == "invalid_argument"
