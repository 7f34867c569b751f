"""Copies every row between two databases that have the same schema but any engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connections
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.models import Model

from sendsets.config.new_database import Migrate
from sendsets.recovery.migration_router import routed_to

BATCH = 200


@contextmanager
def migrated_file(path: Path) -> Iterator[str]:
    """Create or migrate a SQLite file and yield its database alias."""
    alias = str(path)  # Unique, because a restore opens two files at once.
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    complete = connections.configure_settings({"default": database})["default"]
    connections[alias] = DatabaseWrapper(complete, alias)
    try:
        with connections[alias].cursor() as cursor:
            cursor.execute("PRAGMA synchronous=OFF")  # The caller syncs the file if needed.
        with routed_to(alias):
            call_command(Migrate(), database=alias, interactive=False, verbosity=0)
        yield alias
    finally:
        connections[alias].close()
        del connections[alias]


def replace_rows(source: str, target: str) -> None:
    """Replace all rows in `target`.

    Call this in a transaction on it to defer foreign key checks.
    """
    models = [
        model for model in apps.get_models(include_auto_created=True) if not model._meta.proxy
    ]
    operations = connections[target].ops
    with connections[target].cursor() as cursor:
        for statement in operations.sql_flush(no_style(), [m._meta.db_table for m in models]):
            cursor.execute(statement)
        for model in models:
            _copy(model, source, target)
        for statement in operations.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def _copy(model: type[Model], source: str, target: str) -> None:
    # Bypass the ORM, because it would overwrite auto_now timestamps.
    connection, fields = connections[target], model._meta.concrete_fields
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    table = f"{quote(model._meta.db_table)} ({columns})"
    names = [field.attname for field in fields]
    rows = model._base_manager.using(source).order_by("pk").values_list(*names).iterator(BATCH)
    prepared = (
        [
            field.get_db_prep_save(value, connection)
            for field, value in zip(fields, row, strict=True)
        ]
        for row in rows
    )
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in prepared:
                    copy.write_row(row)
        else:
            marks = ", ".join(["%s"] * len(fields))
            while batch := list(islice(prepared, BATCH)):
                cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", batch)
