"""Putting due steps into the outbox."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, partial

from django.db.models import prefetch_related_objects

from outreach.campaigns.content.length_limits import TOO_LONG
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.flows.due_steps import Judge
from outreach.campaigns.flows.step_rules import Verdict
from outreach.campaigns.leads.next_step import is_stale
from outreach.campaigns.leads.recipient_summary import MISSING_VALUE
from outreach.campaigns.leads.recipients import Addressee
from outreach.campaigns.leads.status import Decisions, recompute_statuses, waits_for_mail
from outreach.campaigns.locks import locked
from outreach.campaigns.models import Campaign, Lead, Sender, Step, StepSend
from outreach.campaigns.permits.check import PermitCheck
from outreach.campaigns.responses.held_leads import hold_lead
from outreach.campaigns.responses.unsubscribe_tokens import link, token_for
from outreach.campaigns.selectors import plan_with, sending_campaigns
from outreach.campaigns.sending.due_leads import STEPS_AND_HOLDS, Due, Pick
from outreach.campaigns.sending.mailbox_limits import MailboxUsage, usage_of
from outreach.campaigns.sending.policy_limits import Counted
from outreach.campaigns.sending.render import render_step
from outreach.campaigns.sending.steps_lost_in_restore import LostMails, fingerprint_of
from outreach.contacts.reply_records import records_among
from outreach.contacts.suppressions import suppressed_among
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import Send
from outreach.outbox.notify_worker import notify_worker
from outreach.outbox.queueing import new_send, queue_each_once
from outreach.outbox.reasons import SUPPRESSED
from outreach.outbox.selectors import attempts_made

ALREADY_MAILED = "already_mailed"
Picker = Callable[[Due], list[Pick]]


def enqueue_due_steps(
    campaign: Campaign, picker: Picker, mailbox_pks: set[int], counted: Counted, now: datetime
) -> dict[int, MailboxUsage]:
    """Queue one round of due mail from these mailboxes, rechecking everything under the locks.

    Returns their usage afterwards.
    """
    with locked(campaign):
        if not sending_campaigns().filter(pk=campaign.pk).exists():
            return {}
        senders = {s.mailbox_id: s for s in campaign.senders.filter(mailbox__in=mailbox_pks)}
        mailboxes = Mailbox.objects.filter(pk__in=senders).select_for_update(no_key=True)
        usages = usage_of(list(mailboxes.order_by("pk").values_list("pk", flat=True)), now)
        for pk, sender in senders.items():
            sender.mailbox = usages[pk].mailbox
            sender.mailbox.workspace = campaign.workspace
        prefetch_related_objects([campaign], STEPS_AND_HOLDS)
        plan = plan_with(campaign, senders.values())
        if picks := picker(Due(campaign, plan, list(usages.values()), now, counted, lock=True)):
            for queued in _queue(campaign, plan, picks, senders, now):
                usages[queued.mailbox_id] = usages[queued.mailbox_id].after(queued)
    return usages


def _queue(
    campaign: Campaign, plan: Plan, picks: list[Pick], senders: dict[int, Sender], now: datetime
) -> list[StepSend]:
    workspace = campaign.workspace
    leads = Lead.objects.select_related("contact").in_bulk([pick.lead_pk for pick in picks])
    prefetch_related_objects([lead for lead in leads.values() if lead.last_send_id], "last_send")
    steps = campaign.live_steps
    planned = {sender.mailbox_id: sender for sender in plan.senders}
    open_until = cache(partial(plan.schedule.open_until, now))
    addresses = [lead.email for lead in leads.values()]
    suppressed = suppressed_among(workspace, addresses)
    held = records_among(workspace, addresses)
    attempts = attempts_made(workspace, addresses)
    lost = LostMails(campaign, addresses)
    permits = PermitCheck(campaign, leads.values())
    waits = waits_for_mail(campaign, list(leads.values()), steps)
    judge = Judge(plan, leads.values()) if plan.is_flow else None
    allowed = []
    decided: Decisions = {}
    for pick in picks:
        lead, sender = leads[pick.lead_pk], senders[pick.mailbox_pk]
        if is_stale(campaign, lead, steps) or lead.email in waits:
            continue  # Its wait has changed. It is rescheduled below.
        if judge and judge.decide(lead, steps[pick.step_index], now) != Verdict.SEND:
            continue
        step = plan.steps[pick.step_index]
        own = permits.own_mails[lead.contact_id or 0].get(step.step_id)
        fingerprint = fingerprint_of(campaign, lead.email, step.spec, own)
        letter = render_step(
            campaign,
            plan,
            pick.step_index,
            Addressee.of_lead(lead),
            planned[sender.mailbox.public_id],
            own=own,
            previous=lead.last_send.mail if lead.last_send else None,
            previous_id=lead.last_send.message_id if lead.last_send else "",
            unsubscribe_url=link(token_for(workspace, lead.public_id, lead.email)),
        )
        permit = permits.permit_for(lead, steps[pick.step_index], sender)
        if lead.email in suppressed:
            decided[lead.email] = Lead.Status.SKIPPED, SUPPRESSED.code
        elif letter.missing or not (letter.mail.subject or lead.position):
            decided[lead.email] = Lead.Status.SKIPPED, MISSING_VALUE
        elif letter.too_long:
            decided[lead.email] = Lead.Status.SKIPPED, TOO_LONG.code
        elif lost.may_repeat(lead.email, fingerprint):
            decided[lead.email] = Lead.Status.SKIPPED, ALREADY_MAILED
        elif hold_lead(campaign, lead, held.get(lead.email, []), permit, now):
            continue
        elif permit is None:
            lead.lacks_permit = True
        else:
            once_key = f"{step.step_id}:{workspace.keyed_hash(letter.mail.to)}"
            once_key += f":{lead.entry}" if lead.entry > 1 else ""
            send = new_send(
                letter.mail,
                sender.mailbox,
                permit,
                Send.Kind.CAMPAIGN,
                now,
                not_after=open_until(lead.timezone),
                origin=campaign.public_id,
                entry_policy_id=pick.policy_id,
                once_key=once_key,
                fingerprint=fingerprint,
                # Carry attempts over from the last window, because one is too short to use them up.
                attempts=attempts.get(once_key, 0),
            )
            allowed.append((send, lead, steps[pick.step_index], letter.variant))
    queued = _store(campaign, allowed, decided, now)
    recompute_statuses(campaign, list(leads.values()), now, decided)
    return queued


def _store(
    campaign: Campaign,
    allowed: list[tuple[Send, Lead, Step, str]],
    decided: Decisions,
    now: datetime,
) -> list[StepSend]:
    """Queue each step, unless its address already got it in this entry.

    After an erasure or a restore, the lead itself may not show that.
    """
    stored = {send.public_id for send in queue_each_once([send for send, *_ in allowed])}
    queued = []
    for send, lead, step, variant in allowed:
        if send.public_id not in stored:
            decided[lead.email] = Lead.Status.SKIPPED, ALREADY_MAILED
            continue
        assert send.not_after
        lead.in_outbox, campaign.last_queued_at = True, now
        queued.append(
            StepSend(
                workspace=campaign.workspace,
                created_at=now,
                send=send,
                campaign=campaign,
                step=step,
                variant=variant,
                lead=lead,
                mailbox=send.mailbox,
                counts_at=send.not_after,
            )
        )
    # One task a mailbox. One for each mail would delay the sweeps until they expire.
    for mailbox_pk in {step_send.mailbox_id for step_send in queued}:
        notify_worker(mailbox_pk)
    return StepSend.objects.bulk_create(queued)
