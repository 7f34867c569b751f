"""Which step a lead gets next, and when. `status.recompute_statuses` stores the answer."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from outreach.campaigns.models import ACTIVE_STATUSES, WAITS_FOR_MAIL, Campaign, Lead, Step


def step_after(lead: Lead, steps: Sequence[Step]) -> Step | None:
    """`steps` are the campaign's, in order and without the deleted ones."""
    return next((step for step in steps if step.position > lead.position), None)


def next_step_and_due(
    campaign: Campaign, lead: Lead, steps: Sequence[Step]
) -> tuple[int | None, datetime | None]:
    """The step's id, and its time. A lead that waits for anything but the clock has no time."""
    step = step_after(lead, steps)
    if step is None or lead.status not in (*ACTIVE_STATUSES, Lead.Status.FINISHED):
        return None, None
    if lead.reason in WAITS_FOR_MAIL:
        return step.pk, None
    if lead.status not in (Lead.Status.NEW, Lead.Status.WAITING):
        return step.pk, None
    due_at = wait_ends_at(lead, step, campaign.launched_at)
    if due_at and lead.started_position == step.position:
        timeout = step.spec.timeout_minutes
        due_at = None if timeout is None else due_at + timedelta(minutes=timeout)
    return step.pk, due_at


def wait_ends_at(lead: Lead, step: Step, launched_at: datetime | None = None) -> datetime | None:
    """Return when the lead's wait before this step is over, whatever else holds it."""
    wait = step.spec.wait(is_first=not lead.position)
    if lead.position:
        since = max(filter(None, (lead.last_sent_at, lead.progressed_at)), default=None)
    elif wait or not step.spec.is_mail:
        since = lead.progressed_at or launched_at
    else:
        since = launched_at
    return since and since + wait


def is_stale(campaign: Campaign, lead: Lead, steps: Sequence[Step]) -> bool:
    """Whether the steps have changed in a way that the lead does not reflect yet."""
    return (lead.next_step_id, lead.due_at) != next_step_and_due(campaign, lead, steps)


def may_wait_for_mail(lead: Lead, steps: Sequence[Step]) -> bool:
    """Whether a change to the steps may affect the lead's wait for a personal mail."""
    step = step_after(lead, steps)
    return lead.reason in WAITS_FOR_MAIL or bool(step and step.spec.personal)
