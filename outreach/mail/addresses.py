"""Normalises addresses and domains to the form in which they are stored, compared and sent."""

import re
from functools import cache

from email_validator import SPECIAL_USE_DOMAIN_NAMES, EmailNotValidError, validate_email
from publicsuffixlist import PublicSuffixList

from outreach.errors import Invalid

MAX_LENGTH = 254
_TAG = re.compile(r"\+[^@]*(?=@)")
# A fast path for short, ordinary addresses that the validator always accepts. Running the validator
# on every address would take most of a large import's time.
_ORDINARY = re.compile(
    r"(?=.{,64}$)[\w+-]+(?:\.[\w+-]+)*@(?:[a-z0-9]+(?:-[a-z0-9]+)*\.)+(?P<top>[a-z]+)",
    re.ASCII | re.IGNORECASE,
)


def clean_address(text: str, field: str = "email") -> str:
    """Return the address in lower case with an ASCII domain. This checks syntax only, not DNS."""
    fix = "Give one plain address, such as name@example.com."
    refuse_line_breaks(text, field)
    text = text.strip().strip(" \ufeff\u200b")  # Pasted text can bring these along.
    if len(text) > MAX_LENGTH:
        raise Invalid(field, f"An address has at most {MAX_LENGTH} characters.", fix)
    ordinary = _ORDINARY.fullmatch(text)
    if ordinary and ordinary["top"].lower() not in SPECIAL_USE_DOMAIN_NAMES:
        return text.lower()
    try:
        checked = validate_email(
            text, check_deliverability=False, allow_smtputf8=False, test_environment=True
        )
    except EmailNotValidError as error:
        raise Invalid(field, str(error), fix) from None
    return f"{checked.local_part}@{checked.ascii_domain}".lower()


def clean_domain(text: str, field: str = "domain") -> str:
    try:
        return domain_of(clean_address(f"a@{text.strip().removeprefix('@')}", field))
    except Invalid:
        raise Invalid(field, "This is not a domain.", "Give one such as example.com.") from None


def without_tag(address: str) -> str:
    """Return `name@example.com` for `name+tag@example.com`, which reaches the same person."""
    return _TAG.sub("", address)


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def relays_to_another_host(address: str) -> bool:
    """Return whether a server could read a second address out of the local part and relay to it.

    That covers the percent hack, UUCP paths, and encoded words, which some software decodes.
    """
    local_part = address.rpartition("@")[0]
    return any(sign in local_part for sign in ("%", "!", "@", "=?"))


def with_parents(domain: str) -> list[str]:
    """Return the domain and its parents, such as `eu.example.com` and `example.com`."""
    labels = domain.split(".")
    return [".".join(labels[start:]) for start in range(max(len(labels) - 1, 1))]


def refuse_line_breaks(text: str, field: str) -> str:
    # splitlines recognises every separator that the email package treats as the end of a header.
    if "".join(text.splitlines()) != text:
        raise Invalid(field, "A line break is not allowed here.", "Put it on one line.")
    return text


@cache
def public_suffixes(*, accept_unknown: bool = False) -> PublicSuffixList:
    """Return ICANN's suffixes, such as `com` and `co.uk`. The list is read once per process."""
    return PublicSuffixList(accept_unknown=accept_unknown, only_icann=True)
