"""Holds unsent single mails when the key, policy or person that allowed them ends.

The outbox checks the same permits just before a mail leaves. These functions hold the mail
earlier, so that people see it in time. Campaigns go on until someone pauses them.
"""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from outreach.accounts.models import Actor
from outreach.campaigns.models import Campaign
from outreach.errors import Reason
from outreach.events.audit import SYSTEM
from outreach.outbox import reasons
from outreach.outbox.cancel_and_hold import stop_sends
from outreach.outbox.models import STOPPABLE, Permit, Send, State
from outreach.outbox.permits import approver_is_gone
from policies.actions.kinds import action_of
from policies.actions.permits import key_expiry, mail_terms
from policies.gate.policy_matching import covers_addresses
from policies.models import Approval, PermissionGrant, SendPolicy
from policies.permissions import Capability
from policies.review import approvals

CHUNK = 500


@dataclass(frozen=True)
class LeftBehind:
    """What an ended key, policy or membership had allowed and has not been sent yet."""

    held: int
    campaigns: list[Campaign]
    """The active campaigns in which it holds a permit."""

    @classmethod
    def by_policy(cls, policy: SendPolicy) -> "LeftBehind":
        permits = Permit.objects.filter(holder=policy.grant.actor_id, policy_id=policy.public_id)
        return cls._of(policy.workspace_id, permits)

    @classmethod
    def by_actor(cls, actor: Actor) -> "LeftBehind":
        permits = Permit.objects.filter(Q(holder=actor) | Q(approver=actor))
        return cls._of(actor.workspace_id, permits)

    @classmethod
    def _of(cls, workspace_pk: int, permits: QuerySet[Permit]) -> "LeftBehind":
        held = unsent_single_mails().filter(workspace=workspace_pk, state=State.HELD)
        active = Campaign.objects.filter(workspace=workspace_pk, status=Campaign.Status.ACTIVE)
        theirs = permits.filter(campaign_id__in=active.values("public_id")).values("campaign_id")
        return cls(
            held=held.filter(Exists(permits.filter(pk=OuterRef("permit")))).count(),
            campaigns=list(active.filter(public_id__in=theirs).order_by("pk")),
        )


def unsent_single_mails() -> QuerySet[Send]:
    """Include mail that is being handed over, because the server may still defer it."""
    unsent = Send.objects.filter(state__in=(*STOPPABLE, State.HANDING_OVER))
    return unsent.exclude(kind=Send.Kind.CAMPAIGN)


def end_permits(sends: QuerySet[Send], reason: Reason, now: datetime) -> None:
    """End the permits of these single mails, and hold the mails."""
    Permit.objects.filter(pk__in=sends.values("permit")).update(ends_at=now, end_reason=reason.code)
    _hold(sends, reason)


def follow_policy(policy: SendPolicy, now: datetime) -> None:
    """Apply a saved policy to the mail that it allowed, and hold what it no longer covers."""
    actor = policy.grant.actor
    sends = unsent_single_mails().filter(permit__policy_id=policy.public_id)
    standing = sends.exclude(permit__ends_at__lte=now)
    terms = mail_terms(policy, key_expiry(actor))
    Permit.objects.filter(pk__in=standing.values("permit")).update(**terms)
    campaigns = Campaign.objects.filter(workspace=policy.workspace_id).values("public_id")
    Permit.objects.filter(
        campaign_id__in=campaigns, policy_id=policy.public_id, daily_limit__isnull=False
    ).update(daily_limit=policy.max_recipients_per_day)
    mailbox_pks = set(policy.policymailbox_set.values_list("mailbox", flat=True))
    lost = [send.pk for send in standing.iterator() if not _covers(policy, mailbox_pks, send)]
    for start in range(0, len(lost), CHUNK):
        end_permits(
            Send.objects.filter(pk__in=lost[start : start + CHUNK]), reasons.POLICY_ENDED, now
        )
    _hold_ended(sends, now)


def _covers(policy: SendPolicy, mailbox_pks: set[int], send: Send) -> bool:
    recipients = send.mail.recipients
    capability = (
        Capability.INBOX_REPLY if send.kind == Send.Kind.REPLY else Capability.EMAIL_COMPOSE
    )
    return (
        policy.enabled
        and capability in policy.capabilities
        and not policy.campaign_ids
        and (not mailbox_pks or send.mailbox_id in mailbox_pks)
        and covers_addresses(policy, recipients)
        and (policy.allow_attachments or not send.mail.attachments)
        and len(recipients) <= policy.max_recipients_per_day
    )


def hold_lapsed_mail(now: datetime) -> None:
    """Hold single mails whose permit has ended or whose approver may no longer approve."""
    sends = unsent_single_mails()
    _hold(sends.filter(approver_is_gone()), reasons.APPROVER_GONE)
    _hold_ended(sends, now)


def _hold_ended(sends: QuerySet[Send], now: datetime) -> None:
    for reason in (reasons.KEY_EXPIRED, reasons.POLICY_ENDED):
        _hold(sends.filter(permit__ends_at__lte=now, permit__end_reason=reason.code), reason)


def withdraw_requests_of_expired_keys(now: datetime) -> None:
    pending = Approval.objects.filter(status=Approval.Status.PENDING)
    expired = PermissionGrant.objects.filter(PermissionGrant.key_expired(now))
    for approval in pending.filter(grant__in=expired):
        if not action_of(approval).asked_by_system:
            approvals.withdraw(approval, SYSTEM, now, note="The key that asked has expired.")


def _hold(sends: QuerySet[Send], reason: Reason) -> None:
    """Leave alone mail that already waits for a person's release, so that no event repeats."""
    waiting = Q(state=State.HELD, reason__in=[each.code for each in reasons.RELEASABLE])
    stop_sends(sends.exclude(waiting), State.HELD, reason)
