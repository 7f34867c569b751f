import json

import pytest
from django.utils.timezone import now

from outreach.accounts.models import Workspace
from outreach.campaigns.models import Mark
from outreach.campaigns.responses.stop_leads import apply_reply, undo
from outreach.outbox.models import Send
from policies.permissions import Permission
from tests.support.agents import Agent
from tests.support.campaigning import FIRST, SECOND, unsubscribe_path
from tests.support.office import people
from tools.call import call, find_tool


def reply(send, cause):
    apply_reply(send, Mark.Kind.REPLY, cause, now())


def test_campaigns_are_listed_in_one_query_and_two_for_their_senders(
    office, django_assert_num_queries
):
    office.launched(name="Spring")
    office.drafted(people(3), name="Autumn")
    office.run()
    caller = office.agent.caller
    with django_assert_num_queries(3):
        listed = call(caller, find_tool("list_campaigns"), {}).data["campaigns"]
    assert [(c["name"], c["leads"], c["sent"]) for c in listed] == [
        ("Autumn", 3, 0),
        ("Spring", 2, 2),
    ]
    assert office.call("list_campaigns", status="draft")["campaigns"] == listed[:1]
    assert office.call("list_campaigns", query="SPR")["campaigns"] == listed[1:]


def test_a_duplicate_is_a_draft_without_leads(office):
    copy = office.call("duplicate_campaign", campaign_id=office.launched(name="Spring"))
    assert (copy["name"], copy["status"], copy["leads"]) == ("Copy of Spring", "draft", 0)
    assert [step["body"] for step in copy["steps"]] == [FIRST["body"], SECOND["body"]]


def test_a_preview_is_the_mail_that_the_lead_gets(office):
    campaign_id = office.launched(steps=[FIRST | {"body": "{Hi|Hey|Hello} {{first_name}}"}, SECOND])
    lead = office.leads(campaign_id)[1]
    office.call("update_contact", contact_id=lead["contact_id"], first_name="Changed")
    shown = office.call("preview_campaign", campaign_id=campaign_id, lead_id=lead["lead_id"])
    got = [mail for mail in office.run() + office.run(days=2) if mail.recipients == [shown["to"]]]
    assert [(mail["subject"], mail["body"].split("/u/")[0]) for mail in shown["mails"]] == [
        (mail.message["Subject"], mail.text.split("/u/")[0]) for mail in got
    ]


def test_a_preview_without_leads_shows_the_fields_unfilled(office):
    draft = office.call("create_campaign_draft", name="Empty", steps=[FIRST])
    [mail] = office.call("preview_campaign", campaign_id=draft["campaign_id"])["mails"]
    assert (mail["subject"], mail["missing"]) == ("Hello {{first_name}}", ["first_name"])


def test_a_reader_without_the_pii_flag_learns_nothing_about_the_leads(office, workspace):
    leads = [{"email": "secret@hidden.example.com", "first_name": "Secret"}, *people(1)]
    one = {"campaign_id": office.drafted(leads, steps=[FIRST, {"body": "{{company}}"}])}
    reader = Agent.create(workspace, flags=[])
    contact_id = office.leads(one["campaign_id"])[0]["contact_id"]
    tools = ["preview_campaign", "preflight_campaign", "start_campaign", "list_campaign_leads"]
    answers = [reader.call(tool, **one) for tool in tools]
    answers.append(reader.call("get_contact_timeline", contact_id=contact_id))
    assert answers[0]["redacted"] == ["body", "rationale", "subject", "to"]
    assert contact_id in answers[1]["problems"][0]["message"]
    assert not any(word in json.dumps(answers).lower() for word in ("secret", "hidden"))


def test_figures_are_kept_by_step_variant_mailbox_and_day(office, smtp, client):
    smtp.on_rcpt = lambda to: "550 5.1.1 No such user" if to.startswith("lead9") else None
    steps = [FIRST | {"variants": [{"body": "Other"}]}, SECOND]
    one = {"campaign_id": office.launched(people(10), steps=steps)}
    first = office.run()
    office.wait(days=1)
    reply(Send.objects.earliest("pk"), "msg_1")
    reply(Send.objects.earliest("pk"), "msg_2")
    client.post(unsubscribe_path(first[1]))
    office.run(days=1)

    stats = office.call("get_campaign_stats", **one)
    figures = {"sent": 16, "failed": 1, "replies": 1, "opt_outs": 1, "bounces": 1}
    assert stats.items() >= figures.items() <= stats["mailboxes"][0].items()
    assert [(step["sent"], step["replies"]) for step in stats["steps"]] == [(9, 1), (7, 0)]
    others = sum(mail.text.startswith("Other") for mail in first)
    assert [v["sent"] for v in stats["steps"][0]["variants"]] == [9 - others, others]
    later = office.call("get_campaign_stats", **one, start="2030-01-08")
    assert (later["sent"], later["replies"], later["bounces"]) == (7, 1, 0)

    report = office.call("get_dashboard_analytics", period="7d")
    assert report.items() >= figures.items() <= report["campaigns"][0].items()
    assert [day["sent"] for day in report["days"]] == [0, 0, 0, 0, 9, 0, 7]
    assert (report["start"], report["reply_rate"]) == ("2030-01-03", 0.0625)


@pytest.mark.parametrize(
    ("undone", "replies"), [([1], [0, 1]), ([2], [1, 0]), ([1, 2], [0, 0]), ([2, 1], [0, 0])]
)
def test_undoing_a_reply_moves_or_removes_its_count(office, workspace, undone, replies):
    office.launched()
    office.run()
    reply(Send.objects.earliest("pk"), "msg_1")
    office.wait(days=1)
    reply(Send.objects.earliest("pk"), "msg_2")
    for number in undone:
        undo(workspace, f"msg_{number}", now())
    days = office.call("get_dashboard_analytics", start="2030-01-07")["days"]
    assert [day["replies"] for day in days] == replies


def test_a_day_is_the_workspaces(office):
    Workspace.objects.update(timezone="Pacific/Honolulu")
    office.launched()
    office.run()
    [today] = office.call("get_dashboard_analytics", period="today")["days"]
    assert (today["day"], today["sent"]) == ("2030-01-06", 2)


@pytest.mark.parametrize(
    "dates",
    [
        {"start": "2030-01-02", "end": "2030-01-01"},
        {"start": "0001-01-01"},
        {"start": "2030-01-01", "period": "7d"},
    ],
    ids=range(3),
)
def test_an_impossible_range_is_refused(agent, dates):
    assert agent.error("get_dashboard_analytics", **dates)["code"] == "invalid_argument"


def test_a_timeline_pages_through_what_the_reader_may_see(examples, office, workspace):
    contact = {"contact_id": office.leads(examples.campaign_id)[-1]["contact_id"]}
    office.wait(hours=1)
    first = office.call("get_contact_timeline", **contact, limit=3)
    rest = office.call("get_contact_timeline", **contact, cursor=first["next_cursor"])
    entries = {entry["type"]: entry for entry in first["entries"] + rest["entries"]}
    assert entries.keys() == {"created", "added_to_campaign", "send", "received"}
    assert (entries["send"]["detail"], rest["next_cursor"]) == ("sent", None)
    assert entries["received"]["thread_id"] == examples.thread_id
    narrow = Agent.create(workspace, [Permission.CONTACT_READ])
    assert narrow.call("get_contact_timeline", **contact)["entries"] == [entries["created"]]


def test_pages_are_the_same_with_and_without_a_search(agent):
    for n in range(5):
        agent.call("create_campaign_draft", name=f"Sample {n}")
    cursor, names = None, []
    for _ in range(3):
        page = agent.call("list_campaigns", limit=2, cursor=cursor, status="draft")
        assert page == agent.call("list_campaigns", limit=2, cursor=cursor, query="sample")
        cursor = page["next_cursor"]
        names += [campaign["name"] for campaign in page["campaigns"]]
    assert (names, cursor) == ([f"Sample {n}" for n in (4, 3, 2, 1, 0)], None)
    assert agent.call("list_campaigns", status="paused")["campaigns"] == []
