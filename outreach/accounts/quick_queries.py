"""Lookups by equality in plain SQL, for code that runs once for every request or mail.

The ORM takes ten times as long to build such a query as the database takes to answer it. Each
keyword names a field that must equal the value, or be in it if the value is a collection. Use the
ORM for anything else, and wherever speed does not matter.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, transaction
from django.db.models import DateTimeField, Field, Model

Row = TypeVar("Row", bound=Model)


def exists(model: type[Model], **equal: Any) -> bool:
    return bool(_select("1", model, equal, "LIMIT 1"))


def values(model: type[Model], name: str, **equal: Any) -> list[Any]:
    """Return one text or number column of the matching rows, in no order."""
    return [value for (value,) in _select(_column(model, name), model, equal)]


def instances(model: type[Row], **equal: Any) -> list[Row]:
    """Return the matching rows, oldest first."""
    rows = _select(columns(model), model, equal, "ORDER BY id")
    return [to_instance(model, row) for row in rows]


def newest(
    model: type[Row], only: tuple[str, ...], count: int, below: int, **equal: Any
) -> list[Row]:
    """Return the newest rows whose key is below `below`. Fields outside `only` are deferred."""
    selected = ", ".join(_column(model, name) for name in _layout(model, only)[0])
    ending = f"AND id < {below:d} ORDER BY id DESC LIMIT {count:d}"
    return [to_instance(model, row, only) for row in _select(selected, model, equal, ending)]


def locked(model: type[Row], pk: int) -> Row:
    """Return a row, and lock it as `select_for_update(no_key=True)` does."""
    if transaction.get_autocommit():
        raise transaction.TransactionManagementError("A lock needs a transaction.")
    lock = "FOR NO KEY UPDATE" if connection.vendor == "postgresql" else ""
    for row in _select(columns(model), model, {"id": pk}, lock):
        return to_instance(model, row)
    raise model.DoesNotExist  # type: ignore[attr-defined]


def run(sql: str, params: Iterable[Any]) -> list[tuple[Any, ...]]:
    """Return the rows of a query that runs on both SQLite and PostgreSQL."""
    stored = [_TIME.get_db_prep_value(p, connection) if type(p) is datetime else p for p in params]
    with connection.cursor() as cursor:
        cursor.execute(sql, stored)
        return list(cursor.fetchall())


def placeholders(params: Collection[Any]) -> str:
    return ", ".join(["%s"] * len(params))


@cache
def columns(model: type[Model], alias: str = "") -> str:
    """Return the select list that `to_instance` reads."""
    prefix = f"{alias}." if alias else ""
    return ", ".join(f'{prefix}"{field.column}"' for field in model._meta.fields)


def to_instance(model: type[Row], row: Sequence[Any], only: tuple[str, ...] = ()) -> Row:
    names, converters = _layout(model, only)
    converted = list(row)
    for index, convert in converters:
        if row[index] is not None:
            converted[index] = convert(row[index])
    return model.from_db(DEFAULT_DB_ALIAS, names, converted)


def to_time(value: datetime | None) -> datetime | None:
    """SQLite returns UTC without a time zone."""
    return value and (value if value.tzinfo else value.replace(tzinfo=UTC))


_TIME: Any = DateTimeField()


@cache
def _layout(
    model: type[Model], only: tuple[str, ...]
) -> tuple[list[str], list[tuple[int, Callable[[Any], Any]]]]:
    """Return the names of a row's fields, and the position and converter of those that have one."""
    fields = [f for f in model._meta.fields if not only or f.primary_key or f.name in only]
    converters = [(index, _converter(field)) for index, field in enumerate(fields)]
    return [field.attname for field in fields], [(i, each) for i, each in converters if each]


def _converter(field: "Field[Any, Any]") -> Callable[[Any], Any] | None:
    if isinstance(field, DateTimeField):
        return to_time
    if from_db_value := getattr(field, "from_db_value", None):
        return lambda value: from_db_value(value, None, connection)
    return None


@cache
def _column(model: type[Model], name: str) -> str:
    field: Any = model._meta.get_field(name)
    return f'"{field.column}"'


def _select(
    selected: str, model: type[Model], equal: dict[str, Any], ending: str = ""
) -> list[tuple[Any, ...]]:
    conditions, params = [], []
    for name, value in equal.items():
        options = [value] if isinstance(value, str | int) else list(value)
        if not options:
            return []
        conditions.append(f"{_column(model, name)} IN ({placeholders(options)})")
        params += options
    where = " AND ".join(conditions)
    return run(f'SELECT {selected} FROM "{model._meta.db_table}" WHERE {where} {ending}', params)
