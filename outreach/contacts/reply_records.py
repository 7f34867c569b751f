"""Stores the holds that replies put on addresses. They outlive erasure, edits and a restore."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from outreach.accounts import quick_queries
from outreach.accounts.models import Workspace
from outreach.contacts.models import MAY_OPT_OUT, UNSEEN, ReplyRecord
from outreach.events import journal
from outreach.events.journal_backlog import append_or_keep
from outreach.mail.addresses import without_tag

AWAITS_MEMBER = UNSEEN & Q(is_eager=False)
TIME_TO_REACT = timedelta(minutes=5)
"""How long held mail still waits after a member has opened the reply, so that they can stop it."""

_JOURNALLED = ("thread_id", "may_opt_out", "is_unseen", "is_eager")
_COPIED = (*_JOURNALLED, "source", "created_at", "is_decided", "intent", "follow_up_at")


def still_waiting(now: datetime) -> Q:
    """Match the records for which mail that is held as `answered_before` stays held."""
    return AWAITS_MEMBER | Q(is_eager=False, opened_at__gt=now - TIME_TO_REACT)


def is_holding(record: ReplyRecord) -> bool:
    return record.may_opt_out or (record.is_unseen and not record.is_eager)


def records_among(
    workspace: Workspace, addresses: Iterable[str], which: Q = MAY_OPT_OUT | AWAITS_MEMBER
) -> dict[str, list[ReplyRecord]]:
    """Return the records that hold each address. Pass a few thousand addresses at most.

    A hold on `name@example.com` also covers `name+tag@example.com`.
    """
    by_hash = defaultdict(list)
    for address in addresses:
        for spelling in {address, without_tag(address)}:
            by_hash[workspace.keyed_hash(spelling)].append(address)
    # The hash uses the workspace's key, so no workspace filter is needed.
    if not quick_queries.exists(ReplyRecord, address_hash=by_hash):
        return {}
    found = defaultdict(list)
    for record in ReplyRecord.objects.filter(which, address_hash__in=by_hash):
        for address in by_hash[record.address_hash]:
            found[address].append(record)
    return dict(found)


def records_of(workspace: Workspace, source: str) -> QuerySet[ReplyRecord]:
    """Return the records of one reply."""
    rows = ReplyRecord.objects.filter(source=source).values_list("pk", "workspace")
    return ReplyRecord.objects.filter(pk__in=[pk for pk, owner in rows if owner == workspace.pk])


def add_records(
    workspace: Workspace, source: str, people: Mapping[str, str], **fields: Any
) -> None:
    """Record a reply for `people`, which maps hashes to addresses. Existing records are kept."""
    ReplyRecord.objects.bulk_create(
        [
            ReplyRecord(workspace=workspace, source=source, address_hash=key, email=email, **fields)
            for key, email in people.items()
        ],
        ignore_conflicts=True,
    )


def change_records(workspace: Workspace, source: str, **fields: Any) -> list[ReplyRecord]:
    """Change the records of one reply, journal their state, and return them."""
    records = records_of(workspace, source)
    records.update(**fields)
    changed = list(records.order_by("pk"))
    _journal(workspace, changed)
    return changed


def copy_holds(workspace: Workspace, old: str, new: str) -> None:
    """Make the records of a contact's old address apply to the new one too."""
    for record in records_among(workspace, [old], Q()).get(old, []):
        _copy(workspace, record, new)


def link_addresses(workspace: Workspace, addresses: Iterable[str]) -> None:
    """Let queries by address find these people's holds, even after an erasure or a restore."""
    for address, records in records_among(workspace, addresses, MAY_OPT_OUT | UNSEEN).items():
        for record in records:
            if record.email != address:
                _copy(workspace, record, address)


def restore_hold(workspace: Workspace, entry: Mapping[str, Any]) -> None:
    """Replay a record's latest journal entry. This can add a hold, and never lifts one."""
    address_hash, source = entry["subject"].split(":")
    held: dict[str, bool] = {"may_opt_out": True} if entry["may_opt_out"] else {}
    if entry["is_unseen"] and not entry["is_eager"]:
        held |= {"is_unseen": True, "is_eager": False}
    if held:
        add_records(workspace, source, {address_hash: ""}, thread_id=entry["thread_id"])
        records_of(workspace, source).update(**held)


def _copy(workspace: Workspace, record: ReplyRecord, address: str) -> None:
    copy, _ = ReplyRecord.objects.update_or_create(
        address_hash=workspace.keyed_hash(address),
        source=record.source,
        defaults={"email": address},
        create_defaults={"workspace": workspace, "email": address}
        | {name: getattr(record, name) for name in _COPIED},
    )
    _journal(workspace, [copy])


def _journal(workspace: Workspace, records: list[ReplyRecord]) -> None:
    entries = [
        {
            "type": "hold.changed",
            "subject": f"{record.address_hash}:{record.source}",
            "workspace": workspace.public_id,
            **{name: getattr(record, name) for name in _JOURNALLED},
        }
        for record in records
    ]
    if any(map(is_holding, records)):
        append_or_keep(*entries)
    elif entries:
        # If this entry is lost, a restore only brings the hold back.
        transaction.on_commit(lambda: journal.append(*entries), robust=True)
