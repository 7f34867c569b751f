import threading
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.utils import timezone

from outreach.events.audit import OPERATOR
from outreach.inbox import tasks
from outreach.inbox.incoming import effects
from outreach.inbox.models import Message, Reader
from outreach.inbox.sync import folder_reading, mailbox_sync, sync_locks
from outreach.mail.transports import imap as imap_module
from outreach.mailboxes.connecting import connect_mailbox
from tests.support.agents import PASSWORD
from tests.support.imap import SILENCE, answer, letter
from tests.support.smtp import HANG_UP


def texts():
    return sorted(Message.objects.exclude(kind="sent").values_list("text", flat=True))


def put_answers(desk, imap, count=3):
    mail = desk.write()
    expected = [f"Answer {number}" for number in range(count)]
    for text in expected:
        imap.put(answer(mail, text))
    return expected


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        (b"multipart/mixed; boundary=never", b"Yes please"),
        (b"multipart/mixed; boundary=x", b"--x\r\n\r\nYes please\r\n--x\r\nContent-Type: im"),
        (b"text/plain; charset=x-unknown", b"Yes please \xff"),
        (b"text/html", b"<p>Yes please</p><script>alert(1)</script>"),
    ],
)
def test_odd_mail_is_kept_once(desk, imap, content_type, body):
    desk.write()
    imap.put(b"From: lead@example.com\r\nContent-Type: " + content_type + b"\r\n\r\n" + body)
    desk.sync()
    imap.renumber()
    _, reply = desk.thread()["messages"]
    assert reply["body"].startswith("Yes please")
    assert "script" not in Message.objects.get(kind="reply").html


def test_a_50_mb_message_is_kept_as_headers_and_a_note(desk, imap):
    mail = desk.write()
    imap.put(answer(mail, "See below") + (b"x" * 49_998 + b"\r\n") * 1000)
    _, reply = desk.thread()["messages"]
    assert (reply["kind"], reply["subject"]) == ("reply", "Re: Hi")
    assert "larger than 25 MB" in reply["body"]
    assert not any("BODY.PEEK[]" in command for command in imap.commands)


def test_a_new_uidvalidity_finds_new_mail_and_repeats_none(desk, imap):
    expected = put_answers(desk, imap)
    desk.sync()
    imap.put(answer(desk.smtp.received[0], "Later"))
    imap.renumber()
    imap.renumber("Sent")
    assert desk.sync().stored == 1
    assert texts() == [*expected, "Later"]
    assert desk.kinds().count("sent") == len(imap.read("Sent")) == 1


@pytest.mark.parametrize("cut_at", range(4, 16, 2))
@pytest.mark.slow
def test_a_connection_cut_mid_sync_loses_and_repeats_nothing(desk, imap, cut_at):
    expected = put_answers(desk, imap)
    imap.commands.clear()
    imap.on_command = lambda _: HANG_UP if len(imap.commands) == cut_at else None
    assert desk.sync().problem.code == "server_unavailable"
    assert desk.mailbox.is_active
    assert texts() == expected or desk.mailbox.last_read_at is None
    assert desk.sync().problem is None
    assert texts() == expected
    assert len(imap.read("Sent")) == 1


def test_mail_moved_out_of_junk_is_not_stored_twice(desk, imap):
    raw = answer(desk.write(), "Yes")
    imap.put(raw, "Spam")
    assert desk.kinds() == ["sent", "reply"]
    imap.put(raw)
    assert desk.kinds() == ["sent", "reply"]


@pytest.mark.parametrize(
    ("folder", "refusal", "counts_as_read"),
    [("Spam", "No such folder.", True), ("Spam", "Try again.", False), ("INBOX", "No.", False)],
)
def test_only_a_junk_folder_that_is_refused_for_good_is_skipped(
    desk, imap, folder, refusal, counts_as_read
):
    imap.put(answer(desk.write(), "Yes"), "Spam")
    imap.on_command = lambda line: refusal if "EXAMINE" in line and folder in line else None
    desk.sync()
    assert bool(desk.mailbox.last_read_at) == counts_as_read


def test_a_message_that_the_server_withholds_stops_no_other(desk, imap):
    expected = put_answers(desk, imap)

    def withhold_the_first(line):
        opened = [command for command in imap.commands if command.startswith("EXAMINE")]
        return "Damaged." if "101 (BODY.PEEK[])" in line and "INBOX" in opened[-1] else None

    imap.on_command = withhold_the_first
    desk.sync()
    assert (texts(), desk.mailbox.last_read_at) == (expected[1:], None)
    for _ in range(3):
        desk.sync()
    assert "could not be read" in texts()[-1]
    assert desk.mailbox.last_read_at


def test_a_message_is_not_stored_without_its_effects(desk, imap, monkeypatch):
    imap.put(answer(desk.write(), "Unsubscribe me"))
    with monkeypatch.context() as patch:
        patch.setattr(effects, "suppress_hashes", lambda *_: 1 / 0)
        assert desk.kinds() == ["sent"]
    assert desk.suppressed() == [("lead@example.com", "opt_out")]


def test_an_opt_out_outlasts_a_database_that_cannot_store_it(desk, imap, monkeypatch):
    def locked(*_):
        raise OperationalError("database is locked")

    imap.put(answer(desk.write(), "Unsubscribe me"))
    with monkeypatch.context() as patch:
        patch.setattr(effects, "suppress_hashes", locked)
        for _ in range(folder_reading.ALL_ATTEMPTS):
            desk.sync()
    assert desk.mailbox.last_read_at is None
    assert desk.suppressed() == [("lead@example.com", "opt_out")]
    assert texts() == ["Unsubscribe me"]


def test_old_mail_is_never_downloaded(desk, imap):
    imap.put(letter("lead@example.com", "Old").as_bytes(), at=timezone.now() - timedelta(days=400))
    desk.write()
    assert desk.kinds() == ["sent"]
    assert not any("BODY" in command for command in imap.commands)


def test_a_turn_is_bounded_and_the_mailbox_counts_as_read_only_at_the_end(desk, imap, monkeypatch):
    monkeypatch.setattr(mailbox_sync, "TURN_MESSAGES", 2)
    expected = put_answers(desk, imap)
    now = timezone.now()
    sync_locks.enrol(sync_locks.readable(), now)
    reader = sync_locks.take_next(now)
    assert sync_locks.take(desk.mailbox, now) is None
    assert mailbox_sync.sync_mailbox(reader).more
    assert (texts(), sync_locks.readable().get().last_read_at) == (expected[:2], None)

    mailbox_sync.sync_due()
    assert texts() == expected
    assert sync_locks.readable().get().last_read_at
    assert not sync_locks.due(timezone.now())
    assert sync_locks.due(timezone.now() + timedelta(minutes=1))


def test_a_failed_login_pauses_the_mailbox(desk, imap):
    imap.password = "changed"
    assert desk.sync().problem.code == "login_failed"
    assert desk.mailbox.status == "reconnect"
    assert not sync_locks.due(timezone.now() + timedelta(days=1))


@pytest.mark.django_db(transaction=True)
def test_a_hanging_mailbox_does_not_hold_up_another(desk, imap, smtp, workspace, monkeypatch):
    monkeypatch.setattr(imap_module, "TIMEOUT", 120)
    expected = put_answers(desk, imap)
    servers = {"smtp_url": smtp.url, "imap_url": imap.url}
    slow = connect_mailbox(workspace, OPERATOR, email="b@example.org", password=PASSWORD, **servers)
    hangs = threading.Event()
    imap.on_command = lambda _: None if hangs.is_set() else hangs.set() or SILENCE
    stuck = threading.Thread(target=lambda: (mailbox_sync.sync_now(slow), connection.close()))
    stuck.start()
    assert hangs.wait(60)

    sync_locks.enrol(sync_locks.readable(), timezone.now())
    mailbox_sync.sync_due()

    assert (texts(), stuck.is_alive()) == (expected, True)
    imap.stop()
    stuck.join()
    assert Reader.objects.get(mailbox=slow).failures == 1


@pytest.mark.django_db(transaction=True)
def test_the_command_reads_now_and_fails_with_the_cause(desk, imap):
    put_answers(desk, imap)
    printed = StringIO()
    call_command("mailbox", "sync", "--json", stdout=printed)
    assert '"new_messages": 3' in printed.getvalue()
    imap.password = "changed"
    with pytest.raises(CommandError, match="refused the IMAP login"):
        call_command("mailbox", "sync")


def test_the_scheduled_tasks_file_what_left_and_read_what_is_due(desk, imap, monkeypatch):
    monkeypatch.setattr(tasks.sync_due, "apply_async", lambda **_: tasks.sync_due())
    expected = put_answers(desk, imap)
    tasks.file_sent_mail()
    assert Message.objects.get().kind == "sent"
    tasks.sweep()
    assert texts() == expected
