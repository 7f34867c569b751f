"""Preflight for a campaign of any size. A worker reads the leads of a large one.

It stores only what takes a pass over the leads. The rest is checked at each call, and the gate
never reads a stored result.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from celery import signature
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import BaseModel, TypeAdapter

from outreach.campaigns.content.plan import Plan
from outreach.campaigns.history.recipient_rules import HistoryGroup, Screening
from outreach.campaigns.leads.recipient_summary import RecipientSummary
from outreach.campaigns.leads.recipients import Chunks, current_recipients
from outreach.campaigns.models import Campaign, StoredPreflight
from outreach.campaigns.preflight import checks
from outreach.campaigns.preflight.basis import basis_of
from outreach.campaigns.preflight.content_flags import Findings
from outreach.campaigns.selectors import CHUNK, current_plan
from outreach.campaigns.sending.all_mails import RenderedMail, campaign_mails
from outreach.contacts.suppressions import active_partners
from outreach.errors import Reason
from outreach.sharing.overlap import Overlap, find_overlap
from policies.callers import Caller
from policies.review import overlap_warnings
from policies.review.mails import checking

SILENCE = timedelta(minutes=2)
"""If a check makes no progress for this long, another worker begins it again."""
LIFETIME = timedelta(minutes=10)
FINDINGS = TypeAdapter(Findings)


@dataclass(frozen=True)
class Checked:
    found: checks.Preflight
    overlap: list[Reason]
    flags: Findings
    leads_read_at: datetime | None = None
    """Set if the result is a stored one."""


@dataclass(frozen=True)
class UnderWay:
    percent: int
    problems: list[Reason]
    """Those that can be found without reading a lead."""


class LeadFindings(BaseModel):
    survey: RecipientSummary
    history: list[HistoryGroup]
    overlap: dict[int, set[str]]
    """Addresses by partner."""


class _Stop(Exception):
    """The check was dropped or taken over, or the worker is stopping."""


def check_campaign(
    caller: Caller, campaign: Campaign, plan: Plan, *, skip_invalid_leads: bool, with_flags: bool
) -> Checked | UnderWay:
    """Return the whole result, or how far a worker has got with it. Hold no lock."""
    now = caller.now
    if campaign.lead_count * max(len(plan.steps), 1) <= checking.MOST_WHILE_WAITING:
        return Checked(
            checks.preflight(campaign, now, skip_invalid_leads=skip_invalid_leads, plan=plan),
            overlap_warnings.about_campaign(caller, campaign),
            Findings.of_mails(campaign, campaign_mails(campaign, plan))
            if with_flags
            else Findings(),
        )
    stored = _current(campaign, basis_of(campaign, plan, now), now)
    if stored.leads is None or (with_flags and stored.flags is None):
        # Reading the leads takes about a fifth of the time, and the content checks the rest.
        whole = (stored.leads_percent + 4 * stored.mails_percent) // 5
        certain = checks.problems(campaign, plan, RecipientSummary(mailable=1))
        return UnderWay(whole if with_flags else stored.leads_percent, certain)
    leads = LeadFindings.model_validate(stored.leads)
    partners = active_partners(campaign.workspace)
    overlap = Overlap(partners, {each: leads.overlap.get(each.pk, set()) for each in partners})
    return Checked(
        checks.conclude(
            campaign, plan, leads.survey, leads.history, now, skip_invalid_leads=skip_invalid_leads
        ),
        overlap_warnings.about_overlap(caller, overlap),
        FINDINGS.validate_python(stored.flags) if with_flags else Findings(),
        stored.begun_at,
    )


def forget(campaign: Campaign) -> None:
    StoredPreflight.objects.filter(campaign=campaign).delete()


def delete_expired(now: datetime) -> None:
    StoredPreflight.objects.filter(touched_at__lt=now - LIFETIME).delete()


def run_next(interrupted: Callable[[], bool] = lambda: False) -> bool:
    """Make the oldest waiting check, and return whether there was one. This reads the clock."""
    now = timezone.now()
    if (stored := _waiting(now).order_by("touched_at").first()) is None:
        return False
    fresh = {"begun_at": now, "touched_at": now, "leads_percent": 0, "mails_percent": 0}
    if _waiting(now).filter(pk=stored.pk).update(leads=None, **fresh):
        ours = StoredPreflight.objects.filter(pk=stored.pk, basis=stored.basis, begun_at=now)
        with suppress(_Stop):
            _Run(stored.campaign, ours, interrupted).check(now)
    return True


def _current(campaign: Campaign, basis: str, now: datetime) -> StoredPreflight:
    """Return the check on this basis. Ask for a worker if none is making it."""
    rows = StoredPreflight.objects.filter(campaign=campaign)
    if (stored := rows.filter(basis=basis, touched_at__gte=now - LIFETIME).first()) is None:
        rows.filter(~Q(basis=basis) | Q(touched_at__lt=now - LIFETIME)).delete()
        stored = StoredPreflight(campaign=campaign, basis=basis, touched_at=now)
        StoredPreflight.objects.bulk_create([stored], ignore_conflicts=True)
    if stored.flags is None and _waiting(now).filter(campaign=campaign).exists():
        # If the broker is down or loses the task, the next call asks again.
        transaction.on_commit(signature("policies.tasks.run_preflights").delay, robust=True)
    return stored


def _waiting(now: datetime) -> QuerySet[StoredPreflight]:
    unattended = Q(begun_at=None) | Q(touched_at__lt=now - SILENCE)
    return StoredPreflight.objects.filter(unattended, flags__isnull=True)


@dataclass(frozen=True)
class _Run:
    campaign: Campaign
    ours: QuerySet[StoredPreflight]
    interrupted: Callable[[], bool]

    def check(self, now: datetime) -> None:
        campaign, plan = self.campaign, current_plan(self.campaign)
        screening = Screening(campaign, now, names=True)
        survey = RecipientSummary.of(campaign, plan, self._recipients(), screening)
        addresses = ([each.email for each in chunk] for chunk in self._recipients(counted=False))
        sandbox = overlap_warnings.uses_sandbox(campaign)
        overlap = find_overlap(campaign.workspace, addresses, now, sandbox=sandbox)
        by_partner = {partner.pk: found for partner, found in overlap.by_partner.items()}
        leads = LeadFindings(survey=survey, history=screening.known, overlap=by_partner)
        self._store(leads=leads.model_dump(mode="json"), leads_percent=100)
        most = survey.mailable * sum(step.spec.is_mail for step in plan.steps)
        flags = Findings.of_mails(campaign, self._mails(most))
        self._store(flags=FINDINGS.dump_python(flags, mode="json"), mails_percent=100)

    def _recipients(self, *, counted: bool = True) -> Chunks:
        done = 0
        for chunk in current_recipients(self.campaign):
            yield chunk
            done += len(chunk)
            self._store(leads_percent=_percent(done, self.campaign.lead_count) if counted else 99)

    def _mails(self, most: int) -> Iterator[RenderedMail]:
        for done, mail in enumerate(campaign_mails(self.campaign), 1):
            yield mail
            if done % CHUNK == 0:
                self._store(mails_percent=_percent(done, most))

    def _store(self, **fields: object) -> None:
        if self.interrupted():
            self.ours.update(begun_at=None)
            raise _Stop
        if not self.ours.update(touched_at=timezone.now(), **fields):
            raise _Stop


def _percent(done: int, total: int) -> int:
    return min(100 * done // max(total, 1), 99)
