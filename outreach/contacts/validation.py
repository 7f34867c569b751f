"""Validates and normalises contact fields and tags."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from outreach.accounts.time_zones import clean_zone
from outreach.errors import Invalid
from outreach.mail.addresses import clean_address

MAX_LENGTHS = {"first_name": 200, "last_name": 200, "company": 200, "phone": 64, "timezone": 64}
STANDARD_FIELDS = tuple(MAX_LENGTHS)
MAX_NAME = 64
MAX_CUSTOM_VALUE = 20_000
MAX_CUSTOM_FIELDS = 1000
MAX_CUSTOM_TOTAL = 200_000
MAX_TAGS = 100

TOO_MANY_CUSTOM_VALUES = (
    f"A contact holds at most {MAX_CUSTOM_FIELDS:,} custom fields, "
    f"with {MAX_CUSTOM_TOTAL:,} characters in all."
)

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\u200b\ufeff]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


@dataclass(slots=True)
class Details:
    email: str
    standard: dict[str, str] = field(default_factory=dict)
    custom: dict[str, str] = field(default_factory=dict)
    tags: set[str] = field(default_factory=set)
    opted_out: bool = False
    line: int = field(default=1, compare=False)


def clean_details(
    email: str, standard: Mapping[str, str], custom: Mapping[str, str], tags: Iterable[str] = ()
) -> Details:
    """Validate a contact. Blank values are dropped, so storing the result clears no field."""
    cleaned = {name: clean_standard(name, text) for name, text in standard.items()}
    filled = {name: text for name, text in clean_custom(custom).items() if text}
    check_custom_limits({}, filled)
    return Details(
        clean_address(email),
        {name: text for name, text in cleaned.items() if text},
        filled,
        clean_tags(tags),
    )


def clean_standard(name: str, text: str) -> str:
    """Return the value as one line, because it may be used in a subject or an address header."""
    text = _clean_text(" ".join(text.split()), name, MAX_LENGTHS[name])
    if name == "timezone" and text:
        # HubSpot spells America/New_York as america_slash_new_york.
        return clean_zone(text.replace("_slash_", "/").replace(" ", "_"))
    return text


def clean_custom_value(name: str, text: str) -> str:
    return _clean_text(text, name, MAX_CUSTOM_VALUE)


def clean_custom(fields: Mapping[str, str]) -> dict[str, str]:
    cleaned = {}
    for given, text in fields.items():
        name = field_name(given)
        if not name or name in ("email", *STANDARD_FIELDS, "tags", "opted_out") or name in cleaned:
            message = f"The name {given[:MAX_NAME]!r} is empty or already used by another field."
            raise Invalid("custom_fields", message, "Give it a name of its own, such as job_title.")
        cleaned[name] = clean_custom_value(name, text)
    return cleaned


def exceeds_custom_limits(before: Mapping[str, str], after: Mapping[str, str]) -> bool:
    """A contact that is already over a limit may stay over it, but must not grow."""
    if len(after) > max(MAX_CUSTOM_FIELDS, len(before)):
        return True
    size = sum(map(len, after.values()))
    return size > MAX_CUSTOM_TOTAL and size > sum(map(len, before.values()))


def check_custom_limits(before: Mapping[str, str], after: Mapping[str, str]) -> None:
    if exceeds_custom_limits(before, after):
        raise Invalid("custom_fields", TOO_MANY_CUSTOM_VALUES, "Shorten or clear some of them.")


def clean_tags(names: Iterable[str]) -> set[str]:
    tags = {_clean_text(" ".join(name.lower().split()), "tag", MAX_NAME) for name in names} - {""}
    if any("," in tag or ";" in tag for tag in tags):
        raise Invalid(
            "tag", "A tag cannot contain a comma or a semicolon.", "Give each tag separately."
        )
    if len(tags) > MAX_TAGS:
        raise Invalid("tag", f"At most {MAX_TAGS} tags can be given at once.", "Give fewer.")
    return tags


def field_name(text: str) -> str:
    """Convert `Job Title`, `JOB-TITLE` or `jobTitle` to `job_title`."""
    return _field_name(text[:1000])  # The cache keeps its argument.


@lru_cache(maxsize=4096)
def _field_name(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip()
    if text[:1].islower() and text.isalnum():
        text = _CAMEL_HUMP.sub(" ", text)
    letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in text.lower())
    return "_".join("".join(letters).split())[:MAX_NAME].rstrip("_")


def _clean_text(text: str, name: str, limit: int) -> str:
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _CONTROLS.sub("", text))
    if len(text) > limit:
        raise Invalid(name, f"The value has more than {limit:,} characters.", "Shorten it.")
    return text.strip()
