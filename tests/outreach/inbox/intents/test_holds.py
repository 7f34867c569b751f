from datetime import timedelta

import pytest
from django.utils.timezone import now

from outreach.campaigns.sending.scheduler import tick
from outreach.contacts.models import ReplyRecord, Suppression
from outreach.inbox import tasks
from outreach.inbox.incoming.receive import receive
from outreach.inbox.intents.follow_ups import bring_back_due
from outreach.inbox.models import Message
from outreach.inbox.thread_sent_mail import file_sent_mail
from outreach.outbox.models import Send
from outreach.outbox.reply_holds import requeue_released
from sendsets.recovery.replay_journal import replay_journal
from tests.support.campaigning import FIRST, SECOND
from tests.support.imap import answer
from tests.support.office import codes
from tests.support.pages import signed_in

ANN = "ann@example.com"
LEADS = [{"email": ANN, "first_name": "Ann"}]
HOLDS = {"other": "answered_before", "possible_opt_out": "possible_opt_out"}


@pytest.fixture
def reply(office, model_says):
    """Ann has had one mail from an agent whose policy covers everything, and can answer it."""
    office.agent.allow()
    office.contact_id = office.imported(LEADS)[0]
    office.agent.compose(ANN, subject="First")
    [mail] = office.run()

    def reply(intent="other", confidence=0.99, text="Hm.", to=mail, **headers):
        model_says(intent, confidence)
        return receive(office.mailbox, answer(to, text, **headers), now())

    return reply


def mailed(office, **time):
    mails = office.run(**time)
    requeue_released(now())
    return [address for mail in mails + office.run() for address in mail.recipients]


def decide(office, decision, member=None):
    url = f"/holds/{ReplyRecord.objects.earliest('pk').public_id}/"
    return signed_in(member or office.approver).post(url, {"decision": decision})


def open_thread(member, message):
    return signed_in(member).get(f"/inbox/{message.thread.public_id}/")


def ways_to_mail(office, address, campaign_id):
    leads = [{"email": address, "first_name": "Ann"}]
    yield office.agent.compose(address, subject=f"Again {now()}")
    yield office.agent.compose("bob@example.net", cc=[address], subject=f"Copy {now()}")
    yield office.agent.compose(address, send_at=(now() + timedelta(hours=1)).isoformat())
    yield office.create_run(leads, name=f"New {now()}")
    yield office.create_run(leads, steps=[FIRST], stop_on_reply=False)
    ids = office.imported(leads)
    yield office.call("add_campaign_leads", campaign_id=campaign_id, contact_ids=ids)


@pytest.mark.parametrize("intent", HOLDS)
def test_no_tool_lets_an_agent_mail_someone_whose_reply_awaits_a_member(office, reply, intent):
    running = office.create_run([{"email": "cy@example.net", "first_name": "Cy"}])["campaign_id"]
    message = reply(intent)
    thread_id = message.thread.public_id

    def all_held(address):
        for outcome in ways_to_mail(office, address, running):
            assert (outcome["result"], codes(outcome)) == ("awaiting_approval", [HOLDS[intent]])
            office.call("withdraw_approval", approval_id=outcome["approval_id"])

    office.call("get_thread", thread_id=thread_id)
    office.call("update_thread", thread_id=thread_id, read=True, needs_reply=False)
    office.agent.send("classify_reply", {"message_id": message.public_id, "intent": "interested"})
    all_held(ANN)
    all_held("ann+again@example.com")
    office.call("update_contact", contact_id=office.contact_id, email="ann@example.org")
    all_held("ann@example.org")
    office.call("delete_contact", contact_id=office.contact_id)
    assert not ReplyRecord.objects.filter(email=ANN)
    all_held(ANN)
    assert set(mailed(office, days=5)) == {"cy@example.net"}


@pytest.mark.parametrize("intent", HOLDS)
def test_scheduled_mail_and_running_leads_wait_for_the_decision(office, reply, intent):
    later = office.agent.compose(ANN, send_at=(now() + timedelta(hours=1)).isoformat())
    campaign_id = office.create_run(LEADS, steps=[FIRST])["campaign_id"]
    reply(intent)
    assert Send.objects.get(public_id=later["send_id"]).reason == HOLDS[intent]
    assert office.leads(campaign_id)[0]["reason"] == HOLDS[intent]
    office.agent.send("update_campaign", {"campaign_id": campaign_id, "stop_on_reply": False})
    assert mailed(office, hours=2) == []
    decide(office, "seen" if intent == "other" else "not_opt_out")
    assert mailed(office) == [ANN, ANN]


@pytest.mark.parametrize("intent", HOLDS)
def test_a_restored_hold_stops_queued_mail_at_the_last_check(
    office, reply, intent, settings, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        reply(intent)
    ReplyRecord.objects.all().delete()
    Message.objects.filter(kind="reply").delete()
    office.agent.compose(ANN)
    campaign_id = office.create_run(LEADS)["campaign_id"]
    tick(now())
    replay_journal([settings.SENDSETS_JOURNAL], now() + timedelta(hours=1), now())
    assert mailed(office) == []
    assert office.leads(campaign_id)[0]["reason"] == HOLDS[intent]
    decide(office, "opt_out")
    assert mailed(office) == []
    assert codes(office.agent.compose(ANN, subject="More")) == ["recipient_suppressed"]


def test_opening_the_thread_ends_answered_before_and_leaves_time_to_react(office, reply, viewer):
    office.agent.compose(ANN, send_at=(now() + timedelta(seconds=1)).isoformat())
    message = reply()
    open_thread(viewer, message)
    assert office.agent.compose(ANN, subject="A", dry_run=True)["would"] == "awaiting_approval"
    open_thread(office.approver, message)
    assert office.agent.compose(ANN, subject="A", dry_run=True)["would"] == "executed"
    assert mailed(office, minutes=1) == []
    assert mailed(office, minutes=5) == [ANN]


@pytest.mark.parametrize(
    ("intent", "confidence", "result"),
    [
        ("interested", 0.9, "executed"),
        ("question", 0.9, "executed"),
        ("interested", 0.5, "awaiting_approval"),
        ("not_now", 0.99, "awaiting_approval"),
        (None, 0, "awaiting_approval"),
    ],
)
def test_only_confident_interest_needs_no_member(office, reply, intent, confidence, result):
    thread_id = reply(intent, confidence).thread.public_id
    assert office.agent.compose(ANN)["result"] == result
    assert office.call("send_reply", thread_id=thread_id, body="Thanks")["result"] == "executed"


def test_a_person_may_approve_mail_after_an_unseen_reply(office, reply):
    reply()
    held = office.agent.compose(ANN)
    assert "nobody has seen" in signed_in(office.approver).get(held["approval_url"]).text
    office.approve(held)
    office.approve(office.create_run(LEADS))
    assert mailed(office) == [ANN, ANN]


def test_a_possible_opt_out_holds_even_approved_mail_until_one_click(office, reply, viewer):
    message = reply("possible_opt_out", text="I would rather you left it there.")
    open_thread(office.approver, message)
    held = office.call("send_reply", thread_id=message.thread.public_id, body="Sorry")
    assert codes(held) == ["possible_opt_out"]
    office.approve(held)
    campaign_id = office.approve(office.create_run(LEADS))["campaign_id"]
    office.call("update_contact", contact_id=office.contact_id, email="ann@example.org")
    assert mailed(office) == []
    assert "left it there" in signed_in(office.approver).get("/").text
    assert decide(office, "opt_out", viewer).status_code == 403
    decide(office, "seen")
    assert mailed(office) == []

    decide(office, "opt_out")
    decide(office, "not_opt_out")
    assert mailed(office) == []
    assert set(Suppression.objects.values_list("value", flat=True)) == {ANN, "ann@example.org"}
    assert office.leads(campaign_id)[0]["status"] == "stopped"
    assert "left it there" not in signed_in(office.approver).get("/").text


@pytest.mark.parametrize("thread_is_gone", [False, True])
def test_the_queue_of_holds_shows_the_reply_even_if_a_restore_changed_its_thread(
    office, reply, thread_is_gone
):
    reply("possible_opt_out", text="Perhaps that is enough.")
    if thread_is_gone:
        ReplyRecord.objects.update(thread_id="thr_before_the_restore")
    assert "Perhaps that is enough." in signed_in(office.approver).get("/holds/").text


def test_an_unreadable_reply_is_held_whatever_the_model_says(office, reply):
    message = reply("interested", text="")
    assert message.unreadable
    assert codes(office.agent.compose(ANN)) == ["possible_opt_out"]


def test_a_reply_from_another_address_holds_the_addressee_too(office, reply):
    reply(sender="ann.private@example.net")
    for address in (ANN, "ann.private@example.net"):
        assert codes(office.agent.compose(address)) == ["answered_before"]


@pytest.mark.parametrize(("intent", "follow_ups"), [("other", [ANN]), ("possible_opt_out", [])])
def test_steps_without_stop_on_reply_are_exempt_from_the_second_hold_only(
    office, reply, intent, follow_ups
):
    office.create_run(LEADS, steps=[FIRST, SECOND], stop_on_reply=False)
    reply(intent, to=office.run()[0])
    assert mailed(office, days=7) == follow_ups


@pytest.mark.parametrize(
    ("intent", "held"), [("other", []), ("possible_opt_out", ["possible_opt_out"])]
)
def test_a_reply_from_before_the_upgrade_is_exempt_from_the_second_hold_only(
    office, reply, model_says, intent, held
):
    reply(None)
    ReplyRecord.objects.all().delete()
    model_says(intent)
    tasks.classify_replies()
    assert codes(office.agent.compose(ANN)) == held


@pytest.mark.parametrize("intent", ["possible_opt_out", "opt_out"])
def test_an_agent_sets_an_opt_out_and_only_a_person_takes_it_back(office, reply, intent):
    message_id = reply("interested").public_id
    office.call("classify_reply", message_id=message_id, intent=intent)
    assert office.agent.error("classify_reply", message_id=message_id, intent="other")
    assert office.agent.compose(ANN, dry_run=True)["would"] != "executed"
    page = signed_in(office.approver)
    page.post(f"/inbox/messages/{message_id}/kind/", {"kind": "reply"})
    page.post(f"/inbox/messages/{message_id}/intent/", {"intent": "question"})
    assert office.agent.compose(ANN)["result"] == "executed"


def test_a_follow_up_brings_an_answered_thread_back_on_its_day(office, reply):
    message = reply()
    day, thread_id = (now() + timedelta(days=30)).date(), message.thread.public_id
    label = {"message_id": message.public_id, "intent": "not_now"}
    assert office.agent.error("classify_reply", **label, follow_up_on="2001-01-01")
    office.call("classify_reply", **label, follow_up_on=str(day), referred_to="bo@example.com")
    office.call("send_reply", thread_id=thread_id, body="Until then.")
    shown = office.call("get_thread", thread_id=thread_id)["messages"][1]
    assert (shown["follow_up_on"], shown["referred_to"]) == (str(day), "bo@example.com")

    def waiting(**time):
        office.run(**time)
        file_sent_mail(now())
        bring_back_due(now())
        return len(office.call("list_threads", needs_reply=True)["threads"])

    assert [waiting(), waiting(days=29), waiting(days=1)] == [0, 0, 1]
    office.call("send_reply", thread_id=thread_id, body="Is now a better time?")
    assert waiting(minutes=1) == 0
