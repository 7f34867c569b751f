"""Finding a row by its public id, inside one workspace."""

from typing import TypeVar

from django.db.models import QuerySet

from outreach.accounts import quick_queries
from outreach.accounts.models import Workspace, WorkspaceRow
from outreach.errors import NotFound

Row = TypeVar("Row", bound=WorkspaceRow)


def find(rows: QuerySet[Row], workspace: Workspace, public_id: str, fix: str) -> Row:
    """Return the row with this id. A row in another workspace is reported as not found."""
    try:
        row = rows.get(workspace=workspace, public_id=public_id)
    except rows.model.DoesNotExist:
        raise _not_found(rows.model, public_id, fix) from None
    row.workspace = workspace
    return row


def find_quickly(model: type[Row], workspace: Workspace, public_id: str, fix: str) -> Row:
    """Like `find` among all of a model's rows, for a lookup that every mail needs."""
    for row in quick_queries.instances(model, workspace=workspace.pk, public_id=public_id):
        row.workspace = workspace
        return row
    raise _not_found(model, public_id, fix)


def _not_found(model: type[Row], public_id: str, fix: str) -> NotFound:
    return NotFound(f"There is no {model._meta.verbose_name} with the id {public_id!r}.", fix)
