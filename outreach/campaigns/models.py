"""Models for campaigns, steps, senders, leads, staged batches, marks and daily counts."""

from functools import cached_property

from django.db import models

from outreach.accounts.ids import public_id_field
from outreach.accounts.models import Workspace, WorkspaceRow
from outreach.campaigns.content.schedule import Schedule
from outreach.campaigns.content.steps_and_variants import StepSpec
from outreach.contacts.models import Contact, TrackedEvent
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import Permit, Send


def _permit_field(help_text: str) -> "models.ForeignKey[Permit | None, Permit | None]":
    return models.ForeignKey(
        Permit,
        models.RESTRICT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        help_text=help_text,
    )


def _event_field(help_text: str) -> "models.ForeignKey[TrackedEvent | None, TrackedEvent | None]":
    """Erasure deletes a contact's leads with their events, so it needs no constraint or index."""
    return models.ForeignKey(
        TrackedEvent,
        models.DO_NOTHING,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text=help_text,
    )


class Campaign(WorkspaceRow):
    """A campaign. Its row is also the lock for its steps and leads: see `locks.locked`."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        ACTIVE = "active"
        PAUSED = "paused"
        COMPLETED = "completed"
        ARCHIVED = "archived"

    public_id = public_id_field("cmp")
    name = models.CharField(max_length=200)
    status = models.CharField(max_length=16, choices=Status, default=Status.DRAFT)
    pause_code = models.CharField(max_length=32, blank=True)
    pause_reason = models.TextField(blank=True)
    paused_by = models.CharField(max_length=32, blank=True)
    revision = models.PositiveIntegerField(
        default=0, help_text="Increases with each edit of the draft."
    )

    window = models.JSONField(help_text="The fields of the schedule.")
    daily_limit = models.PositiveIntegerField(null=True, blank=True)
    stop_on_reply = models.BooleanField(default=True)
    stop_company_on_reply = models.BooleanField(default=False)

    trigger = models.JSONField(null=True, blank=True, help_text="The fields of the trigger.")
    reentry = models.JSONField(null=True, blank=True)
    exit_on = models.JSONField(
        null=True, blank=True, help_text="The names of the events that end a lead's sequence."
    )
    listens_to = models.JSONField(
        null=True, blank=True, help_text="The names of all events in its plan, if there are any."
    )
    trigger_permit = _permit_field(
        "The standing permit that leads carry when the trigger lets them in."
    )
    limit_reached_at = models.DateTimeField(
        null=True, blank=True, help_text="When staff were last told that leads wait for entry."
    )

    launched_at = models.DateTimeField(null=True, blank=True)
    resumed_at = models.DateTimeField(
        null=True, blank=True, help_text="Bounce and complaint rates are counted from this time."
    )

    reschedule_after = models.BigIntegerField(
        null=True, blank=True, help_text="Leads with a higher id may not reflect the steps yet."
    )
    timezones = models.JSONField(default=list, help_text="The time zones of its leads.")
    lead_counts = models.JSONField(default=dict, help_text="The number of leads in each status.")
    answer_counts = models.JSONField(
        default=dict, help_text="The number of leads with each kind of mark."
    )
    sent_count = models.PositiveIntegerField(default=0)
    last_queued_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "-id"]),
            models.Index(fields=["workspace", "status", "-id"]),
            models.Index(fields=["status"]),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def schedule(self) -> Schedule:
        return Schedule.model_validate(self.window)

    @property
    def live_steps(self) -> list["Step"]:
        """Costs no query if the steps have been prefetched, as the scheduler's are."""
        live = (step for step in self.steps.all() if not step.deleted)
        return sorted(live, key=lambda step: step.position)

    @property
    def is_launched(self) -> bool:
        return self.launched_at is not None

    @property
    def has_held_mail(self) -> bool:
        return self.leads.filter(lacks_permit=True).exists()

    @property
    def has_waiting_entries(self) -> bool:
        waiting = self.leads.filter(pending_event__isnull=False, in_outbox=False)
        return bool(self.trigger) and waiting.order_by("pending_event_id").first() is not None

    @property
    def lead_count(self) -> int:
        return sum(self.lead_counts.values()) - self.count(Lead.Status.REMOVED)

    @property
    def bounce_count(self) -> int:
        kinds = (Mark.Kind.HARD_BOUNCE, Mark.Kind.BLOCKED)
        return sum(self.answer_counts.get(kind, 0) for kind in kinds)

    def count(self, *statuses: str) -> int:
        return sum(self.lead_counts.get(status, 0) for status in statuses)


class Step(WorkspaceRow):
    """A step. After launch it keeps its position and is only soft-deleted, for the statistics."""

    public_id = public_id_field("stp")
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="steps")
    position = models.PositiveSmallIntegerField()
    content = models.JSONField(help_text="The fields of the step and its variants.")
    permits = models.JSONField(
        default=dict,
        blank=True,
        help_text="Maps the digest of each subject and body to its permit.",
    )
    deleted = models.BooleanField(default=False)

    @cached_property
    def spec(self) -> StepSpec:
        return StepSpec.model_validate(self.content)


class StepHold(WorkspaceRow):
    """Stops a step from sending while a change to it awaits approval."""

    step = models.ForeignKey(Step, models.CASCADE, related_name="holds")
    cause = models.CharField(max_length=32, db_index=True)

    def __str__(self) -> str:
        return self.cause


class Sender(WorkspaceRow):
    """A campaign's mailbox, with the sender name and signature that the gate allowed."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="senders")
    mailbox = models.ForeignKey(Mailbox, models.RESTRICT, related_name="+")
    name = models.CharField(max_length=200, blank=True)
    signature = models.TextField(blank=True)
    permit = _permit_field("The permit that wrote it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "mailbox"], name="one_sender_per_mailbox")
        ]

    def __str__(self) -> str:
        return str(self.mailbox)


class Lead(WorkspaceRow):
    """An address in a campaign, with the template values that the gate allowed."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        NEW = "new"
        SENDING = "sending"
        WAITING = "waiting"
        PAUSED = "paused"
        FINISHED = "finished"
        REPLIED = "replied"
        OPTED_OUT = "opted_out"
        BOUNCED = "bounced"
        STOPPED = "stopped"
        SKIPPED = "skipped"
        FAILED = "failed"
        REMOVED = "removed"

    class Outcome(models.TextChoices):
        INTERESTED = "interested"
        MEETING = "meeting"
        WON = "won"
        LOST = "lost"

    public_id = public_id_field("led")
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="leads", db_index=False)
    contact = models.ForeignKey(Contact, models.SET_NULL, null=True, related_name="leads")
    email = models.EmailField()
    domain = models.CharField(max_length=254)
    timezone = models.CharField(max_length=64, blank=True)
    values = models.JSONField(default=dict, help_text="Template values; empty in a draft.")
    permit = _permit_field("The permit that wrote its values.")
    lacks_permit = models.BooleanField(
        default=False, db_default=False, help_text="Its next mail is held."
    )

    status = models.CharField(max_length=16, choices=Status, default=Status.DRAFT)
    reason = models.CharField(
        max_length=32, blank=True, help_text="A code that says why it has this status."
    )
    outcome = models.CharField(max_length=16, choices=Outcome, blank=True)
    paused_until = models.DateTimeField(null=True, blank=True)
    in_outbox = models.BooleanField(default=False)

    mailbox = models.ForeignKey(
        Mailbox, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    position = models.PositiveSmallIntegerField(
        default=0, help_text="The position of the last completed step."
    )
    last_send = models.ForeignKey(Send, models.SET_NULL, null=True, related_name="+")
    last_sent_at = models.DateTimeField(null=True, blank=True)
    next_step = models.ForeignKey(
        Step, models.SET_NULL, null=True, blank=True, related_name="+", db_index=False
    )
    due_at = models.DateTimeField(null=True, blank=True, help_text="When the next step may go.")
    acts_at = models.DateTimeField(
        null=True, blank=True, help_text="The same as due_at, if the next step sends no mail."
    )
    progressed_at = models.DateTimeField(
        null=True, blank=True, help_text="When it entered, or last passed a step without a mail."
    )
    started_position = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="The position of the step whose wait or call has begun."
    )
    answer = models.JSONField(null=True, blank=True, help_text="The values that an app answered.")

    entry = models.PositiveIntegerField(
        default=1,
        db_default=1,
        help_text="Counts its entries into the campaign. It is 0 before the first.",
    )
    trigger_event = _event_field("The event that started this entry.")
    pending_event = _event_field(
        "The event that starts its next entry, when the trigger's rate allows."
    )
    has_unreviewed_values = models.BooleanField(
        default=False,
        db_default=False,
        help_text="A trigger set its values, so no reviewer has seen them.",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["email", "campaign"], name="one_lead_per_address")
        ]
        indexes = [
            models.Index(fields=["campaign", "id"]),
            models.Index(fields=["campaign", "status", "id"]),
            models.Index(fields=["domain", "campaign"]),
            # Partial, so that a search for follow-ups without a mailbox does not read every new
            # lead.
            models.Index(
                fields=["mailbox"], condition=models.Q(mailbox__isnull=False), name="pinned_leads"
            ),
            models.Index(
                fields=["campaign"], condition=models.Q(lacks_permit=True), name="held_leads"
            ),
            models.Index(
                fields=["campaign", "outcome"],
                condition=models.Q(outcome__gt=""),
                name="leads_with_outcome",
            ),
            models.Index(fields=["paused_until"], name="leads_to_wake"),
            models.Index(
                fields=["campaign", "acts_at"],
                condition=models.Q(acts_at__isnull=False),
                name="acting_leads",
            ),
            models.Index(
                fields=["campaign", "pending_event"],
                condition=models.Q(pending_event__isnull=False),
                name="leads_awaiting_entry",
            ),
            models.Index(
                fields=["next_step", "status", "timezone", "mailbox", "due_at", "id"],
                name="due_leads",
            ),
        ]


ACTIVE_STATUSES = (Lead.Status.NEW, Lead.Status.SENDING, Lead.Status.WAITING, Lead.Status.PAUSED)
"""The statuses of leads that still have mail to come."""

EXCLUDED_STATUSES = (Lead.Status.DRAFT, Lead.Status.SKIPPED, Lead.Status.REMOVED)
"""The statuses of leads that can be activated only through the gate."""

AWAITING_ENTRY = "awaiting_entry"
NEEDS_MAIL = "needs_mail"
MAIL_IN_REVIEW = "mail_in_review"
WAITS_FOR_MAIL = (NEEDS_MAIL, MAIL_IN_REVIEW)
"""The reasons of a lead whose next mail is not written yet, or awaits approval."""


class Entry(models.Model):
    """One entry on a trigger. It outlives erasure, so the rate and the re-entry rule still hold."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="entries", db_index=False)
    address_hash = models.CharField(max_length=32)
    at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "entries"
        indexes = [
            models.Index(fields=["campaign", "at"]),
            models.Index(fields=["address_hash", "campaign", "at"]),
        ]

    def __str__(self) -> str:
        return str(self.pk)


class AppCall(models.Model):
    """A call of an `app_action` step that has not succeeded or been given up yet."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+", db_index=False)
    lead = models.ForeignKey(Lead, models.CASCADE, related_name="+")
    step = models.ForeignKey(Step, models.CASCADE, related_name="+", db_index=False)
    entry = models.PositiveIntegerField()
    webhook_id = models.CharField(max_length=64)
    due_at = models.DateTimeField()
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["webhook_id", "due_at"]), models.Index(fields=["due_at"])]

    def __str__(self) -> str:
        return str(self.pk)


class Removal(models.Model):
    """Remembers a contact who was removed from a draft or a request, which keeps no lead."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+", db_index=False)
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["campaign", "contact"], name="one_removal_per_contact")
        ]

    def __str__(self) -> str:
        return str(self.pk)


class CoveredAddress(models.Model):
    """An address that a permit was charged or approved for, besides the leads that point to it."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+", db_index=False)
    permit = models.ForeignKey(Permit, models.CASCADE, related_name="+", db_index=False)
    email = models.EmailField()

    class Meta:
        verbose_name_plural = "covered addresses"
        constraints = [
            models.UniqueConstraint(fields=["email", "permit"], name="one_row_per_covered_address")
        ]

    def __str__(self) -> str:
        return str(self.pk)


class Batch(WorkspaceRow):
    """Recipients staged for the gate. They become leads only after the batch is switched on."""

    class State(models.TextChoices):
        STAGED = "staged"
        ON = "on"
        ADMITTED = "admitted"
        DISCARDED = "discarded"
        DROPPED = "dropped"

    public_id = public_id_field("bat")
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="batches")
    state = models.CharField(max_length=16, choices=State, default=State.STAGED)
    findings = models.JSONField(default=dict, help_text="The fields of its recipient summary.")
    permit = _permit_field("Set when it is switched on.")
    expires_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = "batches"
        indexes = [models.Index(fields=["state", "expires_at"])]


class StagedLead(WorkspaceRow):
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="rows", db_index=False)
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="+")
    email = models.EmailField(db_index=True)
    domain = models.CharField(max_length=254)
    timezone = models.CharField(max_length=64, blank=True)
    values = models.JSONField()
    change_mailbox = models.BooleanField(default=False)
    skip = models.CharField(max_length=32, blank=True, help_text="Why it will get no mail.")

    class Meta:
        indexes = [models.Index(fields=["batch", "id"])]


class LeadMail(WorkspaceRow):
    """A mail written for one lead, which replaces a step's template.

    It belongs to the contact, because a draft's lead is replaced when its address changes.
    """

    class Review(models.TextChoices):
        EDITED = "edited"
        LEFT_OUT = "left_out"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="mails", db_index=False)
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="+")
    step = models.ForeignKey(Step, models.CASCADE, related_name="+")
    batch = models.ForeignKey(
        Batch,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="mails",
        db_index=False,
        help_text="Set until the gate allows it.",
    )
    subject = models.TextField(blank=True, help_text="If empty, the step's subject is used.")
    body = models.TextField(blank=True)
    rationale = models.TextField(blank=True, help_text="The writer's note to the reviewer.")
    review = models.CharField(
        max_length=8, choices=Review, blank=True, help_text="What a reviewer did to it."
    )
    permit = _permit_field("The permit that wrote it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["contact", "step"],
                condition=models.Q(batch=None),
                name="one_mail_per_lead_and_step",
            )
        ]
        indexes = [
            models.Index(
                fields=["batch", "contact"],
                condition=models.Q(batch__isnull=False),
                name="staged_mails",
            )
        ]

    @property
    def is_left_out(self) -> bool:
        """If so, the lead gets neither this text nor the template, and waits for another mail."""
        return self.review == self.Review.LEFT_OUT

    @property
    def wording(self) -> tuple[str, str, str]:
        return self.subject, self.body, self.rationale


class StepSend(WorkspaceRow):
    """Links a send to its step and lead, for limits and statistics. Deleted if it is cancelled."""

    class State(models.TextChoices):
        PENDING = "pending"
        UNKNOWN = "unknown"
        SENT = "sent"
        FAILED = "failed"

    send = models.OneToOneField(Send, models.RESTRICT, related_name="step_send")
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="sends", db_index=False)
    step = models.ForeignKey(Step, models.CASCADE, related_name="sends")
    variant = models.CharField(max_length=1)
    lead = models.ForeignKey(Lead, models.SET_NULL, null=True, related_name="sends")
    mailbox = models.ForeignKey(Mailbox, models.RESTRICT, related_name="+", db_index=False)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    counts_at = models.DateTimeField(
        help_text="When it was sent, or the latest time at which it may be sent."
    )

    class Meta:
        indexes = [
            models.Index(fields=["state", "campaign"]),
            models.Index(fields=["mailbox", "counts_at"]),
            models.Index(fields=["mailbox", "id"]),
            models.Index(fields=["campaign", "counts_at"]),
            models.Index(fields=["workspace", "counts_at"]),
        ]

    def __str__(self) -> str:
        return str(self.send)


HOLD_MARKS = models.Q(is_hold=True)


class Mark(WorkspaceRow):
    """One reason to stop or pause a lead. Undoing it leaves any others in force."""

    class Kind(models.TextChoices):
        COMPLAINT = "complaint"
        OPT_OUT = "opt_out"
        HARD_BOUNCE = "hard_bounce"
        REPLY = "reply"
        BLOCKED = "blocked"
        SUPPRESSED = "suppressed"
        COLLEAGUE_REPLIED = "colleague_replied"
        POSSIBLE_OPT_OUT = "possible_opt_out"
        ANSWERED_BEFORE = "answered_before"
        EXITED = "exited"
        AWAY = "away"
        DEFERRED = "deferred"
        PAUSED = "paused"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="marks", db_index=False)
    lead = models.ForeignKey(Lead, models.SET_NULL, null=True, related_name="marks")
    step_send = models.ForeignKey(StepSend, models.SET_NULL, null=True, related_name="marks")
    kind = models.CharField(max_length=20, choices=Kind)
    cause = models.CharField(max_length=32, db_index=True, help_text="The id of what caused it.")
    stops = models.BooleanField(default=True)
    until = models.DateTimeField(null=True, blank=True)
    is_hold = models.BooleanField(
        default=False, db_default=False, help_text="The mark lasts until a member reviews a reply."
    )

    class Meta:
        indexes = [
            models.Index(fields=["workspace"], condition=HOLD_MARKS, name="hold_marks"),
            models.Index(fields=["campaign", "kind", "created_at"]),
            models.Index(fields=["workspace", "kind", "created_at"]),
        ]

    def __str__(self) -> str:
        return self.kind


class Milestone(WorkspaceRow):
    """A meeting or a win, on the day it was recorded. It outlives its lead, for the reports."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+")
    lead = models.ForeignKey(Lead, models.SET_NULL, null=True, related_name="milestones")
    step_send = models.ForeignKey(StepSend, models.SET_NULL, null=True, related_name="+")
    outcome = models.CharField(max_length=16, choices=Lead.Outcome)

    class Meta:
        indexes = [models.Index(fields=["workspace", "created_at"])]

    def __str__(self) -> str:
        return self.outcome


class History(models.TextChoices):
    """What a recipient's earlier mail says against a new campaign, most serious first."""

    POSSIBLE_OPT_OUT = "possible_opt_out", "May have opted out"
    SAID_NO = "said_no", "Said no"
    ASKED_FOR_LATER = "asked_for_later", "Asked for later"
    HAS_OUTCOME = "has_outcome", "Have an outcome"
    UNSEEN_REPLY = "unseen_reply", "Sent a reply that nobody has seen"
    RECENTLY_MAILED = "recently_mailed", "Were mailed in the last 30 days"


class RecipientRules(models.Model):
    """Whom a workspace leaves out of its campaigns. Without a row, it leaves out nobody."""

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    leave_out = models.JSONField(default=list, blank=True, help_text="Values of `History`.")
    max_per_company = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "recipient rules"

    def __str__(self) -> str:
        return str(self.workspace)


class StoredPreflight(models.Model):
    """What a worker found in a large campaign's leads and mails, or how far it has got."""

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="+")
    basis = models.CharField(max_length=32, help_text="A token for what it rests on.")
    begun_at = models.DateTimeField(null=True, blank=True, help_text="When a worker took it.")
    touched_at = models.DateTimeField()
    leads_percent = models.PositiveSmallIntegerField(default=0)
    mails_percent = models.PositiveSmallIntegerField(default=0)
    leads = models.JSONField(null=True, blank=True)
    flags = models.JSONField(null=True, blank=True)

    def __str__(self) -> str:
        return str(self.campaign)


class DailyTally(models.Model):
    """One day's counts for a step's variant or for a mailbox. See `reports.daily_counts`."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+", db_index=False)
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField(help_text="In the workspace's time zone.")
    step = models.ForeignKey(Step, models.CASCADE, null=True, related_name="+")
    variant = models.CharField(max_length=1, blank=True)
    mailbox = models.ForeignKey(Mailbox, models.CASCADE, null=True, related_name="+")

    sent = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)
    replies = models.IntegerField(default=0)
    opt_outs = models.IntegerField(default=0)
    complaints = models.IntegerField(default=0)
    bounces = models.IntegerField(default=0)

    class Meta:
        verbose_name_plural = "daily tallies"
        indexes = [
            models.Index(fields=["campaign", "day"]),
            models.Index(
                fields=["campaign", "day"],
                condition=models.Q(mailbox=None),
                name="campaign_tallies",
            ),
            models.Index(
                fields=["workspace", "day"],
                condition=models.Q(mailbox=None),
                name="workspace_tallies",
            ),
        ]

    def __str__(self) -> str:
        return str(self.day)


class ReportLink(WorkspaceRow):
    """Shows the report for one range of days to anyone who has the link."""

    public_id = public_id_field("rep")
    start = models.DateField()
    end = models.DateField()
    shows_names = models.BooleanField(default=True, help_text="Otherwise campaigns are numbered.")
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)
