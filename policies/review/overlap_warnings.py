"""Warns of overlap with a workspace that shares our list, and limits what that gives away.

Only someone who belongs to the other workspace too learns its name and the addresses. Anyone else
gets a count. A count for a list of one is an answer about that person, so counts are rationed.
"""

from collections.abc import Collection, Iterable
from datetime import timedelta

from outreach.accounts.ids import digest_of
from outreach.accounts.models import Member, Workspace
from outreach.campaigns.leads.recipients import current_recipients
from outreach.campaigns.models import Campaign
from outreach.errors import Reason
from outreach.events.audit import audit
from outreach.events.models import AuditEntry
from outreach.mailboxes.models import Mailbox
from outreach.sharing.overlap import Overlap, find_overlap
from policies.callers import Caller

DAILY_WARNINGS = 25
MOST_NAMED = 10
TOLD = "sharing.overlap_told"
MAILED = "in the last 30 days, or will be, by another workspace that shares the suppression list"

NOT_CHECKED = Reason(
    "overlap_not_checked",
    f"Overlap with other workspaces was not checked: the limit is {DAILY_WARNINGS} warnings a day.",
    "A reviewer is still warned on a request's page.",
)


def about_campaign(caller: Caller, campaign: Campaign) -> list[Reason]:
    chunks = ([each.email for each in chunk] for chunk in current_recipients(campaign))
    return about_addresses(caller, chunks, sandbox=uses_sandbox(campaign))


def about_addresses(
    caller: Caller, chunks: Iterable[Collection[str]], *, sandbox: bool
) -> list[Reason]:
    overlap = find_overlap(caller.workspace, chunks, caller.now, sandbox=sandbox)
    return about_overlap(caller, overlap)


def about_overlap(caller: Caller, overlap: Overlap) -> list[Reason]:
    """Warn about addresses of the caller's own choice, and count that against the daily limit."""
    known = _known_partners(caller, overlap)
    if len(known) == len(overlap.partners):
        return _warnings(overlap, known)
    entries = AuditEntry.objects.filter(subject=caller.actor.public_id, action=TOLD)
    told = entries.filter(created_at__gt=caller.now - timedelta(days=1))
    digests = set(told.values_list("details__digest", flat=True))
    # Answer alike with and without overlap, or the refusal would be the answer.
    if len(digests) >= DAILY_WARNINGS:
        return [NOT_CHECKED]
    digest = caller.workspace.keyed_hash(digest_of(sorted(overlap.addresses)))
    if overlap.addresses and digest not in digests:
        audit(caller.workspace.pk, caller.author, TOLD, caller.actor.public_id, digest=digest)
    return _warnings(overlap, known)


def about_request(
    reader: Caller, chunks: Iterable[Collection[str]], *, sandbox: bool
) -> list[Reason]:
    """Warn a reviewer. This has no daily limit, because the request itself is on record."""
    overlap = find_overlap(reader.workspace, chunks, reader.now, sandbox=sandbox)
    return _warnings(overlap, _known_partners(reader, overlap))


def uses_sandbox(campaign: Campaign) -> bool:
    return campaign.senders.filter(mailbox__kind=Mailbox.Kind.SANDBOX).exists()


def _known_partners(caller: Caller, overlap: Overlap) -> list[Workspace]:
    if caller.member is None or caller.grant:
        return []
    memberships = Member.objects.filter(user=caller.member.user_id, workspace__in=overlap.partners)
    theirs = set(memberships.values_list("workspace", flat=True))
    return [partner for partner in overlap.partners if partner.pk in theirs]


def _warnings(overlap: Overlap, known: list[Workspace]) -> list[Reason]:
    if not (count := len(overlap.addresses)):
        return []
    who = "1 recipient was" if count == 1 else f"{count:,} recipients were"
    sentences = [f"{who} mailed {MAILED}."]
    for partner in known:
        if addresses := sorted(overlap.by_partner.get(partner, ())):
            more = f" and {len(addresses) - MOST_NAMED:,} more" * (len(addresses) > MOST_NAMED)
            sentences.append(f"{partner.name}: {', '.join(addresses[:MOST_NAMED])}{more}.")
    fix = "Agree with the other workspace on who writes to them."
    return [Reason("overlap", " ".join(sentences), fix)]
