"""Keeps a stranger who knows one recipient's address from pausing the mailbox with a notice."""

from dataclasses import replace

from outreach.inbox.models import Message
from outreach.mail.addresses import domain_of
from outreach.mail.classification.classify import Classification
from outreach.mail.parsing.incoming import Incoming
from outreach.mail.refusals.verdicts import Fault, blocking

PROVIDERS = {"googlemail.com", "google.com", "outlook.com"}


def without_unconfirmed_blame(
    notice: Incoming, reading: Classification, parent: Message
) -> Classification:
    """Take the blame off the mailbox, unless the notice names our mail or is from our provider."""
    verdict = blocking(reading.reason)
    if verdict is None or verdict.fault is not Fault.MAILBOX:
        return reading
    ours = {parent.message_id, parent.send.message_id if parent.send else ""} - {""}
    is_named = not ours.isdisjoint((*notice.references, *reading.quoted_message_ids))
    if is_named or domain_of(notice.from_address) in {*PROVIDERS, domain_of(parent.mailbox.email)}:
        return reading
    return replace(reading, reason=f"Unconfirmed: {reading.reason}")
