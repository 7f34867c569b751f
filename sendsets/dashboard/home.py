"""The home page: items that need attention, campaign statistics and the setup checklist."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from outreach.accounts.models import Member, Role, Workspace
from outreach.campaigns.reports.statistics import workspace_stats
from outreach.contacts.models import MAY_OPT_OUT, Contact, Sharing
from outreach.health.problems import Concern, capped_count, problems_of
from outreach.inbox.incoming.hold_decisions import describe, one_per_reply
from outreach.inbox.models import Thread
from outreach.inbox.selectors import snoozed
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import Send, State
from outreach.sharing.agreements import open_invitation
from policies.models import Approval, PermissionGrant
from sendsets.dashboard.access import PageRequest, page
from sendsets.dashboard.charts import chart_of
from sendsets.dashboard.inbox.holds import ONLY_UNSEEN
from sendsets.dashboard.workspace_filter import url_in

PERIODS = {"14": 14, "30": 30, "90": 90}
MOST_QUEUED = 5
NEW_FOR = timedelta(days=30)


@page()
def home(request: PageRequest) -> HttpResponse:
    workspace, now = request.workspace, request.caller.now
    period = PERIODS.get(request.GET.get("days", ""), 14)
    end = timezone.localdate(now)
    start = end - timedelta(period - 1)
    stats = workspace_stats(workspace, start, end)
    context = {
        "concerns": concerns_of(request.member, now, names_workspace=len(request.memberships) > 1),
        "held_replies": describe(
            workspace, list(one_per_reply(workspace, MAY_OPT_OUT)[:MOST_QUEUED])
        ),
        "checklist": _checklist(workspace, now),
        "periods": PERIODS.values(),
        "period": period,
        "stats": stats,
        "chart": chart_of(stats.days, start, end),
    }
    return render(request, "home.html", context)


def concerns_of(member: Member, now: datetime, *, names_workspace: bool) -> list[Concern]:
    """Return what waits or is broken in the member's workspace."""
    workspace, is_admin = member.workspace, member.role == Role.ADMIN
    found = [*_waiting_work(workspace, now), *problems_of(workspace, now, is_admin=is_admin)]
    if names_workspace:
        return [replace(concern, url=url_in(workspace, concern.url)) for concern in found]
    return found


def _waiting_work(workspace: Workspace, now: datetime) -> list[Concern]:
    count = partial(capped_count, workspace)
    found = [
        Concern(
            count(one_per_reply(workspace, MAY_OPT_OUT)),
            one="reply may be an opt-out",
            many="replies may be opt-outs",
            url="/holds/",
            tone="warn",
        ),
        Concern(
            count(one_per_reply(workspace, ONLY_UNSEEN)),
            one="unseen reply holds new mail",
            many="unseen replies hold new mail",
            url="/holds/?unseen",
            tone="info",
        ),
        Concern(
            count(Approval.objects.filter(Approval.waiting(now))),
            one="request waits for a decision",
            many="requests wait for a decision",
            url="/approvals/",
            tone="info",
        ),
        Concern(
            count(snoozed(Thread.objects.filter(needs_reply=True), now, wanted=False)),
            one="reply needs an answer",
            many="replies need an answer",
            url="/inbox/",
            tone="good",
        ),
        Concern(
            count(Sharing.objects.filter(open_invitation())),
            one="workspace asks to share suppressions",
            many="workspaces ask to share suppressions",
            url="/suppressions/sharing/",
            tone="info",
        ),
    ]
    return [one for one in found if one.count]


def _checklist(workspace: Workspace, now: datetime) -> list[tuple[str, str, str, bool]]:
    """Return (title, explanation, link, done) per setup task, or [] once setup no longer
    matters.
    """

    def has(rows: QuerySet[Any]) -> bool:
        return rows.filter(workspace=workspace).exists()

    has_sent = has(Send.objects.filter(state=State.SENT))
    if has_sent and now - workspace.created_at > NEW_FOR:
        return []
    tasks = [
        (
            *("Connect a mailbox", "Your own, or a sandbox whose mail reaches nobody."),
            *("/mailboxes/", has(Mailbox.objects.all())),
        ),
        (
            *("Enter your postal address", "It is printed under every campaign mail."),
            *("/workspace/", bool(workspace.postal_address)),
        ),
        (
            *("Give an agent access", "It asks before every send, until you give it a policy."),
            *("/agents/", has(PermissionGrant.objects.all())),
        ),
        (
            *("Import contacts", "From a CSV or Excel file."),
            *("/contacts/", has(Contact.objects.all())),
        ),
        (
            *("Send a first mail", "Write a campaign, or approve what an agent has drafted."),
            *("/campaigns/", has_sent),
        ),
    ]
    return [] if all(done for *_, done in tasks) else tasks


urlpatterns = [path("", home, name="home")]
