"""The sender of sandbox mailboxes, which transmits nothing."""

from outreach.mail.outgoing import Mail
from outreach.mail.transports.base import refuse_oversize
from outreach.mail.transports.smtp import SmtpSender


class SandboxSender:
    """Sends nothing. The send's own row is the copy that people read."""

    max_size = SmtpSender.max_size

    def prepare(self, mail: Mail, raw: bytes) -> str:
        refuse_oversize(raw, self.max_size, "a sandbox")
        return ""

    def raise_if_server_gave_up(self) -> None: ...

    def commit(self) -> str:
        return ""

    def close(self) -> None: ...
