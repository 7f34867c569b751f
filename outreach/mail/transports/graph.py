"""A sender and a reader for Microsoft Graph."""

from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote, urlencode

from pydantic import Field, ValidationError

from outreach.mail.outgoing import Mail
from outreach.mail.transports import errors
from outreach.mail.transports.base import Changes, Cursor, Fetched, Folder, Oldest, refuse_oversize
from outreach.mail.transports.http_api import (
    Answer,
    Header,
    HttpApi,
    Missing,
    Resource,
    Token,
    TooLarge,
    header_block,
)

ME = "/v1.0/me"
PAGE = 200
MAX_FOLDER_PAGES = 200
FILTERED_ROUND = 5000  # A delta round with a filter lists no more messages than this.
CLOCK_SKEW = timedelta(minutes=10)
# PidTagMessageFlags. Its bit mfSubmitted marks a draft that Exchange has been told to send.
FLAGS_PROPERTY, SUBMITTED = "Integer 0x0E07", 0x04


class Property(Resource):
    value: int


class Item(Resource):
    """A message or a folder."""

    id: str
    is_draft: bool = False
    parent_folder_id: str | None = None
    internet_message_id: str | None = None
    received_date_time: datetime | None = None
    internet_message_headers: list[Header] | None = None
    single_value_extended_properties: list[Property] = []
    removed: Any = Field(None, alias="@removed")

    @property
    def path(self) -> str:
        return _message_path(self.id)


class Page(Resource):
    value: list[Item]
    next_link: str = Field("", alias="@odata.nextLink")
    delta_link: str = Field("", alias="@odata.deltaLink")

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.value if item.removed is None]


class User(Resource):
    mail: str | None = None
    user_principal_name: str | None = None
    proxy_addresses: list[str] | None = None


class Error(Resource):
    code: str = ""
    message: str = ""


class Failure(Resource):
    error: Error


class Graph(HttpApi):
    name = "Microsoft Graph"
    origin = "https://graph.microsoft.com"
    # Without immutable ids, a message's id changes when it is moved or sent.
    common_headers = {"Prefer": f'IdType="ImmutableId", odata.maxpagesize={PAGE}'}

    def _own_addresses(self) -> list[str]:
        user = self._get(User, _url(ME, select="mail,userPrincipalName,proxyAddresses"))
        aliases = [each.partition(":")[2] for each in user.proxy_addresses or []]
        return [user.mail or "", user.user_principal_name or "", *aliases]

    def _folder_id(self, well_known_name: str) -> str:
        return self._get(Item, _url(f"{ME}/mailFolders/{well_known_name}", select="id")).id

    def _refusal(self, answer: Answer) -> errors.MailError:
        error = Error()
        with suppress(ValidationError):
            error = Failure.model_validate_json(answer.body).error
        return self._judge(answer, error.code, error.message)


class GraphSender(Graph):
    max_size = 3_000_000  # A request may have 4 MB, and the mail goes into it as base64.

    def prepare(self, mail: Mail, raw: bytes) -> str:
        refuse_oversize(raw, self.max_size, self.name)
        as_mime = {"Content-Type": "text/plain"}
        body = self._call("POST", f"{ME}/messages", headers=as_mime, data=b64encode(raw))
        self._draft = self._parse(Item, body)
        return self._draft.id

    def raise_if_server_gave_up(self) -> None:
        """A draft waits for as long as we take."""

    def commit(self) -> str:
        self._call("POST", f"{self._draft.path}/send", sends=True)
        return self._draft.internet_message_id or ""

    def find_sent(self, draft: str, to: str) -> str | None:
        """Once a draft has left, its id names the copy in Sent Items."""
        message = self._look_up(draft)
        return None if message is None or message.is_draft else message.internet_message_id or ""

    def withdraw(self, draft: str) -> bool:
        message = self._look_up(draft)
        if message is None or not message.is_draft:
            return False
        # Exchange accepts a send request at once, and may pick the draft up much later.
        on_its_way = any(
            each.value & SUBMITTED for each in message.single_value_extended_properties
        )
        if on_its_way or message.parent_folder_id != self._folder_id("drafts"):
            return False
        try:
            self._call("POST", f"{message.path}/permanentDelete")
        except Missing:
            return False
        return True

    def _look_up(self, draft: str) -> Item | None:
        url = _url(
            _message_path(draft),
            select="isDraft,internetMessageId,parentFolderId",
            expand=f"singleValueExtendedProperties($filter=id eq '{FLAGS_PROPERTY}')",
        )
        try:
            return self._get(Item, url)
        except Missing:
            return None


class GraphReader(Graph):
    def __init__(self, address: str, token: Token, origin: str = "") -> None:
        super().__init__(address, token, origin)
        # This also proves, when a mailbox is connected or checked, that the account has mail.
        self._standard_folders = list(map(self._folder_id, ("inbox", "sentitems", "drafts")))

    def folders(self) -> list[Folder]:
        """A delta round lists the folders of every depth. The plain list has only the top ones."""
        inbox, sent, drafts = self._standard_folders
        ids, url = [], _url(f"{ME}/mailFolders/delta", select="id")
        for _ in range(MAX_FOLDER_PAGES):
            page = self._get(Page, url)
            ids += page.ids
            if not page.next_link:
                others = [each for each in dict.fromkeys(ids) if each not in (inbox, sent, drafts)]
                first = [Folder(inbox, "inbox"), Folder(sent, "sent")]
                return first + [Folder(each, "other") for each in others]
            url = self._relative(page.next_link)
        raise errors.TemporaryError(f"{self.name} lists folders without end.", "Try again later.")

    def changes(self, folder: Folder, cursor: Cursor, oldest: Oldest) -> Changes:
        try:
            if "link" in cursor:
                with suppress(errors.Rejected):  # The link has expired, so start again.
                    return self._follow(folder, cursor)
            since = _timestamp(oldest() or datetime.now(UTC) - CLOCK_SKEW)
            link = _url(
                f"{_messages_in(folder)}/delta?changeType=created",
                select="receivedDateTime",
                filter=f"receivedDateTime ge {since}",
                orderby="receivedDateTime desc",
            )
            return self._follow(folder, {"link": link, "since": since, "listed": 0})
        except errors.Rejected as error:
            raise errors.FolderRefused(error.message, error.fix) from None
        except errors.ServerFault as error:
            raise errors.FolderUnavailable(error.message, error.fix) from None

    def fetch(self, folder: Folder, key: str, max_size: int) -> Fetched | None:
        path, is_sent = _message_path(key), folder.role == "sent"
        try:
            message = self._get(Item, _url(path, select="isDraft,receivedDateTime"))
            if message.is_draft:
                return None
            if max_size:
                with suppress(TooLarge):
                    raw = self._call("GET", f"{path}/$value", limit=max_size - 1)
                    return Fetched(raw, len(raw), message.received_date_time, True, is_sent)
            found = self._get(Item, _url(path, select="internetMessageHeaders"))
        except Missing:
            return None
        except errors.ServerFault as error:
            raise errors.MessageUnavailable(error.message, error.fix) from None
        raw = header_block(found.internet_message_headers or [])
        return Fetched(raw, max_size, message.received_date_time, False, is_sent)

    def _follow(self, folder: Folder, cursor: Cursor) -> Changes:
        """Read one page. `listed` counts a first round, and `then` is the delta link to go on with
        after a plain list of the messages that such a round has left out.
        """
        page = self._get(Page, cursor["link"])
        if "listed" in cursor:
            times = [item.received_date_time for item in page.value if item.received_date_time]
            until = _timestamp(min(times)) if times else cursor.get("until")
            cursor = cursor | {"listed": cursor["listed"] + len(page.value), "until": until}
        if page.next_link:
            return Changes(page.ids, cursor | {"link": self._relative(page.next_link)}, more=True)
        if "then" in cursor:
            return Changes(page.ids, {"link": cursor["then"]}, more=True)
        delta = self._relative(page.delta_link)
        if cursor.get("listed", 0) < FILTERED_ROUND:
            return Changes(page.ids, {"link": delta})
        span = f"receivedDateTime ge {cursor['since']} and receivedDateTime le {cursor['until']}"
        rest = _url(_messages_in(folder), select="id", filter=span, top=str(PAGE))
        return Changes(page.ids, {"link": rest, "then": delta}, more=True)

    def _relative(self, link: str) -> str:
        """The access token goes with each request, so a link to another host is not followed."""
        if not link.startswith(f"{self.origin}/"):
            raise errors.ServerFault(
                f"{self.name} gave no usable link to go on with.", "Try again later."
            )
        return link.removeprefix(self.origin)


def _message_path(message_id: str) -> str:
    return f"{ME}/messages/{quote(message_id, safe='')}"


def _messages_in(folder: Folder) -> str:
    return f"{ME}/mailFolders/{quote(folder.name, safe='')}/messages"


def _url(path: str, **options: str) -> str:
    """Add OData query options, whose names begin with `$`."""
    query = urlencode({f"${name}": value for name, value in options.items()}, quote_via=quote)
    return f"{path}{'&' if '?' in path else '?'}{query}"


def _timestamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
