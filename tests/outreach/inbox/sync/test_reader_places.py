from contextlib import ExitStack

import pytest
from django.utils import timezone

from outreach.campaigns.sending import scheduler
from outreach.inbox.models import Reader
from outreach.inbox.sync import cpu_share, sync_locks
from outreach.inbox.sync.reader_places import SLOW_SECONDS, ReaderPlaces
from outreach.mailboxes.models import Mailbox


class Worker:
    """Twelve threads, of which four read."""

    def __init__(self, stack):
        self.stack, self.seconds = stack, 0
        self.places = ReaderPlaces(12, lambda: self.seconds)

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


@pytest.mark.parametrize("relief", ["the tick ends", "the tick has its share"])
def test_past_half_of_the_cpu_time_in_a_tick_only_urgent_readings_begin(
    worker, monkeypatch, relief
):
    used = {"reading": 0, "other": 0}
    monkeypatch.setattr(cpu_share, "thread_time", lambda: used["reading"])
    monkeypatch.setattr(cpu_share, "process_time", lambda: sum(used.values()))
    worker.places = ReaderPlaces(12, lambda: 0)
    with ExitStack() as tick:
        tick.enter_context(scheduler.ticking)
        with worker.places.next_due(timezone.now()):
            used["reading"] += 2 * cpu_share.MOST_CREDIT + 1
        with_news = Reader.objects.filter(lease_token="").latest("pk")
        sync_locks.put_first([with_news.pk], timezone.now())
        assert worker.start_all() == [with_news]
        if relief == "the tick ends":
            tick.close()
        else:
            used["other"] += 2
        assert len(worker.start_all()) == 3
