"""The suppression list. It matches by keyed hash, so an entry still works after erasure."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet

from outreach.accounts import quick_queries
from outreach.accounts.lookup import find
from outreach.accounts.models import Workspace
from outreach.contacts.models import Contact, Sharing, Suppression
from outreach.errors import Conflict, Fix
from outreach.events import journal
from outreach.events.audit import Author, audit
from outreach.events.emit import emit
from outreach.events.journal_backlog import append_or_keep
from outreach.mail.addresses import domain_of, with_parents, without_tag

REMOVABLE = (Suppression.Cause.MANUAL, Suppression.Cause.HARD_BOUNCE)
SAME_PERSON = "same_person"
SHARED = "shared_list"
"""The only cause that is shown for an entry of another workspace."""

OwnedList = tuple[Workspace, QuerySet[Suppression] | None]
"""A workspace, whose key made the hashes, and which of its entries apply. None means all."""


def hashes_covering(workspace: Workspace, value: str) -> set[str]:
    """Return the hashes of the address with and without its tag, and of its domains."""
    return set(map(workspace.keyed_hash, _names_covering(value)))


def _names_covering(value: str) -> set[str]:
    domain = domain_of(value)
    # Earlier versions stored `*@example.org` as it was typed.
    return {value, without_tag(value), f"*@{domain}", *with_parents(domain)}


def suppressions_of(workspace: Workspace, value: str) -> QuerySet[Suppression]:
    """Return the workspace's own entries. Use `suppressed_among` to learn whether mail may go."""
    hashes = hashes_covering(workspace, value)
    return Suppression.objects.filter(workspace=workspace, value_hash__in=hashes).order_by("pk")


def suppressed_among(workspace: Workspace, addresses: Iterable[str]) -> set[str]:
    """Return the addresses on its own list or a shared one. Pass a few thousand at most."""
    return _covered(addresses, [(workspace, None), *_shared_lists(workspace)])


def shared_among(workspace: Workspace, addresses: Iterable[str]) -> set[str]:
    """Return the addresses that another workspace's list blocks here."""
    return _covered(addresses, _shared_lists(workspace))


def causes_of(workspace: Workspace, address: str) -> list[str]:
    own = set(suppressions_of(workspace, address).values_list("cause", flat=True))
    return sorted(own | {SHARED} if shared_among(workspace, [address]) else own)


def active_partners(workspace: Workspace) -> list[Workspace]:
    active = Sharing.Status.ACTIVE
    partners = quick_queries.values(Sharing, "partner", workspace=workspace.pk, status=active)
    return quick_queries.instances(Workspace, id=partners)


def _shared_lists(workspace: Workspace) -> list[OwnedList]:
    """Return the entries of other workspaces that apply here. Hard bounces are not shared."""
    if not quick_queries.exists(Sharing, workspace=workspace.pk):
        return []
    binding = Q(status=Sharing.Status.ACTIVE) | Q(kept_up_to__isnull=False)
    lists: list[OwnedList] = []
    for side in Sharing.objects.filter(binding, workspace=workspace).select_related("partner"):
        rows = Suppression.objects.filter(workspace=side.partner)
        rows = rows.exclude(cause=Suppression.Cause.HARD_BOUNCE)
        if not side.is_active:
            rows = rows.exclude(pk__gt=side.kept_up_to)
        if not side.keeps_manual:
            rows = rows.exclude(cause=Suppression.Cause.MANUAL)
        lists.append((side.partner, rows))
    return lists


def _covered(addresses: Iterable[str], lists: list[OwnedList]) -> set[str]:
    covering = {address: _names_covering(address) for address in addresses}
    listed = _listed(set().union(*covering.values()), lists)
    return {address for address, names in covering.items() if names & listed}


def _listed(names: set[str], lists: list[OwnedList]) -> set[str]:
    listed: set[str] = set()
    for owner, rows in lists:
        by_hash = {owner.keyed_hash(name): name for name in names}
        found = quick_queries.values(
            Suppression, "value_hash", workspace=owner.pk, value_hash=by_hash
        )
        if found and rows is not None:
            found = list(rows.filter(value_hash__in=found).values_list("value_hash", flat=True))
        listed.update(map(by_hash.__getitem__, found))
    return listed


def wants_no_mail(workspace: Workspace, hashes: Collection[str]) -> bool:
    """Return whether any of the hashes is suppressed for a reason other than a hard bounce."""
    if not hashes:
        return False
    listed = Suppression.objects.filter(workspace=workspace, value_hash__in=hashes)
    return listed.exclude(cause=Suppression.Cause.HARD_BOUNCE).exists()


@transaction.atomic
def record_suppressions(
    workspace: Workspace,
    values: Mapping[str, str],
    cause: Suppression.Cause,
    source: str = "",
    reason: str = "",
) -> list[Suppression]:
    """Add suppressions for `values` (a mapping from hash to value) and return the new rows.

    This does not cancel queued mail. The outbox's `suppress` does both.
    """
    alike = Suppression.objects.filter(workspace=workspace, cause=cause, source=source)
    known = set(alike.filter(value_hash__in=values).values_list("value_hash", flat=True))
    rows = [
        Suppression(
            workspace=workspace,
            value=values[value_hash],
            value_hash=value_hash,
            cause=cause,
            source=source,
            reason=reason,
        )
        for value_hash in sorted(values.keys() - known)
    ]
    if not rows:
        return []
    Suppression.objects.bulk_create(rows, ignore_conflicts=True)
    for row in rows:
        emit(workspace.pk, "suppression.added", suppression_id=row.public_id, cause=cause)
    append_or_keep(*(_journal_entry("suppression.added", row) for row in rows))
    return rows


def former_addresses(workspace: Workspace, addresses: Collection[str]) -> set[str]:
    """Return these contacts' earlier addresses, except those that another contact has now."""
    contacts = Contact.objects.filter(workspace=workspace)
    lists = contacts.filter(email__in=addresses).values_list("former_emails", flat=True)
    former = {address for emails in lists for address in emails}
    return former - set(contacts.filter(email__in=former).values_list("email", flat=True))


def record_for_same_person(
    workspace: Workspace, addresses: Collection[str], source: str = ""
) -> None:
    """Suppress other addresses of a person who must not be mailed.

    The cause is `manual`. Otherwise editing a contact could block any address for ever.
    """
    record_suppressions(
        workspace,
        {workspace.keyed_hash(address): address for address in addresses},
        Suppression.Cause.MANUAL,
        source or SAME_PERSON,
        "Another address of this contact is on the suppression list.",
    )


def follow_edited_address(contact: Contact, old: str) -> None:
    """Keep a contact suppressed under their new address. A bounce stays with the old one."""
    workspace = contact.workspace
    rows = Suppression.objects.filter(workspace=workspace, value_hash=workspace.keyed_hash(old))
    wishes = rows.exclude(cause=Suppression.Cause.HARD_BOUNCE)
    for source in set(wishes.values_list("source", flat=True)):
        record_for_same_person(workspace, [contact.email], source)
    if _listed({old}, _shared_lists(workspace)):
        record_for_same_person(workspace, [contact.email])


def get_suppression(workspace: Workspace, suppression_id: str) -> Suppression:
    fix = "Call check_suppression or list_suppressions for the id."
    return find(Suppression.objects.all(), workspace, suppression_id, fix)


@transaction.atomic
def remove_suppression(row: Suppression, by: Author) -> bool:
    """Remove one suppression. Return whether another one still blocks the same value."""
    if row.cause not in REMOVABLE:
        raise Conflict(
            "This person opted out or complained, and nobody can undo that.",
            Fix(
                "Only manual and hard_bounce entries can be removed.",
                "Only manual entries and hard bounces can be removed.",
            ),
            code="opt_out_is_final",
        )
    workspace = row.workspace
    delete_suppression(row, by)
    if row.value:
        return bool(suppressed_among(workspace, [row.value]))
    return Suppression.objects.filter(workspace=workspace, value_hash=row.value_hash).exists()


def delete_suppression(row: Suppression, by: Author) -> None:
    """Delete a suppression whatever its cause.

    Call this only from `remove_suppression`, or when a person reclassifies a message.
    """
    row.delete()
    audit(row.workspace_id, by, "suppression.removed", row.public_id, cause=row.cause)
    emit(row.workspace_id, "suppression.removed", suppression_id=row.public_id, cause=row.cause)
    # Write the journal after the commit. If the entry is lost, a restore only blocks the address
    # again.
    entry = _journal_entry("suppression.removed", row)
    transaction.on_commit(partial(journal.append, entry), robust=True)


def _journal_entry(change: str, row: Suppression) -> dict[str, str]:
    return {
        "type": change,
        "subject": f"{row.value_hash}:{row.cause}:{row.source}",
        "workspace": row.workspace.public_id,
    }
