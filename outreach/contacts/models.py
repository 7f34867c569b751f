"""Models for contacts, tags, imports and suppressions."""

from django.db import models

from outreach.accounts.ids import public_id_field
from outreach.accounts.models import Actor, Member, Workspace, WorkspaceRow
from outreach.contacts.searchable import SearchText, SubstringIndex


class Contact(WorkspaceRow):
    public_id = public_id_field("con")
    email = models.EmailField()
    first_name = models.CharField(max_length=200, blank=True)
    last_name = models.CharField(max_length=200, blank=True)
    company = models.CharField(max_length=200, blank=True)
    phone = models.CharField(max_length=64, blank=True)
    timezone = models.CharField(max_length=64, blank=True)
    custom_fields = models.JSONField(default=dict, blank=True)
    former_emails = models.JSONField(
        default=list, editable=False, help_text="Kept so that erasure finds what was sent to them."
    )
    search_text = SearchText(default="", editable=False)
    revision = models.PositiveIntegerField(
        default=0, db_default=0, editable=False, help_text="Increases with each edit."
    )

    SEARCHED = ("email", "first_name", "last_name", "company")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "email"], name="one_contact_per_address")
        ]
        indexes = [
            SubstringIndex(fields=["search_text"], name="contact_search"),
            models.Index(
                fields=["id", "revision"],
                condition=models.Q(revision__gt=0),
                name="edited_contacts",
            ),
        ]


class Tag(WorkspaceRow):
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="tags")
    name = models.CharField(max_length=100)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "name", "contact"], name="one_tag_each")
        ]

    def __str__(self) -> str:
        return self.name


class AddressCheck(WorkspaceRow):
    """What DNS and its spelling say about a contact's address. Editing the address deletes it."""

    class Result(models.TextChoices):
        OK = "ok", "The domain takes mail"
        NO_MAIL = "no_mail", "The domain takes no mail"
        LIKELY_TYPO = "likely_typo", "Likely a typing error"
        UNKNOWN = "unknown", "DNS gave no answer"

    contact = models.OneToOneField(Contact, models.CASCADE, related_name="address_check")
    result = models.CharField(max_length=16, choices=Result, blank=True, db_default="")
    meant_domain = models.CharField(max_length=254, blank=True, db_default="")
    checked_at = models.DateTimeField(null=True, blank=True)
    due_at = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["workspace", "result", "contact"])]

    def __str__(self) -> str:
        return self.result

    @property
    def found_fault(self) -> bool:
        return self.result in (self.Result.NO_MAIL, self.Result.LIKELY_TYPO)

    @property
    def suggested_email(self) -> str:
        return self.meant_domain and f"{self.contact.email.rpartition('@')[0]}@{self.meant_domain}"


class TrackedEvent(WorkspaceRow):
    """Something that a contact did, as a credential reported it. Its data is untrusted."""

    public_id = public_id_field("tev")
    contact = models.ForeignKey(Contact, models.CASCADE, related_name="events", db_index=False)
    actor = models.ForeignKey(Actor, models.RESTRICT, related_name="+", db_index=False)
    name = models.CharField(max_length=100)
    data = models.JSONField(default=dict)
    key = models.CharField(  # noqa: DJ001
        max_length=255, null=True, help_text="The `event_id` that the caller gave."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "key"], name="one_event_per_key")
        ]
        indexes = [models.Index(fields=["contact", "name", "id"])]


class ContactImport(WorkspaceRow):
    """An uploaded file and the progress of its import."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    public_id = public_id_field("imp")
    file_name = models.CharField(max_length=255)
    status = models.CharField(max_length=8, choices=Status, default=Status.DRAFT, db_index=True)
    options = models.JSONField(default=dict)
    tags = models.JSONField(default=list)
    alive_at = models.DateTimeField(null=True, help_text="When a worker last worked on it.")
    total = models.PositiveIntegerField(null=True, help_text="Rows in the file, once counted.")
    rows_done = models.PositiveIntegerField(default=0)
    report = models.JSONField(default=dict)
    error = models.TextField(blank=True)

    @property
    def percent(self) -> int:
        if self.status == self.Status.DONE:
            return 100
        return 100 * self.rows_done // self.total if self.total else 0


class UploadPart(models.Model):
    """A chunk of an uploaded file. It is in the database because workers may run on other hosts."""

    upload = models.ForeignKey(ContactImport, models.CASCADE, related_name="parts")
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"part of {self.upload_id}"


class Suppression(WorkspaceRow):
    """One reason not to mail an address or domain. Removing it leaves any others in force."""

    class Cause(models.TextChoices):
        UNSUBSCRIBE = "unsubscribe"
        OPT_OUT = "opt_out"
        COMPLAINT = "complaint"
        HARD_BOUNCE = "hard_bounce"
        MANUAL = "manual"

    public_id = public_id_field("sup")
    value = models.CharField(
        max_length=254, blank=True, help_text="The address or domain. It is empty after erasure."
    )
    value_hash = models.CharField(max_length=32)
    cause = models.CharField(max_length=16, choices=Cause)
    source = models.CharField(max_length=32, blank=True, help_text="The id of what caused it.")
    reason = models.CharField(max_length=500, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "value_hash", "cause", "source"], name="one_row_per_cause"
            )
        ]
        indexes = [models.Index(fields=["workspace", "-id"])]


class Sharing(WorkspaceRow):
    """One workspace's side of sharing suppressions with another. Each pair has two rows."""

    class Status(models.TextChoices):
        OFFERED = "offered"
        INVITED = "invited"
        ACTIVE = "active"
        ENDED = "ended"

    partner = models.ForeignKey(Workspace, models.RESTRICT, related_name="+")
    status = models.CharField(max_length=8, choices=Status, default=Status.ENDED)
    agreed_by = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    kept_up_to = models.BigIntegerField(
        null=True, help_text="After the end, the partner's entries up to this key still apply."
    )
    keeps_manual = models.BooleanField(default=True, help_text="Its manual entries do too.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "partner"], name="one_sharing_per_partner")
        ]

    def __str__(self) -> str:
        return self.status

    @property
    def is_active(self) -> bool:
        return self.status == self.Status.ACTIVE


MAY_OPT_OUT = models.Q(may_opt_out=True)
UNSEEN = models.Q(is_unseen=True)


class ReplyRecord(WorkspaceRow):
    """What one reply means for further mail to one address: its holds and its intent.

    It matches by keyed hash, so a hold still works after erasure.
    """

    public_id = public_id_field("rpl")
    email = models.CharField(
        max_length=254,
        blank=True,
        db_index=True,
        help_text="The address. It is empty after erasure.",
    )
    address_hash = models.CharField(max_length=32)
    source = models.CharField(
        max_length=32,
        db_index=True,
        help_text="The message's key, which a restore does not change.",
    )
    thread_id = models.CharField(max_length=32)

    may_opt_out = models.BooleanField(default=False, help_text="All mail is held.")
    is_unseen = models.BooleanField(default=False, help_text="No member has seen the reply.")
    is_eager = models.BooleanField(
        default=False, help_text="The model is confident of interest or a question."
    )
    opened_at = models.DateTimeField(null=True, help_text="When a page first showed the reply.")
    is_decided = models.BooleanField(default=False, help_text="A member said what it means.")

    intent = models.CharField(max_length=16, blank=True)
    follow_up_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["address_hash", "source"], name="one_record_per_reply")
        ]
        indexes = [
            models.Index(
                fields=["workspace", "id"], condition=MAY_OPT_OUT, name="possible_opt_outs"
            ),
            models.Index(fields=["workspace", "id"], condition=UNSEEN, name="unseen_replies"),
        ]
