"""Finds links, with or without a scheme, whose host is outside the allowed domains."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from outreach.mail.addresses import public_suffixes
from outreach.mail.content.base import Code, Draft, Flag
from outreach.mail.content.passages import Passage

EXPLANATION = "This link's domain is not among the playbook's allowed domains."

_HAS_LINK = re.compile(r"\.[^\s.]|://")
_TAIL = r"[^\s<>\"'\])\u3000-\u303f\uff08\uff09\uff0c»”]"
_LINK = re.compile(
    rf"(?P<scheme>(?:https?|ftps?|hxxps?):[/\\]{{1,3}}\[?{_TAIL}+)|"
    r"(?<![\w@.+-])(?:(?P<address>[\w.+-]{1,64}@[\w.-]+)|"
    r"(?P<host>(?:[\w-]{1,63}(?:\.|\[\.\])){1,8}(?P<top>xn--[\w-]+|[a-z]{2,24}|\d{1,3}(?=[:/])))"
    rf"(?![\w@-])(?P<path>(?::\d+)?[/?#]{_TAIL}+)?)",
    re.IGNORECASE,
)
_IP = re.compile(r"\d+(?:\.\d+){3}")
# Top-level domains that, without a path, are more often a file's type or part of a product's name.
_FILE_TYPES = {"zip", "mov", "md", "py", "sh", "rs", "ps", "tf", "java", "prof", "ing", "sc"}
_PRODUCTS = {"asp.net", "vb.net", "ado.net", "socket.io"}


def unapproved_links(passage: Passage, draft: Draft, allowed: frozenset[str]) -> Iterator[Flag]:
    for match in links_in(passage.text):
        url = match[0].rstrip(".,;:!?*_")
        host = host_of(url)
        labels = host.split(".")
        if any(".".join(labels[index:]) in allowed for index in range(len(labels))):
            continue
        if match["scheme"] or match["path"] or not _names_recipient(host, draft):
            end = match.start() + len(url)
            yield passage.flag(Code.UNAPPROVED_LINK, match.start(), end, EXPLANATION)


def links_in(text: str) -> Iterator[re.Match[str]]:
    end = 0
    while hint := _HAS_LINK.search(text, end):
        start = max(end, text.rfind(" ", end, hint.start()), text.rfind("\n", end, hint.start()))
        end = space if (space := text.find(" ", hint.end())) >= 0 else len(text)
        yield from filter(_is_link, _LINK.finditer(text, start, end))


def host_of(url: str) -> str:
    """Return the host that a browser would visit, in ASCII, or "" if there is none."""
    rest = re.sub(r"^\w+:/+", "", url.replace("\\", "/").replace("[.]", "."))
    try:
        return (urlsplit(f"//{rest}").hostname or "").rstrip(".").encode("idna").decode()
    except ValueError:
        return ""


def is_domain(host: str) -> bool:
    """A public suffix such as `com` is none, since it would allow nearly every link."""
    is_name = re.fullmatch(r"[a-z\d-]+(?:\.[a-z\d-]+)*", host)
    return (
        bool(is_name)
        and not public_suffixes().is_public(host)
        and ("." in host or host == "localhost")
    )


def _is_link(match: re.Match[str]) -> bool:
    if not match["host"]:
        return bool(match["scheme"])
    host, top = match["host"].lower(), match["top"]
    if host.startswith("www.") or _IP.fullmatch(host):
        return True
    if host in _PRODUCTS or not public_suffixes().is_public(top.lower()):
        return False
    # A capital after the dot starts a sentence whose space was left out.
    return bool(match["path"]) or top == "Com" or not (top.istitle() or top.lower() in _FILE_TYPES)


def _names_recipient(host: str, draft: Draft) -> bool:
    """Whether a bare domain is only the recipient's own, as in "I had a look at acme.com"."""
    company = draft.values.get("company", "").lower().split()
    return host.removeprefix("www.") in (draft.email.rpartition("@")[2], *company)
