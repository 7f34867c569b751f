from contextlib import ExitStack

import pytest
from django.utils import timezone

from outreach.inbox.models import Reader
from outreach.inbox.sync import sync_locks
from outreach.inbox.sync.reader_places import CPU_SHARE, MOST_CREDIT, SLOW_SECONDS, ReaderPlaces
from outreach.mailboxes.models import Mailbox


class Worker:
    """Twelve threads, of which four read."""

    def __init__(self, stack):
        self.stack, self.seconds, self.cpu_seconds = stack, 0, 0
        self.places = ReaderPlaces(12, lambda: self.seconds, lambda: self.cpu_seconds)

    def start_all(self, now=None):
        """Start readings that never end, until no more get a place."""
        started = []
        while True:
            with ExitStack() as turn:
                if not (reader := turn.enter_context(self.places.next_due(now or timezone.now()))):
                    return started
                started.append(reader)
                self.stack.enter_context(turn.pop_all())


@pytest.fixture
def worker(workspace):
    for n in range(10):
        Mailbox.objects.create(workspace=workspace, email=f"{n}@example.org", imap_url="imap://x")
    sync_locks.enrol(sync_locks.readable(), timezone.now())
    with ExitStack() as stack:
        yield Worker(stack)


def test_slow_readings_give_up_their_places_but_leave_threads_for_sending(worker):
    counts = []
    for _ in range(3):
        counts.append(len(worker.start_all()))
        worker.seconds += SLOW_SECONDS
    assert counts == [4, 4, 0]


def test_failing_mailboxes_get_a_quarter_of_the_places(worker):
    Reader.objects.exclude(mailbox__email="9@example.org").update(failures=1)
    assert [reader.failures for reader in worker.start_all()] == [0, 1]


def test_a_reading_that_outlasts_its_lease_takes_no_second_thread(worker):
    Mailbox.objects.exclude(email="0@example.org").update(imap_url="")
    assert len(worker.start_all()) == 1
    assert worker.start_all(timezone.now() + 2 * sync_locks.LIFETIME) == []


def test_past_its_share_of_the_cpu_a_worker_reads_only_what_is_urgent(worker):
    with worker.places.next_due(timezone.now()):
        worker.cpu_seconds += MOST_CREDIT + 1
    with_news = Reader.objects.filter(lease_token="").latest("pk")
    sync_locks.put_first([with_news.pk], timezone.now())
    assert worker.start_all() == [with_news]
    worker.seconds += 1 / CPU_SHARE
    assert worker.start_all() == []
    worker.seconds += 1
    assert len(worker.start_all()) == 4
