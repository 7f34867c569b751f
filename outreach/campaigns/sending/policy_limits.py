"""A policy's daily limit on first mails to the leads that it let in.

The gate charges a lead on the day it joins. Leads that joined over several days, while a campaign
or a mailbox was paused, would otherwise all be mailed on one.
"""

from collections.abc import Collection
from datetime import datetime
from functools import cached_property

from django.db.models import F, Q, QuerySet

from outreach.accounts.models import Actor
from outreach.campaigns.models import Campaign, Lead
from outreach.outbox.models import Permit
from outreach.outbox.policy_use import recipients_waiting, use_of

Counted = dict[str, int]
"""By policy id, its use when this tick last counted it. Counting reads a day of its mail."""


class PolicyLimits:
    def __init__(
        self, campaign: Campaign, now: datetime, counted: Counted, *, lock: bool = False
    ) -> None:
        """With `lock`, count afresh. No other campaign can then spend the room until we commit."""
        self._now, self._counted, self._lock = now, counted, lock
        self._permits = Permit.objects.filter(
            campaign_id=campaign.public_id, daily_limit__isnull=False, holder=F("actor")
        )

    @cached_property
    def room(self) -> dict[str, int]:
        """How many first mails each policy allows now, by the policy's id."""
        policies = set(self._permits.values_list("actor", "policy_id", "daily_limit").distinct())
        available = {actor_pk for actor_pk, _, _ in policies}
        if self._lock and available:
            # Never wait: the gate locks an actor before a campaign, and we hold the campaign.
            actors = Actor.objects.select_for_update(no_key=True, skip_locked=True)
            available = set(actors.filter(pk__in=available).values_list("pk", flat=True))
        room = {}
        for actor_pk, policy_id, limit in policies:
            if self._lock or policy_id not in self._counted:
                mailed = use_of(actor_pk, policy_id, self._now).recipients
                self._counted[policy_id] = mailed + recipients_waiting(actor_pk, policy_id)
            used = self._counted[policy_id]
            room[policy_id] = max((limit or 0) - used, 0) if actor_pk in available else 0
        return room

    def without_waiting(self, leads: QuerySet[Lead]) -> QuerySet[Lead]:
        """Leave out the leads whose policy has no room, so that they block nobody behind them."""
        if full := [policy_id for policy_id, left in self.room.items() if not left]:
            return leads.exclude(self._unmailed(full))
        return leads

    def policies_of(self, lead_pks: Collection[int]) -> dict[int, str]:
        """Return by lead the policy that its next mail counts against, if there is one."""
        if not lead_pks or not self.room:
            return {}
        leads = Lead.objects.filter(self._unmailed(list(self.room)), pk__in=lead_pks)
        return dict(leads.values_list("pk", "permit__policy_id"))

    def _unmailed(self, policy_ids: list[str]) -> Q:
        return Q(last_sent_at=None, permit__in=self._permits.filter(policy_id__in=policy_ids))
