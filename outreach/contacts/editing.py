"""Editing and tagging contacts. A launched campaign has its own copy and is not affected."""

from collections.abc import Collection, Iterable, Mapping

from django.db import IntegrityError, transaction

from outreach.accounts.models import Workspace
from outreach.contacts.create_or_merge import add_tags
from outreach.contacts.models import AddressCheck, Contact, Tag
from outreach.contacts.reply_records import copy_holds
from outreach.contacts.suppressions import follow_edited_address
from outreach.contacts.validation import (
    STANDARD_FIELDS,
    check_custom_limits,
    clean_custom,
    clean_standard,
    clean_tags,
)
from outreach.errors import Conflict, Invalid
from outreach.mail.addresses import clean_address


@transaction.atomic
def update_contact(contact: Contact, fields: Mapping[str, str], custom: Mapping[str, str]) -> None:
    """Set the given fields, which may include `email`.

    Unlike in an import, a blank clears a field.
    """
    contact.refresh_from_db(from_queryset=Contact.objects.select_for_update())
    old_email, old_details = contact.email, _details(contact)
    for name, text in fields.items():
        if name != "email":
            setattr(contact, name, clean_standard(name, text))
        elif (email := clean_address(text)) != contact.email:
            contact.former_emails = sorted({*contact.former_emails, contact.email} - {email})
            contact.email = email
    merged = contact.custom_fields | clean_custom(custom)
    filled = {name: text for name, text in merged.items() if text}
    check_custom_limits(contact.custom_fields, filled)
    contact.custom_fields = filled
    contact.revision += _details(contact) != old_details
    try:
        contact.save()
    except IntegrityError:
        raise Conflict("Another contact has this address.", "Update that contact.") from None
    if contact.email != old_email:
        AddressCheck.objects.filter(contact=contact).delete()
        follow_edited_address(contact, old_email)
        copy_holds(contact.workspace, old_email, contact.email)


def _details(contact: Contact) -> list[object]:
    return [getattr(contact, name) for name in ("email", *STANDARD_FIELDS, "custom_fields")]


@transaction.atomic
def tag_contacts(
    workspace: Workspace, contact_pks: Collection[int], add: Iterable[str], remove: Iterable[str]
) -> None:
    adding, removing = clean_tags(add), clean_tags(remove)
    if adding & removing:
        raise Invalid("remove", "A tag is both added and removed.", "Name it in one list only.")
    Tag.objects.filter(workspace=workspace, name__in=removing, contact__in=contact_pks).delete()
    add_tags(workspace, [(pk, name) for pk in contact_pks for name in adding])
