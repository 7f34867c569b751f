"""A form that was opened before a change neither undoes it nor loses what was typed."""

from datetime import UTC, datetime

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from outreach.campaigns.models import Campaign
from outreach.contacts.models import Contact
from outreach.events.audit import OPERATOR
from outreach.inbox.incoming.sandbox import answer_as_recipient
from outreach.inbox.models import Message, Thread
from outreach.mailboxes.pausing import pause_mailbox, resume_mailbox
from outreach.outbox.cancel_and_hold import resume_sending, stop_sending
from outreach.outbox.models import Send
from policies.models import Approval, SendPolicy
from sendsets.submissions.stale_edits import CHANGED
from tests.support.flows import ask_for_flow
from tests.support.forms import form_with, forms_in
from tests.support.pages import MARKUP, signed_in
from tests.support.work import deliver_due

STEP_URL = "/campaigns/{campaign_id}/steps/{step_id}/"
LIMIT = "max_recipients_per_day"


@pytest.fixture
def client(admin):
    admin.user.is_superuser = True
    admin.user.save()
    return signed_in(admin)


@pytest.fixture
def policy(agent):
    return agent.allow(max_recipients_per_day=10)


@pytest.fixture(params=["dashboard", "admin"])
def policy_url(request, policy):
    if request.param == "admin":
        return f"/admin/policies/sendpolicy/{policy.pk}/change/"
    return f"/agents/policies/{policy.public_id}/"


@pytest.fixture
def thread(agent, sandbox):
    agent.allow()
    agent.compose()
    deliver_due()
    return answer_as_recipient(Send.objects.get(), "Tell me more.", timezone.now()).thread


def write_again(text="And what does it cost?"):
    return answer_as_recipient(Send.objects.get(kind="compose"), text, timezone.now())


def test_every_kind_of_field_takes_the_newer_value(client, policy, policy_url, sandbox):
    form = form_with(client.get(policy_url), LIMIT)
    newer = {
        "enabled": False,
        "capabilities": ["inbox.reply"],
        "allowed_domains": ["a.example", "b.example"],
        "expires_at": datetime(2040, 1, 1, 9, tzinfo=UTC),
        "max_actions_per_day": 0,
    }
    SendPolicy.objects.update(**newer)
    policy.mailboxes.set([sandbox])
    refused = form.filled(**{LIMIT: 20}).send(client)
    assert CHANGED in refused.text
    assert SendPolicy.objects.get().max_recipients_per_day == 10
    assert form_with(refused, LIMIT).send(client).status_code == 302
    assert SendPolicy.objects.values(*newer, LIMIT).get() == newer | {LIMIT: 20}
    assert list(policy.mailboxes.all()) == [sandbox]


def test_when_both_changed_a_field_the_page_shows_both(client, policy_url):
    form = form_with(client.get(policy_url), LIMIT)
    SendPolicy.objects.update(max_recipients_per_day=5)
    refused = form.filled(**{LIMIT: 20}).send(client)
    assert "now “5”. Saving again replaces that with yours." in refused.text
    form_with(refused, LIMIT).send(client)
    assert SendPolicy.objects.get().max_recipients_per_day == 20


@pytest.mark.parametrize("shown", [None, "", "[", "[]", '{"PolicyForm": 1}'])
def test_a_post_without_usable_digests_is_saved_as_it_is(client, policy_url, shown):
    form = form_with(client.get(policy_url), LIMIT).filled(_shown=shown)
    SendPolicy.objects.update(max_recipients_per_day=5)
    assert form.send(client).status_code == 302


def test_a_preview_does_not_make_a_stale_form_pass(client, policy):
    form = form_with(client.get(f"/agents/policies/{policy.public_id}/"), LIMIT)
    SendPolicy.objects.update(enabled=False)
    previewed = form_with(form.filled(replay="yes").send(client), LIMIT)
    assert CHANGED in previewed.send(client).text
    assert not SendPolicy.objects.get().enabled


def test_a_variant_that_is_being_typed_survives_the_removal_of_another(office, client):
    steps = [{"subject": "Hi", "body": "One", "variants": [{"body": "Two"}]}]
    step = office.step(office.drafted(steps=steps))
    form = form_with(client.get(STEP_URL.format(**step)), "bodyA")
    office.call("update_campaign_step", **step, body=f"New {MARKUP}", variants=[])
    refused = form.filled(bodyC="Three").send(client)
    assert "<script>alert" not in refused.text
    form_with(refused, "bodyA").send(client)
    [saved] = office.campaign(step["campaign_id"])["steps"]
    assert (saved["body"], saved["variants"][0]["body"]) == (f"New {MARKUP}", "Three")


def test_the_text_for_a_row_that_has_gone_is_shown_back(office, client):
    step = office.step(office.drafted())
    form = form_with(client.get(STEP_URL.format(**step)), "bodyA")
    office.call("delete_campaign_step", **step)
    assert "My long text" in form.filled(bodyA="My long text").send(client).text


def test_the_text_for_a_field_that_has_gone_is_shown_back(client, workspace):
    contact = Contact.objects.create(
        workspace=workspace, email="lead@example.com", custom_fields={"role": "CTO"}
    )
    form = form_with(client.get(f"/contacts/{contact.public_id}/edit/"), "custom_role")
    Contact.objects.update(custom_fields={})
    assert "You had entered “Founder”" in form.filled(custom_role="Founder").send(client).text


def test_an_edited_request_keeps_both_edits(client, approver, agent, mailbox):
    url = f"/approvals/{agent.compose()['approval_id']}/edit/"
    mine, colleague = form_with(client.get(url), "body"), signed_in(approver)
    form_with(colleague.get(url), "body").filled(subject="Theirs").send(colleague)
    form_with(mine.filled(body="Mine").send(client), "body").send(client)
    mail = Approval.objects.get().data["mail"]
    assert (mail["subject"], mail["body"]) == ("Theirs", "Mine")


def test_a_denial_that_comes_too_late_shows_its_note(client, agent, mailbox):
    approval_id = agent.compose()["approval_id"]
    form = form_with(client.get(f"/approvals/{approval_id}/"), "note")
    agent.call("withdraw_approval", approval_id=approval_id)
    assert (
        "Too pushy" in form.filled(decision="deny", note="Too pushy").send(client, follow=True).text
    )


@pytest.mark.parametrize("choice", ["done", "snoozed"])
def test_a_thread_is_not_put_aside_over_an_unseen_message(client, thread, choice):
    form = form_with(client.get(f"/inbox/{thread.public_id}/"), "as")
    write_again()
    assert "They wrote again" in form.filled(**{"as": choice}).send(client, follow=True).text
    assert Thread.objects.values_list("needs_reply", "snoozed_until").get() == (True, None)


def test_a_late_message_with_an_early_date_stops_an_answer_too(client, thread):
    form = form_with(client.get(f"/inbox/{thread.public_id}/"), "body")
    Message.objects.filter(pk=write_again().pk).update(at=datetime(2020, 1, 1, tzinfo=UTC))
    assert "They wrote again" in form.filled(body="Gladly.").send(client).text
    assert not Send.objects.filter(kind="reply").exists()


def test_an_answer_to_someone_who_has_just_opted_out_is_shown_back(client, thread):
    form = form_with(client.get(f"/inbox/{thread.public_id}/"), "body")
    write_again("Please remove me from your list.")
    assert "My long answer" in form.filled(body="My long answer").send(client).text
    assert not Send.objects.filter(kind="reply").exists()


def test_an_admins_page_for_a_campaign_is_guarded(office, client):
    office.drafted()
    url = f"/admin/campaigns/campaign/{Campaign.objects.get().pk}/change/"
    form = form_with(client.get(url), "name")
    Campaign.objects.update(name="Newer")
    assert CHANGED in form.send(client).text
    assert Campaign.objects.get().name == "Newer"


@pytest.mark.slow
class TestInABrowser:
    def test_saving_a_number_leaves_a_disabled_policy_off(self, tab, admin, client, policy_url):
        tab.sign_in(admin)
        page = tab.open(policy_url)
        SendPolicy.objects.update(enabled=False)
        page.locator(f"[name={LIMIT}]").fill("20")
        save = page.get_by_role("button", name="Save", exact=True)
        save.click()
        expect(page.get_by_text("now unticked")).to_be_visible()
        with page.expect_navigation():
            save.click()
        assert SendPolicy.objects.values_list("enabled", LIMIT).get() == (False, 20)

    def test_a_message_that_arrives_while_typing_is_read_first(self, tab, approver, thread):
        tab.sign_in(approver)
        page = tab.open(f"/inbox/{thread.public_id}/")
        page.get_by_label("Your answer").fill("Gladly.")
        write_again()
        page.get_by_role("button", name="Send", exact=True).click()
        expect(page.get_by_text("They wrote again while you were typing")).to_be_visible()
        expect(page.get_by_text("And what does it cost?", exact=True)).to_be_visible()
        assert Thread.objects.get().needs_reply
        page.get_by_role("button", name="Send", exact=True).click()
        expect(page.get_by_text("on its way")).to_be_visible()
        assert Send.objects.get(kind="reply").mail.body == "Gladly."

    def test_the_form_of_a_changed_request_saves_the_second_time(self, tab, office, client):
        url = f"/approvals/{ask_for_flow(office)['approval_id']}/trigger/"
        tab.sign_in(office.approver)
        page = tab.open(url)
        form_with(client.get(url), "immediate").filled(immediate=None).send(client)
        page.get_by_label("People a day").fill("7")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text(CHANGED)).to_be_visible()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Saved. Nothing is sent")).to_be_visible()
        tab.open(url)
        expect(page.get_by_label("People a day")).to_have_value("7")
        expect(page.get_by_label("Send at once")).not_to_be_checked()


def form_to(client, page, target):
    return next(form for form in forms_in(client.get(page)) if form.target == target)


@pytest.mark.parametrize("of_agent", [False, True])
def test_resume_does_not_lift_a_later_stop(client, workspace, agent, of_agent):
    subject = agent.grant.actor if of_agent else workspace
    page = f"/agents/{agent.grant.public_id}/" if of_agent else "/"
    stop_sending(subject, OPERATOR, datetime(2020, 1, 1, tzinfo=UTC))
    stale = form_to(client, page, f"{page}resume/")
    resume_sending(subject, OPERATOR)
    stop_sending(subject, OPERATOR, timezone.now())
    assert CHANGED in stale.send(client, follow=True).text
    form_to(client, page, f"{page}resume/").send(client)
    subject.refresh_from_db()
    assert subject.stopped_at is None


def test_resume_does_not_lift_a_mailboxs_pause_for_another_reason(client, sandbox):
    page = f"/mailboxes/{sandbox.public_id}/"
    pause_mailbox(sandbox, OPERATOR, "Holidays")
    stale = form_to(client, page, f"{page}resume/")
    resume_mailbox(sandbox, OPERATOR, timezone.now())
    pause_mailbox(sandbox, OPERATOR, "Complaints")
    assert CHANGED in stale.send(client, follow=True).text
    form_to(client, page, f"{page}resume/").send(client)
    sandbox.refresh_from_db()
    assert sandbox.is_active


@pytest.mark.parametrize("theirs", [{"kind": "opt_out"}, {"intent": "possible_opt_out"}])
@pytest.mark.parametrize("mine", [{"kind": "auto_reply"}, {"intent": "interested"}])
def test_a_stale_page_does_not_undo_a_colleagues_correction(client, approver, thread, mine, theirs):
    page, colleague = f"/inbox/{thread.public_id}/", signed_in(approver)
    reply = Message.objects.filter(pk=Message.objects.get(kind="reply").pk)
    stale = form_with(client.get(page), *mine)
    form_with(colleague.get(page), *theirs).filled(**theirs).send(colleague)
    assert CHANGED in stale.filled(**mine).send(client, follow=True).text
    assert theirs.items() <= {"kind": reply.get().kind, "intent": reply.get().intent}.items()


def test_a_late_prediction_does_not_refuse_a_correction(client, thread):
    form = form_with(client.get(f"/inbox/{thread.public_id}/"), "intent")
    Message.objects.filter(kind="reply").update(predicted_intent="not_now")
    form.filled(intent="referral").send(client)
    assert Message.objects.get(kind="reply").intent == "referral"


def test_a_stale_list_of_members_gives_no_role_back(client, approver):
    target = f"/workspace/members/{approver.actor.public_id}/role/"
    stale = form_to(client, "/workspace/", target)
    form_to(client, "/workspace/", target).filled(role="viewer").send(client)
    assert CHANGED in stale.send(client, follow=True).text
    approver.refresh_from_db()
    assert approver.role == "viewer"


@pytest.mark.parametrize("action", ["resume", "permissions", "policies/new"])
def test_a_stale_page_does_not_say_that_a_revoked_agent_works(client, agent, action):
    page = f"/agents/{agent.grant.public_id}/"
    client.post(f"{page}revoke/")
    assert "has been revoked" in client.post(f"{page}{action}/", follow=True).text
