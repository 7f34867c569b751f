"""The list of everything that is broken in a workspace."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Least

from outreach.accounts.models import Workspace
from outreach.campaigns.models import Campaign
from outreach.events.models import FAILING, Webhook
from outreach.health import sends
from outreach.health.campaigns import stalled_campaigns
from outreach.health.mailboxes import TAKES_NO_MAIL, UNREADABLE, mailboxes_with_health
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import Send, State

MOST_COUNTED = 1000


@dataclass(frozen=True)
class Concern:
    """A count of things that need attention, with the page that lists them."""

    count: int
    one: str
    many: str
    url: str
    tone: str

    @property
    def words(self) -> str:
        return self.one if self.count == 1 else self.many

    @property
    def is_capped(self) -> bool:
        return self.count == MOST_COUNTED


def capped_count(workspace: Workspace, rows: QuerySet[Any], *conditions: Q) -> int:
    """Count the workspace's matching rows, up to `MOST_COUNTED`."""
    return rows.filter(*conditions, workspace=workspace)[:MOST_COUNTED].count()


def problems_of(workspace: Workspace, now: datetime, *, is_admin: bool = True) -> list[Concern]:
    """Return the workspace's problems, worst first. Only admins can open the webhooks' pages."""
    count = partial(capped_count, workspace)
    idle = Q(status__in=(Mailbox.Status.PAUSED, Mailbox.Status.RECONNECT))
    mailboxes = mailboxes_with_health(workspace, now).aggregate(
        idle=Least(Count("pk", filter=idle), MOST_COUNTED),
        failing=Least(Count("pk", filter=TAKES_NO_MAIL), MOST_COUNTED),
        unreadable=Least(Count("pk", filter=UNREADABLE), MOST_COUNTED),
    )
    found = [
        Concern(
            mailboxes["idle"],
            one="mailbox is not sending",
            many="mailboxes are not sending",
            url="/mailboxes/",
            tone="bad",
        ),
        Concern(
            mailboxes["failing"],
            one="mailbox's server takes no mail",
            many="mailboxes' servers take no mail",
            url="/mailboxes/",
            tone="bad",
        ),
        Concern(
            mailboxes["unreadable"],
            one="mailbox cannot be read",
            many="mailboxes cannot be read",
            url="/mailboxes/",
            tone="bad",
        ),
        Concern(
            len(stalled_campaigns(workspace, now)),
            one="campaign is stalled by its mailboxes",
            many="campaigns are stalled by their mailboxes",
            url="/campaigns/?status=active",
            tone="bad",
        ),
        Concern(
            count(Webhook.objects.all(), FAILING) if is_admin else 0,
            one="webhook is failing",
            many="webhooks are failing",
            url="/webhooks/",
            tone="bad",
        ),
        Concern(
            count(Send.objects.all(), sends.recently_failed(now)),
            one="recent send failed",
            many="recent sends failed",
            url="/sends/?status=failed",
            tone="bad",
        ),
        Concern(
            count(Send.objects.all(), Q(state=State.UNKNOWN)),
            one="send may not have left",
            many="sends may not have left",
            url="/sends/?status=unknown",
            tone="warn",
        ),
        Concern(
            count(Send.objects.all(), sends.late(now)),
            one="send is late",
            many="sends are late",
            url="/sends/?status=queued",
            tone="warn",
        ),
        Concern(
            count(Send.objects.all(), Q(state=State.HELD)),
            one="send is held",
            many="sends are held",
            url="/sends/?status=held",
            tone="warn",
        ),
        Concern(
            count(Campaign.objects.all(), Q(status=Campaign.Status.PAUSED)),
            one="campaign is paused",
            many="campaigns are paused",
            url="/campaigns/?status=paused",
            tone="warn",
        ),
    ]
    return [concern for concern in found if concern.count]
