"""`sendsets migrate`: Django's migrate command, run under a lock."""

from typing import Any

from sendsets.config.new_database import Migrate
from sendsets.server.migrate import locked


class Command(Migrate):
    help = "Bring the database up to date. Safe to repeat."

    def handle(self, *args: Any, **options: Any) -> None:
        with locked():
            super().handle(*args, **options)
