"""Limits on the values that a triggered campaign prints, because no reviewer has seen them."""

import re
import unicodedata
from collections.abc import Mapping

from outreach.campaigns.content import templating
from outreach.campaigns.content.steps_and_variants import StepSpec
from outreach.mail.addresses import public_suffixes

MAX_VALUE = 100
MAX_IN_ALL = 300

_LINK = re.compile(r":[/\\]{2}|\bwww\.|\b(?:https?|mailto|tel|sms):\S|\b\d{1,3}(?:\.\d{1,3}){3}\b")
_ADDRESS = re.compile(r"\S@\S")
_ENDING = re.compile(r"(?<=\w)[.\u3002](\w[\w-]*)")
_HOST = re.compile(r"(?P<mark>:[/\\]{2}|(?<=\w)@)?(?P<host>[\w.\u3002-]+)(?P<path>[/?#])?")
_STAND_INS = ("x", "\u200b")
"""A plain word and no word. An empty value would print the field's default."""


def printed_fields(spec: StepSpec) -> dict[str, str]:
    """Return the contact's and the event's fields that the step prints, as {key: name}."""
    return {
        key: name
        for source in _sources(spec)
        for key, name in templating.all_fields(source).items()
        if key not in templating.SENDER_KEYS
    }


def why_held(spec: StepSpec, values: Mapping[str, str], seed: str) -> str:
    """Return why a person must read this step's mail, or "". It quotes no value."""
    printed = {name: values.get(key, "") for key, name in printed_fields(spec).items()}
    for name, value in printed.items():
        # The recipient's own address leads them nowhere else.
        is_own_address = templating.field_key(name) == "email"
        if fault := _fault(value, is_own_address):
            return f"{{{{{name}}}}} {fault}."
    if sum(map(len, printed.values())) > MAX_IN_ALL:
        return f"Its values have more than {MAX_IN_ALL} characters in all."
    if any(_forms_a_link(source, values, seed) for source in _sources(spec)):
        return "Its values form a link or an address with the text beside them."
    return ""


def _sources(spec: StepSpec) -> list[str]:
    wordings = (wording for wording in spec.variants_by_label.values() if wording.weight)
    return [source for wording in wordings for source in (wording.subject, wording.body)]


def _forms_a_link(source: str, values: Mapping[str, str], seed: str) -> bool:
    """Return whether the values lead to a domain that the reviewed text does not.

    `{{a}}.{{b}}` can. `https://{{team}}.example.com/{{id}}` stays at example.com.
    """
    keys = [key for key in templating.all_fields(source) if key != "email" and values.get(key)]
    if not keys:
        return False
    if not templating.fits(source, values, seed):
        return True  # It is too long to be examined.
    words = set(templating.render(source, values, seed).split())
    reviewed: set[str] = set()
    for stand_in in _STAND_INS:
        plain = {**values, **dict.fromkeys(keys, stand_in)}
        reviewed.update(templating.render(source, plain, seed).split())
    reached = _domains(words - reviewed)
    return bool(reached and reached - _domains(reviewed))


def _domains(words: set[str]) -> set[str]:
    """Return the registered domains of the links and addresses among these words."""
    found = set()
    for word in words:
        for match in _HOST.finditer(_as_it_reads(word)):
            host = match["host"].replace("\u3002", ".").strip(".")
            if match["mark"] or _has_link(host):
                found.add(public_suffixes().privatesuffix(host, accept_unknown=True) or host)
                if match["path"]:
                    break
    return found


def _fault(value: str, is_own_address: bool) -> str:
    if len(value) > MAX_VALUE:
        return f"has more than {MAX_VALUE} characters"
    if "".join(value.splitlines()) != value:
        return "has a line break"
    if is_own_address:
        return ""
    text = _as_it_reads(value)
    if _ADDRESS.search(text):
        return "has an address"
    return "has a link" if _has_link(text) else ""


def _as_it_reads(value: str) -> str:
    """Return the text as a recipient sees it, without control and invisible characters."""
    visible = (c for c in value if c == "\t" or unicodedata.category(c) not in ("Cc", "Cf", "Mn"))
    return unicodedata.normalize("NFKC", "".join(visible)).casefold()


def _has_link(text: str) -> bool:
    endings = (re.split(r"_|-(?!-)", one)[0] for one in _ENDING.findall(text))
    return (
        bool(_LINK.search(text))
        or ".xn--" in text
        or any(map(public_suffixes().is_public, endings))
    )
