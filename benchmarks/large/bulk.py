"""Months of history. Each row of it is one contact who became a lead and got one mail."""

from collections import Counter

from django.db.models import Count

from benchmarks.large.loading import FIRST_ID, copy, copy_contacts, load
from benchmarks.large.samples import CAMPAIGNS, DAYS, NOW, POOLS, START
from outreach.campaigns.models import Campaign, DailyTally, Lead, Mark, StepSend
from outreach.contacts.models import Contact, ReplyRecord, Suppression, Tag
from outreach.events.models import AuditEntry, Delivery, Event, Stream
from outreach.inbox.models import FirstReply, Label, Message, Thread
from outreach.outbox.models import Recipient, Send
from policies.models import Approval, Reservation
from tests.support.campaigning import SECOND

HISTORY = """
SELECT n, at, campaign, step, origin, mailbox, fate, domain, first, last,
    md5(n::text) AS hash, lower(first || '.' || last) || n || '@' || domain AS address,
    CASE WHEN fate = 'failed' THEN 'failed' ELSE 'sent' END AS state,
    fate IN ('reply', 'opt_out', 'hard_bounce', 'auto_reply') AS answered,
    fate = 'reply' AND at > timestamptz '{now}' - interval '3 days' AS waits
FROM (
    SELECT {first_id} + i AS n,
        timestamptz '{start}' + (interval '{days} days' - interval '2 hours') * i / {size} AS at,
        (ARRAY{campaigns})[turn + 1] AS campaign, (ARRAY{steps})[turn + 1] AS step,
        (ARRAY{origins})[turn + 1] AS origin,
        1 + turn % {pools} + {pools} * (i % {pool_size}) AS mailbox,
        CASE WHEN i % 199 < 6 THEN 'reply' WHEN i % 199 < 8 THEN 'hard_bounce'
            WHEN i % 199 < 10 THEN 'auto_reply' WHEN i % 199 = 10 THEN 'opt_out'
            WHEN i % 199 = 11 THEN 'failed' ELSE 'sent' END AS fate,
        'firm' || i / 5 || '.example.com' AS domain,
        'Sample' || i % 997 AS first, 'Person' || i % 4999 AS last
    FROM generate_series(0, {size} - 1) i, LATERAL (SELECT i * {turns} / {size} AS turn) t
) rows
"""

TALLIES = """
INSERT INTO campaigns_dailytally (workspace_id, campaign_id, day, step_id, variant, mailbox_id,
    sent, failed, replies, opt_outs, complaints, bounces)
SELECT 1, campaign, at::date, step, CASE WHEN step IS NULL THEN '' ELSE 'A' END, mailbox,
    count(*) FILTER (WHERE state = 'sent'), count(*) FILTER (WHERE state = 'failed'),
    count(*) FILTER (WHERE fate = 'reply'), count(*) FILTER (WHERE fate = 'opt_out'), 0,
    count(*) FILTER (WHERE fate = 'hard_bounce')
FROM history GROUP BY campaign, at::date, GROUPING SETS (step, mailbox) ORDER BY 3
"""

SENT = "h.state = 'sent'"
WAITS = "h.fate IN ('sent', 'auto_reply')"
LATER = "h.at + interval '30 minutes'"
SUBJECT = "'Hello ' || h.first"


def people(size, draft):
    yield copy_contacts(revision="CASE WHEN h.n % 10 = 0 THEN 1 ELSE 0 END")
    tag = "INSERT INTO contacts_tag (workspace_id, created_at, contact_id, name) SELECT 1, at, n"
    yield f"{tag}, 'list-' || campaign FROM history; {tag}, 'rare' FROM history WHERE n % 997 = 0"
    yield copy(
        Lead,
        campaign_id="h.campaign",
        contact_id="h.n",
        email="h.address",
        domain="h.domain",
        values="jsonb_build_object('first_name', h.first)",
        status="CASE h.fate WHEN 'reply' THEN 'replied' WHEN 'opt_out' THEN 'opted_out' "
        "WHEN 'hard_bounce' THEN 'bounced' WHEN 'failed' THEN 'failed' ELSE 'waiting' END",
        mailbox_id="h.mailbox",
        last_send_id="h.n",
        last_sent_at="h.at",
        next_step_id=f"CASE WHEN {WAITS} THEN h.step + 1 END",
        due_at=f"CASE WHEN {WAITS} THEN h.at + {SECOND['wait_days']} * interval '1 day' END",
    )
    yield copy(
        Lead,
        f"h.n < {FIRST_ID + size // CAMPAIGNS}",
        f"campaign_id = {draft.pk}",
        id=f"h.n + {size}",
        contact_id="h.n",
        email="h.address",
        domain="h.domain",
    )
    yield copy(
        Suppression,
        "h.fate IN ('opt_out', 'hard_bounce')",
        value="h.address",
        value_hash="h.hash",
        cause="h.fate",
    )


def mail(size):
    times = dict.fromkeys(("due_at", "claimed_at", "handed_over_at"), "h.at")
    times |= dict.fromkeys(("sent_at", "filed_at"), f"CASE WHEN {SENT} THEN h.at END")
    yield copy(
        Send,
        mailbox_id="h.mailbox",
        origin="h.origin",
        message_id="'<' || h.n || '@example.org>'",
        content=f"s.content || jsonb_build_object('to', h.address, 'subject', {SUBJECT})",
        once_key="'step:' || h.n",
        state="h.state",
        **times,
    )
    yield copy(Recipient, send_id="h.n", address_hash="h.hash", domain_hash="md5(h.domain)")
    yield copy(
        StepSend,
        send_id="h.n",
        campaign_id="h.campaign",
        step_id="h.step",
        lead_id="h.n",
        mailbox_id="h.mailbox",
        state="h.state",
        counts_at="h.at",
    )
    yield copy(
        Mark,
        "h.fate IN ('reply', 'opt_out', 'hard_bounce')",
        campaign_id="h.campaign",
        lead_id="h.n",
        step_send_id="h.n",
        kind="h.fate",
        cause=f"'msg_' || lpad(to_hex(h.n + {size}), 20, '0')",
    )
    yield TALLIES


def conversations(size):
    yield copy(
        Thread,
        SENT,
        mailbox_id="h.mailbox",
        address="h.address",
        address_hash="h.hash",
        contact_id="h.n",
        campaign_id="h.campaign",
        lead_id="h.n",
        subject=SUBJECT,
        kind="h.fate",
        needs_reply="h.waits",
        unread="h.waits",
        last_message_at=f"CASE WHEN h.answered THEN {LATER} ELSE h.at END",
        first_reply_at=f"CASE WHEN h.fate = 'reply' THEN {LATER} END",
        first_response_at="CASE WHEN h.fate = 'reply' AND NOT h.waits "
        "THEN h.at + interval '1 minute' * (31 + h.n % 600) END",
    )
    in_thread = {"thread_id": "h.n", "mailbox_id": "h.mailbox", "send_id": "h.n"}
    ours = copy(
        Message,
        SENT,
        key="'snd_' || lpad(to_hex(h.n), 20, '0')",
        at="h.at",
        message_id="'<' || h.n || '@example.org>'",
        to="jsonb_build_array(h.address)",
        subject=SUBJECT,
        **in_thread,
    )
    theirs = copy(
        Message,
        "h.answered",
        "kind = 'reply'",
        id=f"h.n + {size}",
        key="h.hash",
        kind="h.fate",
        at=LATER,
        message_id="'<' || h.hash || '@example.com>'",
        from_address="h.address",
        text="'Thank you. Could you send the prices for ' || h.domain || '? Reference ' || h.hash",
        **in_thread,
    )
    yield f"{ours}; {theirs}"
    yield copy(
        ReplyRecord,
        "h.fate = 'reply'",
        email="h.address",
        address_hash="h.hash",
        source="h.hash",
        thread_id="'thr_' || lpad(to_hex(h.n), 20, '0')",
        may_opt_out="h.waits AND h.n % 10 = 0",
        is_unseen="h.waits",
        is_eager="h.n % 3 <> 1",
        intent="(ARRAY['interested', 'not_interested', 'question'])[1 + h.n % 3]",
    )
    yield copy(
        FirstReply,
        "h.fate = 'reply'",
        mark_id="h.n",
        thread_id="h.n",
        campaign_id="h.campaign",
        step_id="h.step",
        mailbox_id="h.mailbox",
    )
    yield (
        "INSERT INTO inbox_label (workspace_id, created_at, thread_id, name) "
        "SELECT 1, at, n, 'interested' FROM history WHERE fate = 'reply' AND n % 3 = 0"
    )


def records():
    kept = f"h.at > timestamptz '{NOW}' - interval '30 days'"
    yield copy(Event, kept, "type = 'send.sent'", position="h.n", type="'send.' || h.state")
    yield copy(Delivery, kept, event_id="h.n", status="'delivered'", attempts="1", tried_at="h.at")
    yield copy(AuditEntry, "h.n % 5 = 0", subject="h.origin")
    yield copy(
        Approval,
        "h.n % 50 = 0",
        "status = 'pending'",
        fingerprint="h.hash",
        status=f"CASE WHEN h.at > timestamptz '{NOW}' - interval '1 day' THEN 'pending' "
        "WHEN h.n % 1000 = 0 THEN 'denied' ELSE 'approved' END",
        expires_at="h.at + interval '3 days'",
    )
    yield (
        "INSERT INTO policies_reservation (workspace_id, created_at, grant_id, capability, "
        "recipients, mailbox_pks, counts_at) SELECT 1, at, 1, 'reply', 1, '[]', at FROM history "
        "WHERE fate = 'reply'"
    )


def fill(size, mailbox_count, draft_id):
    models = [Contact, Tag, Suppression, Lead, StepSend, Mark, DailyTally, Send, Recipient, Thread]
    models += [Message, Label, Event, Delivery, AuditEntry, Approval, Reservation, ReplyRecord]
    models += [FirstReply]
    campaigns = list(Campaign.objects.order_by("pk")[:CAMPAIGNS])
    history = HISTORY.format(
        size=size,
        first_id=FIRST_ID,
        start=START,
        now=NOW,
        days=DAYS,
        turns=CAMPAIGNS,
        campaigns=[campaign.pk for campaign in campaigns],
        origins=[campaign.public_id for campaign in campaigns],
        steps=[campaign.steps.earliest("position").pk for campaign in campaigns],
        pools=POOLS,
        pool_size=mailbox_count // POOLS,
    )
    draft = Campaign.objects.get(public_id=draft_id)
    load(history, [*conversations(size), *mail(size), *people(size, draft), *records()], models)
    for campaign in campaigns:
        _recount(campaign)
    draft.lead_counts = {Lead.Status.DRAFT: draft.leads.count()}
    draft.save()
    Stream.objects.update(position=FIRST_ID + size)


def _recount(campaign):
    leads = Counter(dict(campaign.leads.values_list("status").annotate(Count("status"))))
    campaign.lead_counts = leads
    campaign.answer_counts = dict(campaign.marks.values_list("kind").annotate(Count("kind")))
    campaign.sent_count = leads.total() - leads[Lead.Status.FAILED]
    campaign.save()
