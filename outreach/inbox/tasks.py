"""Celery tasks that read mailboxes, add sent mail to threads and classify replies."""

import threading

from celery import shared_task
from celery.signals import worker_ready, worker_shutdown
from django.conf import settings
from django.utils import timezone

from outreach.inbox import thread_sent_mail
from outreach.inbox.intents import follow_ups, predictions
from outreach.inbox.intents.download import BackgroundDownload
from outreach.inbox.sync import idle, mailbox_sync, sync_locks
from outreach.inbox.sync.reader_places import PLACES
from outreach.outbox.worker.delivery import shutting_down

_filing = threading.Lock()
_classifying = threading.Lock()
_download = BackgroundDownload()
_second_reading = predictions.SecondReading()


@worker_ready.connect
def watch_inboxes(**details: object) -> None:
    if limit := settings.SENDSETS_IDLE_CONNECTIONS:
        watcher = idle.InboxWatcher(idle.make_room_for(limit), sync_due.delay)
        thread = threading.Thread(target=watcher.run, args=[shutting_down], daemon=True)
        thread.start()
        # Give it a moment to hand its mailboxes back.
        worker_shutdown.connect(lambda **_: thread.join(2), weak=False)


@shared_task
def sweep() -> None:
    now = timezone.now()
    follow_ups.bring_back_due(now)
    sync_locks.enrol(sync_locks.readable(), now)
    for _ in sync_locks.due(now)[: PLACES.count]:
        sync_due.apply_async(expires=sync_locks.INTERVAL.total_seconds())


@shared_task
def sync_due() -> None:
    mailbox_sync.sync_due()


@shared_task
def file_sent_mail() -> None:
    if _filing.acquire(blocking=False):
        try:
            while not (shutting_down.is_set() or thread_sent_mail.can_wait(timezone.now())):
                if not thread_sent_mail.file_sent_mail(timezone.now()):
                    return
        finally:
            _filing.release()


@shared_task
def classify_replies() -> None:
    if _classifying.acquire(blocking=False):
        try:
            _download.start_if_due(timezone.now())
            # After an upgrade, the older replies wait a few minutes for the accurate model.
            if _download.process is None:
                predictions.classify_waiting_replies()
                _second_reading.advance()
        finally:
            _classifying.release()
