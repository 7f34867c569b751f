"""Appends a copy of each send to the mailbox's Sent folder."""

from collections.abc import Callable
from contextlib import suppress

from outreach.accounts import quick_queries, quick_writes
from outreach.attachments.store import contents_of
from outreach.errors import Invalid
from outreach.inbox.models import Message
from outreach.mail.outgoing import Mail, build
from outreach.mail.transports.base import FolderStore
from outreach.mail.transports.errors import Rejected
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import State

BATCH = 200
COUNT_MISSING = "SELECT COUNT(*) FROM inbox_message WHERE mailbox_id = %s AND needs_copy"


def append_copies(mailbox: Mailbox, reader: FolderStore, may_go_on: Callable[[], bool]) -> bool:
    """Append missing copies and return whether all were done.

    Read the folder first. Otherwise a copy made by the provider or by an interrupted sync would be
    duplicated.
    """
    if quick_queries.run(COUNT_MISSING, [mailbox.pk]) == [(0,)]:
        return True
    # Never copy an `unknown` send, because its copy would later be taken as proof that it was sent.
    missing = Message.objects.filter(mailbox=mailbox, needs_copy=True, send__state=State.SENT)
    messages = list(missing.values_list("pk", "message_id", "at", "send__content")[:BATCH])
    done = []
    try:
        for pk, message_id, at, content in messages:
            if not may_go_on():
                return False
            # If the folder is full or read-only, skip the copy so that syncing continues.
            with suppress(Rejected, Invalid):  # The second means that a file was erased.
                mail = Mail.model_validate(content)
                reader.save_copy(build(mail, message_id, at, contents_of(mail.attachments)), at)
            done.append(pk)
    finally:
        quick_writes.update(Message, done, {"needs_copy": False})
    return len(messages) < BATCH
