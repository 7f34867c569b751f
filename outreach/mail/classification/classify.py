"""Classifies a received message as a reply, auto-reply, opt-out, bounce or complaint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from outreach.mail.classification.auto_replies import (
    is_away,
    is_marked_automatic,
    reads_like_absence_note,
    reads_like_acknowledgement,
)
from outreach.mail.classification.bounce_parts import Returned
from outreach.mail.classification.complaints import read_feedback
from outreach.mail.classification.delivery_reports import Failure, read_notice
from outreach.mail.classification.kinds import Kind
from outreach.mail.classification.opt_outs import asks_to_opt_out, is_opt_out_subject
from outreach.mail.classification.own_words import SentText, without_our_subject, without_our_words
from outreach.mail.classification.return_dates import find_return_date
from outreach.mail.parsing.incoming import Incoming
from outreach.mail.parsing.quoting import new_subject, new_text
from outreach.mail.refusals.verdicts import UNKNOWN_ADDRESS, Fault
from outreach.mail.text_matching import fold

MAX_GARBLED_SHARE = 0.02


@dataclass(frozen=True)
class Classification:
    kind: Kind
    text: str  # What the author wrote, without the quoted history.
    recipients: tuple[str, ...] = ()  # The addresses affected. Empty for a plain reply.
    reason: str = ""  # The cause of a bounce or complaint. It never contains an address.
    # The ids of the mail returned in a bounce or complaint.
    quoted_message_ids: tuple[str, ...] = ()
    return_date: date | None = None
    away: bool = False  # True for an out-of-office note, False for a receipt or a ticket.
    unreadable: bool = False  # A reply whose words we do not have. It could be an opt-out.
    is_report: bool = False  # An automatic reply that reports a delivery, not a failure.

    @property
    def recipient(self) -> str:
        return self.recipients[0] if self.recipients else ""


def classify(incoming: Incoming, today: date) -> Classification:
    """Classify a message. `today` is its arrival date, used for phrases like "back on Monday"."""
    returned = Returned.of(incoming)
    if feedback := read_feedback(incoming, returned):
        if not feedback.is_complaint:
            return Classification(Kind.AUTO_REPLY, returned.notice, is_report=True)
        return _notice_classification(
            returned, Kind.COMPLAINT, feedback.recipients, "Reported as spam"
        )
    failures = read_notice(incoming, returned)
    if failures is None:
        return classify_answer(incoming, today)
    return (
        _read_failures(failures, returned)
        if failures
        else Classification(Kind.AUTO_REPLY, returned.notice, is_report=True)
    )


def _read_failures(failures: list[Failure], returned: Returned) -> Classification:
    """Classify a notice by its most severe failure, with only the recipients of that failure."""
    kind = min(
        map(_kind_of, failures), key=[Kind.HARD_BOUNCE, Kind.SOFT_BOUNCE, Kind.DELAYED].index
    )
    most_severe = [failure for failure in failures if _kind_of(failure) is kind]
    recipients = dict.fromkeys(address for failure in most_severe for address in failure.addresses)
    return _notice_classification(returned, kind, tuple(recipients), _reason(most_severe[0]))


def _reason(failure: Failure) -> str:
    if failure.verdict.fault is not Fault.MAILBOX and not failure.verdict.is_spam_block:
        return str(failure.diagnosis)
    label, status = failure.verdict.label, failure.diagnosis.status
    return f"{label} ({status})" if status else label


def _kind_of(failure: Failure) -> Kind:
    if not failure.final:
        return Kind.DELAYED
    return Kind.HARD_BOUNCE if failure.verdict == UNKNOWN_ADDRESS else Kind.SOFT_BOUNCE


def _notice_classification(
    returned: Returned, kind: Kind, recipients: tuple[str, ...], reason: str
) -> Classification:
    return Classification(kind, returned.notice, recipients, reason, returned.message_ids)


def classify_answer(
    incoming: Incoming, today: date, sent: Sequence[SentText] = ()
) -> Classification:
    """Classify a message that is not a notice. Nothing in `sent` counts as the author's words."""
    text = without_our_words(new_text(incoming.text), sent)
    incoming = replace(incoming, subject=without_our_subject(incoming.subject, sent))
    author = (incoming.from_address,) if incoming.from_address else ()
    # Mail from an unsubscribe button is marked as automatic, but a person pressed the button.
    if is_opt_out_subject(incoming.subject):
        return Classification(Kind.OPT_OUT, text, author)
    marked = is_marked_automatic(incoming, text)
    if not marked and _asks_to_opt_out(incoming, text):
        return Classification(Kind.OPT_OUT, text, author)
    if not (marked or reads_like_absence_note(text) or reads_like_acknowledgement(incoming, text)):
        garbled = text.count("\ufffd") > MAX_GARBLED_SHARE * len(text)
        unreadable = incoming.unreadable or garbled or not fold(text)
        return Classification(Kind.REPLY, text, unreadable=unreadable)
    if not is_away(incoming, text):
        return Classification(Kind.AUTO_REPLY, text, author)
    back = stated_return_date(incoming.subject, text, today)
    return Classification(Kind.AUTO_REPLY, text, author, return_date=back, away=True)


def stated_return_date(subject: str, text: str, today: date) -> date | None:
    return find_return_date(text, today) or find_return_date(subject, today)


def _asks_to_opt_out(incoming: Incoming, text: str) -> bool:
    subject = new_subject(incoming.subject)
    # Some mail clients reply without "Re:", so the subject may be our own text.
    is_ours = bool(incoming.references) and subject == incoming.subject
    return asks_to_opt_out(text) or (asks_to_opt_out(subject) and not is_ours)
