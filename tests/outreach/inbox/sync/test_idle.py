"""These run against a real Dovecot. No test lets the minute between two readings pass."""

import time
from contextlib import ExitStack, closing

import pytest
from django.utils import timezone

from outreach.events.audit import OPERATOR
from outreach.inbox.models import Message, Reader
from outreach.inbox.sync import idle, sync_locks
from outreach.inbox.sync.mailbox_sync import sync_due, sync_now
from outreach.mailboxes.connecting import connect_mailbox
from outreach.mailboxes.models import Mailbox
from tests.support import PASSWORD
from tests.support.dovecot import running_dovecot
from tests.support.imap import ACCOUNT, answer
from tests.support.inbox import Desk
from tests.support.service import wait_for

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(scope="module")
def dovecot():
    with running_dovecot() as server:
        yield server


@pytest.fixture
def connect(workspace, agent, smtp):
    def to(server):
        account = server.new_account()
        login = {"email": ACCOUNT, "username": account.username, "password": PASSWORD}
        urls = {"smtp_url": smtp.url, "imap_url": server.url}
        desk = Desk(connect_mailbox(workspace, OPERATOR, **login, **urls), agent, smtp)
        agent.allow()
        sent = desk.write()
        desk.sync()
        return desk, lambda: account.put(answer(sent, "Tell me more."))

    return to


@pytest.fixture
def watch(monkeypatch):
    monkeypatch.setattr(idle, "REVIEW_SECONDS", 0)
    with ExitStack() as stack:
        yield lambda limit=9: stack.enter_context(closing(idle.InboxWatcher(limit, sync_due)))


def run(watcher, until):
    wait_for(lambda: watcher.tick() or until(), 20)


def replies():
    return Message.objects.filter(kind="reply").count()


def test_a_reply_is_read_at_once_even_if_it_comes_during_a_reading(dovecot, connect, watch):
    desk, reply = connect(dovecot)
    watcher = watch()
    run(watcher, lambda: watcher.watched)
    reply()
    run(watcher, lambda: replies() == 1)
    reader, ends_at = sync_locks.take(desk.mailbox, timezone.now()), time.monotonic() + 1
    reply()
    run(watcher, lambda: time.monotonic() > ends_at)
    assert replies() == 1
    sync_locks.release(reader, timezone.now())
    run(watcher, lambda: replies() == 2)


def test_a_lost_connection_is_opened_again(dovecot, connect, watch, monkeypatch):
    monkeypatch.setattr(idle, "RETRY_SECONDS", 0)
    _, reply = connect(dovecot)
    watcher = watch()
    run(watcher, lambda: watcher.watched)
    [(first, _)] = watcher.watched.values()
    first._socket.sendall(b"DONE\r\nbye LOGOUT\r\n")
    run(watcher, lambda: not watcher.watched)
    reply()
    run(watcher, replies)


@pytest.mark.parametrize(
    ("soft", "hard", "raised_to", "fit"),
    [(1024, 500_000, 1800, 1000), (1024, 1024, 1024, 224), (9000, 9000, 9000, 1000)],
)
def test_the_limit_of_open_files_is_raised_or_respected(monkeypatch, soft, hard, raised_to, fit):
    limits = [(soft, hard)]
    monkeypatch.setattr(idle.resource, "getrlimit", lambda _: limits[-1])
    monkeypatch.setattr(idle.resource, "setrlimit", lambda _, new: limits.append(new))
    assert (idle.make_room_for(1000), limits[-1]) == (fit, (raised_to, hard))


def test_a_server_without_idle_is_still_read(connect, watch):
    with running_dovecot("imap_capability = IMAP4rev1\n") as server:
        desk, reply = connect(server)
        watcher = watch()
        run(watcher, lambda: watcher._retry_at)
        reply()
        assert (watcher.watched, sync_now(desk.mailbox).stored) == ({}, 1)


@pytest.mark.slow
def test_workers_share_1000_mailboxes_within_their_limits(dovecot, connect, watch, workspace):
    now = timezone.now()
    desk, _ = connect(dovecot)
    login = {"sealed_secret": desk.mailbox.sealed_secret, "imap_url": dovecot.url}
    Mailbox.objects.bulk_create(
        Mailbox(
            workspace=workspace,
            email=f"{n}@example.org",
            username=f"u{n}",
            last_read_at=now,
            **login,
        )
        for n in range(999)
    )
    Reader.objects.all().delete()
    sync_locks.enrol(Mailbox.objects.order_by("-pk"), now)
    Reader.objects.update(due_at=now + 10 * sync_locks.INTERVAL)
    first, second = watch(6), watch(3)
    run(first, lambda: len(first.watched) == 6)
    run(second, lambda: first.tick() or len(second.watched) == 3)
    assert len({*first.watched, *second.watched}) == 9
    assert Reader.objects.exclude(watched_by="").count() == 9
    in_use = Reader.objects.get(mailbox=desk.mailbox).pk
    assert in_use in first.watched
    Mailbox.objects.filter(pk=desk.mailbox.pk).update(status="reconnect")
    run(first, lambda: in_use not in first.watched)
