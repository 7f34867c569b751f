"""Runs migrations under a lock, so that several processes can start at once."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from outreach.errors import Conflict
from sendsets.config.new_database import Migrate

ADVISORY_LOCK = int.from_bytes(b"sendsets")


@contextmanager
def locked() -> Iterator[None]:
    # Take the file lock first, because opening a new SQLite database twice at once can fail.
    with (settings.DATA_DIR / "migrate.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if connection.vendor != "postgresql":
            yield
            return
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])


def prepare(*, upgrade: bool = False, say: Callable[[str], None] | None = None) -> None:
    """Migrate an empty database. An existing one is migrated only if `upgrade` is set."""
    with locked():
        executor = MigrationExecutor(connection)
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if executor.loader.applied_migrations and not upgrade:
            raise Conflict(
                "The database is behind this version of SendSets, or its setup was interrupted.",
                "Stop any process of an older version, and run `sendsets migrate`.",
                code="migration_needed",
            )
        if say:
            say("Preparing the database. This takes a few seconds.")
        call_command(Migrate(), interactive=False, verbosity=0)
