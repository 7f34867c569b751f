"""Plays a campaign on made-up leads and a made-up clock, in memory, with the scheduler's rules.

It assumes that every mail is accepted at once, and that no other mail uses the mailboxes.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from outreach.campaigns.content.length_limits import TOO_LONG
from outreach.campaigns.content.templating import EVENT_PREFIX, seed_for
from outreach.campaigns.content.triggers_and_conditions import Facts, flat_values
from outreach.campaigns.flows import step_rules
from outreach.campaigns.flows.step_rules import Verdict
from outreach.campaigns.leads.next_step import next_step_and_due, step_after
from outreach.campaigns.leads.recipient_summary import MISSING_VALUE
from outreach.campaigns.leads.recipients import Addressee, event_values_of
from outreach.campaigns.leads.status import DERIVED, derived_status
from outreach.campaigns.models import ACTIVE_STATUSES, AWAITING_ENTRY, Campaign, Lead, Mark, Step
from outreach.campaigns.permits.printed_values import why_held
from outreach.campaigns.selectors import current_plan
from outreach.campaigns.sending.mailbox_limits import DAY, Pace, usage_of
from outreach.campaigns.sending.render import NO_SENDER, render_text
from outreach.mail.outgoing import reply_subject
from outreach.outbox.reasons import SUPPRESSED

MINUTE = timedelta(minutes=1)
UNLIMITED = Pace(1_000_000, timedelta(), None)
OUTCOMES = {
    Verdict.EXIT: "exited",
    Verdict.SKIP: "skipped",
    Verdict.WAIT: "waiting",
    Verdict.CALL: "called",
    Verdict.EVENT_SEEN: "continued",
    Verdict.TIMED_OUT: "timed_out",
}


@dataclass(frozen=True)
class ScriptedEvent:
    """Something that a made-up person does, or that changes about them."""

    at: datetime
    email: str
    event: str | None
    data: dict[str, Any]
    fields: dict[str, Any]
    answer: dict[str, Any] | None
    action: str | None


@dataclass(frozen=True)
class Moment:
    at: datetime
    type: str
    step: int | None
    detail: str


@dataclass
class Person:
    email: str
    lead: Lead | None = None
    fields: dict[str, str] = field(default_factory=dict)
    answer: dict[str, str] | None = None
    events: list[tuple[int, str]] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    has_opted_out: bool = False
    entered_at: datetime | None = None
    sender: int | None = None
    subject: str = ""
    timeline: list[Moment] = field(default_factory=list)


class Simulation:
    def __init__(self, campaign: Campaign, cues: Sequence[ScriptedEvent], start: datetime) -> None:
        self.plan, self.steps, self.now = current_plan(campaign), campaign.live_steps, start
        self.campaign = Campaign(public_id=campaign.public_id, launched_at=start)
        self.cues = sorted(cues, key=lambda cue: cue.at)
        self.people = {cue.email: Person(cue.email, fields={"email": cue.email}) for cue in cues}
        usages = usage_of(campaign.senders.values_list("mailbox", flat=True), start).values()
        if self.plan.is_immediate:
            usages = {u.mailbox.pk: u.without_ramp_and_gap() for u in usages}.values()
        paces = {usage.mailbox.public_id: usage.pace for usage in usages}
        self.paces = [paces[each] for each in self.plan.mailbox_ids] or [UNLIMITED]
        self.sent: defaultdict[int, list[datetime]] = defaultdict(list)
        self.entries: list[datetime] = []
        self.opens_at = start

    def run(self, end: datetime) -> list[Person]:
        cues = deque(enumerate(self.cues, 1))
        while self.now <= end:
            while cues and cues[0][1].at <= self.now:
                self._play(*cues.popleft())
            while self._admit() | self._run_due():
                pass
            times = [*self._wake_times(), *(cue.at for _, cue in list(cues)[:1])]
            self.now = min((at for at in times if at > self.now), default=end + MINUTE)
        return list(self.people.values())

    def _play(self, number: int, cue: ScriptedEvent) -> None:
        person = self.people[cue.email]
        person.fields |= flat_values(cue.fields)
        if cue.answer is not None:
            person.answer = flat_values(cue.answer)
        is_added = not self.plan.trigger or not (
            cue.event or cue.action or cue.fields or cue.answer
        )
        if person.lead is None and is_added and not person.has_opted_out:
            person.lead = Lead(status="new", values=dict(person.fields), progressed_at=self.now)
            person.lead.created_at = self.now
            self._note(person, "entered")
        if cue.action:
            self._note(person, cue.action)
            person.has_opted_out |= cue.action == "opt_out"
            stops = cue.action == "opt_out" or self.plan.stop_on_reply
            person.marks.append(Mark(kind=cue.action, stops=stops))
        if cue.event:
            self._note(person, "event", detail=cue.event)
            person.events.append((number, cue.event))
            self._react(person, number, cue.event)
        self._recompute(person)

    def _react(self, person: Person, number: int, event: str) -> None:
        lead, plan = person.lead, self.plan
        self._recompute(person)
        if lead and lead.status in ACTIVE_STATUSES:
            step = step_after(lead, self.steps)
            if event in plan.exit_on:
                person.marks.append(Mark(kind=Mark.Kind.EXITED))
                return self._note(person, "exited")
            if step and not lead.pending_event_id and step_rules.is_waiting_for(lead, step, event):
                step_rules.pass_step(lead, step, self.now)
                return self._note(person, "continued", step)
        if not plan.trigger or plan.trigger.event != event:
            return None
        refusal = step_rules.why_no_entry(plan, lead, person.entered_at, self.steps, self.now)
        if not plan.reentry and any(name in plan.exit_on for _, name in person.events):
            refusal = refusal or Mark.Kind.EXITED.value
        if person.has_opted_out or refusal:
            detail = SUPPRESSED.code if person.has_opted_out else refusal
            return self._note(person, "not_entered", detail=detail)
        person.lead, person.marks = lead or Lead(entry=0), []
        person.lead.status, person.lead.pending_event_id = Lead.Status.NEW, number
        self._recompute(person)
        self._admit()
        return self._note(person, AWAITING_ENTRY) if person.lead.pending_event_id else None

    def _admit(self) -> bool:
        leads = [(person.lead, person) for person in self.people.values() if person.lead]
        waiting = sorted(
            (
                (lead.pending_event_id, lead, person)
                for lead, person in leads
                if lead.pending_event_id
            ),
            key=lambda each: each[0],
        )
        rate = self.plan.trigger.max_per_day if self.plan.trigger else 0
        admitted = waiting[: max(rate - self._recent(self.entries), 0)]
        for number, lead, person in admitted:
            lead.values = person.fields | flat_values(self.cues[number - 1].data, EVENT_PREFIX)
            lead.has_unreviewed_values = True
            step_rules.restart(lead, lead.entry + 1, self.now)
            person.entered_at, person.sender, person.subject = self.now, None, ""
            self.entries.append(self.now)
            self._note(person, "entered")
            self._recompute(person)
        return bool(admitted)

    def _run_due(self) -> bool:
        """Take each due lead one step further. As in the scheduler, follow-ups go first."""
        due = [(p.lead.due_at, p.lead, p) for p in self.people.values() if p.lead and p.lead.due_at]
        has_moved = False
        for at, lead, person in sorted(due, key=lambda each: (not each[1].position, each[0])):
            step = step_after(lead, self.steps)
            if at > self.now or step is None:
                continue
            sender = self._free_sender(person) if step.spec.is_mail else 0
            if sender is None:
                continue
            first = step_rules.first_counted_event(lead, self.plan)
            events = {name for number, name in person.events if number >= first}
            facts = Facts(events, person.fields | event_values_of(lead), lead.answer)
            verdict = step_rules.verdict_on(lead, step, self.plan, facts)
            step_rules.apply_verdict(lead, step, verdict, self.now)
            if verdict == Verdict.SEND:
                self._send(person, lead, step, sender)
            else:
                self._note(person, OUTCOMES[verdict], step)
            if verdict == Verdict.EXIT:
                person.marks.append(Mark(kind=Mark.Kind.EXITED))
            if verdict == Verdict.CALL:
                lead.answer = person.answer
                step_rules.pass_step(lead, step, self.now)
            self._recompute(person)
            has_moved = True
        return has_moved

    def _send(self, person: Person, lead: Lead, step: Step, sender: int) -> None:
        to = Addressee(0, "", person.email, "", lead.values)
        by = self.plan.senders[sender] if self.plan.senders else NO_SENDER
        index = self.steps.index(step)
        text = render_text(self.campaign, self.plan, index, to, by, None, with_body=False)
        if text.missing:
            lead.status, lead.reason = Lead.Status.SKIPPED, MISSING_VALUE
            return self._note(person, MISSING_VALUE, step, ", ".join(text.missing))
        if text.too_long:
            lead.status, lead.reason = Lead.Status.SKIPPED, TOO_LONG.code
            return self._note(person, TOO_LONG.code, step, TOO_LONG.message)
        seed = seed_for(self.campaign.public_id, person.email)
        if lead.has_unreviewed_values and (why := why_held(step.spec, lead.values, seed)):
            lead.lacks_permit = True
            return self._note(person, "held", step, why)
        person.subject, person.sender = text.subject or reply_subject(person.subject), sender
        lead.position, lead.last_sent_at = step.position, self.now
        self.sent[sender].append(self.now)
        return self._note(person, "mail", step, person.subject)

    def _free_sender(self, person: Person) -> int | None:
        if not self.plan.schedule.is_open(self.now):
            return None
        limit = self.plan.daily_limit
        if limit and sum(map(self._recent, self.sent.values())) >= limit:
            return None
        idlest = sorted(range(len(self.paces)), key=lambda index: self.sent[index][-1:])
        for index in idlest if person.sender is None else [person.sender]:
            pace, sent = self.paces[index], self.sent[index]
            is_resting = sent and self.now < pace.rested_at(sent[-1])
            if not is_resting and self._recent(sent) < pace.cap(self.now):
                return index
        return None

    def _wake_times(self) -> Iterator[datetime]:
        """Yield every time at which a lead may be able to go on."""
        due = [p.lead.due_at for p in self.people.values() if p.lead and p.lead.due_at]
        yield from due
        yield from (at + DAY for at in self.entries)
        if all(at > self.now for at in due):
            return
        if self.plan.schedule.is_open(self.now):
            for index, pace in enumerate(self.paces):
                yield from (at + DAY for at in self.sent[index])
                yield from map(pace.rested_at, self.sent[index][-1:])
                if pace.ramp_from:
                    yield pace.ramp_from + DAY * ((self.now - pace.ramp_from) // DAY + 1)
            return
        self.opens_at = max(self.opens_at, self.now.replace(second=0, microsecond=0))
        while not self.plan.schedule.is_open(self.opens_at):
            self.opens_at += MINUTE
        yield self.opens_at

    def _recent(self, times: list[datetime]) -> int:
        return sum(at > self.now - DAY for at in times)

    def _recompute(self, person: Person) -> None:
        if lead := person.lead:
            if lead.status in DERIVED:
                lead.status, lead.reason = derived_status(lead, self.steps, person.marks, "")
            if lead.status not in ACTIVE_STATUSES:
                lead.pending_event_id = None
            lead.next_step_id, lead.due_at = next_step_and_due(self.campaign, lead, self.steps)

    def _note(self, person: Person, type: str, step: Step | None = None, detail: str = "") -> None:
        number = self.steps.index(step) + 1 if step else None
        person.timeline.append(Moment(self.now, type, number, detail))
