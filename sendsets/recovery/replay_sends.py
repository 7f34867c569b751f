"""Replays mail sent after the backup was taken, so that its row exists and is not queued again."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from outreach.accounts.models import Actor, Workspace
from outreach.mail.outgoing import Mail
from outreach.mailboxes.models import Mailbox
from outreach.outbox import reasons
from outreach.outbox.models import NEVER_LEFT, STOPPABLE, Recipient, Send, State
from outreach.outbox.states import lock_and_move
from policies.actions.kinds import action_of
from policies.models import Approval

CHUNK = 5000


def replay_sends(entries: Sequence[dict[str, Any]], now: datetime) -> None:
    """Mark the sends `unknown`, because the journal is written before the server answers."""
    by_workspace = defaultdict(list)
    for entry in entries:
        by_workspace[entry["workspace"]].append(entry)
    for workspace in Workspace.objects.filter(public_id__in=by_workspace):
        own = by_workspace[workspace.public_id]
        for start in range(0, len(own), CHUNK):
            _replay_chunk(workspace, own[start : start + CHUNK], now)


def _replay_chunk(workspace: Workspace, entries: list[dict[str, Any]], now: datetime) -> None:
    # Read many at once: SQLite cannot use the once keys' partial index, so each search is a scan.
    sends = Send.objects.filter(workspace=workspace).only("public_id", "once_key", "state")
    by_id = {
        send.public_id: send
        for send in sends.filter(public_id__in={entry["subject"] for entry in entries})
    }
    keyed = sends.filter(once_key__in={entry["once_key"] for entry in entries} - {""})
    by_key = {send.once_key: send for send in keyed.exclude(state__in=NEVER_LEFT)}
    for entry in entries:
        if send := by_key.get(entry["once_key"]) or by_id.get(entry["subject"]):
            if send.state in STOPPABLE:
                _mark_unknown(Send.objects.filter(pk=send.pk), entry["at"])
            continue
        if entry["fingerprint"]:
            # The backup may have an identical queued mail that later failed and was replaced by
            # this.
            alike = Send.objects.filter(
                workspace=workspace,
                actor__public_id=entry["actor"],
                fingerprint=entry["fingerprint"],
            )
            _mark_unknown(alike, entry["at"])
        if send := _rebuild(workspace, entry, now):
            by_id[send.public_id] = send
            if send.once_key:
                by_key[send.once_key] = send


def _mark_unknown(sends: QuerySet[Send], at: str) -> None:
    """Mark the sends that are still waiting as `unknown`, handed over at `at`."""
    lock_and_move(
        sends.filter(state__in=STOPPABLE), State.UNKNOWN, reasons.RESTORED, handed_over_at=at
    )


@transaction.atomic
def _rebuild(workspace: Workspace, entry: dict[str, Any], now: datetime) -> Send | None:
    """Recreate a send that is missing from the backup, so that its keys prevent a duplicate."""
    mailboxes = Mailbox.objects.filter(workspace=workspace)
    mailbox = mailboxes.filter(public_id=entry["mailbox"]).first() or mailboxes.first()
    if mailbox is None:
        return None
    actor, _ = Actor.objects.get_or_create(
        workspace=workspace,
        public_id=entry["actor"],
        defaults={"kind": Actor.Kind.AGENT, "name": "Not in the backup", "revoked_at": now},
    )
    # An approved mail's once key is its approval's id, and that may be pending in the backup.
    asked = Approval.objects.filter(public_id=entry["once_key"], status=Approval.Status.PENDING)
    action = next(map(action_of, asked), None)
    blank = Mail(from_address=mailbox.email, to="", subject="", body="")
    mail = (action and action.describe().mail) or blank
    send = Send.objects.create(
        workspace=workspace,
        public_id=entry["subject"],
        actor=actor,
        mailbox=mailbox,
        content=mail.model_dump(mode="json", exclude_defaults=True),
        **dict.fromkeys(["created_at", "due_at"], entry["at"]),
        **{
            name: entry[name]
            for name in ("kind", "origin", "message_id", "once_key", "fingerprint")
        },
    )
    _mark_unknown(Send.objects.filter(pk=send.pk), entry["at"])
    Recipient.objects.bulk_create(
        Recipient(workspace=workspace, send=send, address_hash=address, domain_hash=domain)
        for address, domain in entry["recipients"]
    )
    asked.update(status=Approval.Status.APPROVED, decided_at=entry["at"], send=send)
    return send
