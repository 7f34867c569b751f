"""Validates the addresses and domains that people put on the suppression list."""

import re

from outreach.errors import Invalid
from outreach.mail.addresses import clean_address, clean_domain, public_suffixes

_WILDCARD = re.compile(r"[*%]@(?:\*\.)?|@?\*?\.")
_LINK = re.compile(r"https?://([^/?#]*).*", re.IGNORECASE)


def clean_value(text: str, field: str = "value") -> str:
    """Validate an address or a domain. `@example.org` and `*@example.org` mean the domain."""
    text = text.strip()
    if wildcard := _WILDCARD.match(text):
        return clean_domain(text[wildcard.end() :], field)
    if link := _LINK.fullmatch(text):
        return clean_domain(link[1], field)
    return clean_address(text, field) if "@" in text[1:] else clean_domain(text, field)


def clean_new_value(text: str, field: str = "value") -> str:
    """Also refuse a value that would block nobody, or far more people than was meant."""
    value = clean_value(text, field)
    if "*" in value:
        fix = "Give each address, or the whole domain."
        raise Invalid(field, "A wildcard cannot stand for part of an address.", fix)
    if "@" in value or text.strip().startswith("*"):
        return value
    if value.startswith("www.") and (rest := value.removeprefix("www.")) and "." in rest:
        message = f"{value} is a website. Blocking it would not block mail to {rest}."
        raise Invalid(field, message, f"Give {rest}.")
    if public_suffixes(accept_unknown=True).is_public(value):
        message = f"{value} is a public suffix, which unrelated organisations share."
        raise Invalid(field, message, f"Give one such as example.{value}, or *.{value} for all.")
    return value
