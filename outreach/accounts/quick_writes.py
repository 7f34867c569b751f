"""Updates and inserts in plain SQL, for the rows that every mail writes.

They store what `update` and `bulk_create` do in less time. They take only text, numbers, booleans,
times and JSON, not expressions. Use the ORM wherever speed does not matter.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from operator import methodcaller
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, CharField, ForeignKey, Model, TextField

from outreach.accounts.quick_queries import placeholders

ROWS_PER_STATEMENT = 500
STORED_AS_GIVEN = (BooleanField, CharField, ForeignKey, TextField)


def update(model: type[Model], pks: Sequence[int], values: Mapping[str, Any]) -> None:
    """Give these rows the same values."""
    database = connections[DEFAULT_DB_ALIAS]
    assignments, params = [], []
    for name, value in values.items():
        field: Any = model._meta.get_field(name)
        assignments.append(f'"{field.column}" = %s')
        plain = value.pk if isinstance(value, Model) else value
        params.append(field.get_db_prep_save(plain, database))
    start = f'UPDATE "{model._meta.db_table}" SET {", ".join(assignments)}'
    for part in _parts(pks):
        with database.cursor() as cursor:
            cursor.execute(f"{start} WHERE id IN ({placeholders(part)})", [*params, *part])


def insert(rows: Sequence[Model]) -> None:
    """Insert new instances of one model, and set their primary keys.

    The rows that they point to must have been saved before they were assigned.
    """
    database = connections[DEFAULT_DB_ALIAS]
    for part in _parts(rows):
        table = part[0]._meta
        fields = [field for field in table.fields if not field.primary_key]
        names = ", ".join(f'"{field.column}"' for field in fields)
        if database.vendor == "postgresql":
            # psycopg takes far longer over thousands of placeholders than over one document.
            source = f'SELECT {names} FROM json_populate_recordset(NULL::"{table.db_table}", %s)'
            params = [_as_json(part, fields)]
        else:
            source = "VALUES " + ", ".join([f"({placeholders(fields)})"] * len(part))
            columns = [_stored_values(part, field, database) for field in fields]
            params = [value for row in zip(*columns, strict=True) for value in row]
        with database.cursor() as cursor:
            cursor.execute(
                f'INSERT INTO "{table.db_table}" ({names}) {source} RETURNING id', params
            )
            pks = sorted(cursor.fetchall())  # Keys rise in the order of the rows.
        for row, (pk,) in zip(part, pks, strict=True):
            row.pk, row._state.adding, row._state.db = pk, False, database.alias


def _as_json(rows: Sequence[Model], fields: list[Any]) -> str:
    records = [{field.column: getattr(row, field.attname) for field in fields} for row in rows]
    return json.dumps(records, default=methodcaller("isoformat"))


def _stored_values(rows: Sequence[Model], field: Any, database: Any) -> list[Any]:
    values = [getattr(row, field.attname) for row in rows]
    if isinstance(field, STORED_AS_GIVEN):
        return values
    # Convert each distinct value once. Most rows share a time or an empty list.
    keys = [id(value) if value else repr(value) for value in values]
    distinct = dict(zip(keys, values, strict=True))
    stored = {key: field.get_db_prep_save(value, database) for key, value in distinct.items()}
    return [stored[key] for key in keys]


def _parts(items: Sequence[Any]) -> Collection[Sequence[Any]]:
    return [items[at : at + ROWS_PER_STATEMENT] for at in range(0, len(items), ROWS_PER_STATEMENT)]
