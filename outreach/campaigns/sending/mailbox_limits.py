"""A mailbox's limits for campaign mail: its daily cap, its ramp-up and its minimum gap."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import OuterRef, QuerySet, Subquery, prefetch_related_objects

from outreach.accounts.quick_queries import columns, placeholders, run, to_instance, to_time
from outreach.campaigns.content.stable_random import fraction
from outreach.campaigns.models import StepSend
from outreach.mailboxes.models import Mailbox

DAY = timedelta(hours=24)
RAMP_START = 10
RAMP_PER_DAY = 5
# Jitter only lengthens a gap, so the configured gap is a true minimum.
JITTER = 0.3


@dataclass(frozen=True)
class Pace:
    daily_limit: int
    min_gap: timedelta
    ramp_from: datetime | None

    @classmethod
    def of(cls, mailbox: Mailbox, first_at: datetime | None, now: datetime) -> "Pace":
        """The ramp starts with the mailbox's first campaign mail."""
        ramp_from = min(first_at or now, now) if mailbox.ramp else None
        return cls(mailbox.daily_limit, timedelta(seconds=mailbox.min_gap), ramp_from)

    def cap(self, now: datetime) -> int:
        """Return the most mails allowed in the 24 hours that end at `now`."""
        if self.ramp_from is None:
            return self.daily_limit
        days = max((now - self.ramp_from) // DAY, 0)
        return min(self.daily_limit, RAMP_START + RAMP_PER_DAY * days)

    def rested_at(self, last_sent: datetime) -> datetime:
        """Return when the gap after a mail ends. The jitter is the same on every call."""
        return last_sent + self.min_gap * (1 + JITTER * fraction(str(last_sent.timestamp())))

    def mails_within(self, hours: timedelta, now: datetime) -> int:
        """Return how many mails fit in a window of this length, with average jitter."""
        if not self.min_gap:
            return self.cap(now) if hours else 0
        return min(self.cap(now), math.ceil(hours / (self.min_gap * (1 + JITTER / 2))))


# With no gap, at most this many mails are queued, so that a high bounce rate is noticed early.
MAX_PENDING = 200


@dataclass(frozen=True)
class MailboxUsage:
    mailbox: Mailbox
    pace: Pace
    used: int
    """Campaign mails in the last 24 hours, including those still in the outbox."""
    pending: int
    last_at: datetime | None
    last_send_pk: int
    """The id of the mailbox's newest step send.

    The lowest marks the least recently used mailbox.
    """

    def without_ramp_and_gap(self) -> "MailboxUsage":
        return replace(self, pace=Pace(self.pace.daily_limit, timedelta(), None))

    def after(self, queued: StepSend) -> "MailboxUsage":
        """Return the usage once this mail has been queued."""
        return replace(self, used=self.used + 1, pending=self.pending + 1, last_send_pk=queued.pk)

    def capacity(self, now: datetime) -> int:
        """Return how many campaign mails may be queued for the mailbox now."""
        if not self.mailbox.is_active or self.mailbox.is_reading_overdue(now):
            return 0
        left = max(self.pace.cap(now) - self.used, 0)
        if not self.pace.min_gap:
            return min(left, max(MAX_PENDING - self.pending, 0))
        # The gap starts at the actual send time, so wait until the previous mail has been sent.
        resting = self.pending or (self.last_at and now < self.pace.rested_at(self.last_at))
        return 0 if resting else min(left, 1)


# Plain SQL, because every round of every campaign runs it.
_SENDS = "FROM campaigns_stepsend s WHERE s.mailbox_id = m.id"
_USAGE = f"""
    SELECT (SELECT COUNT(*) {_SENDS} AND s.counts_at > %s),
        (SELECT COUNT(*) {_SENDS} AND s.counts_at > %s),
        (SELECT s.counts_at {_SENDS} ORDER BY s.counts_at LIMIT 1),
        (SELECT s.counts_at {_SENDS} ORDER BY s.counts_at DESC LIMIT 1),
        (SELECT s.id {_SENDS} ORDER BY s.id DESC LIMIT 1),
        {columns(Mailbox, "m")}
    FROM mailboxes_mailbox m
"""
_PER_QUERY = 10_000


def usage_of(mailbox_pks: Iterable[int], now: datetime) -> dict[int, MailboxUsage]:
    usages, remaining = {}, iter(sorted(mailbox_pks))
    while pks := list(islice(remaining, _PER_QUERY)):
        sql = f"{_USAGE} WHERE m.id IN ({placeholders(pks)}) ORDER BY m.id"
        for used, pending, first_at, last_at, last_pk, *row in run(sql, [now - DAY, now, *pks]):
            mailbox = to_instance(Mailbox, row)
            pace = Pace.of(mailbox, to_time(first_at), now)
            usage = MailboxUsage(mailbox, pace, used, pending, to_time(last_at), last_pk or 0)
            usages[mailbox.pk] = usage
    answered_elsewhere = [usage.mailbox for usage in usages.values() if usage.mailbox.reply_to_id]
    prefetch_related_objects(answered_elsewhere, "reply_to")
    return usages


def paces_of(mailboxes: QuerySet[Mailbox], now: datetime) -> list[Pace]:
    sends = StepSend.objects.filter(mailbox=OuterRef("pk")).order_by("counts_at")
    first_at = Subquery(sends.values("counts_at")[:1])
    rows = mailboxes.only("daily_limit", "min_gap", "ramp").annotate(first_at=first_at)
    return [Pace.of(mailbox, mailbox.first_at, now) for mailbox in rows]
