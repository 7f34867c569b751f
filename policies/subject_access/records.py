"""Collects everything that is stored about one contact, for a subject access request.

A model joins by itself if it points to a contact, a lead or a thread, or has an `email` or an
address hash. Any other model with personal data needs a function in `FINDERS`.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

from django.apps import apps
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import BinaryField, Field, Model
from django.utils.text import camel_case_to_spaces

from outreach.accounts import quick_queries
from outreach.accounts.sealing import SealedField
from outreach.attachments.models import Attachment, Use
from outreach.campaigns.models import Campaign, CoveredAddress, Lead
from outreach.contacts.erase_contact import mentioning, mentioning_anywhere
from outreach.contacts.models import Contact
from outreach.inbox.models import FirstReply, Kind, Message, Participant, Thread
from outreach.inbox.selectors import threads_with
from outreach.outbox.models import Mention, Recipient, Send
from outreach.outbox.selectors import sends_about
from policies.models import Approval

Fields = dict[str, Any]

OWN_PACKAGES = ("outreach.", "policies.", "tools.", "a2a.", "sendsets.")
STAFF_APPS = ("accounts", "mailboxes", "oauth")
ONLY_LINKS = (CoveredAddress, FirstReply, Mention, Participant, Recipient, Use)
INTERNAL = ("hash", "key", "token", "digest", "fingerprint", "search_text", "meant_for", "revision")
"""The endings of the names of fields that only serve the software."""


@dataclass(frozen=True)
class Record:
    type: str
    pk: int
    fields: Fields


@dataclass(frozen=True)
class Person:
    contact: Contact
    addresses: frozenset[str]

    @classmethod
    def of(cls, contact: Contact) -> Self:
        """A former address that now belongs to another contact is left out, as in erasure."""
        contacts = Contact.objects.filter(workspace=contact.workspace)
        taken = contacts.filter(email__in=contact.former_emails).values_list("email", flat=True)
        return cls(contact, frozenset({*contact.former_emails} - {*taken} | {contact.email}))

    @cached_property
    def hashes(self) -> list[str]:
        return [self.contact.workspace.keyed_hash(address) for address in self.addresses]

    @cached_property
    def targets(self) -> dict[type[Model], list[int]]:
        """The rows that make another row theirs if it points to one of them."""
        threads = Thread.objects.filter(address_hash__in=self.hashes)
        return {
            Contact: [self.contact.pk],
            Lead: list(self.contact.leads.values_list("pk", flat=True)),
            Thread: list(threads.values_list("pk", flat=True)),
        }

    @cached_property
    def message_pks(self) -> set[int]:
        return _messages(self)

    def named_in(self, rows: Any, *fields: str) -> set[int]:
        return {
            row.pk
            for address in self.addresses
            for row in mentioning_anywhere(rows.only(*fields), fields, address)
        }


def records_about(contact: Contact, start: tuple[str, int] = ("", 0)) -> Iterator[Record]:
    """Yield the contact and then every other record, from the one with this type and key."""
    person, models = Person.of(contact), exported_models()
    types = list(models)
    for name in types[types.index(start[0]) if start[0] else 0 :]:
        model = models[name]
        pks = FINDERS[model](person) if model in FINDERS else _linked(model, person)
        # Load one at a time, because a message can be large.
        for pk in sorted(pk for pk in pks if name != start[0] or pk >= start[1]):
            for row in model._base_manager.filter(pk=pk).values(*_columns(model)):
                yield Record(name, pk, _presented(model, row, person))


@cache
def exported_models() -> dict[str, type[Model]]:
    """Return the models that an export covers, by the `type` of their records."""
    found = [
        model
        for model in apps.get_models()
        if model.__module__.startswith(OWN_PACKAGES)
        and model._meta.app_label not in STAFF_APPS
        and model not in ONLY_LINKS
        and (model in FINDERS or any(map(_is_link, model._meta.fields)))
    ]
    found.sort(key=lambda model: (model is not Contact, model.__name__))
    return {camel_case_to_spaces(model.__name__).replace(" ", "_"): model for model in found}


def _is_link(field: "Field[Any, Any]") -> bool:
    by_name = field.name in ("email", "address_hash", "value_hash")
    return by_name or field.related_model in (Contact, Lead, Thread)


def _linked(model: type[Model], person: Person) -> set[int]:
    rows = model._base_manager
    pks: set[int] = set()
    for field in filter(_is_link, model._meta.fields):
        if model is Contact:  # Its index of addresses begins with the workspace.
            ours = rows.filter(workspace=person.contact.workspace_id, email__in=person.addresses)
            pks.update(ours.values_list("pk", flat=True))
        elif field.name == "email":
            # The workspace is compared here, so that the database uses the address's index.
            found = rows.filter(email__in=person.addresses).values_list("pk", _workspace_of(model))
            pks |= {pk for pk, owner in found if owner == person.contact.workspace_id}
        else:
            related: Any = field.related_model
            wanted = person.targets[related] if related else person.hashes
            pks.update(quick_queries.values(model, "id", **{field.name: wanted}))
    return pks


def _workspace_of(model: Any) -> str:
    """Return the lookup that leads from a model to its workspace."""
    if hasattr(model, "workspace"):
        return "workspace"
    parent = next(field for field in model._meta.fields if field.is_relation and not field.null)
    return f"{parent.name}__{_workspace_of(parent.related_model)}"


def _messages(person: Person) -> set[int]:
    """In a thread that began with someone else, only the messages that name them are theirs."""
    workspace = person.contact.workspace
    pks = _linked(Message, person)
    for address in person.addresses:
        joined = Message.objects.filter(thread__in=threads_with(workspace, address))
        pks |= person.named_in(joined, "from_address", "reply_to", "to", "cc", "about", "text")
    incoming = Message.objects.filter(workspace=workspace, kind__in=set(Kind) - {Kind.SENT})
    return pks | person.named_in(incoming, "text", "full_text")


def _attachments(person: Person) -> Iterable[int]:
    messages = Message.objects.filter(pk__in=person.message_pks).values("public_id")
    received = Attachment.objects.filter(message_id__in=messages).values_list("pk", flat=True)
    uses = Use.objects.filter(address_hash__in=person.hashes, attachment__uploader__isnull=False)
    return {*received, *uses.values_list("attachment", flat=True)}


def _approvals(person: Person) -> set[int]:
    requests = Approval.objects.filter(workspace=person.contact.workspace)
    carrying = {row.pk for each in person.hashes for row in mentioning(requests, "data", each)}
    return carrying | person.named_in(requests, "data", "note", "shown")


FINDERS: dict[type[Model], Callable[[Person], Iterable[int]]] = {
    Approval: _approvals,
    Attachment: _attachments,
    Message: lambda person: person.message_pks,
    Send: lambda person: sends_about(person.hashes).values_list("pk", flat=True),
}


@cache
def _columns(model: type[Model]) -> list[str]:
    columns = []
    for field in model._meta.fields:
        if field.primary_key or field.name == "workspace" or field.name.endswith(INTERNAL):
            continue
        if hasattr(field.related_model, "public_id"):
            columns.append(f"{field.name}__public_id")
        elif not field.is_relation and not isinstance(field, BinaryField | SealedField):
            columns.append(field.name)
        if field.related_model is Campaign:
            columns.append(f"{field.name}__name")
    return columns


def _presented(model: type[Model], row: Fields, person: Person) -> Fields:
    if model is Send:
        row |= row.pop("content")
    elif model is Approval:
        # A request for a campaign also holds its other recipients.
        shown = row.pop("shown").get("recipients", [])
        row["shown_to_reviewer"] = [one for one in shown if one.get("email") in person.addresses]
        row |= row.pop("data").get("mail", {})
    names = {name: name.replace("__public_id", "_id").replace("__", "_") for name in row}
    names["public_id"] = "id"
    plain: Fields = json.loads(json.dumps(row, cls=DjangoJSONEncoder))
    return {names[name]: value for name, value in plain.items()}
