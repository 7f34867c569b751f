"""Decides whether permits allow a campaign mail.

A mail has parts: the lead's values, the lead's own mail or each subject and body of the step, and
the sender. Every part points to the permit that wrote it. The mail may leave only if every part is
allowed for the lead's address, in one of three ways:

1. A person wrote the part or took it over.
2. The part's own permit covers the address.
3. A later permit let the address into the campaign, and `vouches_for` the part.

In a triggered campaign, values that no person approved must also pass `printed_values`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from outreach.campaigns.content.templating import seed_for
from outreach.campaigns.models import Campaign, CoveredAddress, Lead, Sender, Step
from outreach.campaigns.permits.printed_values import why_held
from outreach.campaigns.selectors import own_mails
from outreach.outbox.models import Permit


def vouches_for(entry: Permit, part: Permit) -> bool:
    """Return whether a permit that lets people in also allows them a part that already exists.

    A reviewer saw the whole plan. Nobody else may spread what another agent's policy wrote, or a
    free edit to an empty campaign would reach everyone who joins later.
    """
    return (
        entry.basis == Permit.Basis.APPROVAL
        or not part.is_unreviewed
        or part.actor_id == entry.actor_id
    )


def plan_permits(campaign: Campaign) -> list[Permit]:
    """Return the permits that wrote the campaign's current steps and senders."""
    pks = {pk for step in campaign.live_steps for pk in step.permits.values()}
    pks.update(campaign.senders.values_list("permit", flat=True).distinct())
    return list(Permit.objects.filter(pk__in=pks).select_related("actor", "holder"))


class PermitCheck:
    """Checks mail to a chunk of leads, with a fixed number of queries."""

    def __init__(self, campaign: Campaign, leads: Collection[Lead]) -> None:
        self._campaign_id = campaign.public_id
        self._covering: defaultdict[str, set[int]] = defaultdict(set)
        rows = CoveredAddress.objects.filter(email__in=[lead.email for lead in leads])
        for email, permit_pk, campaign_pk in rows.values_list("email", "permit", "campaign"):
            if campaign_pk == campaign.pk:
                self._covering[email].add(permit_pk)
        for lead in leads:
            self._covering[lead.email].add(lead.permit_id or 0)
        self.own_mails = own_mails(campaign, [lead.contact_id or 0 for lead in leads])
        writers = {mail.permit_id or 0 for own in self.own_mails.values() for mail in own.values()}
        covering = Permit.objects.filter(pk__in=writers.union(*self._covering.values()))
        self._permits = {
            permit.pk: permit
            for permit in (*covering.select_related("holder"), *plan_permits(campaign))
        }

    def permit_for(self, lead: Lead, step: Step, sender: Sender) -> Permit | None:
        """Return the permit of the step's text, or None if any part is not allowed."""
        if self.unallowed_part(lead, [step], [sender]):
            return None
        return self._allowing(self._permits[max(self._words(lead, step))], lead, sender)

    def unallowed_part(
        self, lead: Lead, steps: Collection[Step], senders: Iterable[Sender]
    ) -> Permit | None:
        """Return the permit of the first part of these mails that is not allowed for the lead."""
        seed = seed_for(self._campaign_id, lead.email)
        if lead.has_unreviewed_values and any(why_held(s.spec, lead.values, seed) for s in steps):
            return self._permits[lead.permit_id or 0]
        words = {pk for step in steps for pk in self._words(lead, step)}
        for sender in senders:
            for pk in sorted({lead.permit_id or 0, sender.permit_id or 0, *words}):
                if not self._allowing(self._permits[pk], lead, sender):
                    return self._permits[pk]
        return None

    def _words(self, lead: Lead, step: Step) -> list[int]:
        """Return the permits that wrote the text that this lead gets in this step."""
        own = self.own_mails[lead.contact_id or 0].get(step.public_id)
        if own is None:
            return list(step.permits.values())
        writer = own.permit_id or lead.permit_id or 0
        borrows_subject = not own.subject and any(
            wording.subject for wording in step.spec.variants_by_label.values()
        )
        return [writer, *(step.permits.values() if borrows_subject else ())]

    def _allowing(self, part: Permit, lead: Lead, sender: Sender) -> Permit | None:
        if part.is_held_by_person:
            return part
        for pk in sorted(self._covering[lead.email]):
            permit = self._permits[pk]
            vouches = pk > part.pk and permit.lets_in and vouches_for(permit, part)
            if (pk == part.pk or vouches) and self._may_use(permit, sender):
                return permit
        return None

    def _may_use(self, permit: Permit, sender: Sender) -> bool:
        """A policy's text uses only its mailboxes, unless a reviewer or its agent allows more."""
        if permit.is_held_by_person or not permit.mailbox_pks:
            return True
        mover = self._permits[sender.permit_id or 0]
        may_move = mover.basis == Permit.Basis.APPROVAL or mover.actor_id == permit.actor_id
        return sender.mailbox_id in permit.mailbox_pks or (may_move and mover.pk > permit.pk)
