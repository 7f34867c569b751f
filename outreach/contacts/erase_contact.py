"""Erases a contact's personal data from every app.

Each app that stores personal data has an `erasure` module with `erase_address(workspace, address)`.
We discover those modules by name, as Django discovers `admin`, because this app must not import
higher layers.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import reduce
from importlib import import_module
from operator import or_
from typing import TypeVar

from django.apps import apps
from django.db import transaction
from django.db.models import Model, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IContains
from django.utils.module_loading import module_has_submodule

from outreach.contacts.erasure_lock import lock_for_erasure
from outreach.contacts.models import Contact
from outreach.events.audit import Author, audit
from outreach.events.emit import emit

Row = TypeVar("Row", bound=Model)


@transaction.atomic
def erase_contact(contact: Contact, by: Author) -> None:
    """Delete the contact and all data about them. Only the hashes of their suppressions remain."""
    workspace = contact.workspace
    lock_for_erasure(workspace.pk)
    addresses = addresses_to_erase(contact)
    # INSTALLED_APPS lists the top layer first, which matches the lock order.
    for app in apps.get_app_configs():
        if module_has_submodule(app.module, "erasure"):
            for address in addresses:
                import_module(f"{app.name}.erasure").erase_address(workspace, address)
    audit(workspace.pk, by, "contact.erased", contact.public_id)
    emit(workspace.pk, "contact.erased", contact_id=contact.public_id)


def addresses_to_erase(contact: Contact) -> list[str]:
    """A former address that now belongs to another contact is left out: that data is theirs."""
    reassigned = Contact.objects.filter(
        workspace=contact.workspace, email__in=contact.former_emails
    )
    former = set(contact.former_emails) - set(reassigned.values_list("email", flat=True))
    return [*sorted(former), contact.email]


def as_whole_word(text: str) -> re.Pattern[str]:
    """Return a pattern for this address or id that does not match inside a longer one."""
    return re.compile(rf"(?<![\w+-])(?<!\w\.){re.escape(text)}(?![\w-]|\.\w)", re.IGNORECASE)


def mentioning(rows: QuerySet[Row], field: str, text: str) -> Iterator[Row]:
    """Yield the rows whose text or JSON field contains this address or id as a whole word."""
    return mentioning_anywhere(rows, [field], text)


def mentioning_anywhere(rows: QuerySet[Row], fields: Sequence[str], text: str) -> Iterator[Row]:
    """Like `mentioning`, for any of several fields."""
    whole = as_whole_word(text)
    anywhere = reduce(or_, (Q(IContains(Cast(field, TextField()), text)) for field in fields))
    for row in rows.filter(anywhere).order_by("pk"):
        # Remove JSON escapes, or the "n" of \n would count as part of the address.
        texts = (re.sub(r"\\(u.{4}|.)", " ", json.dumps(getattr(row, field))) for field in fields)
        if any(map(whole.search, texts)):
            yield row
