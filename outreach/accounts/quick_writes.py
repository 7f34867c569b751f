"""Updates and inserts in plain SQL, for the rows that every mail writes.

They store what `update` and `bulk_create` do in a third of the time, and take only plain values,
not expressions. Use the ORM wherever speed does not matter.
"""

from collections.abc import Collection, Mapping, Sequence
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
        by_column = []
        for field in fields:
            values = [getattr(row, field.attname) for row in part]
            if not isinstance(field, STORED_AS_GIVEN):
                values = _prepared(field, values, database)
            by_column.append(values)
        names = ", ".join(f'"{field.column}"' for field in fields)
        slots = ", ".join([f"({placeholders(fields)})"] * len(part))
        with database.cursor() as cursor:
            cursor.execute(
                f'INSERT INTO "{table.db_table}" ({names}) VALUES {slots} RETURNING id',
                [value for row in zip(*by_column, strict=True) for value in row],
            )
            pks = sorted(cursor.fetchall())  # Keys rise in the order of the rows.
        for row, (pk,) in zip(part, pks, strict=True):
            row.pk, row._state.adding, row._state.db = pk, False, database.alias


def _prepared(field: Any, values: list[Any], database: Any) -> list[Any]:
    """Convert each distinct value once. Most rows share a time or an empty list."""
    keys = [id(value) if value else repr(value) for value in values]
    distinct = dict(zip(keys, values, strict=True))
    stored = {key: field.get_db_prep_save(value, database) for key, value in distinct.items()}
    return [stored[key] for key in keys]


def _parts(items: Sequence[Any]) -> Collection[Sequence[Any]]:
    return [items[at : at + ROWS_PER_STATEMENT] for at in range(0, len(items), ROWS_PER_STATEMENT)]
