"""Immutable models for what starts a campaign, and for the conditions on its steps."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from outreach.campaigns.content.templating import field_key
from outreach.contacts.tracking.event_names import EventName

MAX_MINUTES = 365 * 24 * 60
MAX_DEPTH = 3
MAX_NAME = 200

ExitEvents = Annotated[list[EventName], Field(max_length=20)]
Minutes = Annotated[int, Field(ge=0, le=MAX_MINUTES)]
_Name = Annotated[str, Field(min_length=1, max_length=100)]


class Trigger(BaseModel):
    """Lets in whoever has this event from track_event. Only a person can approve it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    event: EventName
    max_per_day: int = Field(
        ge=1, le=1_000_000, description="Entries in any 24 hours. Further leads wait."
    )
    immediate: bool = Field(default=False, description="Ignore the mailboxes' ramp and gap.")
    sources: list[_Name] = Field(
        default=[], max_length=100, description="Set by the reviewer. Empty means any credential."
    )

    def __str__(self) -> str:
        return f"{self.event}, at most {self.max_per_day:,} a day"

    def accepts(self, actor_id: str) -> bool:
        return not self.sources or actor_id in self.sources


class Reentry(BaseModel):
    """Lets the trigger start a person again, once their last entry has ended."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    after_days: int = Field(ge=0, le=3650, description="Counted from their last entry.")

    def __str__(self) -> str:
        if not self.after_days:
            return "each time"
        return f"{format_duration(self.after_days * 24 * 60)} after their last entry"


@dataclass(frozen=True)
class Facts:
    """What is known about a lead when a step is due. Both mappings are keyed by `field_key`."""

    events: Collection[str]
    fields: Mapping[str, str]
    answer: Mapping[str, str] | None
    """None if no app has answered, or if the last call failed."""


class Condition(BaseModel):
    """Give one of event, field and answer."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    event: EventName | None = Field(default=None, description="The contact has had this event.")
    field: _Name | None = Field(
        default=None, description="A contact's field, or event.plan for the trigger's data."
    )
    answer: _Name | None = Field(default=None, description="A key of an app_action's answer.")
    equals: Annotated[str, Field(max_length=200)] | bool | int | float | None = Field(
        default=None,
        validation_alias=AliasChoices("equals", "value"),
        description="Without it, any value but empty, false and 0 passes.",
    )

    @model_validator(mode="after")
    def _tests_one_thing(self) -> Self:
        if sum(map(bool, (self.event, self.field, self.answer))) != 1:
            raise ValueError('Give one of event, field and answer, as in {"event": "paid"}.')
        if self.event and self.equals is not None:
            raise ValueError("An event has no value to compare. Remove equals.")
        return self

    def __str__(self) -> str:
        if self.event:
            return f"they have had {self.event}"
        subject = self.field or f"{self.answer} in the app's answer"
        return f"{subject} is {'set' if self.equals is None else as_text(self.equals) or 'empty'}"

    def holds(self, facts: Facts) -> bool | None:
        """Return None if it tests an answer that is missing."""
        if self.event:
            return self.event in facts.events
        values = facts.fields if self.field else facts.answer
        if values is None:
            return None
        value = values.get(field_key(self.field or self.answer or ""), "").casefold()
        if self.equals is None:
            return value not in ("", "false", "0")
        return value == as_text(self.equals).casefold()


def as_text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def flat_values(data: Mapping[str, Any], prefix: str = "", depth: int = 1) -> dict[str, str]:
    """Return JSON data as template values. A nested key is written `plan.name`.

    A name longer than `MAX_NAME` is left out, because every key below it would repeat it.
    """
    values: dict[str, str] = {}
    for name, value in data.items():
        if len(prefix) + len(name) > MAX_NAME:
            continue
        if isinstance(value, dict):
            values |= flat_values(value, f"{prefix}{name}.", depth + 1) if depth < MAX_DEPTH else {}
        elif value is not None and (text := as_text(value)):
            values[field_key(f"{prefix}{name}")] = text
    return values


def format_duration(minutes: int) -> str:
    """Return a duration such as "2 days 30 minutes"."""
    parts = {"day": minutes // 1440, "hour": minutes // 60 % 24, "minute": minutes % 60}
    return " ".join(f"{n} {unit}{'s' * (n != 1)}" for unit, n in parts.items() if n) or "0 minutes"
