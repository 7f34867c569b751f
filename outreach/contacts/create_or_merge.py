"""Bulk inserts of contacts and tags.

The INSERT is raw SQL that works on both SQLite and PostgreSQL. Building model instances and
preparing their fields would take twice as long as the rest of an import.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model
from django.utils import timezone

from outreach.accounts.ids import new_id
from outreach.accounts.models import Workspace
from outreach.contacts.models import Contact, Tag
from outreach.contacts.searchable import fold
from outreach.contacts.validation import STANDARD_FIELDS, Details, exceeds_custom_limits

ROWS_PER_STATEMENT = 1000

_BLANK = dict.fromkeys(STANDARD_FIELDS, "")
_MERGED = (*STANDARD_FIELDS, "custom_fields", "search_text")
_COLUMNS = ("public_id", "email", "former_emails", *_MERGED)
_OVERWRITE = "(workspace_id, email) DO UPDATE SET " + ", ".join(
    [f"{column} = excluded.{column}" for column in _MERGED]
    + [f"revision = {Contact._meta.db_table}.revision + 1"]
)

Values = dict[str, Any]


def create_or_merge(
    workspace: Workspace, people: list[Details]
) -> tuple[dict[str, int], int, list[Details]]:
    """Create or update contacts. Call this inside a transaction.

    Returns the primary keys by address, the number of new contacts, and the people whose custom
    fields did not fit.
    """
    emails = {person.email for person in people}
    # Lock and insert rows in address order, so that concurrent imports cannot deadlock.
    stored = Contact.objects.filter(workspace=workspace, email__in=list(emails)).order_by("email")
    locked = stored.select_for_update(no_key=True).values("pk", "email", *_MERGED)
    known: dict[str, Values] = {row["email"]: row for row in locked}
    merged, overfull = dict(known), []
    for person in people:
        old = merged.get(person.email) or {**_BLANK, "email": person.email, "custom_fields": {}}
        custom = old["custom_fields"] | person.custom
        if exceeds_custom_limits(old["custom_fields"], custom):
            custom = old["custom_fields"]
            overfull.append(person)
        merged[person.email] = old | person.standard | {"custom_fields": custom}

    # Ids in a batch share a prefix, so the inserts touch a few index pages instead of a thousand.
    id_prefix = new_id("con")[:8]
    changed = [_row(merged[email], id_prefix) for email in known if merged[email] != known[email]]
    _insert(workspace, Contact, _COLUMNS, changed, _OVERWRITE)
    new = [_row(merged[email], id_prefix) for email in sorted(emails - known.keys())]
    created = dict(_insert(workspace, Contact, _COLUMNS, new, "DO NOTHING RETURNING email, id"))

    pks = {email: row["pk"] for email, row in known.items()} | created
    # A concurrent import inserted these first, so merge into its rows.
    if conflicting := [person for person in people if person.email not in pks]:
        others, _, also_overfull = create_or_merge(workspace, conflicting)
        overfull = [person for person in overfull if person.email in pks] + also_overfull
        pks |= others
    return pks, len(created), overfull


def add_tags(workspace: Workspace, pairs: Iterable[tuple[int, str]]) -> None:
    """Add tags, given as pairs of a contact's primary key and a validated tag name."""
    _insert(workspace, Tag, ("contact_id", "name"), sorted(pairs), "DO NOTHING")


def _row(values: Values, id_prefix: str) -> tuple[str, ...]:
    return (
        id_prefix + new_id("con")[len(id_prefix) :],
        values["email"],
        "[]",
        *(values[name] for name in STANDARD_FIELDS),
        json.dumps(values["custom_fields"]),
        fold(" ".join(values[name] for name in Contact.SEARCHED)),
    )


def _insert(
    workspace: Workspace,
    model: type[Model],
    columns: Sequence[str],
    rows: Sequence[tuple[Any, ...]],
    on_conflict: str,
) -> list[Any]:
    shared = (workspace.pk, connection.ops.adapt_datetimefield_value(timezone.now()))
    into = f"{model._meta.db_table} (workspace_id, created_at, {', '.join(columns)})"
    slots = f"({', '.join(['%s'] * (len(shared) + len(columns)))})"
    returned = []
    with connection.cursor() as cursor:
        for start in range(0, len(rows), ROWS_PER_STATEMENT):
            part = rows[start : start + ROWS_PER_STATEMENT]
            values = ", ".join([slots] * len(part))
            cursor.execute(
                f"INSERT INTO {into} VALUES {values} ON CONFLICT {on_conflict}",
                [value for row in part for value in (*shared, *row)],
            )
            if cursor.description:
                returned += cursor.fetchall()
    return returned
