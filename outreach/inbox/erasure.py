"""Erases one address from threads and messages."""

from django.db.models import Q, QuerySet

from outreach.accounts.models import Workspace
from outreach.attachments.models import Attachment
from outreach.attachments.store import read
from outreach.contacts.erase_contact import as_whole_word, mentioning_anywhere
from outreach.inbox.models import Kind, Label, Message, Participant, Thread
from outreach.inbox.selectors import threads_with
from outreach.outbox.selectors import sends_about

PLACEHOLDER = "[erased]"
TEXTS = ("from_name", "subject", "text", "full_text", "html", "reason")
ADDRESS_LISTS = ("to", "cc", "about")


def erase_address(workspace: Workspace, address: str) -> None:
    """Blank the person's messages, keeping only the kind, the time and the deduplication key.

    Mail quotes earlier mail, so every message in a thread that they took part in is blanked. Other
    people's messages lose only the address.
    """
    theirs = threads_of(workspace, address)
    for message in others_naming(workspace, address, theirs):
        _remove_address(message, address)
    copied = Participant.objects.filter(address_hash=workspace.keyed_hash(address))
    copied.exclude(thread__in=theirs).delete()
    _incoming(workspace).filter(referred_to=address).update(referred_to="")
    threads = Thread.objects.filter(pk__in=theirs)
    threads.update(subject="", follow_up_at=None)
    threads.filter(address=address).update(
        address="", contact=None, needs_reply=False, unread=False
    )
    Label.objects.filter(thread__in=theirs).delete()
    messages = Message.objects.filter(thread__in=theirs)
    Attachment.objects.filter(message_id__in=messages.values("public_id")).delete()
    messages.update(**blank_fields())


def blank_fields() -> dict[str, object]:
    return {
        **dict.fromkeys((*TEXTS, "from_address", "reply_to", "referred_to"), ""),
        **{name: [] for name in (*ADDRESS_LISTS, "references", "attachments")},
        "return_date": None,
        "follow_up_on": None,
        "needs_copy": False,
        "erased": True,
    }


def threads_of(workspace: Workspace, address: str) -> list[int]:
    """Return the threads in which the person wrote, or got our mail, or our mail was about them.

    Getting a copy of someone else's reply does not make that conversation theirs.
    """
    address_hash, threads = workspace.keyed_hash(address), threads_with(workspace, address)
    messages = Message.objects.filter(thread__in=threads)
    ours = messages.filter(kind=Kind.SENT)
    involved = Q(from_address=address) | Q(reply_to=address)
    involved |= Q(kind=Kind.SENT, send__in=sends_about([address_hash]))
    return sorted(
        {
            *threads.filter(address_hash=address_hash).values_list("pk", flat=True),
            *messages.filter(involved).values_list("thread", flat=True),
            *(row.thread_id for row in mentioning_anywhere(ours, ("to", "cc"), address)),
        }
    )


def others_naming(workspace: Workspace, address: str, theirs: list[int]) -> list[Message]:
    """Return the incoming messages that name the address outside the person's own threads."""
    incoming = _incoming(workspace).exclude(thread__in=theirs)
    return list(mentioning_anywhere(incoming, (*TEXTS, *ADDRESS_LISTS), address))


def _incoming(workspace: Workspace) -> QuerySet[Message]:
    return Message.objects.filter(workspace=workspace, kind__in=set(Kind) - {Kind.SENT})


def _remove_address(message: Message, address: str) -> None:
    """A file cannot be edited, so one that names the address, such as a vCard, is deleted."""
    whole = as_whole_word(address)
    for name in TEXTS:
        setattr(message, name, whole.sub(PLACEHOLDER, getattr(message, name)))
    for name in ADDRESS_LISTS:
        setattr(message, name, [each for each in getattr(message, name) if not whole.search(each)])
    for file in Attachment.objects.filter(message_id=message.public_id):
        if whole.search(f"{file.name} {read(file, 0, file.size).decode(errors='replace')}"):
            message.attachments = [
                entry for entry in message.attachments if file.public_id not in entry.values()
            ]
            file.delete()
    message.save(update_fields=[*TEXTS, *ADDRESS_LISTS, "attachments"])
