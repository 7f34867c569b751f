"""Models for grants, API keys, send policies, budget reservations, approvals and runs."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator
from django.db import models
from django.db.models.functions import Coalesce

from outreach.accounts.ids import public_id_field
from outreach.accounts.models import Actor, Member, User, WorkspaceRow
from outreach.campaigns.models import Campaign, LeadMail
from outreach.contacts.models import Contact
from outreach.contacts.searchable import AnyCaseSubstringIndex
from outreach.inbox.models import Message
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import Send
from policies.permissions import ROLE_PERMISSIONS, Capability, Flag

KEY_EXPIRY = Coalesce("key__expires_at", "first__key__expires_at")
"""In a query of grants: when the grant's key expires, if it has one that does."""


class PermissionGrant(WorkspaceRow):
    """A credential's permissions in one workspace. Its name and stop switch are on its actor."""

    public_id = public_id_field("grt")
    actor = models.OneToOneField(Actor, models.RESTRICT, related_name="grant", editable=False)
    permissions = models.JSONField(default=list, blank=True)
    pii = models.BooleanField("may see personal data", default=False)
    message_content = models.BooleanField("may see subjects and bodies", default=False)
    withheld = models.JSONField(
        default=list, editable=False, help_text="The permissions that an admin took away."
    )
    granted_by = models.ForeignKey(
        Actor,
        models.RESTRICT,
        null=True,
        editable=False,
        related_name="+",
        help_text="The member who consented. The grant never exceeds or outlasts their role.",
    )
    first = models.ForeignKey(
        "self",
        models.RESTRICT,
        null=True,
        editable=False,
        related_name="further",
        help_text="The credential's first grant. It is null in the first grant itself.",
    )
    awaits_agreement = models.BooleanField(
        default=False,
        editable=False,
        help_text="An admin of the credential's first workspace has not agreed yet.",
    )

    class Meta:
        verbose_name = "grant"

    def __str__(self) -> str:
        """Several members may connect one app, so name the one who did."""
        return f"{self.actor.name} ({self.granted_by})" if self.granted_by_id else self.actor.name

    @property
    def is_live(self) -> bool:
        if self.actor.revoked_at or self.awaits_agreement:
            return False
        return self.granted_by is None or bool(self._grantor)

    @property
    def flags(self) -> list[Flag]:
        return [flag for flag in Flag if getattr(self, flag)]

    @property
    def api_key(self) -> "ApiKey | None":
        """None for an OAuth connection."""
        return getattr(self.first or self, "key", None)

    def status_at(self, now: datetime) -> str:
        if self.awaits_agreement and not self.actor.revoked_at:
            return "pending"
        if not self.is_live:
            return "revoked"
        if (key := self.api_key) and key.expires_at and key.expires_at <= now:
            return "expired"
        return "stopped" if self.actor.stopped_at else "active"

    def of_same_credential(self) -> "models.QuerySet[PermissionGrant]":
        """This grant and the credential's others, ended ones included, oldest first."""
        first = self.first_id or self.pk
        grants = PermissionGrant.objects.filter(models.Q(pk=first) | models.Q(first=first))
        related = ("actor", "workspace", "granted_by__member__user")
        return grants.select_related(*related).order_by("pk")

    def live_grants(self) -> "list[PermissionGrant]":
        """The grants with which the credential can work now, oldest first."""
        return [grant for grant in self.of_same_credential() if grant.is_live]

    @staticmethod
    def key_expired(now: datetime) -> models.Q:
        return models.Q(key__expires_at__lte=now) | models.Q(first__key__expires_at__lte=now)

    @property
    def effective_permissions(self) -> frozenset[str]:
        if self.granted_by is None:
            return frozenset(self.permissions)
        allowed = ROLE_PERMISSIONS[member.role] if (member := self._grantor) else ()
        return frozenset(self.permissions).intersection(allowed)

    @property
    def _grantor(self) -> Member | None:
        member: Member | None = getattr(self.granted_by, "member", None)
        return member if member and member.user.is_active else None


class ApiKey(WorkspaceRow):
    """`workspace` and `grant` are its first. It works while any of its grants is live."""

    public_id = public_id_field("key")
    grant = models.OneToOneField(PermissionGrant, models.CASCADE, related_name="key")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.CharField(
        max_length=16, editable=False, help_text="The first characters of the key."
    )
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return f"{self.grant} ({self.hint}…)"

    def status_at(self, now: datetime) -> str:
        """The best status among its grants, so `revoked` means that it works nowhere."""
        statuses = {grant.status_at(now) for grant in self.grant.of_same_credential()}
        return next((s for s in ("active", "stopped", "expired") if s in statuses), "revoked")


class Applicant(models.Model):
    """An agent that has registered itself and is waiting for a person to grant it access."""

    public_id = public_id_field("apl")
    name = models.CharField(max_length=200)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=16)
    code = models.CharField(max_length=9, help_text="Shown by both the agent and the page.")
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.name

    @property
    def url(self) -> str:
        return f"{settings.API_PUBLIC_URL}/oauth/agents/{self.public_id}/"


class SendPolicy(WorkspaceRow):
    """What one grant may send without approval. Daily limits use a rolling 24 hours."""

    public_id = public_id_field("pol")
    grant = models.ForeignKey(PermissionGrant, models.CASCADE, related_name="policies")
    enabled = models.BooleanField(default=True)
    capabilities = models.JSONField(default=list)
    max_recipients_per_day = models.PositiveIntegerField(default=50)
    max_recipients_per_run = models.PositiveIntegerField(null=True, blank=True)
    max_actions_per_day = models.PositiveIntegerField(null=True, blank=True)
    mailboxes = models.ManyToManyField(
        Mailbox,
        through="PolicyMailbox",
        blank=True,
        related_name="+",
        help_text="Choose none to allow every mailbox.",
    )
    allowed_domains = models.JSONField(
        default=list, blank=True, help_text="Exact recipient domains. Leave it empty to allow any."
    )
    campaign_ids = models.JSONField(
        default=list,
        blank=True,
        help_text="The only campaigns that it covers. Leave it empty to cover all.",
    )
    allow_attachments = models.BooleanField(default=False)
    hold_flagged = models.BooleanField(
        default=False, help_text="Ask a person about mail that the content checks flag."
    )
    review_percent = models.PositiveSmallIntegerField(
        default=0,
        blank=True,
        validators=[MaxValueValidator(100)],
        help_text="The share held as spot checks. Denying one suspends the policy.",
    )
    suspended_at = models.DateTimeField(null=True, blank=True, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "send policies"

    def __str__(self) -> str:
        return f"{self.grant}: {', '.join(self.capabilities)}"

    @property
    def covered_capabilities(self) -> set[str]:
        """Its own, and `campaign.enroll` if it has `campaign.edit`."""
        edits = Capability.CAMPAIGN_EDIT in self.capabilities
        return {*self.capabilities, *([Capability.CAMPAIGN_ENROLL.value] if edits else [])}

    def covers_campaign(self, campaign_id: str) -> bool:
        """A policy that is limited to campaigns covers no single mail, whose id is empty."""
        return not self.campaign_ids or campaign_id in self.campaign_ids


class PolicyMailbox(models.Model):
    policy = models.ForeignKey(SendPolicy, models.CASCADE)
    # RESTRICT, because a policy that lost its last mailbox would allow every mailbox.
    mailbox = models.ForeignKey(Mailbox, models.RESTRICT)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["policy", "mailbox"], name="one_row_per_mailbox")
        ]

    def __str__(self) -> str:
        return str(self.mailbox)


class Reservation(WorkspaceRow):
    """The part of a grant's budget used by one action that a policy allowed."""

    grant = models.ForeignKey(PermissionGrant, models.CASCADE, related_name="+", db_index=False)
    capability = models.CharField(max_length=32)
    recipients = models.PositiveIntegerField()
    domains = models.JSONField(
        null=True,
        blank=True,
        help_text="Recipient counts by domain hash. Null is charged to every domain.",
    )
    mailbox_pks = models.JSONField(
        default=list,
        blank=True,
        help_text="The mailboxes used. An empty list is charged to every mailbox.",
    )
    counts_at = models.DateTimeField()
    send = models.ForeignKey(Send, models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["grant", "counts_at"])]

    def __str__(self) -> str:
        return f"{self.recipients} for {self.capability}"


class Approval(WorkspaceRow):
    """A request for a person's approval. It stores the send action and its digest."""

    class Status(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        DENIED = "denied"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"

    public_id = public_id_field("apr")
    grant = models.ForeignKey(PermissionGrant, models.CASCADE, related_name="approvals")
    kind = models.CharField(max_length=32)
    version = models.PositiveSmallIntegerField()
    data = models.JSONField()
    digest = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=64, db_index=True)
    idempotency_key = models.CharField(max_length=255, blank=True)
    reasons = models.JSONField(default=list)
    sandbox = models.BooleanField(default=False)
    campaign_id = models.CharField(max_length=32, blank=True, db_index=True)

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    expires_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    note = models.TextField(blank=True)
    edited_at = models.DateTimeField(
        null=True, blank=True, help_text="When a reviewer last edited it."
    )
    send = models.OneToOneField(Send, models.SET_NULL, null=True, blank=True)
    created = models.JSONField(default=dict, blank=True, help_text="The ids of what it created.")
    shown = models.JSONField(default=dict, blank=True, help_text="What the reviewer was shown.")
    original = models.JSONField(default=dict, blank=True, help_text="A mail's text before an edit.")
    facts = models.JSONField(
        default=dict, blank=True, help_text="The request's size and its hashed recipients."
    )
    spot_check_of = models.ForeignKey(
        SendPolicy, models.SET_NULL, null=True, blank=True, related_name="spot_checks"
    )

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "status", "id"]),
            models.Index(fields=["status", "expires_at"]),
            # An export and an erasure look for an address in every request.
            AnyCaseSubstringIndex(
                fields=["data", "note", "shown", "original"], name="approval_mentions"
            ),
        ]

    @property
    def url(self) -> str:
        return f"{settings.API_PUBLIC_URL}/approvals/{self.public_id}/"

    def status_at(self, now: datetime) -> str:
        """Return the status, treating an overdue request as expired even before the sweep runs."""
        if self.status == self.Status.PENDING and self.expires_at <= now:
            return self.Status.EXPIRED
        return self.status

    @classmethod
    def waiting(cls, now: datetime) -> models.Q:
        """Return a filter for requests that can still be decided, even if the sweep is late."""
        return models.Q(status=cls.Status.PENDING, expires_at__gt=now)


class MailCheck(models.Model):
    """What the content checks found in a waiting campaign request."""

    approval = models.OneToOneField(Approval, models.CASCADE, related_name="+")
    basis = models.CharField(
        max_length=64, help_text="The action's content token at the time of the check."
    )
    mail_count = models.PositiveIntegerField()
    template_flags = models.JSONField(default=list, help_text="Flags in a step's own wording.")
    kept = models.JSONField(
        default=list, help_text="The keys of the template flags that a reviewer accepted."
    )

    def __str__(self) -> str:
        return str(self.approval)

    @property
    def open_template_flags(self) -> list[dict[str, Any]]:
        return [flag for flag in self.template_flags if flag["key"] not in self.kept]


class FlaggedMail(models.Model):
    """A mail of a waiting request that has flags besides those of its template."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="+", db_index=False)
    basis = models.CharField(
        max_length=64, help_text="The content token of the check that flagged it."
    )
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="+")
    email = models.EmailField()
    step = models.PositiveSmallIntegerField(help_text="The step's number, counted from 1.")
    flags = models.JSONField()
    needs_decision = models.BooleanField(help_text="False if it is only unusual.")
    unusual = models.FloatField()
    digest = models.CharField(max_length=64, help_text="A digest of its text and its flags.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "basis", "contact", "step"], name="one_row_per_flagged_mail"
            )
        ]

    def __str__(self) -> str:
        return str(self.pk)


class OpenedMail(models.Model):
    """Records that a reviewer opened one mail of a waiting request in full."""

    approval = models.ForeignKey(Approval, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="+")
    step = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "user", "contact", "step"], name="one_row_per_opened_mail"
            )
        ]

    def __str__(self) -> str:
        return str(self.pk)


class MailDecision(WorkspaceRow):
    """A reviewer's decision on one mail of a campaign request. It takes effect on approval."""

    class Choice(models.TextChoices):
        KEPT = "kept"
        EDITED = "edited"
        LEFT_OUT = "left_out", "Left out"

    approval = models.ForeignKey(
        Approval, models.CASCADE, related_name="mail_decisions", db_index=False
    )
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="+")
    email = models.EmailField()
    step = models.PositiveSmallIntegerField(help_text="The step's number, counted from 1.")
    choice = models.CharField(max_length=8, choices=Choice)
    note = models.TextField(blank=True)
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    flags = models.JSONField(default=list, blank=True, help_text="The codes of the mail's flags.")
    flags_digest = models.CharField(
        max_length=64, blank=True, help_text="The digest of the flagged mail that was decided."
    )
    drops_recipient = models.BooleanField(
        default=False, help_text="All mails to this recipient are left out."
    )
    mail_count = models.PositiveSmallIntegerField(
        default=0, help_text="The number of mails left out with the recipient."
    )
    was_own = models.BooleanField(default=False, help_text="False if it came from a template.")
    original_subject = models.TextField(blank=True)
    original_body = models.TextField(blank=True)
    subject = models.TextField(
        blank=True, help_text="The edited subject. If empty, the step's subject is used."
    )
    body = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["approval", "contact", "step"], name="one_decision_per_mail"
            )
        ]

    def __str__(self) -> str:
        return self.choice

    def as_lead_mail(self) -> LeadMail:
        """Return the unsaved mail that carries out an edit or an omission."""
        return LeadMail(
            workspace_id=self.workspace_id,
            contact_id=self.contact_id,
            subject=self.subject,
            body=self.body,
            review=self.choice,
        )


class Answer(WorkspaceRow):
    """The message that a reply answers, and how much of the thread its sender had seen."""

    send = models.OneToOneField(Send, models.CASCADE, related_name="answer")
    message = models.ForeignKey(Message, models.CASCADE, related_name="+")
    last_seen = models.BigIntegerField(help_text="The primary key of the last message seen.")

    def __str__(self) -> str:
        return str(self.send)


class Run(WorkspaceRow):
    """A campaign created in one call. Its status is derived from the campaign and its approval."""

    public_id = public_id_field("run")
    actor = models.ForeignKey(Actor, models.RESTRICT, related_name="+", db_index=False)
    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="+")
    fingerprint = models.CharField(
        max_length=64, help_text="A hash of the request, which identifies a retry."
    )
    revision = models.PositiveIntegerField(help_text="The campaign's revision after the call.")

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "-id"]),
            models.Index(fields=["actor", "fingerprint"]),
        ]
