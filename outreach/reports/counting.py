"""Counts what a workspace's mail did in a range of days. No campaign send is read for it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import NamedTuple

from django.db.models import Case, Count, F, Sum, Value, When

from outreach.accounts.models import Actor, Workspace
from outreach.campaigns.models import DailyTally, Lead, Milestone
from outreach.inbox.first_replies import OPTED_OUT, OPTING_OUT
from outreach.inbox.models import FirstReply, Kind, Message, Thread
from outreach.mail.intents.labels import Intent
from outreach.outbox.models import Send, State

UNCLASSIFIED = "unclassified"
INTENTS = (*(intent.value for intent in Intent), OPTED_OUT, UNCLASSIFIED)
MILESTONES = {Lead.Outcome.MEETING.value: "meetings", Lead.Outcome.WON.value: "wins"}
ANSWERS = {Kind.OPT_OUT.value: "opt_outs", Kind.HARD_BOUNCE.value: "bounces"}
TALLIED = ("sent", "opt_outs", "bounces")
SOURCE = ("campaign", "step_send__step", "step_send__variant", "step_send__mailbox")


class Source(NamedTuple):
    """Where a mail came from, by primary key. A single mail has no campaign."""

    campaign: int | None = None
    step: int | None = None
    variant: str | None = None


Figures = Counter[str]
"""Counts under `sent`, `replies`, `opt_outs`, `bounces`, `meetings`, `wins` and each intent."""


@dataclass
class Counts:
    """Everything is counted twice: for its source and for its mailbox."""

    by_source: dict[Source, Figures] = field(default_factory=lambda: defaultdict(Counter))
    by_mailbox: dict[int | None, Figures] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, source: Source, mailbox: int | None, count: int, *figures: str) -> None:
        for figure in figures:
            self.by_source[source][figure] += count
            self.by_mailbox[mailbox][figure] += count


def count_mail(workspace: Workspace, start: date, end: date) -> Counts:
    counts, zone = Counts(), workspace.zone
    span = datetime.combine(start, time.min, zone), datetime.combine(end, time.max, zone)
    _add_tallies(counts, workspace, start, end)
    _add_campaign_replies(counts, workspace, span)
    _add_milestones(counts, workspace, span)
    _add_single_mails(counts, workspace, span)
    return counts


def _add_tallies(counts: Counts, workspace: Workspace, start: date, end: date) -> None:
    rows = DailyTally.objects.filter(campaign__workspace=workspace, day__range=(start, end))
    grouped = rows.values_list("campaign", "step", "variant", "mailbox")
    summed = grouped.annotate(*(Sum(figure) for figure in TALLIED))
    for campaign, step, variant, mailbox, *sums in summed:
        if mailbox:
            figures = counts.by_mailbox[mailbox]
        else:
            figures = counts.by_source[Source(campaign, step, variant)]
        for figure, count in zip(TALLIED, sums, strict=True):
            figures[figure] = figures.get(figure, 0) + count


def _add_campaign_replies(
    counts: Counts, workspace: Workspace, span: tuple[datetime, datetime]
) -> None:
    """Count each lead's first reply, as the daily counts do, under its thread's present intent."""
    replies = FirstReply.objects.filter(workspace=workspace, created_at__range=span)
    by_source = replies.values_list("campaign", "step", "variant", "intent")
    for campaign, step, variant, intent, count in by_source.annotate(count=Count("*")):
        figures = counts.by_source[Source(campaign, step, variant or None)]
        figures["replies"] += count
        figures[intent or UNCLASSIFIED] += count
    by_mailbox = replies.values_list("mailbox", "intent")
    for mailbox, intent, count in by_mailbox.annotate(count=Count("*")):
        figures = counts.by_mailbox[mailbox]
        figures["replies"] += count
        figures[intent or UNCLASSIFIED] += count


def _add_milestones(counts: Counts, workspace: Workspace, span: tuple[datetime, datetime]) -> None:
    rows = Milestone.objects.filter(workspace=workspace, created_at__range=span)
    grouped = rows.values_list(*SOURCE, "outcome").annotate(count=Count("*"))
    for campaign, step, variant, mailbox, outcome, count in grouped:
        counts.add(Source(campaign, step, variant), mailbox, count, MILESTONES[outcome])


def _add_single_mails(
    counts: Counts, workspace: Workspace, span: tuple[datetime, datetime]
) -> None:
    # Filter by actor and not by state, because that index holds single mails apart.
    sends = Send.objects.filter(
        actor__in=Actor.objects.filter(workspace=workspace),
        kind__in=(Send.Kind.COMPOSE, Send.Kind.REPLY),
        handed_over_at__range=span,
    )
    outcomes = sends.values_list("mailbox", "state", "refusal").annotate(count=Count("*"))
    for mailbox, state, blocked_as, count in outcomes:
        if state == State.SENT:
            counts.add(Source(), mailbox, count, "sent", *(["bounces"] if blocked_as else []))
    threads = Thread.objects.filter(workspace=workspace, campaign=None, first_reply_at__range=span)
    intent = Case(When(kind__in=OPTING_OUT, then=Value(OPTED_OUT)), default=F("intent"))
    replies = threads.annotate(said=intent).values_list("mailbox", "said")
    for mailbox, said, count in replies.annotate(count=Count("*")):
        counts.add(Source(), mailbox, count, "replies", said or UNCLASSIFIED)
    answers = Message.objects.filter(
        workspace=workspace, kind__in=ANSWERS, at__range=span, thread__campaign=None
    ).values_list("thread__mailbox", "kind")
    for mailbox, kind, count in answers.annotate(count=Count("thread", distinct=True)):
        counts.add(Source(), mailbox, count, ANSWERS[kind])
