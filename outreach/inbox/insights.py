"""Statistics on incoming mail and response times for a range of days."""

import math
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import Count

from outreach.accounts.models import Workspace
from outreach.campaigns.models import Campaign
from outreach.inbox.models import FROM_A_PERSON, Message, Thread
from outreach.mail.classification.kinds import INCOMING_KINDS
from outreach.mail.intents.labels import Intent
from outreach.mailboxes.models import Mailbox


class Arrival(NamedTuple):
    thread: int
    waits: bool
    kind: str
    language: str


@dataclass
class Tally:
    arrivals: list[Arrival] = field(default_factory=list)
    response_seconds: list[float] = field(default_factory=list)

    @property
    def threads(self) -> set[int]:
        return {one.thread for one in self.arrivals}

    @property
    def waiting(self) -> set[int]:
        return {one.thread for one in self.arrivals if one.waits}

    @property
    def kinds(self) -> Counter[str]:
        return Counter(one.kind for one in self.arrivals)

    @property
    def languages(self) -> Counter[str]:
        written = (one for one in self.arrivals if one.kind in FROM_A_PERSON)
        return Counter(one.language or "unknown" for one in written)

    @property
    def median_response(self) -> float | None:
        return statistics.median(self.response_seconds) if self.response_seconds else None

    @property
    def p90_response(self) -> float | None:
        """The 90th percentile of first response times, by nearest rank."""
        times = sorted(self.response_seconds)
        return times[math.ceil(len(times) * 9 / 10) - 1] if times else None


@dataclass
class Insights:
    total: Tally
    by_day: dict[date, Tally]
    by_mailbox: dict[str, Tally]


def gather(workspace: Workspace, first: date, last: date, zone: ZoneInfo) -> Insights:
    """Collect statistics for an inclusive range. A response counts on the day of the reply."""
    days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
    span = [datetime.combine(day, time(), zone) for day in (first, last + timedelta(days=1))]
    found = Insights(Tally(), {day: Tally() for day in days}, defaultdict(Tally))

    # Joining each message to its mailbox and its thread would take longer than all the rest.
    mailbox_ids = dict(Mailbox.objects.filter(workspace=workspace).values_list("pk", "public_id"))
    ours = Thread.objects.filter(workspace=workspace)
    unanswered = ours.filter(needs_reply=True, last_message_at__gte=span[0])
    waiting = set(unanswered.values_list("pk", flat=True))

    def tallies(at: datetime, mailbox_pk: int) -> tuple[Tally, ...]:
        day = found.by_day[at.astimezone(zone).date()]
        return found.total, day, found.by_mailbox[mailbox_ids[mailbox_pk]]

    messages = Message.objects.filter(
        workspace=workspace, kind__in=INCOMING_KINDS, at__gte=span[0], at__lt=span[1]
    ).values_list("at", "mailbox", "thread", "kind", "language")
    for at, mailbox_pk, thread, kind, language in messages:
        arrival = Arrival(thread, thread in waiting, kind, language)
        for tally in tallies(at, mailbox_pk):
            tally.arrivals.append(arrival)

    threads = ours.filter(first_reply_at__gte=span[0], first_reply_at__lt=span[1])
    for replied, responded, mailbox_pk in threads.values_list(
        "first_reply_at", "first_response_at", "mailbox"
    ):
        if replied and responded:
            seconds = (responded - replied).total_seconds()
            for tally in tallies(replied, mailbox_pk):
                tally.response_seconds.append(seconds)
    return found


def intent_counts(campaign: Campaign, start: date | None, end: date | None) -> dict[str, int]:
    """Count a campaign's threads by the intent of their latest reply, on the day of the first."""
    zone = campaign.workspace.zone
    threads = Thread.objects.filter(campaign=campaign, first_reply_at__isnull=False)
    if start and start > date.min:
        threads = threads.filter(first_reply_at__gte=datetime.combine(start, time.min, zone))
    if end and end < date.max:
        threads = threads.filter(first_reply_at__lte=datetime.combine(end, time.max, zone))
    counts = dict(threads.values_list("intent").annotate(count=Count("*")))
    return {intent.value: counts.get(intent, 0) for intent in Intent}
