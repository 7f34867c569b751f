"""Stores imported contacts in short transactions, so that an import never delays an opt-out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from django.db import transaction

from outreach.accounts.models import Workspace
from outreach.contacts import suppressions
from outreach.contacts.create_or_merge import add_tags, create_or_merge
from outreach.contacts.importing.read_file import ContactFile, ReadOptions, RowProblem
from outreach.contacts.models import Contact, Suppression
from outreach.contacts.validation import TOO_MANY_CUSTOM_VALUES, Details, clean_tags
from outreach.errors import Invalid
from outreach.events.audit import Author, audit

BATCH = 1000
WINDOW = 50_000
MAX_PROBLEMS = 100

Item = Details | RowProblem


@dataclass
class Report:
    created: int = 0
    merged: int = 0
    """Rows whose address already existed or appeared earlier in the file."""
    skipped: int = 0
    opted_out: int = 0
    """Rows that the file marks as opted out."""
    problem_count: int = 0
    problems: list[RowProblem] = field(default_factory=list)
    """The first `MAX_PROBLEMS` problems."""

    @property
    def rows(self) -> int:
        return self.created + self.merged + self.skipped


def import_file(
    workspace: Workspace, by: Author, file: IO[bytes], options: ReadOptions, tags: Iterable[str]
) -> Report:
    """Import a file of any length. Errors in the file as a whole are raised before any write."""
    contacts, cleaned, report = ContactFile(file, options), clean_tags(tags), Report()
    contacts.check()
    for batch in batches(by_address(iter(contacts))):
        store_batch(workspace, batch, cleaned, report)
    audit(workspace.pk, by, "contacts.imported", created=report.created, merged=report.merged)
    return report


def import_contacts(
    workspace: Workspace, items: Iterable[Item], tags: Iterable[str] = ()
) -> tuple[Report, list[Contact]]:
    """Import a short list in one transaction. Return each contact once, in the order given."""
    report = Report()
    with transaction.atomic():
        pks = store_batch(workspace, list(items), clean_tags(tags), report)
        contacts = Contact.objects.in_bulk(pks)
    return report, [contacts[pk] for pk in pks]


@transaction.atomic
def add_contact(workspace: Workspace, person: Details) -> tuple[Contact, bool]:
    """Store all of one person's details or none. Return the contact, and whether it is new."""
    report, [contact] = import_contacts(workspace, [person])
    if report.problems:
        raise Invalid("custom_fields", TOO_MANY_CUSTOM_VALUES, "Shorten or clear some of them.")
    return contact, bool(report.created)


def batches(items: Iterable[Item], skip: int = 0) -> Iterator[list[Item]]:
    """Yield batches of items, skipping the first `skip` rows.

    A row's warnings come just before the row and stay in the same batch.
    """
    batch, rows = [], 0
    for item in items:
        if rows >= skip:
            batch.append(item)
        if isinstance(item, Details) or item.skipped:
            rows += 1
            if batch and rows % BATCH == 0:
                yield batch
                batch = []
    if batch:
        yield batch


def by_address(items: Iterator[Item]) -> Iterator[Item]:
    """Sort each window of items by address, so that a batch writes to adjacent index pages.

    This keeps imports fast however large the index grows. The sort is stable, so problems stay in
    line order and a later row still overrides an earlier one.
    """
    while window := list(islice(items, WINDOW)):
        window.sort(key=lambda item: item.email if isinstance(item, Details) else "")
        yield from window
        window.clear()  # Free this window before the next one is read.


@transaction.atomic
def store_batch(
    workspace: Workspace, batch: list[Item], tags: set[str], report: Report
) -> list[int]:
    """Create or merge these rows, add the outcome to `report`, and return the contacts' keys."""
    people = [item for item in batch if isinstance(item, Details)]
    problems = [item for item in batch if isinstance(item, RowProblem)]
    pks, created, overfull = create_or_merge(workspace, people)
    left_out = f"{TOO_MANY_CUSTOM_VALUES} This row's custom fields are left out."
    problems += [RowProblem(p.line, left_out, "Give fewer.", skipped=False) for p in overfull]
    add_tags(workspace, {(pks[p.email], tag) for p in people for tag in p.tags | tags})
    opted_out = [person.email for person in people if person.opted_out]
    _suppress(workspace, opted_out)

    report.created += created
    report.merged += len(people) - created
    report.opted_out += len(opted_out)
    report.skipped += sum(problem.skipped for problem in problems)
    report.problem_count += len(problems)
    report.problems += problems[: MAX_PROBLEMS - len(report.problems)]
    return [pks[email] for email in dict.fromkeys(person.email for person in people)]


def _suppress(workspace: Workspace, emails: list[str]) -> None:
    """Each gets its own entry even if another one covers it, since that one may be removed."""
    if not emails:
        return
    by_hash = {workspace.keyed_hash(email): email for email in emails}
    # Use the manual cause, so that a wrongly mapped column can be undone.
    reason = "Marked as opted out in an imported file."
    suppressions.record_suppressions(workspace, by_hash, Suppression.Cause.MANUAL, "import", reason)
    suppressions.record_for_same_person(workspace, suppressions.former_addresses(workspace, emails))
