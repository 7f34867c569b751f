"""A workspace's report for a range of days: totals, rows by group, and its variants compared."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Literal, NamedTuple

from django.db.models import Sum

from outreach.accounts.models import Workspace
from outreach.campaigns.models import Campaign, DailyTally, Step
from outreach.errors import Invalid
from outreach.mailboxes.models import Mailbox
from outreach.reports.counting import INTENTS, Figures, Source, count_mail
from outreach.reports.significance import Comparison, Sample, compare

Grouping = Literal["campaign", "step", "variant", "mailbox"]
FIRST_DAY, LAST_DAY = date(2000, 1, 1), date(9000, 12, 31)


class MailboxName(NamedTuple):
    public_id: str
    email: str


@dataclass(frozen=True)
class Row:
    """A group's figures. A row with neither campaign nor mailbox holds the single mails."""

    figures: Figures
    campaign: Campaign | None = None
    step: Step | None = None
    number: int | None = None
    """The step's, unless it has been deleted."""
    variant: str | None = None
    mailbox: MailboxName | None = None

    @property
    def intents(self) -> dict[str, int]:
        return {intent: self.figures.get(intent, 0) for intent in INTENTS}

    @property
    def reply_rate(self) -> float | None:
        sent = self.figures["sent"]
        return self.figures["replies"] / sent if sent else None


class Report:
    def __init__(self, workspace: Workspace, start: date, end: date) -> None:
        check_days(start, end)
        self.workspace, self.start, self.end = workspace, start, end
        self._counts = count_mail(workspace, start, end)

    @property
    def total(self) -> Row:
        return Row(sum(self._counts.by_source.values(), Counter()))

    def rows(self, group_by: Grouping) -> list[Row]:
        """Return the groups in which anything happened. Each grouping adds up to the total."""
        if group_by == "mailbox":
            return self._mailbox_rows()
        depth = Source._fields.index(group_by) + 1
        groups: defaultdict[Source, Figures] = defaultdict(Counter)
        for source, figures in self._counts.by_source.items():
            groups[Source(*source[:depth])].update(figures)  # type: ignore[arg-type]
        rows = [self._row(source, figures) for source, figures in groups.items() if _any(figures)]
        return sorted(rows, key=_campaign_order)

    @cached_property
    def comparisons(self) -> list[tuple[Row, Comparison]]:
        """Compare the variants of each step in the report, on all its mail up to the last day.

        Within the range alone, replies to earlier mail would be set against later sends.
        """
        steps = {row.step.pk: row for row in self.rows("step") if row.step}
        tallies = DailyTally.objects.filter(step__in=steps, day__lte=self.end)
        sums = tallies.values_list("step", "variant").annotate(Sum("sent"), Sum("replies"))
        samples: defaultdict[int, dict[str, Sample]] = defaultdict(dict)
        for step, variant, sent, replies in sums.order_by("variant"):
            if sent:
                samples[step][variant] = Sample(sent, min(replies, sent))
        return [(row, compare(samples[pk])) for pk, row in steps.items() if len(samples[pk]) > 1]

    def _mailbox_rows(self) -> list[Row]:
        names = Mailbox.objects.filter(workspace=self.workspace).values_list(
            "pk", "public_id", "email"
        )
        by_pk = {pk: MailboxName(public_id, email) for pk, public_id, email in names}
        found = sorted(self._counts.by_mailbox.items(), key=lambda item: (not item[0], item[0]))
        return [Row(figures, mailbox=by_pk.get(pk or 0)) for pk, figures in found if _any(figures)]

    def _row(self, source: Source, figures: Figures) -> Row:
        step, number = self._steps.get(source.step or 0, (None, None))
        return Row(figures, self._campaigns.get(source.campaign), step, number, source.variant)

    @cached_property
    def _campaigns(self) -> dict[int | None, Campaign]:
        pks = {source.campaign for source in self._counts.by_source} - {None}
        return Campaign.objects.only("public_id", "name").in_bulk(pks)

    @cached_property
    def _steps(self) -> dict[int, tuple[Step, int | None]]:
        found, live = {}, Counter[int]()
        steps = Step.objects.filter(campaign__in=self._campaigns).defer("content", "permits")
        for step in steps.order_by("position"):
            live[step.campaign_id] += not step.deleted
            found[step.pk] = step, None if step.deleted else live[step.campaign_id]
        return found


def check_days(start: date, end: date) -> None:
    if start > end:
        raise Invalid("start", f"It is after the end, {end}.", "Give the earlier day as start.")
    for name, day in (("end", end), ("start", start)):
        if not FIRST_DAY <= day <= LAST_DAY:
            raise Invalid(
                name, "It is out of range.", f"Give a day from {FIRST_DAY} to {LAST_DAY}."
            )


def _any(figures: Figures) -> bool:
    return max(figures.values(), default=0) > 0


def _campaign_order(row: Row) -> tuple[bool, int, bool, int, str]:
    campaign, step = row.campaign.pk if row.campaign else 0, row.step.position if row.step else 0
    return not row.campaign, campaign, not row.step, step, row.variant or ""
