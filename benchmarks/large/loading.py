"""Has PostgreSQL write many rows by itself, since the ORM would take an hour.

A table `history` has a row for each person. The rows that follow from it all have the id `n`, so
that they can refer to each other without a look-up.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from django.core.management.color import no_style
from django.db import connection

from outreach.contacts.models import Contact

FIRST_ID = 100_000
"""Above the ids of the samples."""

# Unique ones are added with their constraint. A primary key stays, because foreign keys need it.
INDEXES = """
SELECT CASE WHEN c.oid IS NULL THEN 'DROP INDEX ' || indexrelid::regclass
        ELSE format('ALTER TABLE %%s DROP CONSTRAINT %%I', indrelid::regclass, conname) END,
    pg_get_indexdef(indexrelid),
    CASE WHEN c.oid IS NOT NULL THEN format('ALTER TABLE %%s ADD CONSTRAINT %%2$I UNIQUE '
        'USING INDEX %%2$I', indrelid::regclass, conname) END
FROM pg_index LEFT JOIN pg_constraint c ON conindid = indexrelid AND contype = 'u'
WHERE indrelid::regclass::text = ANY(%s) AND NOT indisprimary
ORDER BY pg_get_indexdef(indexrelid) LIKE '%%USING gin%%' DESC
"""
SETTINGS = (
    "SET session_replication_role = replica; SET maintenance_work_mem = '512MB'; "
    "SET work_mem = '128MB'; SET max_parallel_maintenance_workers = 0; SET synchronous_commit = off"
)


def copy(model, where="true", sample="true", **columns):
    """SQL that copies the model's first row, `s`, for each row `h` of the history."""
    columns = {"id": "h.n", "created_at": "h.at"} | columns
    columns["public_id"] = f"left(s.public_id, 4) || lpad(to_hex({columns['id']}), 20, '0')"
    table, names = model._meta.db_table, [field.column for field in model._meta.concrete_fields]
    quoted = [connection.ops.quote_name(name) for name in names]
    values = [columns.get(name, f's."{name}"') for name in names]
    return (
        f"INSERT INTO {table} ({', '.join(quoted)}) SELECT {', '.join(values)} FROM history h, "
        f"(SELECT * FROM {table} WHERE {sample} ORDER BY id LIMIT 1) s WHERE {where}"
    )


def copy_contacts(**columns):
    return copy(
        Contact,
        email="h.address",
        first_name="h.first",
        last_name="h.last",
        company="split_part(h.domain, '.', 1)",
        search_text="lower(concat_ws(' ', h.address, h.first, h.last, split_part(domain, '.', 1)))",
        **columns,
    )


def execute(sql):
    """On a connection of the thread's own, which checks no foreign keys."""
    with closing(connection), connection.cursor() as cursor:
        cursor.execute(SETTINGS)
        cursor.execute(sql)


def load(history, statements, models):
    """Make the table `history` from that query, and fill the models' tables from it."""
    tables = [model._meta.db_table for model in models]
    with connection.cursor() as cursor:
        cursor.execute(INDEXES, [tables])
        drops, builds, constraints = zip(*cursor.fetchall(), strict=True)
    # Building an index afterwards is many times faster than keeping it up.
    execute(";".join([f"CREATE UNLOGGED TABLE history AS {history}", *drops]))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(execute, statements))
        list(pool.map(execute, [f"VACUUM {table}" for table in tables]))
        list(pool.map(execute, builds))
    execute(";".join(filter(None, constraints)))
    execute("".join(connection.ops.sequence_reset_sql(no_style(), models)))
    execute("DROP TABLE history")
    # Only now can it gather statistics for the indexes on expressions. The first VACUUM misses
    # rows if a transaction was open anywhere on the server.
    execute("VACUUM ANALYZE")
