"""Models for sends and their recipients."""

from django.db import models
from django.db.models import Q

from outreach.accounts.ids import public_id_field
from outreach.accounts.models import Actor, WorkspaceRow
from outreach.mail.outgoing import Mail
from outreach.mailboxes.models import Mailbox


class State(models.TextChoices):
    QUEUED = "queued"
    CLAIMED = "claimed"
    HANDING_OVER = "handing_over"
    HELD = "held"
    SENT = "sent"
    FAILED = "failed"
    UNKNOWN = "unknown"
    CANCELLED = "cancelled"


STOPPABLE = (State.QUEUED, State.CLAIMED, State.HELD)
"""The states in which no byte of the mail has been sent."""

NEVER_LEFT = (State.FAILED, State.CANCELLED)
IN_FLIGHT = (State.CLAIMED, State.HANDING_OVER)
UNFILED = Q(sent_at__isnull=False, filed_at__isnull=True)


class Permit(WorkspaceRow):
    """The record of who allowed mail. The gate writes one for each action that adds any.

    Who allowed what never changes. Only the holder, the end and the daily limit do.
    """

    class Basis(models.TextChoices):
        POLICY = "policy"
        APPROVAL = "approval"
        PERSON = "person"

    basis = models.CharField(max_length=8, choices=Basis)
    actor = models.ForeignKey(Actor, models.RESTRICT, related_name="+", db_index=False)
    holder = models.ForeignKey(
        Actor,
        models.RESTRICT,
        related_name="+",
        db_index=False,
        help_text="Who answers for its mail: the actor, or a person who took it over.",
    )
    approver = models.ForeignKey(
        Actor, models.RESTRICT, null=True, blank=True, related_name="+", db_index=False
    )
    approval_id = models.CharField(max_length=32, blank=True)
    policy_id = models.CharField(max_length=32, blank=True)

    # For a campaign.
    campaign_id = models.CharField(max_length=32, blank=True)
    lets_in = models.BooleanField(default=False, help_text="Whether it adds or refreshes leads.")
    mailbox_pks = models.JSONField(
        default=list, blank=True, help_text="The mailboxes of its policy. Empty means any."
    )

    # For a single mail, and for the first mail to each lead that it lets in.
    daily_limit = models.PositiveIntegerField(
        null=True, blank=True, help_text="The daily limit of its policy."
    )

    # For a single mail.
    recipients = models.PositiveIntegerField(default=0)
    ends_at = models.DateTimeField(null=True, blank=True)
    end_reason = models.CharField(max_length=32, blank=True)

    class Meta:
        indexes = [models.Index(fields=["campaign_id", "holder"])]

    def __str__(self) -> str:
        return self.approval_id or self.policy_id or self.basis

    @property
    def is_held_by_person(self) -> bool:
        return self.holder.kind == Actor.Kind.PERSON

    @property
    def is_unreviewed(self) -> bool:
        """Whether only a policy stands behind it."""
        return self.basis == self.Basis.POLICY and not self.is_held_by_person


class Send(WorkspaceRow):
    """One mail exactly as it was allowed, and its delivery state."""

    class Kind(models.TextChoices):
        COMPOSE = "compose"
        REPLY = "reply"
        CAMPAIGN = "campaign"

    public_id = public_id_field("snd")
    kind = models.CharField(max_length=8, choices=Kind)
    actor = models.ForeignKey(Actor, models.RESTRICT, related_name="+", db_index=False)
    # Null only for mail that had finished before permits existed, or was rebuilt by a restore.
    permit = models.ForeignKey(Permit, models.RESTRICT, null=True, related_name="+", db_index=False)
    mailbox = models.ForeignKey(Mailbox, models.RESTRICT, related_name="+", db_index=False)
    origin = models.CharField(
        max_length=32, blank=True, help_text="The id of its campaign or thread."
    )
    entry_policy_id = models.CharField(
        max_length=32,
        blank=True,
        default="",
        db_default="",
        help_text="For a lead's first mail, the policy that let the lead in.",
    )
    message_id = models.CharField(max_length=300, unique=True)
    content = models.JSONField(help_text="The fields of the mail.")
    meant_for = models.JSONField(
        default=list, blank=True, help_text="Hashes of others whose opt-out stops it too."
    )

    once_key = models.CharField(
        max_length=128, blank=True, help_text="A unique key that prevents a duplicate send."
    )
    fingerprint = models.CharField(
        max_length=64, blank=True, help_text="A hash of the request, which identifies a retry."
    )
    idempotency_key = models.CharField(max_length=255, blank=True)

    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    reason = models.CharField(
        max_length=32, blank=True, help_text="A code that says why it is in this state."
    )
    detail = models.TextField(blank=True, help_text="What the mail server said.")
    refusal = models.CharField(
        max_length=32,
        blank=True,
        default="",
        db_default="",
        help_text="The verdict that ended it, or that a notice gave after it was sent.",
    )
    due_at = models.DateTimeField()
    not_after = models.DateTimeField(null=True, blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    claim_token = models.CharField(max_length=32, blank=True)
    claimed_at = models.DateTimeField(null=True, blank=True)
    handed_over_at = models.DateTimeField(null=True, blank=True)
    sent_at = models.DateTimeField(null=True, blank=True)
    filed_at = models.DateTimeField(
        null=True, blank=True, help_text="When it was added to a thread."
    )

    # What a member did about a failed send.
    dismissed_at = models.DateTimeField(null=True, blank=True)
    resent_at = models.DateTimeField(null=True, blank=True)
    resent_as = models.CharField(
        max_length=32, blank=True, default="", db_default="", help_text="A single mail's new send."
    )

    _parsed: tuple[dict[str, object], Mail] | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "once_key"],
                condition=~Q(once_key="") & ~Q(state__in=NEVER_LEFT),
                name="nothing_leaves_twice",
            )
        ]
        indexes = [
            models.Index(fields=["mailbox", "state", "due_at"]),
            models.Index(fields=["state", "due_at"]),
            models.Index(fields=["workspace", "-id"]),
            models.Index(fields=["workspace", "state", "-id"]),
            models.Index(fields=["actor", "-id"]),
            models.Index(fields=["actor", "fingerprint"]),
            models.Index(fields=["actor", "kind", "handed_over_at"]),
            models.Index(fields=["entry_policy_id", "handed_over_at"]),
            models.Index(fields=["idempotency_key"]),
            models.Index(fields=["origin", "state"]),
            models.Index(fields=["sent_at"], condition=UNFILED, name="unfiled_sends"),
        ]

    @property
    def mail(self) -> Mail:
        """Parsed once for as long as `content` stays the same."""
        if self._parsed is None or self._parsed[0] != self.content:
            self._parsed = dict(self.content), Mail.model_validate(self.content)
        return self._parsed[1]

    @property
    def status(self) -> str:
        """The state as callers see it. A worker's internal states are reported as queued."""
        return State.QUEUED if self.state in IN_FLIGHT else self.state


class Recipient(WorkspaceRow):
    """A send's recipient, stored as hashes so that it can be found even after erasure."""

    send = models.ForeignKey(Send, models.CASCADE, related_name="recipients")
    address_hash = models.CharField(max_length=32, db_index=True)
    domain_hash = models.CharField(max_length=32, db_index=True)

    def __str__(self) -> str:
        return self.address_hash


class Mention(models.Model):
    """Someone besides its recipients whose data a send carries, as a forward or a test does."""

    send = models.ForeignKey(Send, models.CASCADE, related_name="mentions")
    address_hash = models.CharField(max_length=32, db_index=True)

    def __str__(self) -> str:
        return self.address_hash


class Draft(WorkspaceRow):
    """A draft of a send that its provider may still hold. `drafts` finds out what became of it."""

    send = models.ForeignKey(Send, models.CASCADE, related_name="drafts")
    reference = models.TextField(help_text="An opaque reference that only the transport reads.")
    claim_token = models.CharField(max_length=32)
    check_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"Draft of {self.send}"

    @property
    def is_current(self) -> bool:
        """False if it is left over from an earlier attempt."""
        return self.claim_token == self.send.claim_token
