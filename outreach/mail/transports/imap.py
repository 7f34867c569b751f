"""An IMAP reader that reads and appends mail. It never flags, moves or deletes a message."""

import re
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime
from functools import partial
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError
from imapclient.imap_utf7 import decode as decode_utf7
from imapclient.response_parser import parse_response

from outreach.deadlines.imap import IMAP4
from outreach.deadlines.watchdog import Deadline
from outreach.mail.transports import errors
from outreach.mail.transports.base import Changes, Cursor, Fetched, Folder, Oldest
from outreach.mail.transports.errors import MailError, Rejected, TemporaryError
from outreach.mail.transports.imap_folders import folders_among
from outreach.mail.transports.imap_idle import IdleConnection
from outreach.mail.transports.servers import Login, Server, tls_context

TIMEOUT = 20
"""For signing in, and for each request with its whole answer. A large mail gets more."""

PAGE = 1000
SCREENED_HEADERS = (
    "FROM REPLY-TO TO CC SUBJECT MESSAGE-ID IN-REPLY-TO REFERENCES CONTENT-TYPE X-FAILED-RECIPIENTS"
)
MAX_HEADER_SIZE = 16_000
APPENDED = re.compile(rb"\[APPENDUID (\d{1,10}) (\d{1,10})\]", re.IGNORECASE)  # RFC 4315
# Signs of a temporary refusal: RFC 5530 codes and the wording of the large providers.
PASSING = re.compile(
    r"\[(UNAVAILABLE|INUSE|LIMIT|SERVERBUG)\]|too many|temporar|try again|throttl|bandwidth"
    r"|authenticated but not connected",
    re.IGNORECASE,
)


class Client(IMAPClient):  # type: ignore[misc]
    def __init__(self, server: Server, deadline: Deadline) -> None:
        self._deadline = deadline
        tls = server.security == "tls"
        super().__init__(server.host, server.port, ssl=tls, timeout=deadline.seconds)
        self.normalise_times = False
        self._imap.debug = 0  # Or imaplib would format every byte for a log that we don't keep.

    def _create_IMAP4(self) -> IMAP4:
        return IMAP4(self.host, self.port, tls_context() if self.ssl else None, self._deadline)

    def begin(self, deadline: Deadline) -> None:
        self._imap.begin(deadline)

    def list_status(self) -> dict[str, dict[bytes, int]]:
        """Ask for every folder's UIDs in one command (RFC 5819), which IMAPClient does not do."""
        self._command_and_check("list", '""', '"*" RETURN (STATUS (UIDNEXT UIDVALIDITY))')
        parts = parse_response([line for line in self._imap.response("STATUS")[1] if line])
        return {
            str(decode_utf7(name)): dict(zip(items[::2], items[1::2], strict=False))
            for name, items in zip(parts[::2], parts[1::2], strict=False)
        }


class ImapReader:
    """One authenticated IMAP connection. Close it after any error other than `Rejected`."""

    def __init__(self, server: Server, login: Login) -> None:
        self._server, self._selected, self._sent = server, "", ""
        self._statuses: dict[str, dict[bytes, int]] = {}
        self._copies: set[tuple[int, int]] = set()
        with self._translate_errors(declined=TemporaryError), Deadline(TIMEOUT) as deadline:
            self._imap = Client(server, deadline)
            try:
                if server.security == "starttls":
                    self._imap.starttls(tls_context())
                self._sign_in(login)
            except BaseException:
                self.close()
                raise

    def folders(self) -> list[Folder]:
        self._selected, self._statuses = "", {}
        with self._request():
            folders = folders_among(self._imap.list_folders())
        # Without these, each folder is opened to see whether it has new mail.
        with suppress(Rejected, errors.FolderUnavailable), self._request(folder="*"):
            if self._offers("LIST-STATUS"):
                self._statuses = self._imap.list_status()
        self._sent = next((folder.name for folder in folders if folder.role == "sent"), "")
        return folders

    def changes(self, folder: Folder, cursor: Cursor, oldest: Oldest) -> Changes:
        listed = _uids(self._statuses.get(folder.name, {}))
        if cursor and listed == (cursor.get("validity"), cursor.get("last")):
            return Changes([], cursor)
        validity, highest = self._select(folder)
        if cursor.get("validity") != validity:
            since = oldest()
            last = 0 if since else highest or 0
            cursor = {"validity": validity, "last": last, "since": since and str(since.date())}
        if highest is not None and highest <= cursor["last"]:
            return Changes([], cursor)
        recent = ["SINCE", date.fromisoformat(cursor["since"])] if cursor["since"] else []
        # Drafts also turn up in Trash and in Gmail's All Mail.
        finished = ["UNDRAFT"] if folder.role == "other" else []
        with self._request(folder=folder.name):
            found = self._imap.search(["UID", f"{cursor['last'] + 1}:*", *recent, *finished])
        # `n:*` always includes the folder's last message, however low its UID.
        uids = sorted(uid for uid in found if uid > cursor["last"])
        more = len(uids) > PAGE
        last = uids[PAGE - 1] if more else max(cursor["last"], highest or 0, *uids)
        return Changes([f"{validity}:{uid}" for uid in uids[:PAGE]], cursor | {"last": last}, more)

    def headers(self, folder: Folder, keys: list[str]) -> dict[str, bytes]:
        validity, _ = self._select(folder)
        uids = [int(key.partition(":")[2]) for key in keys if key.startswith(f"{validity}:")]
        item = f"BODY.PEEK[HEADER.FIELDS ({SCREENED_HEADERS})]<0.{MAX_HEADER_SIZE}>"
        with self._request():
            found = self._imap.fetch(uids, [item])
        return {
            f"{validity}:{uid}": value
            for uid, items in found.items()
            for name, value in items.items()
            if name.startswith(b"BODY[") and 0 < len(value or b"") < MAX_HEADER_SIZE
        }

    def fetch(self, folder: Folder, key: str, max_size: int) -> Fetched | None:
        validity, uid = map(int, key.split(":"))
        is_current = self._select(folder)[0] == validity
        if not (is_current and (facts := self._fetch(uid, "RFC822.SIZE", "INTERNALDATE"))):
            return None
        size = facts.get(b"RFC822.SIZE", 0)
        section = "" if size < max_size else "HEADER"
        raw = self._fetch(uid, f"BODY.PEEK[{section}]").get(f"BODY[{section}]".encode())
        if not isinstance(raw, bytes):
            raise Rejected(f"{self._server} did not return the message.", "Try again later.")
        return Fetched(raw, size, facts.get(b"INTERNALDATE"), not section, folder.role == "sent")

    def save_copy(self, raw: bytes, at: datetime) -> None:
        self._sent = self._sent or self._create_sent_folder()
        with self._request():
            answer = self._imap.append(self._sent, raw, [rb"\Seen"], at)
        if uid := APPENDED.match(answer or b""):
            self._copies.add((int(uid[1]), int(uid[2])))

    def past_copies(self, folder: str, cursor: Cursor) -> Cursor:
        # Stop at a gap, which may be a message that someone else has added.
        while folder == self._sent and cursor:
            if (cursor["validity"], cursor["last"] + 1) not in self._copies:
                break
            cursor = cursor | {"last": cursor["last"] + 1}
        return cursor

    def idle(self) -> IdleConnection | None:
        """Give this connection over to watching the inbox. Without IDLE, close it instead."""
        with ExitStack() as unless_idle, self._request():
            unless_idle.callback(self.close)
            if not self._offers("IDLE"):
                return None
            self._select(Folder("INBOX", "inbox"))
            self._imap.idle()
            unless_idle.pop_all()
        return IdleConnection(self._imap.socket(), partial(self.close, b"DONE\r\n"))

    def close(self, first: bytes = b"") -> None:
        with suppress(OSError):
            # Don't wait for the reply, which we would ignore.
            self._imap.socket().sendall(first + b"bye LOGOUT\r\n")
        with suppress(OSError):
            self._imap.shutdown()

    def _select(self, folder: Folder) -> tuple[int, int | None]:
        if self._selected != folder.name:
            self._selected = ""
            with self._request(errors.FolderRefused, folder.name):
                self._status = self._imap.select_folder(folder.name, readonly=True)
            self._selected = folder.name
        return _uids(self._status)

    def _create_sent_folder(self) -> str:
        """Some servers allow new folders only under a prefix, which is nearly always `INBOX.`."""
        prefixes = ["", "INBOX."]
        with suppress(Rejected), self._request():
            if self._offers("NAMESPACE") and (personal := self._imap.namespace().personal):
                prefixes = [personal[0][0]]
        for prefix in prefixes:
            with suppress(Rejected), self._request():
                self._imap.create_folder(f"{prefix}Sent")
                self._imap.subscribe_folder(f"{prefix}Sent")
                break
        return f"{prefix}Sent"

    def _fetch(self, uid: int, *items: str) -> dict[bytes, Any]:
        with self._request():
            return dict(self._imap.fetch([uid], items).get(uid, {}))

    def _sign_in(self, login: Login) -> None:
        try:
            if login.oauth:
                # IMAPClient's oauth2_login() resends the token when the server refuses it.
                answers = iter([login.xoauth2])
                self._imap.sasl_login("XOAUTH2", lambda _: next(answers, "").encode())
            elif (login.username + login.secret).isascii() and not self._offers("AUTH=PLAIN"):
                self._imap.login(login.username, login.secret)
            else:
                self._imap.plain_login(login.username, login.secret)
        except LoginError as error:
            # IMAPClient also reports a lost connection as a failed login. We omit the server's
            # message because it could echo our credentials.
            if isinstance(error.__context__, IMAPClientAbortError) or PASSING.search(str(error)):
                raise TemporaryError(
                    f"{self._server} cannot accept an IMAP login at the moment.", "Try again later."
                ) from None
            raise errors.AccountRefused(
                f"{self._server} refused the IMAP login.",
                "Check the username and the password, and that IMAP is switched on for the "
                "account; many providers need an app password.",
            ) from None

    def _offers(self, capability: str) -> bool:
        return bool(self._imap.has_capability(capability))

    @contextmanager
    def _request(self, declined: type[MailError] = Rejected, folder: str = "") -> Iterator[None]:
        with self._translate_errors(declined, folder), Deadline(TIMEOUT) as deadline:
            self._imap.begin(deadline)
            yield

    @contextmanager
    def _translate_errors(
        self, declined: type[MailError] = Rejected, folder: str = ""
    ) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            raise TemporaryError.untrusted(self._server, error) from None
        except (OSError, IMAPClientAbortError) as error:
            cause = error if isinstance(error, OSError) else "it broke off"
            raise TemporaryError(
                f"The IMAP connection to {self._server} failed: {cause}.",
                "Check the host, the port, and whether it expects imaps or imap+starttls.",
            ) from None
        except IMAPClientError as error:
            temporary = errors.FolderUnavailable if folder else TemporaryError
            failure = temporary if PASSING.search(str(error)) else declined
            about = f" for the folder {folder!r}" if folder else ""
            said = f"{self._server} declined an IMAP request{about}: {str(error)[:200]!r}."
            raise failure(said, "Check the account with its provider.") from None


def _uids(status: dict[bytes, Any]) -> tuple[int, int | None]:
    """Return a folder's UIDVALIDITY and, if the server tells, its highest possible UID."""
    next_uid = status.get(b"UIDNEXT")
    return status.get(b"UIDVALIDITY", 0), next_uid - 1 if next_uid else None
