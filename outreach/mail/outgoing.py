"""An outgoing mail as reviewers see it, and its conversion to MIME bytes."""

import base64
import secrets
from collections.abc import Sequence
from datetime import datetime
from email.charset import QP, Charset
from email.header import Header
from email.message import Message
from email.policy import Compat32
from email.utils import format_datetime, formataddr, quote
from urllib.parse import quote as percent_encode

from pydantic import BaseModel, ConfigDict

from outreach.mail.addresses import domain_of, refuse_line_breaks
from outreach.mail.file_names import UNKNOWN_TYPE


class _Wire(Compat32):
    """Newer policies decode anything in a header that looks like an encoded word, so a subject
    could arrive with different text than was approved.
    """

    def fold_binary(self, name: str, value: str) -> bytes:
        # Folding takes half the time of building a mail, and changes nothing in a plain line.
        if _needs_encoding(value) or value != value.strip():
            return super().fold_binary(name, value)
        return f"{name}: {value}{self.linesep}".encode()


# Lines stay long because providers ignore a folded List-Unsubscribe.
WIRE = _Wire(linesep="\r\n", max_line_length=998, mangle_from_=False)
UTF8 = Charset("utf-8")
UTF8.body_encoding = QP
BASE64_LINE = 76


class Attached(BaseModel):
    """A file in a mail. Its hash puts the file's bytes under an approval's digest."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    attachment_id: str
    name: str
    content_type: str
    size: int
    sha256: str


class Mail(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    from_name: str = ""
    from_address: str
    to: str
    cc: tuple[str, ...] = ()
    subject: str
    body: str
    body_html: str = ""
    references: tuple[str, ...] = ()
    """Message-IDs with their angle brackets, oldest first. The last is the one being answered."""
    unsubscribe_url: str = ""
    reply_to: str = ""
    attachments: tuple[Attached, ...] = ()

    @property
    def recipients(self) -> tuple[str, ...]:
        return (self.to, *self.cc)

    def without(self, address: str) -> "Mail":
        """Return the mail as stored after erasing `address`: only the sender and other
        recipients.
        """
        return Mail(
            from_name=self.from_name,
            from_address=self.from_address,
            to="" if self.to == address else self.to,
            cc=tuple(other for other in self.cc if other != address),
            subject="",
            body="",
        )


def is_reply_subject(subject: str) -> bool:
    return subject.lower().startswith("re:")


def reply_subject(subject: str) -> str:
    return subject if is_reply_subject(subject) else f"Re: {subject}".strip()


def new_message_id(from_address: str) -> str:
    return f"<{secrets.token_hex(16)}@{domain_of(from_address)}>"


def encoded_size(mail: Mail, date: datetime) -> int:
    """Return the bytes that `build` would give, without reading the files."""
    empty = build(mail, new_message_id(mail.from_address), date, [b""] * len(mail.attachments))
    letters = [4 * -(-file.size // 3) for file in mail.attachments]
    return len(empty) + sum(count + 2 * -(-count // BASE64_LINE) for count in letters)


def build(mail: Mail, message_id: str, date: datetime, contents: Sequence[bytes] = ()) -> bytes:
    """`contents` are the bytes of the mail's attachments, in their order."""
    headers = {
        "From": _sender(refuse_line_breaks(mail.from_name, "from_name"), mail.from_address),
        "To": mail.to,
        "Cc": ", ".join(mail.cc),
        "Reply-To": mail.reply_to,
        "Subject": refuse_line_breaks(mail.subject, "subject"),
        "Date": format_datetime(date),
        "Message-ID": message_id,
        "In-Reply-To": "".join(mail.references[-1:]),
        "References": " ".join(mail.references),
        "MIME-Version": "1.0",
    }
    if mail.unsubscribe_url:
        headers["List-Unsubscribe"] = f"<{mail.unsubscribe_url}>"
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    message = _content(mail)
    if files := [_file(*each) for each in zip(mail.attachments, contents, strict=True)]:
        message = _multipart("mixed", [message, *files])
    for name, value in headers.items():
        if name == "Subject" and _needs_encoding(value):
            message[name] = _encoded(value)
        elif value:
            message[name] = refuse_line_breaks(value, name)
    return message.as_bytes(policy=WIRE)


def _needs_encoding(text: str) -> bool:
    return not (text.isascii() and text.isprintable()) or "=?" in text or len(text) > 900


def _encoded(text: str) -> str:
    return Header(text, UTF8).encode(maxlinelen=66)


def _sender(name: str, address: str) -> str:
    if _needs_encoding(name):
        return f"{' '.join(_encoded(name).split())} <{address}>"
    return formataddr((name, address))


def _content(mail: Mail) -> Message:
    if not mail.body_html:
        return _part("plain", mail.body)
    return _multipart("alternative", [_part("plain", mail.body), _part("html", mail.body_html)])


def _multipart(subtype: str, parts: list[Message]) -> Message:
    whole = Message()
    whole["Content-Type"] = f"multipart/{subtype}"
    whole.set_payload([*parts])
    return whole


def _file(file: Attached, content: bytes) -> Message:
    part = Message()
    # MIME forbids base64 for a composite type, and a server may rewrite a part that has none.
    is_composite = file.content_type.startswith(("message/", "multipart/"))
    part["Content-Type"] = UNKNOWN_TYPE if is_composite else file.content_type
    part["Content-Transfer-Encoding"] = "base64"
    part["Content-Disposition"] = _disposition(file.name)
    part.set_payload(base64.encodebytes(content).decode())
    return part


def _disposition(name: str) -> str:
    """Name the file as RFC 2231 says, in pieces that keep each line short."""
    if name.isascii() and name.isprintable():
        return f'attachment; filename="{quote(name)}"'
    pieces = [percent_encode(name[at : at + 50], safe="") for at in range(0, len(name), 50)]
    if len(pieces) == 1:
        return f"attachment; filename*=utf-8''{pieces[0]}"
    pieces[0] = f"utf-8''{pieces[0]}"
    return "attachment" + "".join(f";\n filename*{n}*={piece}" for n, piece in enumerate(pieces))


def _part(subtype: str, text: str) -> Message:
    part = Message()
    part["Content-Type"] = f"text/{subtype}"
    part.set_payload(text, UTF8)
    del part["MIME-Version"]
    return part
