"""The action that replies in a thread."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from django.db.models import Q, QuerySet

from outreach.accounts.ids import digest_of
from outreach.accounts.models import Workspace
from outreach.contacts.suppressions import hashes_covering, shared_among
from outreach.errors import Conflict, Fix, Invalid, NotFound, Reason
from outreach.events.audit import SYSTEM, audit
from outreach.inbox.models import Kind, Message, Thread
from outreach.inbox.selectors import get_thread, transcript
from outreach.inbox.stale_replies import hold_replies, messages_to_read
from outreach.mail.addresses import clean_address
from outreach.mail.outgoing import Attached, Mail, reply_subject
from outreach.outbox import reasons
from outreach.outbox.cancel_and_hold import stop_sends
from outreach.outbox.models import NEVER_LEFT, STOPPABLE, Recipient, Send, State
from policies.actions.base import ExecutionContext, Hint
from policies.actions.mail import MailAction
from policies.models import Answer, Approval
from policies.permissions import Capability

MAX_SUBJECT_LENGTH = 500
MAX_CC = 20
MAX_REFERENCES_LENGTH = 900  # Keeps the header on one line.
USABLE_ID = re.compile(r"<[!-~]{1,298}>")
MOST_RIVALS = 20
UNSENT = (*STOPPABLE, State.HANDING_OVER)

NEW_RECIPIENT = Reason(
    "new_recipient",
    "A recipient neither wrote the message being answered nor got our mail in this thread.",
    "Give the approval link to a person, or leave out `cc`.",
)


@dataclass(frozen=True)
class ReplyReview:
    """What a reviewer should see beside a reply."""

    thread: Thread
    messages: QuerySet[Message]
    answered: Message
    newer: list[Message]
    """The messages that joined the thread after the reply was drafted."""
    other_drafts: list[tuple[Approval, Mail]]
    other_sends: list[Send]
    """Other replies to the same message that were allowed, whether or not they have left."""

    @property
    def author(self) -> str:
        return self.answered.from_address if self.answered.is_incoming else self.thread.address

    @property
    def wrote_again(self) -> bool:
        return any(message.kind == Kind.REPLY for message in self.newer)

    @property
    def has_rival(self) -> bool:
        return bool(self.other_drafts) or any(send.state in UNSENT for send in self.other_sends)

    @property
    def token(self) -> str:
        """Changes when a person writes, or when another reply appears, is edited or leaves."""
        theirs = [message.public_id for message in self.newer if message.kind == Kind.REPLY]
        drafts = [approval.digest for approval, _ in self.other_drafts]
        sends = [(send.public_id, send.state in STOPPABLE) for send in self.other_sends]
        return f"{theirs[-1] if theirs else ''}:{digest_of([drafts, sends])}"


class Reply(MailAction):
    kind = "reply"
    title, wish = "Reply to", "send a reply"
    capability = Capability.INBOX_REPLY
    send_kind = Send.Kind.REPLY

    thread_id: str
    answers: str
    """The id of the message being answered."""
    last_seen: str
    """The id of the thread's newest message when the reply was drafted."""
    named_cc: str = ""
    """For a reply to all, a hash of the copies that its sender added."""
    has_read: bool = False
    """Whether its sender said how much of the thread they had read."""

    @classmethod
    def to(
        cls,
        thread: Thread,
        body: str,
        *,
        body_html: str = "",
        cc: tuple[str, ...] = (),
        send_at: datetime | None = None,
        last_seen: str = "",
        reply_all: bool = False,
        attachments: tuple[Attached, ...] = (),
        concerns: tuple[str, ...] = (),
    ) -> Self:
        """Reply to the last message that a person wrote, or follow up our own if there is none."""
        messages = transcript(thread)
        if last_seen:
            if (seen := messages.filter(public_id=last_seen).first()) is None:
                raise NotFound("This thread has no such message.", "Call get_thread for the ids.")
            messages = messages.filter(Q(pk__lte=seen.pk) | Q(kind=Kind.SENT))
        theirs = messages.filter(kind__in=(Kind.REPLY, Kind.OPT_OUT), erased=False).last()
        parent = theirs or messages.filter(kind=Kind.SENT).latest("at", "pk")
        recipient = _recipient(thread, theirs)
        named_cc = thread.workspace.keyed_hash(" ".join(sorted(cc))) if reply_all else ""
        if reply_all:
            cc = (*_others(parent), *cc)
        mail = Mail(
            **thread.mailbox.sender_fields,
            to=recipient,
            cc=tuple(address for address in dict.fromkeys(cc) if address != recipient),
            subject=reply_subject(parent.subject or thread.subject)[:MAX_SUBJECT_LENGTH],
            body=body,
            body_html=body_html,
            references=_references(parent),
            attachments=attachments,
        )
        if len(mail.cc) > MAX_CC:
            raise Invalid(
                "reply_all",
                f"It would send {len(mail.cc)} copies, and a mail may have {MAX_CC}.",
                Fix(
                    "Reply to the author, and name those who need a copy in `cc`.",
                    "Send it without the copies.",
                ),
            )
        return cls(
            mailbox_id=thread.mailbox.public_id,
            mail=mail,
            send_at=send_at,
            thread_id=thread.public_id,
            answers=parent.public_id,
            named_cc=named_cc,
            concerns=concerns,
            has_read=bool(last_seen),
            last_seen=last_seen or thread.messages.latest("pk").public_id,
        )

    @property
    def origin(self) -> str:
        return self.thread_id

    def fingerprint(self, workspace: Workspace) -> str:
        # Ignore the subject and recipient, because mail that arrives before a retry can change
        # them.
        mail = self.mail
        copies = self.named_cc or sorted(mail.cc)
        return self._hash(workspace, [self.thread_id, copies, mail.body, mail.body_html])

    def repeats(self, send: Send) -> bool:
        """The same text is a new reply if it answers a message that came after the first one."""
        if not self.has_read or send.state != State.SENT:
            return True
        answered = Message.objects.only("created_at").get(public_id=self.answers)
        earlier = Answer.objects.filter(send=send, last_seen__lt=answered.pk)
        return not earlier.filter(send__handed_over_at__lte=answered.created_at).exists()

    def left_out(self) -> list[str]:
        """Return the other recipients of the answered message who get no copy of this reply."""
        answered = Message.objects.only("mailbox", "to", "cc").get(public_id=self.answers)
        return [address for address in _others(answered) if address not in self.mail.recipients]

    def meant_for(self, workspace: Workspace) -> set[str]:
        """Include the thread's contact and the author, so that Reply-To cannot bypass an
        opt-out.
        """
        thread = get_thread(workspace, self.thread_id)
        people = self._people_of(thread)
        return {thread.address_hash}.union(*(hashes_covering(workspace, each) for each in people))

    def is_suppressed(self, workspace: Workspace) -> bool:
        people = self._people_of(get_thread(workspace, self.thread_id))
        return super().is_suppressed(workspace) or bool(shared_among(workspace, people))

    def _people_of(self, thread: Thread) -> set[str]:
        parent = thread.messages.get(public_id=self.answers)
        return {thread.address, parent.from_address if parent.is_incoming else ""} - {""}

    def lock(self, workspace: Workspace) -> None:
        """Replies to the same message are decided one at a time."""
        Message.objects.select_for_update(no_key=True).only("pk").get(public_id=self.answers)

    def holds(self, workspace: Workspace, now: datetime) -> list[Reason]:
        review = self.review(workspace, "", now)
        checks = {
            reasons.NEWER_MAIL: review.wrote_again,
            NEW_RECIPIENT: self._strangers(review),
            reasons.ALREADY_ANSWERED: review.has_rival,
        }
        own = [reason for reason, applies in checks.items() if applies]
        return super().holds(workspace, now) + own

    def surroundings(self, workspace: Workspace, approval_id: str, now: datetime) -> str:
        return self.review(workspace, approval_id, now).token

    def rivals(self, workspace: Workspace, approval_id: str, now: datetime) -> list[Approval]:
        return list(self._drafts(workspace, approval_id, now).select_for_update(no_key=True))

    def execute(self, context: ExecutionContext) -> Send:
        workspace, messages = context.actor.workspace, Message.objects.only("pk")
        answered = messages.get(public_id=self.answers)
        rivals = Send.objects.filter(answer__message=answered)
        if context.approval_id:
            for rival in rivals.filter(state__in=STOPPABLE):
                audit(workspace.pk, SYSTEM, "send.cancelled", rival.public_id)
            stop_sends(rivals, State.CANCELLED, reasons.ALREADY_ANSWERED)
        else:
            # A member is writing. They may add to their own reply, and did not review the others.
            hold_replies(rivals.exclude(actor=context.actor), reasons.ALREADY_ANSWERED)
        send = super().execute(context)
        last_seen = messages.get(public_id=context.seen.partition(":")[0] or self.last_seen).pk
        Answer.objects.create(workspace=workspace, send=send, message=answered, last_seen=last_seen)
        # The request's page shows one thread, so its reviewer has not seen mail in the others.
        thread = get_thread(workspace, self.thread_id)
        asked_at = Approval.objects.filter(public_id=context.approval_id).values("created_at")
        unseen = messages_to_read(thread).filter(Q(thread=thread) | Q(created_at__gt=asked_at))
        if unseen.filter(kind=Kind.REPLY, pk__gt=last_seen).exists():
            hold_replies(Send.objects.filter(pk=send.pk), reasons.NEWER_MAIL)
            send.refresh_from_db()
        return send

    def hints(self, approval: Approval, now: datetime) -> Iterator[Hint]:
        review = self.review(approval.workspace, approval.public_id, now)
        if self.mail.to != review.author:
            words = f"{review.author} wrote, but their Reply-To sends this to another address."
            yield Hint("Other recipient", [words], "bad")
        if strangers := [each for each in self._strangers(review) if each != self.mail.to]:
            words = f"We have not written to {', '.join(strangers)} in this conversation."
            yield Hint("New recipient", [words], "bad")
        if left_out := self.left_out():
            words = f"{', '.join(left_out[:MAX_CC])} got their message, but will not get this."
            yield Hint("Not to all", [words], "info")
        if review.newer:
            yield Hint("Newer mail", ["The conversation has gone on since this was drafted."])
        if review.other_drafts or review.other_sends:
            yield Hint("Already answered", [reasons.ALREADY_ANSWERED.message])

    def review(self, workspace: Workspace, approval_id: str, now: datetime) -> ReplyReview:
        """`approval_id` names this reply's own request, if it has one."""
        thread = get_thread(workspace, self.thread_id)
        messages = transcript(thread)
        answered = messages.get(public_id=self.answers)
        newer = messages.filter(pk__gt=messages.get(public_id=self.last_seen).pk).order_by("pk")
        drafts = self._drafts(workspace, approval_id, now).select_related("grant__actor")
        sends = Send.objects.filter(answer__message=answered).exclude(state__in=NEVER_LEFT)
        sends = sends.exclude(approval__public_id=approval_id).select_related("actor")
        return ReplyReview(
            thread=thread,
            messages=messages,
            answered=answered,
            newer=list(newer),
            other_drafts=[(each, Mail(**each.data["mail"])) for each in drafts[:MOST_RIVALS]],
            other_sends=list(sends.order_by("-pk")[:MOST_RIVALS]),
        )

    def _drafts(self, workspace: Workspace, approval_id: str, now: datetime) -> QuerySet[Approval]:
        waiting = Approval.objects.filter(Approval.waiting(now), workspace=workspace)
        drafts = waiting.filter(kind=self.kind, data__answers=self.answers)
        return drafts.exclude(public_id=approval_id).order_by("pk")

    def _strangers(self, review: ReplyReview) -> list[str]:
        """Only the outbox says whom we mailed. A message's headers can be forged."""
        thread = review.thread
        filed = thread.messages.filter(kind=Kind.SENT).values("send")
        answers = Send.objects.filter(origin=thread.public_id, state=State.SENT).values("pk")
        mailed = Recipient.objects.filter(send__in=filed.union(answers))
        known = set(mailed.values_list("address_hash", flat=True))
        return [
            address
            for address in self.mail.recipients
            if address != review.author and thread.workspace.keyed_hash(address) not in known
        ]


def _recipient(thread: Thread, theirs: Message | None) -> str:
    for address in (theirs.reply_to, theirs.from_address) if theirs else (thread.address,):
        try:
            return clean_address(address)
        except Invalid:
            continue
    raise Conflict(
        "This thread has no address to answer: it was erased, or the mail gave none.",
        Fix(
            "Write to a known address with compose_email.",
            "Write to a known address from your mail program.",
        ),
        code="no_recipient",
    )


def _others(message: Message) -> list[str]:
    """Return the message's valid recipients, without the addresses at which we received it."""
    mailbox, addresses = message.mailbox, []
    for text in (*message.to, *message.cc):
        with suppress(Invalid):
            addresses.append(clean_address(text))
    ours = {mailbox.email, *mailbox.answered_at.values_list("email", flat=True)}
    return [address for address in dict.fromkeys(addresses) if address not in ours]


def _references(parent: Message) -> tuple[str, ...]:
    """Build References, keeping the first and the newest ids if it is too long (RFC 5537)."""
    ids = [each for each in (*parent.references, parent.message_id) if USABLE_ID.fullmatch(each)]
    while len(" ".join(ids)) > MAX_REFERENCES_LENGTH:
        del ids[1]
    return tuple(ids)
