"""Models for threads, messages, mailbox sync state and feature settings."""

from django.db import models
from django.db.models import Q
from django.utils.timezone import now

from outreach.accounts.ids import public_id_field
from outreach.accounts.models import WorkspaceRow
from outreach.campaigns.models import Campaign, Lead, Mark, Step
from outreach.contacts.models import Contact
from outreach.contacts.searchable import AnyCaseSubstringIndex
from outreach.mail.classification.kinds import Kind as Kind
from outreach.mail.intents.labels import Intent
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import Send

_KIND_LABELS = {Kind.AUTO_REPLY: "Automatic reply", Kind.OPT_OUT: "Opt-out"}
KIND_CHOICES = [(k.value, _KIND_LABELS.get(k, k.replace("_", " ").capitalize())) for k in Kind]
FROM_A_PERSON = (Kind.REPLY, Kind.OPT_OUT, Kind.COMPLAINT)
INTENT_CHOICES = [
    (intent.value, intent.replace("opt_out", "opt-out").replace("_", " ").capitalize())
    for intent in Intent
]
UNCLASSIFIED = Q(kind="reply", predicted_intent="", erased=False)


class Thread(WorkspaceRow):
    """A sent mail and all the messages that followed it. `created_at` is when it was sent."""

    public_id = public_id_field("thr")
    mailbox = models.ForeignKey(Mailbox, models.RESTRICT, related_name="+", db_index=False)
    address = models.CharField(
        max_length=254, blank=True, help_text="The recipient of our first mail."
    )
    address_hash = models.CharField(max_length=32, db_index=True)
    contact = models.ForeignKey(Contact, models.SET_NULL, null=True, related_name="+")
    campaign = models.ForeignKey(
        Campaign, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    lead = models.ForeignKey(Lead, models.SET_NULL, null=True, related_name="+")
    subject = models.TextField(blank=True)

    # These are derived from the messages by `threads.summarise`.
    kind = models.CharField(max_length=16, choices=KIND_CHOICES, default=Kind.SENT.value)
    intent = models.CharField(max_length=16, choices=INTENT_CHOICES, blank=True)
    confidence = models.FloatField(null=True)
    needs_reply = models.BooleanField(default=False)
    last_message_at = models.DateTimeField()
    first_reply_at = models.DateTimeField(null=True)
    first_response_at = models.DateTimeField(
        null=True, help_text="When we answered the first reply."
    )

    unread = models.BooleanField(default=False)
    snoozed_until = models.DateTimeField(null=True)
    dismissed_at = models.DateTimeField(
        null=True, help_text="Replies before this time need no answer."
    )
    follow_up_at = models.DateTimeField(
        null=True, help_text="When the thread returns to the inbox."
    )
    brought_back_at = models.DateTimeField(
        null=True, help_text="When a follow-up date made it need an answer again."
    )

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "-last_message_at", "-id"]),
            models.Index(fields=["workspace", "kind", "-last_message_at", "-id"]),
            models.Index(fields=["workspace", "intent", "-last_message_at", "-id"]),
            models.Index(fields=["mailbox", "-last_message_at", "-id"]),
            models.Index(fields=["campaign", "-last_message_at", "-id"]),
            models.Index(
                fields=["workspace", "-last_message_at", "-id"],
                condition=Q(needs_reply=True),
                name="threads_that_need_a_reply",
            ),
            models.Index(
                fields=["workspace", "-last_message_at", "-id"],
                condition=Q(unread=True),
                name="unread_threads",
            ),
            models.Index(
                fields=["workspace", "snoozed_until"],
                condition=Q(snoozed_until__isnull=False),
                name="snoozed_threads",
            ),
            models.Index(
                fields=["workspace", "first_reply_at"],
                condition=Q(first_reply_at__isnull=False),
                name="answered_threads",
            ),
            models.Index(
                fields=["follow_up_at"], condition=Q(follow_up_at__isnull=False), name="follow_ups"
            ),
            models.Index(
                fields=["campaign", "intent", "first_reply_at"],
                condition=Q(first_reply_at__isnull=False),
                name="campaign_intents",
            ),
            AnyCaseSubstringIndex(fields=["address", "subject"], name="thread_search"),
        ]


class Label(WorkspaceRow):
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="labels")
    name = models.CharField(max_length=100)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["workspace", "name", "thread"], name="one_label_each")
        ]

    def __str__(self) -> str:
        return self.name


class Participant(WorkspaceRow):
    """A thread's participant other than the mailbox and the first recipient."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="participants")
    address_hash = models.CharField(max_length=32)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["address_hash", "thread"], name="one_participant_each")
        ]

    def __str__(self) -> str:
        return self.address_hash


class Message(WorkspaceRow):
    """One mail in a thread. Outgoing mail has the kind `sent`; all other kinds are incoming."""

    public_id = public_id_field("msg")
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="messages", db_index=False)
    mailbox = models.ForeignKey(Mailbox, models.RESTRICT, related_name="+", db_index=False)
    send = models.ForeignKey(
        Send,
        models.SET_NULL,
        null=True,
        related_name="messages",
        help_text="The send that it is, or that it answers. None for mail from a mail program.",
    )
    key = models.CharField(
        max_length=32, help_text="A hash that identifies the message if it is read again."
    )
    kind = models.CharField(max_length=16, choices=KIND_CHOICES)
    at = models.DateTimeField(help_text="When it left or arrived.")
    language = models.CharField(max_length=16, blank=True)

    message_id = models.CharField(max_length=300, blank=True, db_index=True)
    references = models.JSONField(default=list)
    from_name = models.TextField(blank=True)
    from_address = models.CharField(max_length=254, blank=True)
    reply_to = models.CharField(max_length=254, blank=True)
    to = models.JSONField(default=list)
    cc = models.JSONField(default=list)
    subject = models.TextField(blank=True)
    text = models.TextField(blank=True, help_text="What its author wrote, without the history.")
    full_text = models.TextField(
        blank=True, help_text="The whole body, if it is longer than `text`."
    )
    html = models.TextField(blank=True, help_text="The sanitised HTML body.")
    attachments = models.JSONField(
        default=list, help_text="The name, type and size of each attachment."
    )

    about = models.JSONField(
        default=list, help_text="The addresses that a bounce or a complaint names."
    )
    reason = models.TextField(blank=True, help_text="Why it bounced.")
    return_date = models.DateField(null=True)
    needs_copy = models.BooleanField(
        default=False, help_text="It has not been copied to the Sent folder yet."
    )
    erased = models.BooleanField(default=False)
    unreadable = models.BooleanField(
        default=False, help_text="A reply whose text is missing, encrypted or garbled."
    )

    # A reply without a prediction is not understood yet. A correction never overwrites one.
    predicted_intent = models.CharField(max_length=16, choices=INTENT_CHOICES, blank=True)
    predicted_confidence = models.FloatField(null=True)
    model_version = models.CharField(max_length=64, blank=True)
    corrected_intent = models.CharField(max_length=16, choices=INTENT_CHOICES, blank=True)
    corrected_by = models.CharField(max_length=64, blank=True, help_text="An actor's public id.")
    corrected_at = models.DateTimeField(null=True)
    follow_up_on = models.DateField(null=True)
    referred_to = models.CharField(max_length=254, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["mailbox", "key"], name="each_message_once")]
        indexes = [
            models.Index(fields=["thread", "at", "id"]),
            models.Index(fields=["workspace", "kind", "at"]),
            models.Index(fields=["mailbox"], condition=Q(needs_copy=True), name="missing_copies"),
            models.Index(fields=["id"], condition=UNCLASSIFIED, name="unclassified_replies"),
            AnyCaseSubstringIndex(
                fields=["text"], condition=~Q(kind=Kind.SENT), name="incoming_search"
            ),
            # An export and an erasure look for an address in every part of incoming mail.
            AnyCaseSubstringIndex(
                fields=["from_name", "subject", "full_text", "html", "reason", "to", "cc", "about"],
                condition=~Q(kind=Kind.SENT.value),
                name="incoming_mentions",
            ),
        ]

    @property
    def is_incoming(self) -> bool:
        return self.kind != Kind.SENT

    @property
    def direction(self) -> str:
        return "incoming" if self.is_incoming else "outgoing"

    @property
    def body(self) -> str:
        return self.full_text or self.text

    @property
    def intent(self) -> str | None:
        """The correction, else the prediction. None unless this is a classified reply."""
        if self.kind != Kind.REPLY:
            return None
        return self.corrected_intent or self.predicted_intent or None

    @property
    def confidence(self) -> float | None:
        """The model's confidence, or 1 after a correction by a member or an agent."""
        if self.intent is None:
            return None
        return 1.0 if self.corrected_intent else self.predicted_confidence


class FirstReply(WorkspaceRow):
    """A lead's first reply, as reports count it. It outlives the lead. See `first_replies`."""

    mark = models.OneToOneField(Mark, models.CASCADE, related_name="+")
    thread = models.ForeignKey(Thread, models.SET_NULL, null=True, related_name="+")
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="+", db_index=False)
    step = models.ForeignKey(Step, models.SET_NULL, null=True, related_name="+", db_index=False)
    variant = models.CharField(max_length=1, blank=True)
    mailbox = models.ForeignKey(
        Mailbox, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    intent = models.CharField(max_length=16, blank=True, help_text="Its thread's, or `opted_out`.")

    class Meta:
        verbose_name_plural = "first replies"
        indexes = [models.Index(fields=["workspace", "created_at"])]


class Reader(WorkspaceRow):
    """A mailbox's sync state: when it is next due, who holds the lease, and the last error."""

    mailbox = models.OneToOneField(Mailbox, models.CASCADE, related_name="reader")
    due_at = models.DateTimeField(default=now)
    lease_token = models.CharField(max_length=32, blank=True)
    leased_until = models.DateTimeField(default=now)
    failures = models.PositiveIntegerField(
        default=0, help_text="The number of consecutive failed syncs."
    )
    problem = models.TextField(blank=True)
    watched_by = models.CharField(max_length=32, blank=True, help_text="The IDLE lease's token.")
    watched_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return str(self.mailbox)


class Bookmark(WorkspaceRow):
    """The last UID read from one folder of a mailbox."""

    mailbox = models.ForeignKey(Mailbox, models.CASCADE, related_name="+", db_index=False)
    folder = models.TextField()
    cursor = models.JSONField(
        default=dict, help_text="An opaque position that only the transport reads."
    )
    pending = models.JSONField(
        default=dict, help_text="The number of failed attempts to read each message."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["mailbox", "folder"], name="one_bookmark_per_folder")
        ]

    def __str__(self) -> str:
        return self.folder


class Feature(WorkspaceRow):
    """A workspace's settings for one mail-processing feature. `settings.FEATURES` lists them."""

    key = models.CharField(max_length=32, editable=False)
    version = models.PositiveIntegerField(default=1, editable=False)
    settings = models.JSONField(default=dict, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "key"], name="one_feature_each")
        ]

    def __str__(self) -> str:
        return self.key
