"""The template language: `{{field}}`, `{{field | default("text")}}` and `{Hi|Hey}`.

It has no other syntax. A template is parsed once into text, fields and alternatives. Values are
only concatenated into the output, so a value is never interpreted as a template.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from outreach.campaigns.content.stable_random import fraction

MAX_NESTING = 5
# A subject and a body once their fields are filled in.
MAX_LINE, MAX_TEXT = 1_000, 50_000
CONTACT_FIELDS = ("email", "first_name", "last_name", "full_name", "company", "phone")
EVENT_PREFIX = "event."
SENDER_FIELDS = ("sender_name", "sender_email", "signature")

_TOKEN = re.compile(r"\{\{(?!\{)(?P<field>[^{}]*)\}\}|\{\{(?!\{)|\{%|[{|}]|[^{|}]+")
_NAME = re.compile(r"\.?(?P<name>(?i:event\.)[\w$][\w .\-]*|\w[\w \-]*)")
# Accepts Jinja, Liquid and Go syntax, and the curly quotes that word processors insert.
_DEFAULT = re.compile(
    r"""default\s*(?:(?P<call>\()\s*|:\s*)?["'\u201c\u201e\u2018](?P<text>.*)"""
    r"""["'\u201c\u201d\u2019](?(call)\s*\))""",
    re.IGNORECASE,
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class TemplateError(ValueError):
    """A malformed template. The message says where, and how to write it instead."""


class TooLong(ValueError):
    """The values would make the text longer than its limit."""


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    default: str | None


@dataclass(frozen=True, slots=True)
class Alternatives:
    source: str
    options: tuple["Template", ...]


Template = tuple[str | Field | Alternatives, ...]


@lru_cache(maxsize=4096)
def field_key(name: str) -> str:
    """Normalise a name, so that `first_name`, `firstName`, `First Name` and `.FirstName` match.

    An event's `event.plan` keeps its dot, so that it differs from a contact's `event_plan`.
    """
    if name[: len(EVENT_PREFIX)].lower() == EVENT_PREFIX:
        return EVENT_PREFIX + field_key(name[len(EVENT_PREFIX) :].replace(".", ""))
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


SENDER_KEYS = {field_key(name) for name in SENDER_FIELDS}
_BUILT_IN = SENDER_KEYS | {field_key(name) for name in CONTACT_FIELDS}


@lru_cache(maxsize=256)
def parse(source: str) -> Template:
    # A stack of open braces, each with its position and options so far. The first entry is the
    # whole text.
    groups: list[tuple[int, list[list[str | Field | Alternatives]]]] = [(0, [[]])]
    for token in _TOKEN.finditer(source):
        text, options = token[0], groups[-1][1]
        if token["field"] is not None:
            options[-1].append(_parse_field(source, token))
        elif text == "{{":
            raise _error(source, token.start(), "is not closed. End a field with }}.")
        elif text == "{%":
            raise _error(source, token.start(), "is a statement. Templates have only fields.")
        elif text == "{":
            if len(groups) > MAX_NESTING:
                raise _error(source, token.start(), f"is nested more than {MAX_NESTING} deep.")
            groups.append((token.start(), [[]]))
        elif text == "|" and len(groups) > 1:
            options.append([])
        elif text == "}" and len(groups) > 1:
            start, _ = groups.pop()
            groups[-1][1][-1].extend(_close_group(source, start, token.end(), options))
        elif text == "}":
            raise _error(source, token.start(), "closes nothing. Remove it or add the opening {.")
        else:
            options[-1].append(text)
    if len(groups) > 1:
        raise _error(source, groups[-1][0], "is not closed. Write alternatives as {Hi|Hey}.")
    return tuple(groups[0][1][0])


def required_fields(source: str) -> dict[str, str]:
    """Return the fields without a default, in any alternative, as {key: name as written}."""
    return {field_key(f.name): f.name for f in _fields_of(source) if f.default is None}


def all_fields(source: str) -> dict[str, str]:
    """Return the fields with or without a default, as {key: name as written}."""
    return {field_key(f.name): f.name for f in _fields_of(source)}


def render(source: str, values: Mapping[str, str], seed: str, limit: int = MAX_TEXT) -> str:
    """Render a template. `values` is keyed by `field_key`, and `seed` picks the alternatives.

    A required field without a value is left as `{{name}}`, so that previews show it. Past the
    limit, it raises `TooLong` before the text is built.
    """
    pieces = []
    for piece in _pieces(parse(source), values, seed):
        if (limit := limit - len(piece)) < 0:
            raise TooLong
        pieces.append(piece)
    return _CONTROL.sub("", "".join(pieces))


def fits(source: str, values: Mapping[str, str], seed: str, limit: int = MAX_TEXT) -> bool:
    if len(source) + source.count("{{") * max(map(len, values.values()), default=0) <= limit:
        return True
    lengths = accumulate(map(len, _pieces(parse(source), values, seed)))
    return all(length <= limit for length in lengths)


def seed_for(campaign_id: str, email: str) -> str:
    """Return the seed that picks a lead's variants and alternatives."""
    return f"{campaign_id} {email}"


def has_control_characters(text: str) -> bool:
    return _CONTROL.search(text) is not None


def render_line(source: str, values: Mapping[str, str], seed: str) -> str:
    """Render a subject. The result is one line even if a value contains line breaks."""
    return " ".join(render(source, values, seed, MAX_LINE).split())


def _pieces(template: Template, values: Mapping[str, str], seed: str) -> Iterator[str]:
    for node in template:
        if isinstance(node, str):
            yield node
        elif isinstance(node, Field):
            fallback = "{{" + node.name + "}}" if node.default is None else node.default
            yield values.get(field_key(node.name)) or fallback
        else:
            chosen = int(fraction(seed, node.source) * len(node.options))
            yield from _pieces(node.options[chosen], values, seed)


@lru_cache(maxsize=256)
def _fields_of(source: str) -> tuple[Field, ...]:
    return tuple(dict.fromkeys(_fields(parse(source))))


def _fields(template: Template) -> Iterator[Field]:
    for node in template:
        if isinstance(node, Field):
            yield node
        elif isinstance(node, Alternatives):
            for option in node.options:
                yield from _fields(option)


def _parse_field(source: str, token: re.Match[str]) -> Field:
    # Editors can insert no-break spaces between the braces.
    written, piped, rest = token["field"].replace("\xa0", " ").partition("|")
    name = _NAME.fullmatch(written.strip())
    if not name or not field_key(name["name"]):
        fix = "is not a field. Write a plain name such as {{first_name}}, with no expression."
        raise _error(source, token.start(), fix)
    default = _DEFAULT.fullmatch(rest.strip())
    if piped and not default:
        fix = 'has an unknown filter. Write {{name | default("text")}}, or {Hi|Hey} to alternate.'
        raise _error(source, token.start(), fix)
    return Field(name["name"], default["text"] if default else None)


def _close_group(
    source: str, start: int, end: int, options: list[list[str | Field | Alternatives]]
) -> Template:
    if len(options) > 1:
        return (Alternatives(source[start:end], tuple(map(tuple, options))),)
    # Single braces are literal, except around a field name, where we would send "Hi {first_name}".
    is_name = end - start < 100 and field_key(source[start:end]) in _BUILT_IN
    if is_name or source.startswith("{{{", start):
        raise _error(source, start, "needs two braces on each side, as in {{first_name}}.")
    return ("{", *options[0], "}")


def _error(source: str, position: int, complaint: str) -> TemplateError:
    line = source.count("\n", 0, position) + 1
    column = position - source.rfind("\n", 0, position)
    return TemplateError(f"The brace at line {line}, column {column} {complaint}")
