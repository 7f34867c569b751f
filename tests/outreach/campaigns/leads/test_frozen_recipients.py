import pytest
from django.utils.timezone import now

from outreach.campaigns import selectors
from outreach.campaigns.erasure import erase_address
from outreach.campaigns.leads import batches, editing, recipients
from outreach.campaigns.leads.recipient_summary import RecipientSummary
from outreach.campaigns.lifecycle import drafts, launch
from outreach.campaigns.models import Lead, StagedLead
from outreach.campaigns.selectors import current_plan
from outreach.contacts.models import Contact
from outreach.errors import Conflict
from outreach.mailboxes.models import Mailbox
from tests.support.campaigning import FIRST

NAMED = {"body": "Two for {{first_name}}", "wait_days": 1}


def test_drafts_and_staged_recipients_get_no_mail(desk):
    desk.draft(["draft@example.com"])
    campaign = desk.start(["live@example.com"])
    desk.stage(campaign, recipients.new_recipients(campaign, desk.contacts(["staged@example.com"])))
    assert desk.mailed() == ["live@example.com"]


def test_a_launch_sends_what_was_staged_whatever_happened_since(desk):
    campaign = desk.draft(2, [{**FIRST, "body": "{{first_name}} from {{sender_name}}"}])
    plan, batch = (
        current_plan(campaign),
        desk.stage(campaign, recipients.current_recipients(campaign)),
    )
    editing.remove_leads(campaign, desk.contacts(["lead1@example.com"]), now())
    Contact.objects.filter(email="lead0@example.com").update(email="x@example.com", first_name="X")
    drafts.add_draft_leads(campaign, desk.contacts(["late@example.com"]))
    Mailbox.objects.update(name="Unreviewed")
    launch.launch(campaign, plan, batch, desk.permit(campaign), now())
    (mail,) = desk.run()
    assert mail.recipients == ["lead0@example.com"]
    assert mail.text.startswith("Sample from Example Sales\n")
    assert mail.message["From"] == "Example Sales <sales@example.org>"


def test_a_draft_follows_its_contacts_until_the_launch(desk):
    campaign = desk.draft()
    Contact.objects.update(email="right@example.com", first_name="Right")
    desk.launch(campaign)
    (mail,) = desk.run()
    assert (mail.recipients, mail.message["Subject"]) == (["right@example.com"], "Hello Right")
    assert desk.statuses(campaign) == {"waiting": 1}


def test_an_edited_contact_changes_nothing_until_a_refresh(desk):
    campaign = desk.start(1, [FIRST, NAMED, NAMED])
    desk.run()
    Contact.objects.update(first_name="Edited")
    assert desk.run(days=1)[0].text.startswith("Two for Sample")
    desk.wait(days=1)
    desk.tick()
    desk.refresh(campaign)
    assert [mail.text[:14] for mail in desk.run()] == ["Two for Edited"]


def test_a_refreshed_address_starts_over_and_the_old_one_gets_no_more(desk):
    campaign = desk.start()
    desk.run()
    Contact.objects.update(email="moved@example.com")
    desk.refresh(campaign)
    (mail,) = desk.run(days=2)
    assert (mail.recipients, mail.text[:3]) == (["moved@example.com"], "One")
    assert desk.statuses(campaign) == {"removed": 1, "waiting": 1}


def test_a_refresh_moves_leads_off_a_broken_mailbox(desk):
    campaign = desk.start(mailboxes=[desk.mailbox, desk.another_mailbox("second@example.org")])
    (first,) = desk.run()
    Mailbox.objects.filter(email=first.sender).update(status="reconnect")
    assert desk.run(days=2) == []
    desk.refresh(campaign)
    (second,) = desk.run()
    assert second.sender != first.sender
    assert second.message["In-Reply-To"] == first.message["Message-ID"]


def test_a_skipped_lead_joins_once_its_value_is_filled_in(desk):
    desk.contacts(1, first_name="")
    campaign = desk.start(2, [FIRST])
    assert desk.mailed() == ["lead1@example.com"]
    Contact.objects.update(first_name="Sample")
    assert (
        RecipientSummary.of(
            campaign, current_plan(campaign), recipients.changed_recipients(campaign)
        ).joining
        == 1
    )
    desk.refresh(campaign)
    assert desk.mailed() == ["lead0@example.com"]


def test_a_lead_removed_and_added_again_goes_on_where_it_left_off(desk):
    campaign = desk.start()
    desk.run()
    assert editing.remove_leads(campaign, desk.contacts(1), now()) == 1
    assert desk.run(days=2) == []
    desk.add(campaign, desk.contacts(1))
    assert [mail.text[:3] for mail in desk.run()] == ["Two"]


def test_an_erased_address_leaves_no_lead_and_gets_no_step_twice(desk):
    campaign = desk.start()
    desk.run()
    Contact.objects.update(email="renamed@example.com")
    desk.stage(campaign, recipients.changed_recipients(campaign))
    erase_address(desk.workspace, "renamed@example.com")
    assert (desk.statuses(campaign), StagedLead.objects.count(), campaign.sent_count) == ({}, 0, 1)
    desk.add(campaign, desk.contacts(3))
    assert sorted(desk.mailed(days=2)) == ["lead1@example.com", "lead2@example.com"]
    assert Lead.objects.get(email="lead0@example.com").reason == "already_mailed"


def test_a_large_batch_is_switched_on_at_once_and_admitted_in_chunks(desk, monkeypatch):
    monkeypatch.setattr(selectors, "CHUNK", 2)
    monkeypatch.setattr(batches, "CHUNK", 2)
    campaign = desk.start(7)
    assert desk.statuses(campaign) == {"new": 2, "draft": 5}
    assert len(set(desk.mailed())) == 7
    assert not StagedLead.objects.exists()


def test_a_batch_nobody_decided_on_is_cleared_away_and_cannot_be_used(desk):
    campaign = desk.draft()
    batch = desk.stage(campaign, recipients.current_recipients(campaign))
    desk.run(days=3)
    assert not StagedLead.objects.exists()
    with pytest.raises(Conflict, match="no longer staged"):
        launch.launch(campaign, current_plan(campaign), batch, desk.permit(campaign), now())
    campaign.refresh_from_db()
    assert campaign.status == "draft"
