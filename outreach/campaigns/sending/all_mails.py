"""Renders every mail that a campaign or a request would send, for checks and for reviewers."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from outreach.campaigns.content.plan import Plan, PlannedSender
from outreach.campaigns.leads.recipients import Addressee, Chunks, current_recipients
from outreach.campaigns.models import Batch, Campaign, LeadMail
from outreach.campaigns.selectors import current_plan, own_mails
from outreach.campaigns.sending.render import NO_SENDER, render_text
from outreach.contacts.suppressions import suppressed_among
from outreach.mail.outgoing import reply_subject


@dataclass(frozen=True, slots=True)
class RenderedMail:
    """One step for one recipient, without the footer."""

    recipient: Addressee
    step: int
    """Counted from 1."""
    step_id: str
    subject: str
    body: str
    sender: PlannedSender
    own: LeadMail | None
    """None if the mail comes from the step's template."""
    template: str
    """The source of the parts that come from a template."""


def campaign_mails(campaign: Campaign, plan: Plan | None = None) -> Iterator[RenderedMail]:
    """Yield the mails that the campaign still has to send."""

    def unsuppressed() -> Chunks:
        for chunk in current_recipients(campaign):
            suppressed = suppressed_among(campaign.workspace, [each.email for each in chunk])
            yield [each for each in chunk if each.email not in suppressed]

    return render_all(campaign, plan or current_plan(campaign), unsuppressed())


def render_all(
    campaign: Campaign,
    plan: Plan,
    chunks: Chunks,
    *,
    batch: Batch | None = None,
    steps: Collection[int] | None = None,
    mailbox_id: str = "",
) -> Iterator[RenderedMail]:
    """Yield each recipient's coming mails in order, from that sender or else the first.

    The mails staged in `batch` replace those in effect. `steps` limits it to those numbers. A mail
    that is not written yet, lacks a value or is too long is never sent, so it is left out.
    """
    first = plan.senders[0] if plan.senders else NO_SENDER
    sender = next((each for each in plan.senders if each.mailbox_id == mailbox_id), first)
    for chunk in chunks:
        written = own_mails(campaign, [recipient.contact_pk for recipient in chunk], batch)
        for recipient in chunk:
            subject = ""
            for index, step in enumerate(plan.steps):
                if not step.spec.is_mail:
                    continue
                own = written[recipient.contact_pk].get(step.step_id)
                text = render_text(campaign, plan, index, recipient, sender, own)
                subject = text.subject or (subject and reply_subject(subject))
                wanted = step.is_ahead_of(recipient.position) and (
                    steps is None or index + 1 in steps
                )
                if wanted and not (text.needs_mail or text.missing or text.too_long):
                    yield RenderedMail(
                        recipient=recipient,
                        step=index + 1,
                        step_id=step.step_id,
                        subject=subject,
                        body=text.body,
                        sender=sender,
                        own=own,
                        template=text.template,
                    )
