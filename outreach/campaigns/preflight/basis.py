"""What a stored preflight rests on. It is dropped when this token changes."""

from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, Sum

from outreach.accounts.ids import digest_of
from outreach.accounts.playbook import rules_of
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.history import recipient_rules
from outreach.campaigns.models import Batch, Campaign, Lead
from outreach.contacts.models import MAY_OPT_OUT, UNSEEN, ReplyRecord, Sharing, Suppression


def basis_of(campaign: Campaign, plan: Plan, now: datetime) -> str:
    """Return the token.

    It leaves out what mail does in other campaigns, and in this one while it runs. That changes
    faster than a check can finish, so a result expires instead.
    """
    workspace = campaign.workspace
    rules = recipient_rules.rules_of(workspace)
    sides = Sharing.objects.filter(workspace=workspace).order_by("pk")
    shared = list(sides.values_list("partner", "status", "kept_up_to", "keeps_manual"))
    listed = Suppression.objects.filter(workspace__in=[workspace.pk, *(s[0] for s in shared)])
    parts = [
        [campaign.status, campaign.count(Lead.Status.REMOVED), plan.digest],
        [repr(rules_of(workspace)), rules.leave_out, rules.max_per_company, shared],
        _extent(campaign.mails.filter(batch=None)),
        _extent(campaign.batches.filter(state=Batch.State.ADMITTED)),
        _extent(listed.filter(cause=Suppression.Cause.MANUAL)),
    ]
    if campaign.status != Campaign.Status.ACTIVE:
        parts += [campaign.lead_counts, *_responses(campaign, listed, now)]
    if not campaign.is_launched:
        parts += [campaign.revision, _edits_of_contacts(campaign)]
    return workspace.keyed_hash(digest_of(parts))


def _responses(campaign: Campaign, listed: QuerySet[Suppression], now: datetime) -> list[object]:
    """Return what the campaign's people have said, in answer to any mail.

    Finding them among all who ever answered is slow. Old answers seldom change, so they count
    whoever gave them.
    """
    recent = Q(created_at__gte=datetime.combine(now.date() - timedelta(1), time(), UTC))
    theirs = listed.filter(recent, Exists(campaign.leads.filter(email=OuterRef("value"))))
    replies = ReplyRecord.objects.filter(workspace=campaign.workspace)
    said = replies.filter(
        recent | MAY_OPT_OUT | UNSEEN, Exists(campaign.leads.filter(email=OuterRef("email")))
    )
    old_intents = replies.exclude(recent).values_list("intent").annotate(Count("pk"), Sum("pk"))
    return [
        _extent(theirs),
        _extent(listed.exclude(recent)),
        list(said.order_by("pk").values_list("pk", "intent", "may_opt_out", "is_unseen")),
        [(intent, count, int(keys)) for intent, count, keys in old_intents.order_by("intent")],
    ]


def _edits_of_contacts(campaign: Campaign) -> object:
    """A draft follows its contacts, so count how often they have been edited."""
    edited = campaign.leads.filter(contact__revision__gt=0)
    return edited.aggregate(edits=Sum("contact__revision"))


def _extent(rows: QuerySet[Any]) -> object:
    """Return a value that changes when a row is added, replaced or deleted."""
    return rows.aggregate(count=Count("pk"), last=Max("pk"))
