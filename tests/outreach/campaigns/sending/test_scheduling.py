import logging
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.timezone import now

from outreach.campaigns.models import Campaign
from outreach.campaigns.sending.mailbox_limits import usage_of
from outreach.events.audit import OPERATOR
from outreach.mailboxes.models import Mailbox
from outreach.outbox.cancel_and_hold import cancel_send
from outreach.outbox.models import Send
from outreach.outbox.resolve_unknown import resolve_unknown_send
from tests.support.campaigning import ALWAYS, FIRST, SECOND
from tests.support.smtp import HANG_UP
from tests.support.work import deliver_due, race


def test_follow_ups_thread_until_a_step_has_a_subject_of_its_own(desk):
    steps = [FIRST, SECOND, SECOND, {**SECOND, "subject": "Another matter"}]
    campaign = desk.start(1, steps, schedule=ALWAYS)
    one, two, three, four = (desk.run(days=days)[0].message for days in (0, 2, 2, 2))
    assert two["Subject"] == three["Subject"] == "Re: Hello Sample"
    assert three["In-Reply-To"] == two["Message-ID"]
    assert three["References"].split() == [one["Message-ID"], two["Message-ID"]]
    assert (four["Subject"], four["References"]) == ("Another matter", None)
    assert desk.statuses(campaign) == {"finished": 1}
    assert (campaign.status, campaign.sent_count) == ("completed", 4)


def test_the_wait_counts_from_the_real_send(desk):
    desk.start()
    desk.tick()
    assert len(desk.run(hours=5)) == 1
    assert desk.run(days=1, hours=23, minutes=59) == []
    assert len(desk.run(minutes=1)) == 1


def test_each_lead_is_mailed_in_the_window_of_their_own_zone(desk):
    desk.contacts(["tokyo@example.com"], timezone="Asia/Tokyo")
    desk.contacts(["chicago@example.com"], timezone="America/Chicago")
    desk.start(["tokyo@example.com", "chicago@example.com", "here@example.com"], [FIRST])
    assert desk.mailed() == ["here@example.com"]
    assert desk.mailed(hours=5) == ["chicago@example.com"]
    assert desk.mailed(hours=9) == ["tokyo@example.com"]


def test_mail_that_misses_its_window_goes_in_the_next_one(desk):
    desk.start()
    desk.tick()
    desk.wait(hours=9)
    deliver_due()
    assert desk.run() == desk.smtp.received == []
    assert len(desk.run(hours=14)) == 1


def test_a_mailbox_cap_rolls_over_24_hours_and_spans_campaigns(desk):
    desk.pace(daily_limit=3)
    desk.start(2, [FIRST], schedule=ALWAYS)
    assert len(desk.run()) == 2
    desk.start(5, [FIRST], schedule=ALWAYS)
    assert [len(desk.run(hours=hours)) for hours in (12, 11, 1, 12)] == [1, 0, 2, 1]


def test_the_ramp_starts_with_the_first_campaign_mail(desk):
    desk.pace(ramp=True)
    desk.start(26, [FIRST])
    assert [len(desk.run(days=days)) for days in (0, 1)] == [10, 15]


def test_the_daily_limit_covers_all_mailboxes_and_follow_ups_go_first(desk):
    both = [desk.mailbox, desk.another_mailbox("second@example.org")]
    desk.start(5, mailboxes=both, daily_limit=2)
    first = desk.mailed()
    assert len(first) == 2
    assert desk.mailed(days=2) == first


def test_follow_ups_go_before_another_campaigns_new_leads(desk):
    desk.pace(daily_limit=1)
    desk.start(["old@example.com"])
    desk.run()
    desk.start(["new@example.com"])
    assert desk.mailed(days=2) == ["old@example.com"]


def test_leads_rotate_over_the_mailboxes_and_keep_theirs(desk):
    both = [desk.mailbox, desk.another_mailbox("second@example.org")]
    campaign = desk.start(3, mailboxes=both)
    desk.run()
    desk.add(campaign, desk.contacts(4))
    desk.run()
    first = {mail.recipients[0]: mail.sender for mail in desk.smtp.received}
    assert set(Counter(first.values()).values()) == {2}
    assert {mail.recipients[0]: mail.sender for mail in desk.run(days=2)} == first


def test_a_backlog_goes_at_the_normal_pace_after_an_outage(desk):
    desk.pace(min_gap=600)
    desk.start(5, [FIRST])
    for _ in range(3):
        desk.tick()
        desk.wait(hours=1)
    assert [len(desk.run(seconds=seconds)) for seconds in (0, 0, 599, 181)] == [1, 0, 0, 1]


def test_a_mailbox_without_a_gap_moves_many_mails_a_tick(desk, sandbox):
    desk.pace(daily_limit=1000)
    desk.start(150, [FIRST], [sandbox])
    desk.tick()
    assert Send.objects.count() == 150


def test_nothing_is_queued_for_a_mailbox_that_has_not_been_read_lately(desk):
    desk.pace(imap_url="imaps://127.0.0.1:1", last_read_at=now())
    desk.start()
    desk.run(minutes=16)
    assert not Send.objects.exists()
    desk.pace(last_read_at=now())
    assert len(desk.run()) == 1


def test_a_first_mail_stuck_in_a_broken_mailbox_moves_to_another(desk):
    desk.start(mailboxes=[desk.mailbox, desk.another_mailbox("second@example.org")])
    desk.tick()
    stuck = Send.objects.get().mailbox
    Mailbox.objects.filter(pk=stuck.pk).update(status="reconnect")
    (mail,) = desk.run(days=1)
    assert mail.sender != stuck.email


def test_a_send_in_doubt_holds_its_lead_but_not_its_mailbox(desk):
    desk.pace(min_gap=60)
    campaign = desk.start(2)
    desk.smtp.on_data = lambda _: HANG_UP
    desk.run()
    desk.smtp.on_data = lambda _: None
    assert desk.mailed(minutes=2) == ["lead1@example.com"]
    assert desk.mailed(days=2) == ["lead1@example.com"]
    resolve_unknown_send(Send.objects.get(state="unknown"), OPERATOR, timezone.now(), left=True)
    assert desk.mailed(minutes=2) == ["lead0@example.com"]
    assert desk.statuses(campaign) == {"finished": 2}


def test_a_refused_or_cancelled_mail_is_not_tried_again(desk):
    campaign = desk.start(2)
    desk.tick()
    cancel_send(Send.objects.earliest("pk"), OPERATOR)
    desk.smtp.on_data = lambda _: "554 5.7.1 Refused by policy"
    desk.run()
    desk.smtp.on_data = lambda _: None
    assert desk.run(days=2) == []
    assert desk.statuses(campaign) == {"skipped": 1, "failed": 1}


def test_a_tick_with_nothing_due_writes_nothing(desk):
    desk.pace(daily_limit=2)
    desk.start(5)
    desk.run()
    with CaptureQueriesContext(connection) as queries:
        desk.tick()
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_a_fault_in_one_campaign_does_not_hold_up_the_others(desk, caplog):
    broken = desk.start(["first@example.com"])
    desk.start(["second@example.com"])
    Campaign.objects.filter(pk=broken.pk).update(timezones=["Gone/Zone"])
    assert desk.mailed() == ["second@example.com"]
    assert (logging.ERROR, broken.public_id) in [(r.levelno, *r.args[:1]) for r in caplog.records]
    caplog.clear()


@pytest.mark.django_db(transaction=True)
def test_racing_ticks_keep_to_the_cap(desk):
    desk.pace(daily_limit=7)
    desk.start(5)
    desk.start(5)
    race(4, lambda _: desk.tick())
    assert Send.objects.count() == 7


def test_a_round_of_mail_wakes_its_mailbox_once(desk, monkeypatch):
    woken = []
    monkeypatch.setattr("outreach.campaigns.sending.enqueue.notify_worker", woken.append)
    monkeypatch.setattr("outreach.outbox.queueing.notify_if_first", woken.append)
    desk.start(5)
    desk.tick()
    assert (Send.objects.count(), woken) == (5, [desk.mailbox.pk])


def test_queueing_and_settling_cost_the_same_queries_for_many_mails_as_for_few(desk):
    def queries_for(count):
        desk.start([f"lead{n}@of{count}.example.com" for n in range(count)], [FIRST])
        desk.pace(status=Mailbox.Status.PAUSED)
        desk.tick()
        desk.pace(status=Mailbox.Status.ACTIVE)
        with CaptureQueriesContext(connection) as queueing:
            desk.tick()
        deliver_due()
        with CaptureQueriesContext(connection) as settling:
            desk.tick()
        return len(queueing), len(settling)

    assert queries_for(2) == queries_for(9)
    assert len(desk.smtp.received) == 11


def test_a_campaign_with_no_rested_mailbox_adds_no_query_to_a_tick(desk):
    desk.pace(daily_limit=1)
    counts = []
    for _ in range(2):
        desk.start(3)
        desk.run()
        with CaptureQueriesContext(connection) as queries:
            desk.tick()
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_the_usage_of_a_mailbox_agrees_with_its_step_sends(desk):
    desk.pace(ramp=True)
    unused = desk.another_mailbox("unused@example.org")
    campaign = desk.start(2, [FIRST], schedule=ALWAYS)
    desk.run()
    desk.wait(hours=25)
    desk.add(campaign, desk.contacts(5))
    desk.run()
    desk.add(campaign, desk.contacts(6))
    desk.tick()
    usages = usage_of([desk.mailbox.pk, unused.pk], now())
    usage, times = usages[desk.mailbox.pk], sorted(s.counts_at for s in campaign.sends.all())
    assert (usage.used, usage.pending, usage.last_send_pk) == (4, 1, campaign.sends.latest("pk").pk)
    assert (usage.pace.ramp_from, usage.last_at) == (times[0], times[-1])
    assert (usages[unused.pk].used, usages[unused.pk].last_at) == (0, None)
