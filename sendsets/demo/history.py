"""Simulates the scheduler, a worker and the recipients to give the demo a history."""

from datetime import datetime
from email.utils import format_datetime

from outreach.campaigns.models import Campaign
from outreach.campaigns.sending import send_results
from outreach.campaigns.sending.due_leads import Due
from outreach.campaigns.sending.enqueue import enqueue_due_steps
from outreach.inbox.incoming.receive import receive
from outreach.inbox.thread_sent_mail import thread_send
from outreach.mail.outgoing import new_message_id
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import UNFILED, Send
from outreach.outbox.worker import delivery


def run_campaign(campaign: Campaign, sandbox: Mailbox, newcomers: int, at: datetime) -> list[Send]:
    """Send due follow-ups and up to `newcomers` first mails. Return the first mails."""
    # Don't use the scheduler's tick: it would run other workspaces' campaigns at this fake time.
    enqueue_due_steps(campaign, Due.follow_ups, {sandbox.pk}, {}, at)
    deliver(sandbox, at)
    enqueue_due_steps(campaign, lambda due: due.first_mails()[:newcomers], {sandbox.pk}, {}, at)
    first_mails = deliver(sandbox, at)
    send_results.apply_send_results(campaign, at)
    return first_mails


def deliver(sandbox: Mailbox, at: datetime) -> list[Send]:
    """Send what is due, and put it into threads."""
    delivery.deliver(sandbox.pk, at)
    sends = list(Send.objects.filter(UNFILED, mailbox=sandbox).order_by("pk"))
    for send in sends:
        thread_send(send, at)
    return sends


def bounce(send: Send, action: str, status: str, said: str, at: datetime) -> None:
    """Receive an RFC 3464 delivery report about a send."""
    fields = (
        "Reporting-MTA: dns; mx.example.net\n\n"
        f"Final-Recipient: rfc822; {send.mail.to}\nAction: {action}\nStatus: {status}\n"
        f"Diagnostic-Code: smtp; {said}\n"
    )
    _report(send, "delivery-status", "Your mail was not delivered", fields, at)


def complain(send: Send, at: datetime) -> None:
    """Receive an RFC 5965 spam report about a send."""
    fields = f"Feedback-Type: abuse\nVersion: 1\nOriginal-Rcpt-To: {send.mail.to}\n"
    _report(send, "feedback-report", "Your mail was reported as spam", fields, at)


def _report(send: Send, kind: str, subject: str, fields: str, at: datetime) -> None:
    sender, mail = "mailer-daemon@mx.example.net", send.mail
    head = (
        f"From: {sender}\nTo: {mail.from_address}\nSubject: {subject}\n"
        f"Date: {format_datetime(at)}\nMessage-ID: {new_message_id(sender)}\n"
        f"Content-Type: multipart/report; report-type={kind}; boundary=part\n\n"
    )
    parts = {
        "text/plain": f"{subject}. This notice is a sample.\n",
        f"message/{kind}": fields,
        "text/rfc822-headers": f"Message-ID: {send.message_id}\nTo: {mail.to}\n",
    }
    body = "".join(f"--part\nContent-Type: {name}\n\n{text}\n" for name, text in parts.items())
    receive(send.mailbox, f"{head}{body}--part--\n".encode(), at)
