"""Pauses a campaign when its rates of bounces or complaints are too high, or its key is revoked."""

from datetime import datetime, timedelta

from django.db.models import Count, Exists, OuterRef

from outreach.campaigns.lifecycle.pause import Status, set_paused
from outreach.campaigns.locks import locked
from outreach.campaigns.models import Campaign, Mark
from outreach.events.audit import SYSTEM
from outreach.outbox.permits import halted_permits

RATE_PERIOD = timedelta(days=7)
MIN_SENDS = 50
MAX_RATES = {
    Mark.Kind.HARD_BOUNCE: (0.05, "bounce_rate", "bounced", "Clean the list"),
    Mark.Kind.COMPLAINT: (0.003, "complaint_rate", "drew a complaint", "Review the list and copy"),
}


def pause_revoked() -> None:
    """Pause active campaigns that were launched or changed by a credential that is now revoked."""
    revoked = halted_permits(OuterRef("public_id")).exclude(holder__revoked_at=None)
    orphaned = Campaign.objects.filter(Exists(revoked), status=Status.ACTIVE)
    for campaign in orphaned.all():
        with locked(campaign):
            if orphaned.filter(pk=campaign.pk).exists():
                reason = "A credential that launched or changed it was revoked. Review and resume."
                set_paused(campaign, SYSTEM, "grant_revoked", reason)


def pause_if_rates_exceeded(campaign: Campaign, now: datetime) -> None:
    """Pause the locked campaign if its recent bounce or complaint rate is too high."""
    if campaign.status not in (Status.ACTIVE, Status.PAUSED):
        return
    since = max(now - RATE_PERIOD, campaign.resumed_at or now)
    marks = campaign.marks.filter(
        kind__in=MAX_RATES, created_at__gte=since, step_send__counts_at__range=(since, now)
    )
    counts = dict(marks.values_list("kind").annotate(Count("step_send", distinct=True)))
    for kind, (limit, code, what, fix) in MAX_RATES.items():
        if not (bad := counts.get(kind)):
            continue
        sent = campaign.sends.filter(counts_at__range=(since, now)).count()
        if sent >= MIN_SENDS and bad / sent > limit:
            reason = (
                f"{bad:,} of its last {sent:,} mails {what} ({bad / sent:.1%}; the limit is "
                f"{limit:.1%}). {fix} before resuming."
            )
            set_paused(campaign, SYSTEM, code, reason)
