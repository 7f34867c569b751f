import re

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from outreach.errors import Conflict
from outreach.inbox.incoming.receive import receive
from outreach.inbox.incoming.sandbox import answer_as_recipient
from outreach.inbox.models import Message, Thread
from outreach.inbox.sync import mailbox_sync
from outreach.inbox.sync.sent_folder import append_copies
from outreach.outbox.models import Send
from tests.support.imap import ACCOUNT, answer, bounce, letter
from tests.support.smtp import HANG_UP
from tests.support.work import deliver_due

LEAD = "lead@example.com"


@pytest.mark.parametrize(
    ("sender", "subject", "kept"),
    [
        ("Lead@Example.com", "Something else", True),
        ("colleague@example.com", "AW: Hi", True),
        ("newsletter@example.com", "News", False),
        ("stranger@example.net", "Re: Hi", False),
    ],
)
def test_mail_without_references_is_kept_if_it_concerns_whom_we_wrote_to(
    desk, imap, sender, subject, kept
):
    desk.write()
    imap.put(letter(sender, "Words", subject=subject).as_bytes())
    assert desk.kinds() == (["sent", "reply"] if kept else ["sent"])


def test_an_opt_out_from_another_address_suppresses_both(desk, imap):
    imap.put(answer(desk.write(), "Please remove me from your list.", "home@example.net"))
    assert desk.suppressed() == [("home@example.net", "opt_out"), (LEAD, "opt_out")]


def test_an_opt_out_from_someone_in_cc_suppresses_only_them(desk, imap):
    mail = desk.write(cc=["copy@example.com"])
    imap.put(answer(mail, "Please remove me from your list.", "copy@example.com"))
    assert desk.suppressed() == [("copy@example.com", "opt_out")]


@pytest.mark.parametrize(
    "notice",
    [{"status": "5.2.2", "said": "552 5.2.2 Mailbox full"}, {"recipient": "behind@example.net"}],
)
def test_a_soft_bounce_or_one_about_an_address_we_never_mailed_suppresses_nobody(
    desk, imap, notice
):
    imap.put(bounce(desk.write(), **notice))
    assert len(desk.kinds()) == 2
    assert desk.suppressed() == []


def test_a_complaint_suppresses_whom_we_mailed(desk, imap):
    head = (
        b"From: feedback@example.net\r\nSubject: Report\r\nContent-Type: multipart/report; "
        b"report-type=feedback-report; boundary=b\r\n\r\n--b\r\nContent-Type: "
        b"message/feedback-report\r\n\r\nFeedback-Type: abuse\r\nOriginal-Rcpt-To: "
        b"redacted@example.com\r\n\r\n--b\r\nContent-Type: message/rfc822\r\n\r\n"
    )
    imap.put(head + desk.write().raw + b"\r\n--b--\r\n")
    assert desk.suppressed() == [(LEAD, "complaint")]


def test_an_answer_from_the_owners_mail_program_joins_and_a_forward_does_not(desk, imap):
    mail = desk.write()
    imap.put(answer(mail, "What does it cost?"))
    imap.put(answer(mail, "For your eyes", ACCOUNT, to="boss@example.org"), "Sent")
    assert desk.thread()["needs_reply"]
    imap.put(answer(mail, "Ten.", ACCOUNT, to=LEAD), "Sent")
    assert desk.kinds() == ["sent", "reply", "sent"]
    thread = Thread.objects.get()
    assert not thread.needs_reply
    assert thread.first_response_at >= thread.first_reply_at


def test_a_send_in_doubt_is_settled_only_by_the_providers_copy(desk, imap, smtp):
    smtp.on_data = lambda _: HANG_UP
    mail = desk.write()
    imap.put(letter(LEAD, "Unrelated").as_bytes())
    imap.put(letter(ACCOUNT, "Other", to="other@example.net").as_bytes(), "Sent")
    desk.sync(), desk.sync()
    assert (Send.objects.get().state, len(imap.read("Sent"))) == ("unknown", 1)
    imap.put(mail.raw, "Sent")
    desk.sync(), desk.sync()
    assert (Send.objects.get().state, len(imap.read("Sent"))) == ("sent", 2)
    assert len(smtp.received) == 1


def test_a_copy_under_the_providers_own_id_is_recognised_and_answers_to_it_join(desk, imap):
    mail = desk.write()
    mail.raw = re.sub(rb"Message-ID: \S+", b"Message-ID: <theirs@provider.test>", mail.raw)
    imap.put(mail.raw, "Sent")
    assert (desk.kinds(), len(imap.read("Sent"))) == (["sent"], 1)
    imap.put(answer(mail, "Passed on to me.", "other@example.net"))
    assert desk.kinds() == ["sent", "reply"]


@pytest.mark.parametrize("owner_writes", [False, True])
def test_our_copy_is_not_downloaded_and_hides_no_mail_saved_just_before(
    desk, imap, monkeypatch, owner_writes
):
    def append_later(*args):
        if owner_writes:
            imap.put(letter(ACCOUNT, "From my phone", to=LEAD).as_bytes(), "Sent")
        return append_copies(*args)

    desk.write()
    desk.sync()
    desk.write(subject="Another matter")
    with monkeypatch.context() as patch:
        patch.setattr(mailbox_sync, "append_copies", append_later)
        desk.sync()
    imap.commands.clear()
    assert desk.sync().stored == owner_writes
    assert any("FETCH" in command for command in imap.commands) == owner_writes
    assert len(imap.read("Sent")) == 2 + owner_writes


def test_no_copy_is_added_where_the_provider_saves_its_own(desk, imap, monkeypatch):
    monkeypatch.setattr(type(desk.mailbox), "saves_sent_copy", True)
    desk.write()
    assert desk.kinds() == ["sent"]
    assert not any(command.startswith("APPEND") for command in imap.commands)


def test_erased_mail_does_not_come_back_when_the_folder_is_read_again(desk, imap):
    desk.agent.call("add_contact", email=LEAD)
    imap.put(answer(desk.write(body="Dear Secret"), "My secret"))
    desk.agent.call("delete_contact", contact_id=desk.thread()["contact_id"])
    imap.renumber()
    imap.renumber("Sent")
    assert desk.kinds() == ["sent", "reply"]
    kept = str([*Message.objects.values(), *Thread.objects.values()]).lower()
    assert "secret" not in kept
    assert LEAD not in kept
    thread_id = desk.thread()["thread_id"]
    assert desk.agent.error("send_reply", thread_id=thread_id, body="?")["code"] == "no_recipient"


def test_a_person_can_answer_as_the_recipient_in_a_sandbox(agent, sandbox):
    agent.allow()
    agent.compose()
    deliver_due()
    text = "Vielen Dank, das klingt sehr interessant. Was kostet das?"
    message = answer_as_recipient(Send.objects.get(), text, timezone.now())
    assert (message.kind, message.text, message.language) == ("reply", text, "de")
    answer_as_recipient(Send.objects.get(), "Unsubscribe me", timezone.now())
    assert agent.compose(body="Again")["result"] == "blocked"


def test_nobody_can_answer_as_the_recipient_of_real_mail(desk):
    desk.write()
    with pytest.raises(Conflict):
        answer_as_recipient(Send.objects.get(), "Yes", timezone.now())


def test_whatever_follows_a_known_reference_is_stored_once(desk):
    head = f"In-Reply-To: {desk.write().message['Message-ID']}\r\n".encode()
    names = st.sampled_from([b"From", b"To", b"Reply-To", b"Subject", b"Message-ID", b"Date"])
    lines = st.builds(b"%b: %b\r\n".__mod__, st.tuples(names, st.binary(max_size=30)))

    @settings(max_examples=40)
    @given(st.lists(lines, max_size=5), st.binary(), st.uuids())
    def check(headers, body, mark):
        raw = head + b"".join(headers) + b"\r\n" + mark.hex.encode() + body
        receive(desk.mailbox, raw, timezone.now())
        assert receive(desk.mailbox, raw, timezone.now()) is None
        assert Message.objects.filter(full_text__contains=mark.hex) or Message.objects.filter(
            text__contains=mark.hex
        )

    check()
