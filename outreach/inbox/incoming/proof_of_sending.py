"""A reply or a bounce proves that a send whose outcome was in doubt has left."""

from datetime import datetime

from outreach.campaigns.sending.resend_failed_step import overrule_failure
from outreach.inbox.incoming.thread_matching import MAY_HAVE_LEFT, NOTICES, with_same_subject
from outreach.inbox.models import Message
from outreach.mail.classification.classify import Classification
from outreach.mail.parsing.incoming import Incoming
from outreach.outbox import reasons
from outreach.outbox.claims import confirm_sent
from outreach.outbox.models import Send, State
from outreach.outbox.selectors import sends_about


def settle_answered_send(
    parent: Message, answer: Incoming, reading: Classification, now: datetime
) -> None:
    """`parent` is the message that `answer` was matched to."""
    send = parent.send
    if send is None or parent.key != send.public_id or send.state == State.SENT:
        return
    is_named = send.message_id in (*answer.references, *reading.quoted_message_ids)
    if send.reason == reasons.DID_NOT_LEAVE.code:
        if is_named or _fits_no_other(send, answer, reading):
            overrule_failure(send, now)
    elif is_named or (send.state == State.UNKNOWN and _fits_no_other(send, answer, reading)):
        confirm_sent(send)
    send.refresh_from_db()


def _fits_no_other(send: Send, answer: Incoming, reading: Classification) -> bool:
    """A provider may have replaced the Message-ID, in an SMTP reply that we never received."""
    if reading.kind not in NOTICES and not with_same_subject([send], answer):
        return False
    theirs = sends_about(list(send.recipients.values_list("address_hash", flat=True)))
    return not theirs.filter(state__in=MAY_HAVE_LEFT).exclude(pk=send.pk).exists()
