"""Leases that give each mailbox one reader at a time, about once a minute."""

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import connection
from django.db.models import QuerySet

from outreach.accounts.quick_queries import columns, placeholders, run, to_instance
from outreach.inbox.models import Reader
from outreach.mailboxes.models import HAS_READER, WITHOUT_LOGIN, Mailbox

INTERVAL = timedelta(minutes=1)
LONGEST_INTERVAL = timedelta(minutes=5)
# A reader renews its lease while it works. Taking it from a slow reader is safe, because no message
# is stored twice.
LIFETIME = timedelta(minutes=2)


def readable() -> QuerySet[Mailbox]:
    """Return the mailboxes to sync.

    Paused ones are included, because their opt-outs still count.
    """
    return Mailbox.objects.filter(HAS_READER).exclude(status__in=WITHOUT_LOGIN)


def enrol(mailboxes: QuerySet[Mailbox], now: datetime) -> None:
    new = mailboxes.filter(reader=None).values_list("pk", "workspace")
    readers = [
        Reader(mailbox_id=pk, workspace_id=workspace_pk, due_at=now, leased_until=now)
        for pk, workspace_pk in new
    ]
    Reader.objects.bulk_create(readers, ignore_conflicts=True)


def due(now: datetime) -> QuerySet[Reader]:
    """Return the readers that are due, those with the fewest failures first."""
    free = Reader.objects.filter(mailbox__in=readable(), due_at__lte=now, leased_until__lte=now)
    return free.order_by("failures", "due_at")


def put_first(reader_pks: Collection[int], now: datetime) -> list[int]:
    """Make readers due ahead of the routine ones. Return those that are not busy or failing."""
    free = Reader.objects.filter(leased_until__lte=now, failures=0)
    pks = list(free.filter(pk__in=reader_pks).values_list("pk", flat=True))
    free.filter(pk__in=pks).update(due_at=now - LONGEST_INTERVAL)
    return pks


def take_next(
    now: datetime, *, skip: Collection[int] = (), failing: bool = True, urgent: bool = False
) -> Reader | None:
    """Lease the first reader of `due`, in one statement so that threads do not race for it.

    `urgent` takes only those that `put_first` moved up, or that have waited as long.
    """
    skipped = [0, *skip]
    rows = run(
        f"""
        UPDATE inbox_reader SET lease_token = %s, leased_until = %s WHERE id = (
            SELECT r.id FROM inbox_reader r JOIN mailboxes_mailbox m ON m.id = r.mailbox_id
            WHERE r.due_at <= %s AND r.leased_until <= %s {"" if failing else "AND r.failures = 0"}
                AND (m.transport = 'api' OR m.imap_url <> '')
                AND m.status NOT IN ({placeholders(WITHOUT_LOGIN)})
                AND r.id NOT IN ({placeholders(skipped)})
            ORDER BY r.failures, r.due_at LIMIT 1
            {"FOR NO KEY UPDATE OF r SKIP LOCKED" if connection.vendor == "postgresql" else ""}
        ) RETURNING {columns(Reader)}
        """,
        [
            *(secrets.token_hex(16), now + LIFETIME),
            *(now - LONGEST_INTERVAL if urgent else now, now),
            *map(str, WITHOUT_LOGIN),
            *skipped,
        ],
    )
    return to_instance(Reader, rows[0]) if rows else None


def take(mailbox: Mailbox, now: datetime) -> Reader | None:
    """Lease the mailbox's reader if it is free, whether or not it is due."""
    readers, token = Reader.objects.filter(mailbox=mailbox), secrets.token_hex(16)
    readers.filter(leased_until__lte=now).update(lease_token=token, leased_until=now + LIFETIME)
    return readers.filter(lease_token=token).first()


def renew(reader: Reader, now: datetime) -> bool:
    still_leased = Reader.objects.filter(pk=reader.pk, lease_token=reader.lease_token)
    return bool(still_leased.update(leased_until=now + LIFETIME))


def release(
    reader: Reader,
    now: datetime,
    *,
    more: bool = False,
    problem: str = "",
    at_least: timedelta = timedelta(),
) -> None:
    failures = reader.failures + 1 if problem else 0
    wait = timedelta() if more else min(INTERVAL * max(failures, 1), LONGEST_INTERVAL)
    run(
        "UPDATE inbox_reader SET lease_token = %s, leased_until = %s, due_at = %s, failures = %s, "
        "problem = %s WHERE id = %s AND lease_token = %s RETURNING id",
        [
            *(secrets.token_hex(16), now, now + max(wait, at_least), failures, problem),
            *(reader.pk, reader.lease_token),
        ],
    )
