"""Django's migrate command, with a shortcut for an empty database.

Creating the tables from the models is far quicker than running every migration. A test checks that
both give the same schema.
"""

from typing import Any

from django.apps import apps
from django.core.management.commands import migrate
from django.db import connections
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

PARTIAL = ("app_label", "fake", "plan", "check_unapplied", "prune")
"""The options that ask for something other than a complete database."""


class Migrate(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        if not any(options[name] for name in PARTIAL):
            _create_tables_if_empty(options["database"])
        super().handle(*args, **options)


def _create_tables_if_empty(alias: str) -> None:
    connection = connections[alias]
    if connection.introspection.table_names():
        return
    recorder = MigrationRecorder(connection)
    with connection.schema_editor() as editor:  # One transaction, so a crash leaves it empty.
        editor.create_model(recorder.Migration)
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        for app_label, name in MigrationLoader(None).graph.nodes:
            recorder.record_applied(app_label, name)
