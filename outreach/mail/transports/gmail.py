"""A sender and a reader for the Gmail API."""

import json
import re
import secrets
import time
from base64 import urlsafe_b64decode
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from pydantic import ValidationError

from outreach.mail.outgoing import Mail
from outreach.mail.transports import errors
from outreach.mail.transports.base import Changes, Cursor, Fetched, Folder, Oldest, refuse_oversize
from outreach.mail.transports.http_api import (
    MAX_ANSWER,
    Answer,
    Header,
    HttpApi,
    Missing,
    Resource,
    TooLarge,
    header_block,
)

ME = "/gmail/v1/users/me"
PAGE = 500
# Gmail gives a sent draft a new id and may replace its Message-ID, so this header identifies it.
MARK = "X-Send-ID"
MAX_CANDIDATES = 25
CLOCK_SKEW = 600
RETRY_TIME = re.compile(r"Retry after (\d{4}-[\d-]+T[\d:.]+Z)")


class Payload(Resource):
    headers: list[Header] = []


class Message(Resource):
    id: str
    thread_id: str = ""
    label_ids: list[str] = []
    internal_date: int = 0
    size_estimate: int = 0
    raw: str = ""
    payload: Payload = Payload()

    def header(self, name: str) -> str:
        found = (each.value for each in self.payload.headers if each.name.lower() == name.lower())
        return next(found, "").strip()


class Messages(Resource):
    messages: list[Message] = []
    next_page_token: str = ""


class Added(Resource):
    message: Message


class Record(Resource):
    messages_added: list[Added] = []


class History(Resource):
    history: list[Record] = []
    history_id: str
    next_page_token: str = ""


class Profile(Resource):
    email_address: str
    history_id: str


class Draft(Resource):
    id: str


class Cause(Resource):
    reason: str = ""


class Error(Resource):
    message: str = ""
    errors: list[Cause] = []


class Failure(Resource):
    error: Error


class Gmail(HttpApi):
    name = "Gmail"
    origin = "https://gmail.googleapis.com"

    def _own_addresses(self) -> list[str]:
        return [self._get(Profile, f"{ME}/profile").email_address]

    def _metadata(self, message_id: str) -> Message:
        return self._get(Message, f"{ME}/messages/{message_id}", format="metadata")

    def _refusal(self, answer: Answer) -> errors.MailError:
        error = Error()
        with suppress(ValidationError):
            error = Failure.model_validate_json(answer.body).error
        reason = error.errors[0].reason if error.errors else ""
        return self._judge(answer, reason, error.message, _wait_named_in(error.message))


class GmailSender(Gmail):
    max_size = 35_000_000  # Its uploads may have 36,700,160 bytes.

    def prepare(self, mail: Mail, raw: bytes) -> str:
        refuse_oversize(raw, self.max_size, self.name)
        mark, boundary = secrets.token_hex(16), secrets.token_hex(16)
        details = json.dumps({"message": self._thread_of(mail)})
        head = (
            f"--{boundary}\r\nContent-Type: application/json\r\n\r\n{details}\r\n"
            f"--{boundary}\r\nContent-Type: message/rfc822\r\n\r\n{MARK}: {mark}\r\n"
        )
        body = self._call(
            "POST",
            f"/upload{ME}/drafts",
            params={"uploadType": "multipart"},
            headers={"Content-Type": f"multipart/related; boundary={boundary}"},
            data=b"%b%b\r\n--%b--" % (head.encode(), raw, boundary.encode()),
        )
        self._draft_id = self._parse(Draft, body).id
        return f"{self._draft_id} {mark} {int(time.time())}"

    def raise_if_server_gave_up(self) -> None:
        """A draft waits for as long as we take."""

    def commit(self) -> str:
        body = self._call("POST", f"{ME}/drafts/send", json={"id": self._draft_id}, sends=True)
        try:
            return self._metadata(self._parse(Message, body).id).header("Message-ID")
        except errors.MailError:
            return ""  # It has left all the same. Its copy gives the reader its Message-ID.

    def find_sent(self, draft: str, to: str) -> str | None:
        _, mark, created_at = draft.split()
        found = self._get(
            Messages,
            f"{ME}/messages",
            q=f"after:{int(created_at) - CLOCK_SKEW}" + (f' to:"{to}"' if to else ""),
            labelIds="SENT",
            includeSpamTrash="true",
            maxResults=PAGE,
        )
        for listed in found.messages[::-1][:MAX_CANDIDATES]:  # Gmail lists the newest first.
            with suppress(Missing):
                if (message := self._metadata(listed.id)).header(MARK) == mark:
                    return message.header("Message-ID")
        return None

    def withdraw(self, draft: str) -> bool:
        try:
            self._call("DELETE", f"{ME}/drafts/{draft.split()[0]}")
        except Missing:
            return False
        return True

    def _thread_of(self, mail: Mail) -> dict[str, str]:
        """Recipients thread by the headers, but the sender's own Gmail needs the thread's id."""
        if not mail.references:
            return {}
        query = f"rfc822msgid:{mail.references[-1].strip('<>')}"
        with suppress(errors.Rejected):
            for parent in self._get(Messages, f"{ME}/messages", q=query, maxResults=1).messages:
                return {"threadId": parent.thread_id}
        return {}


class GmailReader(Gmail):
    """Gmail's history covers every label, so the whole mailbox is read as one folder."""

    def folders(self) -> list[Folder]:
        return [Folder("All mail", "inbox")]

    def changes(self, folder: Folder, cursor: Cursor, oldest: Oldest) -> Changes:
        if "history" in cursor:
            try:
                return self._search(cursor) if "after" in cursor else self._history(cursor)
            except errors.Rejected:
                pass  # The history id or the page token has expired.
        # The history id is taken first, so whatever the search misses comes after it.
        cursor = {"history": self._get(Profile, f"{ME}/profile").history_id}
        if since := oldest():
            return self._search(cursor | {"after": int(since.timestamp())})
        return Changes([], cursor)

    def fetch(self, folder: Folder, key: str, max_size: int) -> Fetched | None:
        try:
            message, raw = self._download(key, max_size)
        except Missing:
            return None
        except errors.ServerFault as error:
            raise errors.MessageUnavailable(error.message, error.fix) from None
        if "DRAFT" in message.label_ids:
            return None
        whole = 0 < len(raw) < max_size
        return Fetched(
            raw if whole else header_block(message.payload.headers),
            len(raw) or message.size_estimate,
            datetime.fromtimestamp(message.internal_date / 1000, UTC),
            whole,
            is_sent="SENT" in message.label_ids,
        )

    def _download(self, key: str, max_size: int) -> tuple[Message, bytes]:
        if max_size:
            with suppress(TooLarge):
                limit = max_size * 4 // 3 + MAX_ANSWER // 100  # Base64, and the other fields.
                message = self._get(Message, f"{ME}/messages/{key}", limit, format="raw")
                if len(raw := urlsafe_b64decode(f"{message.raw}==")) < max_size:
                    return message, raw
        return self._metadata(key), b""

    def _history(self, cursor: Cursor) -> Changes:
        page = self._get(
            History,
            f"{ME}/history",
            startHistoryId=cursor["history"],
            historyTypes="messageAdded",
            maxResults=PAGE,
            pageToken=cursor.get("page"),
        )
        added = [each.message for record in page.history for each in record.messages_added]
        ids = [message.id for message in added if "DRAFT" not in message.label_ids]
        if page.next_page_token:
            return Changes(ids, cursor | {"page": page.next_page_token}, more=True)
        return Changes(ids, {"history": page.history_id})

    def _search(self, cursor: Cursor) -> Changes:
        page = self._get(
            Messages,
            f"{ME}/messages",
            q=f"after:{cursor['after']}",
            includeSpamTrash="true",
            maxResults=PAGE,
            pageToken=cursor.get("page"),
        )
        rest = cursor | {"page": page.next_page_token}
        ids = [message.id for message in reversed(page.messages)]
        return Changes(ids, rest if rest["page"] else {"history": cursor["history"]}, more=True)


def _wait_named_in(message: str) -> timedelta:
    if named := RETRY_TIME.search(message):
        with suppress(ValueError):
            return datetime.fromisoformat(named[1]) - datetime.now(UTC)
    return timedelta()
