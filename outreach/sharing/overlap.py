"""Finds the recipients whom a workspace that shares our list is mailing too."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from outreach.accounts.models import Workspace
from outreach.campaigns.history.queries import RECENT
from outreach.campaigns.models import ACTIVE_STATUSES, Campaign, Lead, Sender
from outreach.contacts.suppressions import active_partners, suppressed_among
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import NEVER_LEFT, Recipient, Send

RUNNING = (Campaign.Status.ACTIVE, Campaign.Status.PAUSED)


@dataclass
class Overlap:
    partners: list[Workspace]
    by_partner: dict[Workspace, set[str]] = field(default_factory=lambda: defaultdict(set))

    @property
    def addresses(self) -> set[str]:
        return set().union(*self.by_partner.values())


def find_overlap(
    workspace: Workspace, chunks: Iterable[Collection[str]], now: datetime, *, sandbox: bool
) -> Overlap:
    """Find whom a partner mailed lately or will mail. Sandbox mail counts only for a sandbox.

    `chunks` is not read if the workspace shares with nobody.
    """
    overlap = Overlap(active_partners(workspace))
    if not overlap.partners:
        return overlap
    senders = Sender.objects.filter(workspace__in=overlap.partners)
    rehearsals = senders.filter(mailbox__kind=Mailbox.Kind.SANDBOX).values_list("campaign")
    ignored = set() if sandbox else {pk for (pk,) in rehearsals}
    for addresses in chunks:
        found = _in_campaigns(overlap.partners, addresses, now, ignored)
        for partner in overlap.partners:
            found += [(partner, one) for one in _in_single_mails(partner, addresses, now, sandbox)]
        blocked = suppressed_among(workspace, {address for _, address in found}) if found else ()
        for partner, address in found:
            if address not in blocked:
                overlap.by_partner[partner].add(address)
    return overlap


def _in_campaigns(
    partners: list[Workspace], addresses: Collection[str], now: datetime, ignored: set[int]
) -> list[tuple[Workspace, str]]:
    by_pk = {partner.pk: partner for partner in partners}
    # Filter only by address, so that the database uses that index.
    leads = Lead.objects.filter(email__in=addresses).values_list(
        "workspace", "email", "campaign", "campaign__status", "status", "last_sent_at"
    )
    return [
        (by_pk[owner], email)
        for owner, email, campaign, running, status, sent_at in leads
        if owner in by_pk and campaign not in ignored
        if (running in RUNNING and status in ACTIVE_STATUSES)
        or (sent_at and sent_at > now - RECENT)
    ]


def _in_single_mails(
    partner: Workspace, addresses: Collection[str], now: datetime, sandbox: bool
) -> set[str]:
    by_hash = {partner.keyed_hash(address): address for address in addresses}
    sends = Recipient.objects.filter(address_hash__in=by_hash).values_list(
        "address_hash",
        "send__kind",
        "send__state",
        "send__sent_at",
        "send__due_at",
        "send__mailbox__kind",
        "send",
    )
    recent = {
        (each, pk)
        for each, kind, state, sent_at, due_at, mailbox, pk in sends
        if kind != Send.Kind.CAMPAIGN and state not in NEVER_LEFT
        if (sent_at or due_at) > now - RECENT and (sandbox or mailbox != Mailbox.Kind.SANDBOX)
    }
    # A hash outlives erasure. That the partner mailed an erased person is not ours to learn.
    kept = Send.objects.filter(pk__in={pk for _, pk in recent})
    named = {
        address
        for to, cc in kept.values_list("content__to", "content__cc")
        for address in (to, *(cc or ()))
    }
    return {by_hash[each] for each, _ in recent} & named
