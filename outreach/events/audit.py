"""Writing the audit log."""

from dataclasses import dataclass

from outreach.accounts import quick_writes
from outreach.events import journal
from outreach.events.journal_backlog import append_or_keep
from outreach.events.models import AuditEntry


@dataclass(frozen=True)
class Author:
    """Who makes a change (an actor's or user's public id) and the interface they use (`door`)."""

    who: str
    door: str


OPERATOR = Author("operator", "command")
SYSTEM = Author("system", "worker")

JOURNALLED = {
    "approval.denied",
    "approval.withdrawn",
    "campaign.archived",
    "campaign.paused",
    "connect_link.ended",
    "contact.erased",
    "grant.revoked",
    "mailbox.disconnected",
    "mailbox.reconnected",
    "reply.already_answered",
    "reply.newer_mail",
    "report_link.revoked",
    "send.cancelled",
    "sending.resumed",
    "sending.stopped",
}
"""Actions that a restore must replay. Otherwise it could send mail that someone had stopped."""


def audit(workspace_id: int, by: Author, action: str, subject: str = "", **details: object) -> None:
    """Add an audit entry. Pass only ids, codes and digests, because the log is never erased."""
    entry = AuditEntry(
        workspace_id=workspace_id,
        who=by.who,
        door=by.door,
        action=action,
        subject=subject,
        details=details,
    )
    quick_writes.insert([entry])
    if action in JOURNALLED:
        write = journal.append if action == "sending.resumed" else append_or_keep
        write({"type": action, "subject": subject})
