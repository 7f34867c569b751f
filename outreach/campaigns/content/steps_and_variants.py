"""Immutable models for a step and its variants, shared by tools, forms and stored approvals."""

from datetime import timedelta
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from outreach.campaigns.content import templating
from outreach.campaigns.content.stable_random import weighted_index
from outreach.campaigns.content.triggers_and_conditions import (
    Condition,
    Facts,
    Minutes,
    format_duration,
)
from outreach.contacts.tracking.event_names import EventName

LABELS = "ABCDE"
MAX_SUBJECT = 500
MAX_BODY = 20_000
StepType = Literal["email", "wait_for_event", "app_action"]
_OWN_FIELDS = {
    "email": ("body", "subject", "variants", "personal"),
    "wait_for_event": ("event", "timeout_minutes"),
    "app_action": ("webhook_id",),
}


def _template(source: str) -> str:
    source = source.replace("\r\n", "\n")
    if "\0" in source:
        raise ValueError("A NUL character is not allowed in a mail. Remove it.")
    templating.parse(source)
    return source if source.strip() else ""


def _one_line(source: str) -> str:
    if "".join(source.splitlines()) != source:
        raise ValueError("A subject cannot contain a line break. Put it on one line.")
    return source


Subject = Annotated[
    str, Field(max_length=MAX_SUBJECT), AfterValidator(_one_line), AfterValidator(_template)
]
Body = Annotated[str, Field(max_length=MAX_BODY), AfterValidator(_template)]
Weight = Annotated[int, Field(ge=0, le=1000, description="Its share of the leads; 0 retires it.")]
WaitDays = Annotated[int, Field(ge=0, le=365)]


class Variant(BaseModel):
    """An alternative version of a step."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    subject: Subject = Field(default="", description="Defaults to the step's subject.")
    body: Body = Field(default="", description="Defaults to the step's body.")
    weight: Weight = 1


@lru_cache(maxsize=256)
def _variant(subject: str, body: str, weight: int) -> Variant:
    """Every mail needs its step's variants, and building one takes as long as rendering it."""
    return Variant.model_construct(subject=subject, body=body, weight=weight)


class StepSpec(BaseModel):
    """One step: a plain-text mail, a wait for an event, or a call to an app.

    Subject and body take {{first_name}}, {{last_name}}, {{company}}, any custom field,
    {{sender_name}}, {{signature}}, {{first_name | default("there")}} and {Hi|Hey} alternatives.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    subject: Subject = Field(
        default="", description="Omit it in a follow-up to continue the same thread."
    )
    body: Body = Field(default="", description="An unsubscribe footer is added for you.")
    wait_days: WaitDays = Field(
        default=3, description="Days after the previous step was sent. A first step ignores it."
    )
    weight: Weight = 1
    variants: list[Variant] = Field(
        default=[],
        max_length=len(LABELS),
        description="More versions to test. The step's own body, if it has one, is variant A.",
    )
    personal: bool = Field(
        default=False, description="No body: each lead waits for its mail from set_lead_mails."
    )

    type: StepType = "email"
    wait_minutes: Minutes | None = Field(
        default=None, description="Also delays a first step. With it, wait_days defaults to 0."
    )
    only_if: Condition | None = None
    unless: Condition | None = None
    event: EventName | None = Field(default=None, description="For wait_for_event.")
    timeout_minutes: Minutes | None = Field(
        default=None, description="For wait_for_event: then go on without it."
    )
    webhook_id: Annotated[str, Field(min_length=1, max_length=64)] | None = Field(
        default=None, description="For app_action."
    )

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        is_timed = self.wait_minutes is not None or not self.is_mail
        if is_timed and "wait_days" not in self.model_fields_set:
            object.__setattr__(self, "wait_days", 0)  # The model is frozen.
        for type, names in _OWN_FIELDS.items():
            given = [name for name in names if getattr(self, name) not in (None, "", [], False)]
            if type != self.type and given:
                raise ValueError(f"Only a step of the type {type} has {given[0]}.")
            if type == self.type != "email" and names[0] not in given:
                raise ValueError(f"A step of the type {type} needs {names[0]}.")
        return self

    @model_validator(mode="after")
    def _has_something_to_send(self) -> Self:
        if not self.is_mail:
            return self
        if self.personal:
            if self.body or self.variants:
                raise ValueError(
                    "A personal step has no body or variants. Remove them, or set personal to "
                    "false: leads without a mail of their own then get the body."
                )
            return self
        wordings = self.variants_by_label.values()
        if len(self.variants) + bool(self.body) > len(LABELS):
            raise ValueError(f"A step has at most {len(LABELS)} variants, including its own body.")
        if not wordings or not all(wording.body for wording in wordings):
            raise ValueError("Give the step a body, or give each of its variants one.")
        if not any(wording.weight for wording in wordings):
            raise ValueError("Every weight is 0. Give at least one variant a weight of 1 or more.")
        return self

    @property
    def is_mail(self) -> bool:
        return self.type == "email"

    @property
    def conditions(self) -> list[Condition]:
        return [condition for condition in (self.only_if, self.unless) if condition]

    @property
    def condition_text(self) -> str:
        parts = {"only if": self.only_if, "unless": self.unless}
        return ", ".join(f"{word} {condition}" for word, condition in parts.items() if condition)

    @property
    def action_text(self) -> str:
        """What a step that sends no mail does."""
        if not self.event:
            return f"Call the webhook {self.webhook_id}" if self.webhook_id else ""
        if self.timeout_minutes is None:
            return f"Wait for {self.event}, however long it takes"
        return f"Wait for {self.event}, for at most {format_duration(self.timeout_minutes)}"

    def wait(self, *, is_first: bool) -> timedelta:
        return timedelta(days=0 if is_first else self.wait_days, minutes=self.wait_minutes or 0)

    def applies(self, facts: Facts) -> bool:
        """Whether the step runs. A test of a missing answer skips it, in `unless` too."""
        is_wanted = self.only_if is None or self.only_if.holds(facts) is True
        return is_wanted and (self.unless is None or self.unless.holds(facts) is False)

    @property
    def variants_by_label(self) -> dict[str, Variant]:
        """All variants by letter, with the subject and body that they inherit from the step."""
        if self.personal:
            return {LABELS[0]: _variant(self.subject, "", 1)}
        own = [_variant("", "", self.weight)] if self.body else []
        return {
            label: _variant(each.subject or self.subject, each.body or self.body, each.weight)
            for label, each in zip(LABELS, own + self.variants, strict=False)
        }

    @property
    def required_fields(self) -> dict[str, str]:
        """The fields that a lead needs for this step, across all variants with a non-zero
        weight.
        """
        return {
            key: name
            for wording in self.variants_by_label.values()
            if wording.weight
            for source in (wording.subject, wording.body)
            for key, name in templating.required_fields(source).items()
        }

    @property
    def subject_fields(self) -> dict[str, str]:
        """The fields that a lead needs if only the subject comes from this step."""
        return {
            key: name
            for wording in self.variants_by_label.values()
            if wording.weight
            for key, name in templating.required_fields(wording.subject).items()
        }

    def label_for(self, *seed: str) -> str:
        return LABELS[weighted_index([w.weight for w in self.variants_by_label.values()], *seed)]
