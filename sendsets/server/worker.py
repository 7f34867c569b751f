"""Runs the Celery worker and the beat scheduler."""

import logging
import os
import threading
import warnings
from datetime import UTC, datetime
from typing import Any

from celery import beat, schedules, signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import close_old_connections

from sendsets.celery import app
from sendsets.config import logging_config
from sendsets.recovery import data_dir_lock
from sendsets.server import child_processes, db_tuning
from sendsets.server.loading import loading_code


@signals.setup_logging.connect
def keep_our_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


@signals.task_prerun.connect
def mark_log_lines(task_id: str, **_: Any) -> None:
    logging_config.request_id.set(task_id)


def drop_old_connection(**_: Any) -> None:
    """A thread keeps its database connection between tasks, on the same terms as for requests."""
    close_old_connections()


def run_worker(*, with_beat: bool) -> int:
    """Run tasks until SIGTERM, finish those in progress, and return the exit status."""
    child_processes.exit_with_supervisor()
    data_dir_lock.shared_lock()
    db_tuning.limit_statements()
    signals.task_prerun.connect(drop_old_connection)
    signals.task_postrun.connect(drop_old_connection)
    logging.captureWarnings(True)
    # Celery's warning about root names an option that we lack. `sendsets doctor` gives our own.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # Django's system checks would import every view, which is a quarter of this process's memory.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    if with_beat:
        # Use a thread, because a separate process would load a second copy of Django.
        signals.worker_ready.connect(start_beat_thread)
    with loading_code():  # This imports every task.
        worker = app.Worker(
            # Tasks spend most of their time waiting for mail servers.
            pool="threads",
            concurrency=settings.WORKER_THREADS,
            # Leave the backlog in the broker, for whichever worker is free first.
            prefetch_multiplier=1,
            quiet=True,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
    worker.start()
    return int(worker.exitcode or 0)


def run_beat() -> None:
    # This scheduler has no state file that a kill or a full disk could corrupt.
    service = beat.Service(app, scheduler_cls=beat.Scheduler)
    for entry in service.scheduler.schedule.values():
        # Without that file we don't know when a task last ran, so run each one at startup.
        if isinstance(entry.schedule, schedules.schedule):
            entry.last_run_at = datetime.fromtimestamp(0, UTC)
    service.start()


def start_beat_thread(**_: Any) -> None:
    def run() -> None:
        try:
            run_beat()
        finally:
            # A worker without beat would still look healthy, so exit and get restarted.
            child_processes.stop()

    threading.Thread(target=run, name="beat", daemon=True).start()
