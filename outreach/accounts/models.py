"""Models for users, workspaces, members, actors, invitations and authenticator apps."""

import hmac
import secrets
from functools import cached_property, lru_cache
from typing import ClassVar
from zoneinfo import ZoneInfo

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import PermissionsMixin
from django.db import models
from django.utils.timezone import now
from django_otp.models import Device, ThrottlingMixin

from outreach.accounts.ids import public_id_field
from outreach.accounts.sealing import SealedField, seal, unseal
from outreach.errors import PermissionDenied


class Users(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email__iexact=username)


class User(AbstractBaseUser, PermissionsMixin):
    """A person, who signs in by email address."""

    public_id = public_id_field("usr")
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=now, editable=False)

    objects: ClassVar[Users] = Users()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    @property
    def is_staff(self) -> bool:
        """Only superusers can use Django admin."""
        return self.is_superuser


@lru_cache(maxsize=256)
def _keyed_hmac(key: str) -> hmac.HMAC:
    """Copying this is quicker than `hmac.digest`, which also makes threads switch at each call."""
    return hmac.new(key.encode(), digestmod="sha256")


def new_hash_key() -> str:
    return seal(secrets.token_hex(32))


class Workspace(models.Model):
    public_id = public_id_field("ws")
    name = models.CharField(max_length=200)
    postal_address = models.CharField(
        max_length=500, blank=True, help_text="Printed under every campaign mail."
    )
    timezone = models.CharField(max_length=64, default="UTC")
    stopped_at = models.DateTimeField("sending stopped at", null=True, editable=False)
    has_sample_data = models.BooleanField(default=False, editable=False)
    sealed_hash_key = SealedField(default=new_hash_key, editable=False)
    created_at = models.DateTimeField(default=now, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @cached_property
    def hash_key(self) -> str:
        """The workspace's key for `keyed_hash`. Rotating the encryption keys does not change it."""
        return unseal(self.sealed_hash_key)

    def keyed_hash(self, value: str) -> str:
        """Return an HMAC of an address or domain, so it can be matched without being stored."""
        keyed = _keyed_hmac(self.hash_key).copy()
        keyed.update(value.encode())
        return keyed.hexdigest()[:32]


class WorkspaceRow(models.Model):
    """The base class for models that belong to one workspace."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(default=now, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(getattr(self, "public_id", self.pk))


class Playbook(WorkspaceRow):
    """What a workspace's mail may say. An empty list turns its check off."""

    allowed_link_domains = models.JSONField(default=list, blank=True)
    approved_figures = models.JSONField(default=list, blank=True)
    forbidden_phrases = models.JSONField(default=list, blank=True)
    guidance = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_playbook_each")]

    def __str__(self) -> str:
        return f"Playbook of {self.workspace}"


class Actor(WorkspaceRow):
    """The person or agent responsible for a send: a member, or the holder of a grant."""

    class Kind(models.TextChoices):
        PERSON = "person"
        AGENT = "agent"

    public_id = public_id_field("act")
    kind = models.CharField(max_length=8, choices=Kind)
    name = models.CharField(max_length=254)
    stopped_at = models.DateTimeField("sending stopped at", null=True, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    ADMIN = "admin"
    APPROVER = "approver"
    VIEWER = "viewer"


class Member(WorkspaceRow):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    actor = models.OneToOneField(Actor, models.RESTRICT, editable=False)
    role = models.CharField(max_length=8, choices=Role)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workspace", "user"], name="one_membership_per_user")
        ]

    def __str__(self) -> str:
        return f"{self.user} in {self.workspace}"

    @property
    def may_approve(self) -> bool:
        return self.role != Role.VIEWER and self.user.is_active

    def require_approver(self, workspace_pk: int, to: str) -> None:
        """Refuse anyone but an approver or admin of that workspace. `to` says what they tried."""
        if self.workspace_id != workspace_pk or not self.may_approve:
            raise PermissionDenied(f"Only an approver or admin can {to}.", "Ask one of them.")


class Invitation(WorkspaceRow):
    """A single-use link that makes an address a member. Only the link's hash is stored."""

    public_id = public_id_field("inv")
    email = models.EmailField()
    role = models.CharField(max_length=8, choices=Role)
    invited_by = models.ForeignKey(Member, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField()


class Authenticator(ThrottlingMixin, Device):  # type: ignore[misc]
    """A person's TOTP app. The stock TOTPDevice would store the key unencrypted."""

    user = models.OneToOneField(User, models.CASCADE, related_name="authenticator")
    name = None
    sealed_key = SealedField(editable=False)
    last_step = models.BigIntegerField(
        help_text="The time step of the last code used, to prevent reuse."
    )

    def __str__(self) -> str:
        return str(self.user)

    def get_throttle_factor(self) -> int:
        """After each wrong code, the wait before the next attempt doubles: 1, 2, 4… seconds."""
        return 1
