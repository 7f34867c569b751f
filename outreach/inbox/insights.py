"""Statistics on incoming mail and response times for a range of days."""

import math
import statistics
from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.db.models import Count, F

from outreach.accounts.models import Workspace
from outreach.campaigns.models import Campaign
from outreach.inbox.models import FROM_A_PERSON, Message, Thread
from outreach.mail.classification.kinds import INCOMING_KINDS
from outreach.mail.intents.labels import Intent
from outreach.mailboxes.models import Mailbox


@dataclass
class Tally:
    arrivals: list[int] = field(default_factory=list)
    """The thread of each incoming message."""
    response_seconds: list[float] = field(default_factory=list)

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
    waiting: set[int]
    """Includes every counted thread that still needs an answer."""
    kinds: Counter[str]
    languages: Counter[str]
    """Of the messages that people wrote."""


def gather(workspace: Workspace, first: date, last: date, zone: ZoneInfo) -> Insights:
    """Collect statistics for an inclusive range. A response counts on the day of the reply."""
    days = [first + timedelta(days=n) for n in range((last - first).days + 1)]
    midnights = [
        datetime.combine(day, time(), zone).astimezone(UTC) for day in (*days, last + timedelta(1))
    ]
    start, end = midnights[0], midnights[-1]
    # A time is read as its distance from the start, which loads many times faster.
    day_ends = [midnight - start for midnight in midnights[1:]]
    total, by_day = Tally(), [Tally() for _ in days]
    by_mailbox: defaultdict[int, Tally] = defaultdict(Tally)

    # Joining each message to its mailbox and its thread would take longer than all the rest.
    incoming = Message.objects.filter(
        workspace=workspace, kind__in=INCOMING_KINDS, at__gte=start, at__lt=end
    ).values_list(F("at") - start, "mailbox", "thread", "kind", "language")
    messages = list(incoming)
    for since, mailbox_pk, thread, _, _ in messages:
        for tally in (total, by_day[bisect(day_ends, since)], by_mailbox[mailbox_pk]):
            tally.arrivals.append(thread)

    ours = Thread.objects.filter(workspace=workspace)
    answered = ours.filter(
        first_reply_at__gte=start, first_reply_at__lt=end, first_response_at__isnull=False
    )
    replied = F("first_reply_at")
    for since, mailbox_pk, taken in answered.values_list(
        replied - start, "mailbox", F("first_response_at") - replied
    ):
        for tally in (total, by_day[bisect(day_ends, since)], by_mailbox[mailbox_pk]):
            tally.response_seconds.append(taken.total_seconds())

    mailbox_ids = dict(Mailbox.objects.filter(workspace=workspace).values_list("pk", "public_id"))
    unanswered = ours.filter(needs_reply=True, last_message_at__gte=start)
    return Insights(
        total,
        dict(zip(days, by_day, strict=True)),
        {mailbox_ids[pk]: tally for pk, tally in by_mailbox.items()},
        waiting=set(unanswered.values_list("pk", flat=True)),
        kinds=Counter(kind for _, _, _, kind, _ in messages),
        languages=Counter(
            language or "unknown" for _, _, _, kind, language in messages if kind in FROM_A_PERSON
        ),
    )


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
