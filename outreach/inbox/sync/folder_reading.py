"""Reading each folder from its bookmark. A listed message stays pending until it is stored."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from django.db import InterfaceError, OperationalError
from django.utils import timezone

from outreach.accounts import quick_queries, quick_writes
from outreach.inbox.incoming.receive import TOO_LARGE, UNFETCHED, receive
from outreach.inbox.models import Bookmark
from outreach.inbox.sync.header_filter import unrelated
from outreach.mail.transports import errors
from outreach.mail.transports.base import Folder, FolderStore, MailReader
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import Send

logger = logging.getLogger(__name__)

MAX_SIZE = 25 * 1024 * 1024
FULL_ATTEMPTS = 3
ALL_ATTEMPTS = 5
MAX_UNAVAILABLE = 20  # With so many, the fault is the server's and not a message's.
BACKLOG = 20  # So many new messages are first screened by their headers.
MAX_SECONDS = 300  # Each request has a deadline, but a server can list any number of folders.
LOOK_BACK = timedelta(days=30)


@dataclass
class FolderReading:
    mailbox: Mailbox
    reader: MailReader
    may_go_on: Callable[[], bool]
    stored: int = 0
    retrying: int = 0
    unavailable: list[errors.TemporaryError] = field(default_factory=list)
    _bookmarks: dict[str, Bookmark] = field(default_factory=dict)

    def read_all(self, folders: list[Folder]) -> bool:
        """Read what is new, and return whether the end was reached. This reads the clock."""
        rows = quick_queries.instances(Bookmark, mailbox=self.mailbox.pk)
        self._bookmarks = {bookmark.folder: bookmark for bookmark in rows}
        if gone := self._bookmarks.keys() - {folder.name for folder in folders}:
            Bookmark.objects.filter(mailbox=self.mailbox, folder__in=gone).delete()
        give_up_at = time.monotonic() + MAX_SECONDS
        for folder in folders:
            if time.monotonic() > give_up_at:
                message = f"Its {len(folders):,} folders took over {MAX_SECONDS} seconds to check."
                raise errors.TemporaryError(message, "Delete or merge folders that are not needed.")
            try:
                if not self._read(folder, self._bookmark(folder)):
                    return False
            except errors.FolderUnavailable as error:
                self.unavailable.append(error)
            except errors.FolderRefused:
                if folder.role == "inbox":
                    raise
                # Some servers list a folder that can never be opened, which must not block mail.
                fields = {"mailbox_id": self.mailbox.public_id, "folder": folder.name}
                logger.warning("A folder could not be opened", extra={"fields": fields})
        if self.unavailable:
            raise self.unavailable[0]
        return True

    def skip_copies(self, store: FolderStore) -> None:
        """Move on past the copies that were just saved, so that they are not downloaded again."""
        for folder, bookmark in self._bookmarks.items():
            if (cursor := store.past_copies(folder, bookmark.cursor)) != bookmark.cursor:
                quick_writes.update(Bookmark, [bookmark.pk], {"cursor": cursor})

    def _bookmark(self, folder: Folder) -> Bookmark:
        if folder.name not in self._bookmarks:
            self._bookmarks[folder.name], _ = Bookmark.objects.get_or_create(
                workspace_id=self.mailbox.workspace_id, mailbox=self.mailbox, folder=folder.name
            )
        return self._bookmarks[folder.name]

    def _read(self, folder: Folder, bookmark: Bookmark) -> bool:
        stored_as = bookmark.cursor, dict(bookmark.pending)
        keys, more = list(bookmark.pending), True
        try:
            while True:
                for key in keys:
                    if not self.may_go_on():
                        return False
                    self._attempt(folder, bookmark.pending, key)
                if not more:
                    self.retrying += len(bookmark.pending)
                    return True
                keys, more = self._list_page(folder, bookmark)
                if more and not self.may_go_on():
                    return False
        finally:
            if (bookmark.cursor, bookmark.pending) != stored_as:
                row = Bookmark.objects.filter(pk=bookmark.pk)
                row.update(cursor=bookmark.cursor, pending=bookmark.pending)

    def _list_page(self, folder: Folder, bookmark: Bookmark) -> tuple[list[str], bool]:
        """Move the cursor one page on, and make that page's messages pending."""
        page = self.reader.changes(folder, bookmark.cursor, partial(self._oldest, bookmark))
        keys = [key for key in dict.fromkeys(page.ids) if key not in bookmark.pending]
        if len(keys) >= BACKLOG and isinstance(self.reader, FolderStore):
            with suppress(errors.Rejected):  # One damaged message can fail the whole request.
                headers = self.reader.headers(folder, keys)
                skipped = unrelated(self.mailbox, headers, in_sent_folder=folder.role == "sent")
                keys = [key for key in keys if key not in skipped]
        bookmark.cursor = page.cursor
        bookmark.pending |= dict.fromkeys(keys, 0)
        return keys, page.more

    def _attempt(self, folder: Folder, pending: dict[str, int], key: str) -> None:
        """A message that fails is retried in later syncs, in the end for its headers only."""
        try:
            self._read_message(folder, key, 0 if pending[key] >= FULL_ATTEMPTS else MAX_SIZE)
        except errors.MessageUnavailable as error:
            self.unavailable.append(error)
            if len(self.unavailable) < MAX_UNAVAILABLE:
                return
            raise
        except (errors.TemporaryError, errors.FolderRefused, errors.AccountRefused):
            raise
        except Exception as error:
            # Log only the error's type, because its message could quote the mail.
            fields = {"mailbox_id": self.mailbox.public_id, "error": type(error).__name__}
            logger.warning("A message could not be read", extra={"fields": fields | {"uid": key}})
            # A locked or full database is not the message's fault, so don't count this attempt.
            pending[key] += not isinstance(error, OperationalError | InterfaceError)
            if pending[key] < ALL_ATTEMPTS:
                return
        del pending[key]

    def _read_message(self, folder: Folder, key: str, max_size: int) -> None:
        if found := self.reader.fetch(folder, key, max_size):
            message = receive(
                self.mailbox,
                found.raw,
                timezone.now(),
                arrived_at=found.arrived_at,
                in_sent_folder=found.is_sent,
                note="" if found.whole else TOO_LARGE if found.size >= MAX_SIZE else UNFETCHED,
            )
            self.stored += message is not None

    def _oldest(self, bookmark: Bookmark) -> datetime | None:
        """No reply predates the mailbox. A day's margin covers the server's time zone."""
        start, last_read_at = self.mailbox.created_at, self.mailbox.last_read_at
        if not Send.objects.filter(mailbox__in=self.mailbox.answered_pks()).exists():
            return None
        if self.mailbox.uses_api and last_read_at:
            start = last_read_at  # An API has no cheap way to screen what was read before.
        elif bookmark.cursor and last_read_at:
            start = max(start, last_read_at - LOOK_BACK)
        return start - timedelta(days=1)
