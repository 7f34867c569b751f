"""What every transport offers: a sender and a reader. Both raise only the errors in `errors`."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeGuard, runtime_checkable

from outreach.mail.outgoing import Mail
from outreach.mail.transports.errors import Rejected

Cursor = dict[str, Any]
"""How far a folder has been read. It is JSON, and only the reader that made it looks inside."""
Oldest = Callable[[], datetime | None]
"""Gives the time before which no mail matters, or None if no existing mail does."""


class MailSender(Protocol):
    """Sends one mail at a time in two steps. The outbox makes its final checks between them."""

    max_size: int
    """The most bytes that a mail may have once it is encoded."""

    def prepare(self, mail: Mail, raw: bytes) -> str:
        """Do everything that cannot make the mail leave. Return its draft's reference, if any."""

    def raise_if_server_gave_up(self) -> None:
        """Raise if the prepared mail is known to be lost. It never waits for a healthy server."""

    def commit(self) -> str:
        """Send the prepared mail, and return its Message-ID if the provider names it.

        Every error except `OutcomeUnknown` means that the mail did not leave.
        """

    def close(self) -> None:
        """Abandon a prepared mail and disconnect. Call it after any error."""


class DraftSender(MailSender, Protocol):
    """A sender that prepares a draft at the provider, so that it can tell the outcome later."""

    def find_sent(self, draft: str, to: str) -> str | None:
        """Return the Message-ID with which the draft left, or None if nothing shows that it did."""

    def withdraw(self, draft: str) -> bool:
        """Delete the draft. True only if it was still unsent, so that now it can never leave."""


def keeps_drafts(sender: MailSender) -> TypeGuard[DraftSender]:
    """Use this for `isinstance`, which is too slow on a protocol to ask of every mail."""
    return hasattr(sender, "find_sent")


def refuse_oversize(raw: bytes, max_size: int, server: object) -> None:
    if len(raw) > max_size:
        raise Rejected(
            f"The mail has {len(raw):,} bytes, and {server} takes at most {max_size:,} bytes.",
            "Make it smaller, for example by linking to a file instead of attaching it.",
        )


class Folder(NamedTuple):
    name: str
    role: str
    """`inbox`, `sent` or `other`."""


class Changes(NamedTuple):
    ids: list[str]
    """The messages that were added to the folder."""
    cursor: Cursor
    more: bool = False
    """True if this is one page of several. Ask again with its cursor."""


class Fetched(NamedTuple):
    raw: bytes
    size: int
    arrived_at: datetime | None
    whole: bool
    """False when `raw` holds only the headers."""
    is_sent: bool
    """True if the provider keeps it among the mailbox's sent mail."""


class MailReader(Protocol):
    """Reads a mailbox. It never marks, moves or deletes mail."""

    def folders(self) -> list[Folder]:
        """List every folder but Drafts: the inbox, then Sent, then the rest."""

    def changes(self, folder: Folder, cursor: Cursor, oldest: Oldest) -> Changes:
        """List what is new since the cursor. If that is empty or stale, start at `oldest()`."""

    def fetch(self, folder: Folder, key: str, max_size: int) -> Fetched | None:
        """Fetch a message, or only its headers if it reaches `max_size`. None if it is gone."""

    def close(self) -> None: ...


@runtime_checkable
class FolderStore(MailReader, Protocol):
    """A reader whose server also hands out headers in bulk and takes copies, as IMAP does."""

    def headers(self, folder: Folder, keys: list[str]) -> dict[str, bytes]:
        """Fetch the main headers of many messages at once. Any of them may be left out."""

    def save_copy(self, raw: bytes, at: datetime) -> None:
        """Add a sent mail to the Sent folder."""

    def past_copies(self, folder: str, cursor: Cursor) -> Cursor:
        """Return the folder's cursor, moved past the copies that this session saved next to it."""
