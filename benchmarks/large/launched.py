"""Running campaigns whose leads all wait for their first mail."""

from django.db import transaction
from django.utils.timezone import now

from benchmarks.large.loading import FIRST_ID, copy, copy_contacts, load
from benchmarks.smtp_sink import body_for
from outreach.accounts.models import Actor, Workspace
from outreach.campaigns.content.schedule import Schedule
from outreach.campaigns.leads.batches import activate_batch_chunk
from outreach.campaigns.locks import locked
from outreach.campaigns.models import Lead
from outreach.contacts.models import Contact
from outreach.events.audit import OPERATOR
from outreach.inbox.models import Bookmark, Reader
from outreach.inbox.sync.sync_locks import INTERVAL
from outreach.mailboxes.connecting import connect_mailbox
from outreach.mailboxes.models import Mailbox
from tests.support.campaigning import ALWAYS, SECOND, Desk

STEPS = [{"subject": "Hello {{first_name}}", "body": body_for("{{first_name}}")}, SECOND]
"""A lead's first name is its contact's primary key, so each mail carries that as its token."""

HISTORY = """
SELECT n, now() AS at, n::text AS first, 'Person' AS last, domain,
    'lead' || n || '@' || domain AS address, (ARRAY{campaigns})[turn] AS campaign,
    (ARRAY{steps})[turn] AS step, (ARRAY{permits})[turn] AS permit
FROM generate_series(0::bigint, {size} - 1) i, LATERAL (
    SELECT {first_id} + i AS n, 'firm' || i / 5 || '.example.com' AS domain,
        1 + i * {turns} / {size} AS turn
) t
"""


def connect(ports):
    """Connect a mailbox for each pair of SMTP and IMAP ports. All but the first are copies."""
    urls = _urls(*ports[0])
    first = connect_mailbox(
        Workspace.objects.get(), OPERATOR, email="box0@example.org", password="unused", **urls
    )
    Mailbox.objects.update(ramp=False, last_read_at=now())
    shared = Mailbox.objects.values().get(pk=first.pk)
    del shared["id"], shared["public_id"]
    Mailbox.objects.bulk_create(
        Mailbox(**shared | dict.fromkeys(("email", "username"), f"box{n}@example.org"))
        for n in range(1, len(ports))
    )
    return list(Mailbox.objects.order_by("pk"))


@transaction.atomic
def move_to(ports, gap):
    """Point the mailboxes at this run's servers, whose empty folders count as read.

    Their next readings are spread over a minute. They send nothing until `begin_sending`.
    """
    mailboxes = list(Mailbox.objects.order_by("pk"))
    for turn, (mailbox, pair) in enumerate(zip(mailboxes, ports, strict=True)):
        changes = _urls(*pair) | {"min_gap": gap, "last_read_at": now(), "daily_limit": 0}
        Mailbox.objects.filter(pk=mailbox.pk).update(**changes)
        own = {"workspace_id": mailbox.workspace_id, "mailbox": mailbox}
        Reader.objects.create(due_at=now() + INTERVAL * turn / len(ports), **own)
        Bookmark.objects.bulk_create(
            Bookmark(folder=name, cursor={"validity": 1, "last": 0, "since": None}, **own)
            for name in ("INBOX", "Sent")
        )
    return mailboxes


def begin_sending():
    Mailbox.objects.update(daily_limit=10_000)


def _urls(smtp, imap):
    return {"smtp_url": f"smtp://127.0.0.1:{smtp}", "imap_url": f"imap://127.0.0.1:{imap}"}


def launch(mailboxes, campaign_count, lead_count):
    """Launch each campaign with one lead and its share of the mailboxes, then copy that lead."""
    workspace = Workspace.objects.get()
    actor = Actor.objects.create(workspace=workspace, kind="agent", name="Benchmark")
    desk, schedule = Desk(workspace, actor, None, None, None), Schedule.model_validate(ALWAYS)
    for number in range(campaign_count):
        people = [f"first{number}@example.com"]
        contacts = desk.contacts(people)
        contacts.update(first_name=str(contacts.get().pk))
        campaign = desk.start(people, STEPS, mailboxes[number::campaign_count], schedule=schedule)
        with locked(campaign):
            activate_batch_chunk(campaign, now())
    samples = list(Lead.objects.select_related("campaign").order_by("pk"))
    history = HISTORY.format(
        size=lead_count - campaign_count,
        first_id=FIRST_ID,
        turns=campaign_count,
        campaigns=[lead.campaign_id for lead in samples],
        steps=[lead.next_step_id for lead in samples],
        permits=[lead.permit_id for lead in samples],
    )
    leads = copy(
        Lead,
        campaign_id="h.campaign",
        contact_id="h.n",
        email="h.address",
        domain="h.domain",
        values="jsonb_build_object('firstname', h.first, 'email', h.address)",
        next_step_id="h.step",
        permit_id="h.permit",
        due_at="(SELECT launched_at FROM campaigns_campaign WHERE id = h.campaign)",
    )
    load(history, [copy_contacts(), leads], [Contact, Lead])
    for campaign in (lead.campaign for lead in samples):
        campaign.lead_counts = {Lead.Status.NEW: campaign.leads.count()}
        campaign.save()
