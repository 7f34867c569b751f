"""Adds sent mail to threads. This happens after sending, so the outbox never waits for it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, OuterRef, Subquery

from outreach.accounts import quick_queries, quick_writes
from outreach.accounts.models import Workspace
from outreach.campaigns.models import StepSend
from outreach.contacts.models import Contact
from outreach.inbox import threads
from outreach.inbox.models import Kind, Message, Participant, Thread
from outreach.mail.parsing import html
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import UNFILED, Mention, Send, State

BATCH = 200
SENDS_PER_TRANSACTION = 20
MAX_REFERENCES = 50
FILED_FIELDS = (
    *("public_id", "workspace", "mailbox", "kind", "message_id", "content"),
    *("handed_over_at", "filed_at"),
)
BURST = 100
LONGEST_WAIT = timedelta(minutes=1)


def can_wait(now: datetime) -> bool:
    """Return whether to defer filing during a burst of sends, which needs the same write lock."""
    in_a_burst = Send.objects.filter(state=State.CLAIMED)[BURST:].exists()
    return in_a_burst and not Send.objects.filter(UNFILED, sent_at__lt=now - LONGEST_WAIT).exists()


def file_sent_mail(now: datetime) -> bool:
    """Add a batch of sent mail to threads, and return whether more may be waiting."""
    unfiled = Send.objects.filter(UNFILED).order_by("sent_at")
    if not (batch := list(unfiled.values_list("pk", flat=True)[:BATCH])):
        return False
    if (left := _file_in_bulk(batch, now)) is None:
        return False
    rest = Send.objects.filter(pk__in=left)
    sends = list(rest.select_related("mailbox", "workspace").order_by("sent_at"))
    for start in range(0, len(sends), SENDS_PER_TRANSACTION):
        with transaction.atomic():
            for send in sends[start : start + SENDS_PER_TRANSACTION]:
                thread_send(send, now)
    return len(batch) == BATCH


@transaction.atomic
def _file_in_bulk(pks: list[int], now: datetime) -> set[int] | None:
    """File the sends that start a thread or follow up an unanswered one, and return the others.

    Locked sends are left alone, as another worker is likely filing them. None means that all were.
    """
    # Read them under the lock, so that an erasure either has blanked a send or finds its message.
    rows = Send.objects.filter(pk__in=pks).select_for_update(no_key=True, skip_locked=True)
    rows = rows.only(*FILED_FIELDS).order_by("sent_at", "pk")
    if not rows:
        return None
    sends = [send for send in rows if not (send.filed_at or send.kind == Send.Kind.REPLY)]
    _attach_mailboxes(sends)
    firsts = [send for send in sends if not send.mail.references]
    # A new thread's fields already summarise its one message.
    filed = _add_messages(dict(zip(firsts, _new_threads(firsts, now), strict=True)), now)
    if continued := _lock_unanswered_threads([send for send in sends if send.pk not in filed]):
        filed |= _add_messages(continued, now)
        # While a thread has only our mail, nothing else in its summary can change.
        latest = Message.objects.filter(thread=OuterRef("pk")).order_by("-at").values("at")[:1]
        changed = Thread.objects.filter(pk__in=[thread.pk for thread in continued.values()])
        changed.update(last_message_at=Subquery(latest))
    quick_writes.update(Send, sorted(filed), {"filed_at": now})
    return {send.pk for send in rows if not send.filed_at} - filed


def _attach_mailboxes(sends: list[Send]) -> None:
    mailboxes = quick_queries.instances(Mailbox, id={send.mailbox_id for send in sends})
    workspaces = quick_queries.instances(Workspace, id={send.workspace_id for send in sends})
    mailbox_by_pk = {mailbox.pk: mailbox for mailbox in mailboxes}
    workspace_by_pk = {workspace.pk: workspace for workspace in workspaces}
    for send in sends:
        send.mailbox = mailbox_by_pk[send.mailbox_id]
        send.workspace = workspace_by_pk[send.workspace_id]


def _add_messages(thread_by_send: dict[Send, Thread], now: datetime) -> set[int]:
    messages = [_message_of(send, thread, now) for send, thread in thread_by_send.items()]
    quick_writes.insert(messages)
    named = [each for message in messages for each in threads.participants_of(message)]
    Participant.objects.bulk_create(named + _mentioned_in(messages), ignore_conflicts=True)
    return {send.pk for send in thread_by_send}


def _lock_unanswered_threads(follow_ups: list[Send]) -> dict[Send, Thread]:
    """Return the threads of those that follow a filed mail of their own mailbox and got no answer.

    A thread that is locked is left out, because waiting for one of many could deadlock.
    """
    if not follow_ups:
        return {}
    follows = {send: (send.mailbox_id, send.mail.references[-1]) for send in follow_ups}
    earlier = Message.objects.filter(
        send__message_id__in=[message_id for _, message_id in follows.values()],
        key=F("send__public_id"),
    ).values_list("mailbox", "send__message_id", "thread")
    thread_pks = {(mailbox, message_id): thread for mailbox, message_id, thread in earlier}
    rows = Thread.objects.filter(pk__in=thread_pks.values()).only("kind", "address_hash")
    locked = rows.select_for_update(no_key=True, skip_locked=True)
    unanswered = {thread.pk: thread for thread in locked if thread.kind == Kind.SENT}
    by_mail = {mail: unanswered[pk] for mail, pk in thread_pks.items() if pk in unanswered}
    return {send: by_mail[mail] for send, mail in follows.items() if mail in by_mail}


@transaction.atomic(savepoint=False)
def thread_send(send: Send, now: datetime) -> Message:
    """Return the send's message, creating it on the first call."""
    if not Send.objects.filter(pk=send.pk, filed_at=None).update(filed_at=now):
        return Message.objects.get(mailbox=send.mailbox_id, key=send.public_id)
    send.refresh_from_db(fields=["content"])  # It may have been erased meanwhile.
    thread = _continued_thread(send, now) or _new_threads([send], now)[0]
    message = _message_of(send, thread, now)
    threads.add_message(message)
    Participant.objects.bulk_create(_mentioned_in([message]), ignore_conflicts=True)
    return message


def _message_of(send: Send, thread: Thread, now: datetime) -> Message:
    mail, mailbox = send.mail, send.mailbox
    return Message(
        workspace=send.workspace,
        created_at=now,
        thread=thread,
        mailbox=mailbox,
        send=send,
        key=send.public_id,
        kind=Kind.SENT,
        at=send.handed_over_at or now,
        message_id=send.message_id,
        references=list(mail.references),
        from_name=mail.from_name,
        from_address=mail.from_address,
        to=[mail.to] if mail.to else [],
        cc=list(mail.cc),
        subject=mail.subject,
        text=mail.body,
        html=html.sanitise(mail.body_html) if mail.body_html else "",
        attachments=[file.model_dump(exclude={"sha256"}) for file in mail.attachments],
        needs_copy=bool(mailbox.imap_url and mail.to) and not mailbox.saves_sent_copy,
        erased=not mail.to,
    )


def _mentioned_in(messages: list[Message]) -> list[Participant]:
    """Answers will quote a forward or a test, so erasing its people must find its thread."""
    singles = {
        each.send.pk: each
        for each in messages
        if each.send and each.send.kind != Send.Kind.CAMPAIGN
    }
    if not singles:
        return []
    return [
        Participant(workspace=singles[pk].workspace, thread=singles[pk].thread, address_hash=each)
        for pk, each in Mention.objects.filter(send__in=singles).values_list("send", "address_hash")
    ]


def referenced(mailbox: Mailbox, message_ids: Sequence[str], now: datetime) -> Message | None:
    """Return the message for the last of these ids that this mailbox gets replies to."""
    if not (message_ids := message_ids[-MAX_REFERENCES:]):
        return None
    ours = mailbox.answered_pks()
    # Compare the mailbox in Python, so that the database must use the Message-ID index.
    left = Send.objects.filter(message_id__in=message_ids, handed_over_at__isnull=False)
    sends = {send.message_id: send for send in left if send.mailbox_id in ours}
    stored = Message.objects.filter(message_id__in=message_ids).defer("full_text", "html")
    messages = {each.message_id: each for each in stored if each.mailbox_id in ours}
    for message_id in reversed(message_ids):
        if message_id in sends:
            return thread_send(sends[message_id], now)
        if message_id in messages:
            return messages[message_id]
    return None


def _continued_thread(send: Send, now: datetime) -> Thread | None:
    if send.kind == Send.Kind.REPLY:
        thread = Thread.objects.filter(public_id=send.origin).first()
    else:
        earlier = referenced(send.mailbox, send.mail.references, now)
        thread = earlier.thread if earlier else None
    if thread:
        threads.lock(thread)
    return thread


def _new_threads(sends: list[Send], now: datetime) -> list[Thread]:
    links = _campaign_links(sends)
    contacts = _contacts([send for send in sends if send.pk not in links])
    new = []
    for send in sends:
        mail, at = send.mail, send.handed_over_at or now
        contact = contacts.get((send.workspace_id, mail.to))
        campaign, lead, contact = links.get(send.pk, (None, None, contact))
        thread = Thread(
            workspace_id=send.workspace_id,
            created_at=at,
            mailbox_id=send.mailbox_id,
            address=mail.to,
            address_hash=addressee_hash(send),
            subject=mail.subject,
            last_message_at=at,
            campaign_id=campaign,
            lead_id=lead,
            contact_id=contact,
        )
        new.append(thread)
    quick_writes.insert(new)
    return new


def _campaign_links(sends: list[Send]) -> dict[int, tuple[int | None, int | None, int | None]]:
    """Return the campaign, lead and contact of each campaign mail, by its send."""
    pks = [send.pk for send in sends if send.kind == Send.Kind.CAMPAIGN]
    if not pks:
        return {}
    step_sends = StepSend.objects.filter(send__in=pks)
    rows = step_sends.values_list("send", "campaign", "lead", "lead__contact")
    return {send: (campaign, lead, contact) for send, campaign, lead, contact in rows}


def _contacts(sends: list[Send]) -> dict[tuple[int, str], int]:
    """Return the contacts that these sends went to, by workspace and address."""
    if not sends:
        return {}
    found = Contact.objects.filter(
        workspace__in={send.workspace_id for send in sends},
        email__in={send.mail.to for send in sends},
    )
    return {(owner, to): pk for owner, to, pk in found.values_list("workspace", "email", "pk")}


def addressee_hash(send: Send) -> str:
    """Return the hash of the send's `to` address. The hash remains after an erasure."""
    if address := send.mail.to:
        return send.workspace.keyed_hash(address)
    return send.recipients.order_by("pk").values_list("address_hash", flat=True)[0]
