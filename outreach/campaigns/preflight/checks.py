"""Finds all of a campaign's problems and warnings. Messages name contacts only by id."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.db.models import Count, QuerySet
from django.db.models.functions import TruncDate

from outreach.campaigns.content.length_limits import TOO_LONG
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.content.templating import SENDER_KEYS
from outreach.campaigns.history.recipient_rules import HistoryGroup, Screening
from outreach.campaigns.leads import recipients
from outreach.campaigns.leads.recipient_summary import (
    MAX_NAMED,
    MISSING_VALUE,
    Group,
    RecipientSummary,
)
from outreach.campaigns.models import ACTIVE_STATUSES, NEEDS_MAIL, Campaign, Lead
from outreach.campaigns.preflight.address_checks import address_warnings
from outreach.campaigns.preflight.flow_checks import flow_problems, flow_warnings
from outreach.campaigns.preflight.forecast import last_mail_day
from outreach.campaigns.selectors import current_plan, needing_mail
from outreach.campaigns.sending.mailbox_limits import paces_of
from outreach.errors import Fix, Reason
from outreach.mailboxes.models import Mailbox
from outreach.outbox.reasons import MAILBOX_UNHEALTHY, SUPPRESSED

NO_OPT_OUT = Reason(
    "opt_out_missing",
    "The workspace has no postal address, which the footer of every campaign mail must show.",
    Fix(
        "Ask an admin to enter it in the workspace's settings.",
        "An admin can enter it under Workspace.",
        "/workspace/",
    ),
)
NO_STEPS = Reason(
    "no_steps",
    "The campaign has no steps.",
    Fix("Call add_campaign_step.", "Write the first mail.", "steps/new/"),
)
NO_SUBJECT = Reason(
    "no_subject",
    "The first step has no subject.",
    Fix("Give it one with update_campaign_step.", "Give it one.", "steps/"),
)
NO_OPENING_SUBJECT = Reason(
    NO_SUBJECT.code,
    "A step that can be a lead's first mail has no subject. A condition may skip those before it.",
    NO_SUBJECT.fix,
)
NO_SENDERS = Reason(
    "no_senders",
    "The campaign has no mailbox.",
    Fix("Call set_campaign_senders.", "Choose a sender.", "settings/"),
)
NO_LEADS = Reason(
    "no_leads",
    "There is nobody who could be mailed.",
    Fix("Call add_campaign_leads.", "Add leads.", "leads/"),
)
MIXED_SENDERS = Reason(
    "mixed_senders",
    "Sandbox and real mailboxes are mixed, so some leads would never get real mail.",
    Fix("Call set_campaign_senders with one kind.", "Choose senders of one kind.", "settings/"),
)
ARCHIVED = Reason(
    "archived",
    "The campaign is archived.",
    Fix("Call duplicate_campaign for a draft.", "Duplicate it for a new draft."),
)


@dataclass(frozen=True)
class Preflight:
    problems: list[Reason]
    warnings: list[Reason]
    survey: RecipientSummary
    last_mail_on: date | None
    history: list[HistoryGroup]


def preflight(
    campaign: Campaign, now: datetime, *, skip_invalid_leads: bool = False, plan: Plan | None = None
) -> Preflight:
    """Check the campaign. This reads every lead, so don't call it while holding a lock."""
    plan = plan or current_plan(campaign)
    screening = Screening(campaign, now, names=True)
    survey = RecipientSummary.of(campaign, plan, recipients.current_recipients(campaign), screening)
    return conclude(
        campaign, plan, survey, screening.known, now, skip_invalid_leads=skip_invalid_leads
    )


def conclude(
    campaign: Campaign,
    plan: Plan,
    survey: RecipientSummary,
    history: list[HistoryGroup],
    now: datetime,
    *,
    skip_invalid_leads: bool,
) -> Preflight:
    """Check the campaign, given what a pass over its leads has found."""
    mailboxes = _mailboxes(campaign, plan)
    return Preflight(
        _problems(campaign, plan, survey, mailboxes, skip_invalid_leads),
        _warnings(campaign, plan, survey, mailboxes, now, skip_invalid_leads),
        survey,
        forecast(campaign, plan, survey.joining, now),
        history,
    )


def history_warning(known: HistoryGroup) -> Reason:
    named = Group(count=known.count, contact_ids=known.contact_ids[:MAX_NAMED])
    return Reason(
        known.kind.value,
        f"These contacts {known.kind.label.lower()}: {named}.",
        Fix(
            "Call remove_campaign_leads unless they should get this campaign.",
            "Remove them unless they should get this campaign.",
            "leads/",
        ),
    )


def problems(
    campaign: Campaign, plan: Plan, survey: RecipientSummary, *, skip_invalid_leads: bool = False
) -> list[Reason]:
    """Return the problems that block sending this plan to these recipients. No lead is read."""
    return _problems(campaign, plan, survey, _mailboxes(campaign, plan), skip_invalid_leads)


def _problems(
    campaign: Campaign,
    plan: Plan,
    survey: RecipientSummary,
    mailboxes: list[Mailbox],
    skip_invalid_leads: bool,
) -> list[Reason]:
    first = [wording for spec in plan.opening_mails for wording in spec.variants_by_label.values()]
    nobody = not survey.mailable and (skip_invalid_leads or not survey.has_invalid)
    checks = {
        ARCHIVED: campaign.status == Campaign.Status.ARCHIVED,
        NO_OPT_OUT: not campaign.workspace.postal_address.strip(),
        NO_STEPS: not plan.steps,
        NO_OPENING_SUBJECT if plan.is_flow else NO_SUBJECT: any(
            wording.body and not wording.subject for wording in first
        ),
        NO_SENDERS: not mailboxes,
        MIXED_SENDERS: len({mailbox.is_sandbox for mailbox in mailboxes}) > 1,
        NO_LEADS: nobody and not campaign.is_launched and not plan.trigger,
    }
    found = [reason for reason, applies in checks.items() if applies]
    found += [_unhealthy(mailbox) for mailbox in _unusable(campaign, mailboxes)]
    found += [*_missing_sender_values(plan), *flow_problems(campaign, plan)]
    return found if skip_invalid_leads else [*found, *_invalid_leads(survey)]


def warnings(
    campaign: Campaign,
    plan: Plan,
    survey: RecipientSummary,
    now: datetime,
    *,
    skip_invalid_leads: bool = False,
) -> list[Reason]:
    return _warnings(campaign, plan, survey, _mailboxes(campaign, plan), now, skip_invalid_leads)


def _warnings(
    campaign: Campaign,
    plan: Plan,
    survey: RecipientSummary,
    mailboxes: list[Mailbox],
    now: datetime,
    skip_invalid_leads: bool,
) -> list[Reason]:
    found = list(_invalid_leads(survey)) if skip_invalid_leads else []
    if not campaign.is_launched and (unwritten := needing_mail(campaign).count()):
        message = f"{unwritten:,} of the leads have no first mail yet, and will wait for it."
        how = Fix("Call set_lead_mails.", "An agent can write them after the launch too.")
        found.append(Reason(NEEDS_MAIL, message, how))
    if survey.suppressed.count:
        message = f"These contacts are suppressed and will be skipped: {survey.suppressed}."
        found.append(Reason(SUPPRESSED.code, message, "Nothing needs doing."))
    for code, group in survey.left_out.items():
        message = f"These contacts are left out ({code.replace('_', ' ')}): {group}."
        found.append(Reason(code, message, "A workspace rule or a reviewer decided that."))
    if survey.active_elsewhere.count:
        message = f"These contacts are active in another campaign: {survey.active_elsewhere}."
        fix: str = Fix(
            "Call remove_campaign_leads unless they should get both.",
            "Remove them unless they should get both.",
            "leads/",
        )
        found.append(Reason("active_elsewhere", message, fix))
    found += [*address_warnings(campaign), *flow_warnings(plan, mailboxes)]
    unusable = _unusable(campaign, mailboxes)
    for mailbox in mailboxes:
        if not mailbox.is_active and mailbox not in unusable:
            found.append(_unhealthy(mailbox))
        if not mailbox.reads_replies:
            message = f"Mailbox {mailbox.public_id} has no IMAP, so its replies are not read."
            fix = "Connect it with IMAP, or follow-ups will reach people who have answered."
            found.append(Reason("cannot_hear_replies", message, fix))
        elif mailbox.is_reading_overdue(now):
            message = f"Mailbox {mailbox.public_id} sends only once its inbox has been read."
            found.append(
                Reason(
                    "mailbox_unread",
                    message,
                    Fix(
                        "If this lasts, call check_mailbox.",
                        "If this lasts, check the mailbox.",
                        "/mailboxes/",
                    ),
                )
            )
    return found


def forecast(campaign: Campaign, plan: Plan, joining: int, now: datetime) -> date | None:
    """Estimate the last mail's date, with `joining` extra leads and no competing campaign."""
    if plan.is_flow:  # Its dates depend on events. `simulation` answers for made-up ones.
        return None
    schedule = plan.schedule
    today = schedule.local(now)
    due = Counter({(0, today.date()): joining + campaign.count(Lead.Status.NEW)})
    under_way = campaign.leads.filter(
        status__in={*ACTIVE_STATUSES, Lead.Status.FINISHED} - {Lead.Status.NEW}
    )
    groups = under_way.values_list("position", TruncDate("last_sent_at", tzinfo=today.tzinfo))
    for position, sent_on, count in groups.annotate(count=Count("pk")):
        ahead = [(i, step) for i, step in enumerate(plan.steps) if step.is_ahead_of(position)]
        for index, step in ahead[:1]:
            due[index, sent_on + timedelta(step.spec.wait_days) if sent_on else today.date()] += (
                count
            )
    paces = paces_of(_senders(campaign, plan).filter(status=Mailbox.Status.ACTIVE), now)
    if not plan.steps or not paces or not due.total():
        return None
    return last_mail_day(
        due=+due,
        waits=[step.spec.wait_days for step in plan.steps],
        schedule=schedule,
        paces=paces,
        daily_limit=plan.daily_limit,
        now=now,
    )


def _senders(campaign: Campaign, plan: Plan) -> QuerySet[Mailbox]:
    return Mailbox.objects.filter(workspace=campaign.workspace, public_id__in=plan.mailbox_ids)


def _mailboxes(campaign: Campaign, plan: Plan) -> list[Mailbox]:
    reading = ("transport", "imap_url", "reply_to", "last_read_at")
    found = _senders(campaign, plan).only("public_id", "kind", "status", "daily_limit", *reading)
    return list(found.order_by("pk"))


def _unusable(campaign: Campaign, mailboxes: list[Mailbox]) -> list[Mailbox]:
    """Return the inactive mailboxes that block the campaign.

    A launched campaign may continue while some, but not all, of its existing senders are inactive.
    """
    broken = [mailbox for mailbox in mailboxes if not mailbox.is_active]
    if not campaign.is_launched or len(broken) in (0, len(mailboxes)):
        return broken
    own = set(campaign.senders.values_list("mailbox", flat=True))
    return [mailbox for mailbox in broken if mailbox.pk not in own]


def _unhealthy(mailbox: Mailbox) -> Reason:
    message = f"Mailbox {mailbox.public_id} is paused or must be reconnected."
    return Reason(
        MAILBOX_UNHEALTHY.code,
        message,
        Fix(MAILBOX_UNHEALTHY.fix, "Resume or reconnect it.", "/mailboxes/"),
    )


def _invalid_leads(survey: RecipientSummary) -> Iterator[Reason]:
    if survey.too_long.count:
        message = f"{TOO_LONG.message} This affects these contacts: {survey.too_long}."
        yield Reason(TOO_LONG.code, message, TOO_LONG.fix)
    for name, group in survey.missing.items():
        yield Reason(
            MISSING_VALUE,
            f"These contacts have no value for {{{{{name}}}}}: {group}.",
            Fix(
                f'Fill it in with update_contact, write {{{{{name} | default("...")}}}}, '
                "or pass skip_invalid_leads to leave them out.",
                "Fill it in by editing each contact, give the field a default in its step, "
                "or leave those leads out.",
                "leads/",
            ),
        )


def _missing_sender_values(plan: Plan) -> Iterator[Reason]:
    needed = {k: name for step in plan.steps for k, name in step.spec.required_fields.items()}
    for key in sorted(SENDER_KEYS & needed.keys()):
        if lacking := [sender.mailbox_id for sender in plan.senders if not sender.values[key]]:
            yield Reason(
                "missing_sender_value",
                f"These mailboxes have no {{{{{needed[key]}}}}}: {', '.join(lacking)}.",
                Fix(
                    "Fill it in with update_mailbox, or give the field a default.",
                    "Fill it in, or give the field a default.",
                    "/mailboxes/",
                ),
            )
