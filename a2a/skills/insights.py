"""The support_insights skill."""

from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from a2a.skills.base import InWorkspace, skill
from outreach.inbox import insights
from policies.callers import Caller
from policies.permissions import Permission
from tools.arguments import Zone
from tools.outputs import IfAny, Output

MAX_DAYS = 366
MAX_MAILBOXES = 200  # The most that fit in an artifact together with a year of days.

Day = Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 12, 31))]


class SupportInsights(InWorkspace):
    range: Literal["today", "last-7-days", "last-month", "date"]
    """`last-7-days` includes today; `last-month` is the previous calendar month."""
    start: Day | None = None
    """The first day, for the range `date`."""
    end: Day | None = None
    """The last day, inclusive. Defaults to `start`."""
    timezone: Zone | None = None
    """Defaults to the workspace's time zone."""

    @model_validator(mode="after")
    def _days_fit_the_range(self) -> Self:
        if self.range != "date" and (self.start or self.end):
            raise ValueError('start and end are allowed only with the range "date"')
        if self.range == "date" and not self.start:
            raise ValueError('The range "date" needs start')
        if self.start and self.end and not 0 <= (self.end - self.start).days < MAX_DAYS:
            raise ValueError(f"From start to end must be 1 to {MAX_DAYS} days")
        return self

    def days(self, today: date) -> tuple[date, date]:
        if self.start:
            return self.start, self.end or self.start
        if self.range == "last-month":
            last = today.replace(day=1) - timedelta(days=1)
            return last.replace(day=1), last
        return today - timedelta(days=6 if self.range == "last-7-days" else 0), today


class ResponseTimes(Output):
    """Time from a thread's first reply to our first answer. Only answered threads count."""

    count: int
    median: float | None
    p90: float | None


class Figures(Output):
    conversations: int
    """Threads with an incoming message."""
    replies: int
    """Incoming messages of every kind."""
    awaiting_reply: int
    """Conversations that still need an answer."""
    first_response_seconds: ResponseTimes

    @classmethod
    def of(cls, tally: insights.Tally, waiting: set[int], **others: Any) -> Self:
        threads = set(tally.arrivals)
        return cls(
            conversations=len(threads),
            replies=len(tally.arrivals),
            awaiting_reply=len(threads & waiting),
            first_response_seconds=ResponseTimes(
                count=len(tally.response_seconds),
                median=tally.median_response,
                p90=tally.p90_response,
            ),
            **others,
        )


class DayFigures(Figures):
    date: Day


class MailboxFigures(Figures):
    mailbox_id: str


class Report(Figures):
    website_id: str
    start: date
    end: date
    timezone: str
    replies_by_kind: dict[str, int]
    replies_by_language: dict[str, int]
    """Counts only messages that people wrote."""
    per_day: list[DayFigures]
    per_mailbox: list[MailboxFigures]
    """The busiest first."""
    partial: IfAny[bool] = None
    """True when `per_mailbox` shows only the busiest 200."""


@skill(needs={Permission.REPORTS_READ, Permission.CONVERSATION_READ})
def support_insights(caller: Caller, args: SupportInsights) -> Report:
    """Report conversations, replies by kind and language, unanswered threads and first response
    times for a range of days: in total, per day and per mailbox.
    """
    zone = ZoneInfo(args.timezone or caller.workspace.timezone)
    first, last = args.days(caller.now.astimezone(zone).date())
    found = insights.gather(caller.workspace, first, last, zone)
    busiest = sorted(found.by_mailbox.items(), key=lambda each: (-len(each[1].arrivals), each[0]))
    return Report.of(
        found.total,
        found.waiting,
        website_id=caller.workspace.public_id,
        start=first,
        end=last,
        timezone=zone.key,
        replies_by_kind=found.kinds,
        replies_by_language=found.languages,
        per_day=[
            DayFigures.of(tally, found.waiting, date=day) for day, tally in found.by_day.items()
        ],
        per_mailbox=[
            MailboxFigures.of(tally, found.waiting, mailbox_id=mailbox_id)
            for mailbox_id, tally in busiest[:MAX_MAILBOXES]
        ],
        partial=len(busiest) > MAX_MAILBOXES or None,
    )
