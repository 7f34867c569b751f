"""Processes a received message: parses it, matches its thread, stores it and applies effects."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction

from outreach.accounts.ids import digest_of
from outreach.accounts.models import Workspace
from outreach.attachments.store import keep_received
from outreach.contacts.erasure_lock import wait_for_erasure
from outreach.inbox import threads
from outreach.inbox.erasure import blank_fields
from outreach.inbox.events import emit_message_event
from outreach.inbox.incoming import doubtful_notices, effects, thread_matching
from outreach.inbox.incoming.languages import language_of_reply
from outreach.inbox.incoming.proof_of_sending import settle_answered_send
from outreach.inbox.incoming.rereading import reread
from outreach.inbox.intents.predictions import set_prediction, try_predict
from outreach.inbox.models import Kind, Message
from outreach.inbox.thread_sent_mail import MAX_REFERENCES, thread_send
from outreach.mail.classification.classify import Classification, classify
from outreach.mail.parsing.incoming import Attachment, Incoming, parse
from outreach.mail.parsing.quoting import new_text
from outreach.mailboxes.models import Mailbox
from outreach.outbox.claims import confirm_sent, record_message_id
from outreach.outbox.models import Send

MAX_ID_LENGTH = 300
MAX_ADDRESSES = 100
END_OF_HEADERS = re.compile(rb"\r?\n\r?\n|\Z")

TOO_LARGE = "[This message is larger than 25 MB and was not fetched. Open it in a mail program.]"
UNFETCHED = "[This message could not be read. Open it in a mail program.]"


def receive(
    mailbox: Mailbox,
    raw: bytes,
    now: datetime,
    *,
    arrived_at: datetime | None = None,
    in_sent_folder: bool = False,
    note: str = "",
) -> Message | None:
    """Store a message if it is new and concerns someone this mailbox wrote to.

    `note` replaces the body when `raw` contains only the headers.
    """
    mail = parse(raw)
    if note:
        mail = replace(mail, text=note, html="", attachments=(), unreadable=True)
    at = min(arrived_at or now, now)
    if mail.from_address != mailbox.email and mailbox.email in mail.to:
        in_sent_folder = False  # Its owner or a rule has filed a received mail there.
    if not in_sent_folder:
        reading = classify(mail, at.astimezone(mailbox.workspace.zone).date())
        if mail.from_address != mailbox.email or Kind(reading.kind) in thread_matching.NOTICES:
            return _receive_answer(mailbox, raw, mail, reading, at, now)
    if send := thread_matching.copied_send(mailbox, mail, at):
        _note_copy(send, mail, in_sent_folder, now)
        return None
    parent = thread_matching.continued_message(mailbox, mail, at, now)
    if parent is None:
        return None
    message = _message(mailbox, mail, new_text(mail.text), parent, at, now)
    with transaction.atomic():
        return message if _store(message, raw, mail) else None


def _receive_answer(
    mailbox: Mailbox,
    raw: bytes,
    mail: Incoming,
    reading: Classification,
    at: datetime,
    now: datetime,
) -> Message | None:
    parent = thread_matching.answered_message(mailbox, mail, reading, at, now)
    if parent is None:
        return None
    if parent.mailbox_id != mailbox.pk and parent.mailbox.email == mail.from_address:
        return None  # Our own mail, with a copy to its Reply-To.
    settle_answered_send(parent, mail, reading, now)
    reading = reread(mail, reading, parent, at.astimezone(mailbox.workspace.zone).date())
    reading = doubtful_notices.without_unconfirmed_blame(mail, reading, parent)
    message = _message(mailbox, mail, reading.text, parent, at, now)
    message.kind, message.unreadable = Kind(reading.kind), reading.unreadable
    message.send = parent.send or _latest_send(parent)
    message.reason, message.return_date = reading.reason, reading.return_date
    if message.kind in thread_matching.NOTICES:
        message.about = list(reading.recipients[:MAX_ADDRESSES])
    elif message.kind != Kind.AUTO_REPLY:
        message.language = language_of_reply(mailbox.workspace, reading.text)
    is_new_reply = message.kind == Kind.REPLY and not _is_stored(message)
    if is_new_reply and (prediction := try_predict(message.text)):
        set_prediction(message, prediction)
    with transaction.atomic():
        if not _store(message, raw, mail):
            return None
        effects.apply(message, now, away=reading.away)
        emit_message_event(message)
    return message


def _latest_send(parent: Message) -> Send | None:
    ours = parent.thread.messages.filter(kind=Kind.SENT, send__isnull=False)
    return ours.latest("at").send


@transaction.atomic
def _note_copy(send: Send, copy: Incoming, in_sent_folder: bool, now: datetime) -> None:
    """Handle a Sent folder copy of a send.

    We append only mail that the server accepted, so a copy of an `unknown` send came from the
    provider and proves that it was sent.
    """
    if not (in_sent_folder and send.handed_over_at):
        return
    record_message_id(send, copy.message_id)
    confirm_sent(send)
    message = thread_send(send, now)
    message.needs_copy = False
    # Replies will refer to the Message-ID that the provider assigned.
    message.message_id = copy.message_id[:MAX_ID_LENGTH] or message.message_id
    message.save(update_fields=["needs_copy", "message_id"])


def _message(
    mailbox: Mailbox, mail: Incoming, text: str, parent: Message, at: datetime, now: datetime
) -> Message:
    return Message(
        workspace=mailbox.workspace,
        created_at=now,
        thread=parent.thread,
        mailbox_id=parent.mailbox_id,  # With a Reply-To, it arrived in another mailbox.
        key=_key(mailbox.workspace, mail),
        kind=Kind.SENT,
        at=max(at, parent.at),  # The server's clock may differ from ours.
        message_id=mail.message_id if len(mail.message_id) <= MAX_ID_LENGTH else "",
        references=list(mail.references[-MAX_REFERENCES:]),
        from_name=mail.from_name,
        from_address=mail.from_address,
        reply_to=mail.reply_to,
        to=list(mail.to[:MAX_ADDRESSES]),
        cc=list(mail.cc[:MAX_ADDRESSES]),
        subject=mail.subject,
        text=text,
        full_text="" if mail.text == text else mail.text,
        html=mail.html,
    )


def _key(workspace: Workspace, mail: Incoming) -> str:
    # The Message-ID alone is not enough: it can be missing, and some servers reuse one.
    marks = [mail.message_id, mail.from_address, mail.headers.get("date"), mail.subject, mail.text]
    return workspace.keyed_hash(digest_of([*marks, mail.report]))


def _was_erased(message: Message, raw: bytes, mail: Incoming) -> bool:
    """Recognise an erased message that was read once whole and once for its headers only."""
    erased = message.thread.messages.filter(erased=True)
    if not erased.exists():
        return False
    if mail.unreadable and message.message_id and erased.filter(message_id=message.message_id):
        return True
    headers = parse(END_OF_HEADERS.split(raw, maxsplit=1)[0] + b"\r\n\r\n")
    keys = [_key(message.workspace, replace(headers, text=note)) for note in (TOO_LARGE, UNFETCHED)]
    return Message.objects.filter(mailbox=message.mailbox_id, key__in=keys, erased=True).exists()


def _is_stored(message: Message) -> bool:
    if Message.objects.filter(mailbox=message.mailbox_id, key=message.key).exists():
        return True
    # The key depends on the text, which an earlier version may have decoded differently.
    twins = message.thread.messages.filter(
        message_id=message.message_id,
        at=message.at,
        created_at__lt=message.created_at - timedelta(minutes=1),
    )
    if message.kind == Kind.OPT_OUT:
        twins = twins.filter(kind=Kind.OPT_OUT)  # One that was missed at first still counts.
    return bool(message.message_id) and twins.exists()


def _store(message: Message, raw: bytes, mail: Incoming) -> bool:
    wait_for_erasure(message.workspace_id)
    threads.lock(message.thread)
    if _is_stored(message):
        return False
    if not _was_erased(message, raw, mail):
        message.attachments = [_keep(message, file) for file in mail.attachments]
    elif message.kind in effects.SUPPRESSING:  # Its headers did not show that, and it still counts.
        vars(message).update(blank_fields())
    else:
        return False
    threads.add_message(message)
    return True


def _keep(message: Message, file: Attachment) -> dict[str, object]:
    """Store a file and return its entry in the message. A notice only returns our own mail."""
    if message.kind in thread_matching.NOTICES or (content := file.content()) is None:
        return {"name": file.name, "content_type": file.content_type, "size": file.size}
    kept = keep_received(
        message.workspace, message.public_id, file.name, file.content_type, content
    )
    return kept.attached.model_dump(exclude={"sha256"})
