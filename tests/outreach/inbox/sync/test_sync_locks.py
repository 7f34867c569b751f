from datetime import timedelta
from itertools import product

import pytest
from django.utils.timezone import now

from outreach.inbox.models import Reader
from outreach.inbox.sync import sync_locks
from outreach.mailboxes.models import Mailbox
from tests.support.work import race


@pytest.mark.django_db(transaction=True)
def test_racing_threads_lease_each_reader_once_and_leave_none(workspace):
    for n in range(4):
        Mailbox.objects.create(workspace=workspace, email=f"{n}@example.org", imap_url="imap://x")
    at = now()
    sync_locks.enrol(Mailbox.objects.all(), at)
    taken = race(6, lambda _: sync_locks.take_next(at))
    assert sorted(r.pk for r in taken if r) == sorted(Reader.objects.values_list("pk", flat=True))


def test_readers_are_leased_in_the_order_in_which_the_sweep_finds_them_due(workspace):
    at, hours = now(), [timedelta(hours=-1), timedelta(hours=1)]
    ways = [{}, {"transport": "api"}, {"imap_url": "imap://x"}]
    for n, case in enumerate(product(ways, Mailbox.Status, (1, 0), hours, hours)):
        way, status, failures, due_in, free_in = case
        email = f"{n}@example.org"
        Reader.objects.create(
            workspace=workspace,
            mailbox=Mailbox.objects.create(workspace=workspace, email=email, status=status, **way),
            failures=failures,
            due_at=at + due_in - timedelta(seconds=n),
            leased_until=at + free_in,
        )
    due = list(sync_locks.due(at).values_list("pk", "due_at", "failures"))
    taken = list(iter(lambda: sync_locks.take_next(at), None))
    assert [(reader.pk, reader.due_at, reader.failures) for reader in taken] == due
    assert len(due) == 8
    assert all(sync_locks.renew(reader, at) for reader in taken)


def test_a_reader_that_lost_its_lease_cannot_release_its_successors(workspace):
    Mailbox.objects.create(workspace=workspace, email="box@example.org", imap_url="imap://x")
    at = now()
    sync_locks.enrol(Mailbox.objects.all(), at)
    slow, later = sync_locks.take_next(at), at + sync_locks.LIFETIME
    successor = sync_locks.take_next(later)
    sync_locks.release(slow, later, problem="Too slow")
    assert (sync_locks.renew(slow, later), sync_locks.renew(successor, later)) == (False, True)
    sync_locks.release(successor, later)
    stored = Reader.objects.values_list("leased_until", "due_at", "failures", "problem").get()
    assert stored == (later, later + sync_locks.INTERVAL, 0, "")
