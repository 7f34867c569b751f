import pytest
from django.utils import timezone

from outreach.campaigns.lifecycle.pause import pause
from outreach.events.audit import OPERATOR
from outreach.inbox.incoming.receive import receive
from outreach.outbox.erasure import erase_address
from outreach.outbox.models import Send
from tests.support.campaigning import MONDAY_NINE, Desk
from tests.support.imap import answer
from tests.support.pages import signed_in
from tests.support.smtp import HANG_UP
from tests.support.work import deliver_due

LEAD = "lead@example.com"


@pytest.fixture
def client(admin, time_machine):
    time_machine.move_to(MONDAY_NINE)
    return signed_in(admin)


@pytest.fixture
def fail(client, agent, mailbox, smtp):
    agent.allow()

    def run(work=deliver_due):
        smtp.on_rcpt = lambda _: "552 5.2.2 Mailbox full"
        work()
        smtp.on_rcpt = lambda _: None
        return f"/sends/{Send.objects.filter(state='failed').latest('pk').public_id}/"

    return run


@pytest.fixture
def failed(agent, fail):
    agent.compose()
    return fail()


@pytest.fixture
def desk(client, workspace, agent, mailbox, smtp, time_machine):
    desk = Desk(workspace, agent.grant.actor, mailbox, smtp, time_machine)
    desk.pace(min_gap=0, ramp=False)
    return desk


def press(client, path, button):
    page = client.post(f"{path}{button}/", headers={"Referer": path}, follow=True).text
    deliver_due()
    return page


def test_a_failed_mail_goes_once_more_in_the_members_name(client, admin, agent, failed, smtp):
    assert "Send again" in client.get(failed).text
    assert "send failed" in client.get("/").text
    press(client, failed, "again")
    assert "already been sent again" in press(client, failed, "again")
    assert smtp.recipients == [LEAD]
    again = Send.objects.get(state="sent")
    assert (again.actor, again.permit.basis) == (admin.actor, "person")
    assert again.public_id in client.get(failed).text
    assert "send failed" not in client.get("/").text


def test_its_agent_sees_what_a_member_did_about_it(client, agent, failed):
    def seen():
        send = agent.call("get_send", send_id=failed.split("/")[2])
        assert send["status"] == "failed"
        return {
            name: send[name] for name in send.keys() & {"dismissed_at", "resent_at", "resent_as"}
        }

    assert seen() == {}
    press(client, failed, "dismiss")
    assert seen().keys() == {"dismissed_at"}
    press(client, failed, "again")
    assert seen()["resent_at"]
    assert seen()["resent_as"] == Send.objects.get(state="sent").public_id


def test_its_agents_retry_then_sends_no_further_copy(client, agent, failed, smtp):
    press(client, failed, "again")
    assert agent.compose()["duplicate"]
    deliver_due()
    assert smtp.recipients == [LEAD]


def test_a_second_failure_is_a_send_of_its_own(client, failed, fail, smtp):
    second = fail(lambda: press(client, failed, "again"))
    press(client, failed, "again")
    assert smtp.received == []
    press(client, second, "again")
    assert smtp.recipients == [LEAD]


@pytest.mark.parametrize(
    ("meanwhile", "words"),
    [
        (lambda agent: agent.compose(), "already been sent again"),
        (lambda agent: agent.call("add_suppressions", values=[LEAD]), "suppression list"),
        (lambda agent: erase_address(agent.grant.workspace, LEAD), "was erased"),
    ],
)
def test_what_happened_since_can_rule_it_out(client, agent, failed, meanwhile, words):
    meanwhile(agent)
    sends, page = Send.objects.count(), client.get(failed).text
    assert words in page
    assert "Send again</button>" not in page
    assert words in press(client, failed, "again")
    assert Send.objects.count() == sends


def test_a_viewer_can_do_neither(viewer, failed):
    client = signed_in(viewer)
    assert "Send again" not in client.get(failed).text
    assert {client.post(f"{failed}{verb}/").status_code for verb in ("again", "dismiss")} == {403}


def test_a_dismissed_failure_leaves_the_home_page(client, failed, smtp):
    assert "was dismissed" in press(client, failed, "dismiss")
    assert "send failed" not in client.get("/").text
    assert (Send.objects.get().state, smtp.received) == ("failed", [])


def test_an_unknown_send_cannot_be_sent_again(client, agent, mailbox, smtp):
    agent.allow()
    path = f"/sends/{agent.compose()['send_id']}/"
    smtp.on_data = lambda _: HANG_UP
    deliver_due()
    page = client.get(path).text
    assert "delivery log" in page
    assert "Sent folder" not in page
    for button in ("again", "dismiss"):
        assert "has not failed" in press(client, path, button)
    assert len(smtp.received) == 1


@pytest.mark.parametrize(("wrote_again", "state"), [(False, "sent"), (True, "held")])
def test_a_failed_reply_keeps_its_thread(client, agent, mailbox, smtp, fail, wrote_again, state):
    agent.compose()
    deliver_due()
    theirs = receive(mailbox, answer(smtp.received[0], "What does it cost?"), timezone.now())
    agent.call("send_reply", thread_id=theirs.thread.public_id, body="Ten a month.")
    failed = fail()
    if wrote_again:
        receive(mailbox, answer(smtp.received[0], "And for two?"), timezone.now())
    press(client, failed, "again")
    again = Send.objects.latest("pk")
    assert (again.state, again.mail.references[-1]) == (state, theirs.message_id)


def test_a_campaign_sends_the_step_again_and_goes_on(client, desk, fail):
    campaign = desk.start([LEAD])
    failed = fail(desk.run)
    assert desk.mailed(hours=1) == []
    press(client, failed, "again")
    assert desk.mailed() == [LEAD]
    assert "already been sent again" in press(client, failed, "again")
    assert desk.mailed(hours=1) == []
    assert desk.mailed(days=2) == [LEAD]
    assert desk.statuses(campaign) == {"finished": 1}


def test_a_paused_campaign_sends_nothing_again(client, desk, fail):
    campaign = desk.start([LEAD, "other@example.com"])
    desk.pace(min_gap=60)
    failed = fail(desk.run)
    pause(campaign, OPERATOR, "A test.")
    press(client, failed, "again")
    assert desk.mailed(hours=1) == []
