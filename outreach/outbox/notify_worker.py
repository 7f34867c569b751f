"""Tells a worker that a mailbox has mail to send."""

from celery import signature
from django.db import transaction

from outreach.accounts import quick_queries
from outreach.outbox.models import Send, State

MAIL_AHEAD = f"""
    SELECT 1 FROM outbox_send
    WHERE mailbox_id = %s AND state = '{State.QUEUED}' AND due_at < %s LIMIT 1
"""


def notify_worker(mailbox_pk: int) -> None:
    """Queue a delivery task after commit. If the broker is down, the sweep finds the mail later."""
    task = signature("outreach.outbox.tasks.deliver_mailbox", args=(mailbox_pk,))
    transaction.on_commit(task.delay, robust=True)


def notify_if_first(send: Send) -> None:
    """Like `notify_worker`, unless earlier mail of its mailbox is still queued after the commit.

    The worker that claims that mail goes on until the mailbox has nothing due.
    """

    def notify() -> None:
        if not quick_queries.run(MAIL_AHEAD, [send.mailbox_id, send.due_at]):
            notify_worker(send.mailbox_id)

    transaction.on_commit(notify, robust=True)
