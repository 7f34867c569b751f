"""Queries that look up mailboxes."""

from collections import defaultdict

from django.db.models import QuerySet

from outreach.accounts.lookup import find_quickly
from outreach.accounts.models import Workspace
from outreach.mailboxes.models import Mailbox


def get_mailbox(workspace: Workspace, mailbox_id: str) -> Mailbox:
    return find_quickly(Mailbox, workspace, mailbox_id, "Call list_mailboxes for the ids.")


def connected(workspace: Workspace) -> QuerySet[Mailbox]:
    return Mailbox.objects.filter(workspace=workspace).exclude(status=Mailbox.Status.DISCONNECTED)


def by_tag(mailboxes: QuerySet[Mailbox]) -> dict[str, list[int]]:
    """Return the primary keys of these mailboxes under each of their tags, in the tags' order."""
    found = defaultdict(list)
    for pk, tags in mailboxes.order_by("pk").values_list("pk", "tags"):
        for tag in tags:
            found[tag].append(pk)
    return dict(sorted(found.items()))


def with_tag(mailboxes: QuerySet[Mailbox], tag: str) -> QuerySet[Mailbox]:
    """SQLite cannot search a JSON list, and a workspace's mailboxes are few enough to read."""
    return mailboxes.filter(pk__in=by_tag(mailboxes).get(" ".join(tag.lower().split()), []))
