"""Which leads are due, and from which mailbox.

Every search uses the index `due_leads`. Windows, caps and held steps are bounds of that search and
are not stored on the lead, so leads that only wait are never read or rewritten. The exception
is a lead that waits for its policy's daily limit, which the search reads and passes over.
No query here has a LIMIT without its index's order: PostgreSQL would scan for an early match.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import QuerySet, Window
from django.db.models.functions import RowNumber

from outreach.accounts.quick_queries import placeholders, run
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.models import Campaign, Lead
from outreach.campaigns.sending.mailbox_limits import DAY, MailboxUsage
from outreach.campaigns.sending.policy_limits import Counted, PolicyLimits

MAX_PICKS = 100
STEPS_AND_HOLDS = "steps__holds"


@dataclass(frozen=True)
class Pick:
    lead_pk: int
    step_index: int
    mailbox_pk: int
    policy_id: str
    """The policy whose daily limit the mail counts against, or ""."""


@dataclass
class Due:
    campaign: Campaign
    """Prefetch its `STEPS_AND_HOLDS`, or each step costs a query."""
    plan: Plan
    usages: list[MailboxUsage]
    now: datetime
    counted: Counted
    lock: bool = False
    """Whether the picks will be queued in this transaction."""

    def follow_ups(self) -> list[Pick]:
        """Pick due follow-ups, most overdue first, each from the lead's own mailbox."""
        if not self.campaign.count(Lead.Status.WAITING) or not self._limit:
            return []
        steps = {pk: index for index, pk in self._open_steps.items() if self._is_follow_up(index)}
        if not steps or not (self.lock or self._has_due_follow_ups(list(steps))):
            return []
        capacities = self._capacities
        rank = Window(RowNumber(), partition_by="mailbox", order_by=["due_at", "pk"])
        leads = self._due(list(steps), Lead.Status.WAITING).filter(timezone__in=self._zones)
        leads = leads.alias(rank=rank)
        own = leads.filter(mailbox__in=capacities, rank__lte=max(capacities.values()))
        stranded = leads.filter(mailbox=None, rank__lte=self._limit)
        fields = ("due_at", "pk", "next_step", "mailbox")
        found = sorted([*own.values_list(*fields), *stranded.values_list(*fields)])
        return self._assign([(pk, steps[step_pk], mailbox) for _, pk, step_pk, mailbox in found])

    def first_mails(self) -> list[Pick]:
        """Pick first mails in the order in which the leads were added."""
        if not self.campaign.count(Lead.Status.NEW) or not self._limit:
            return []
        if 0 not in self._open_steps:
            return []
        new = self._due([self._open_steps[0]], Lead.Status.NEW).filter(mailbox=None)
        rows = new.order_by("timezone", "mailbox_id", "due_at", "pk").values_list("due_at", "pk")
        found = sorted(
            row for zone in self._zones for row in rows.filter(timezone=zone)[: self._limit]
        )
        return self._assign([(pk, 0, None) for _, pk in found])

    def _has_due_follow_ups(self, step_pks: list[int]) -> bool:
        """Mostly there are none, which plain SQL finds out in a tenth of the search's time."""
        due = f"""
            SELECT COUNT(*) FROM campaigns_lead WHERE status = '{Lead.Status.WAITING}'
            AND next_step_id IN ({placeholders(step_pks)})
            AND timezone IN ({placeholders(self._zones)}) AND due_at <= %s AND mailbox_id
        """
        params = [*step_pks, *self._zones, self.now]
        sql = f"SELECT ({due} IS NULL), ({due} IN ({placeholders(self._capacities)}))"
        return any(run(sql, [*params, *params, *self._capacities])[0])

    def _is_follow_up(self, step_index: int) -> bool:
        return self.plan.steps[step_index].position > 1

    def _due(self, step_pks: list[int], status: str) -> QuerySet[Lead]:
        leads = Lead.objects.filter(next_step__in=step_pks, status=status, due_at__lte=self.now)
        return self._policy_limits.without_waiting(leads)

    def _assign(self, leads: list[tuple[int, int, int | None]]) -> list[Pick]:
        capacities = dict(self._capacities)
        room = dict(self._policy_limits.room)
        policies = self._policy_limits.policies_of([lead_pk for lead_pk, _, _ in leads])
        picks: list[Pick] = []
        for lead_pk, index, own in leads:
            mailbox_pk = own or next(iter(capacities), 0)
            if mailbox_pk in capacities and len(picks) < self._limit:
                if policy_id := policies.get(lead_pk, ""):
                    if not room[policy_id]:
                        continue
                    room[policy_id] -= 1
                picks.append(Pick(lead_pk, index, mailbox_pk, policy_id))
                # Move it to the end, so that the least recently used mailbox stays first.
                if left := capacities.pop(mailbox_pk) - 1:
                    capacities[mailbox_pk] = left
        return picks

    @cached_property
    def _capacities(self) -> dict[int, int]:
        """The remaining capacity of each mailbox that can send now, least recently used first."""
        ordered = sorted(self.usages, key=lambda usage: usage.last_send_pk)
        if self.plan.is_immediate:
            ordered = [usage.without_ramp_and_gap() for usage in ordered]
        return {usage.mailbox.pk: free for usage in ordered if (free := usage.capacity(self.now))}

    @cached_property
    def _policy_limits(self) -> PolicyLimits:
        return PolicyLimits(self.campaign, self.now, self.counted, lock=self.lock)

    @cached_property
    def _zones(self) -> list[str]:
        schedule = self.plan.schedule
        return [zone for zone in self.campaign.timezones if schedule.is_open(self.now, zone)]

    @cached_property
    def _limit(self) -> int:
        limit = min(sum(self._capacities.values()), MAX_PICKS) if self._zones else 0
        if limit and self.plan.daily_limit:
            used = self.campaign.sends.filter(counts_at__gt=self.now - DAY).count()
            return max(min(limit, self.plan.daily_limit - used), 0)
        return limit

    @cached_property
    def _open_steps(self) -> dict[int, int]:
        """The primary keys of the mail steps that no pending change holds, by index in the plan."""
        free = {x.public_id: x.pk for x in self.campaign.live_steps if not x.holds.all()}
        return {
            index: free[step.step_id]
            for index, step in enumerate(self.plan.steps)
            if step.spec.is_mail and step.step_id in free
        }
