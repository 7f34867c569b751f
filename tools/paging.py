"""Cursor pagination. A cursor identifies the last row seen, so inserts and ties are safe."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Self, TypeVar

from django.core.signing import BadSignature, Signer
from django.db.models import Case, Model, OrderBy, Q, QuerySet, When
from django.db.models.functions import Coalesce
from pydantic import Field
from pydantic_core import to_json

from outreach.accounts import quick_queries
from outreach.errors import Invalid
from policies.callers import Caller
from tools.arguments import Input
from tools.outputs import IfAny, Output

Row = TypeVar("Row", bound=Model)
NEWEST_FIRST = ("-pk",)
LONGEST_PAGE = 100
NEAREST = 4000


@dataclass(frozen=True)
class QuickRows(Generic[Row]):
    """Stands in for `model.objects.filter(**equal).only(*only)`, newest first, in plain SQL."""

    model: type[Row]
    only: tuple[str, ...]
    equal: dict[str, Any]

    def after(self, cursor: str | None, count: int) -> list[Row]:
        [below] = _read_cursor(self.model, NEWEST_FIRST, cursor) if cursor else [sys.maxsize]
        return quick_queries.newest(self.model, self.only, count, int(below), **self.equal)


class PageInput(Input):
    limit: Annotated[int, Field(ge=1, le=LONGEST_PAGE)] = 50
    cursor: Annotated[str, Field(max_length=500)] | None = None
    """The previous page's `next_cursor`."""


class Page(Output):
    """One page of a list. A subclass adds the list as its first field, named after its items."""

    next_cursor: str | None
    """Pass it as `cursor` for the next page. Null on the last page."""
    partial: IfAny[bool] = None
    """True when the page was cut short to fit the size limit."""

    @classmethod
    def of(
        cls,
        caller: Caller,
        args: PageInput,
        rows: QuerySet[Row] | QuickRows[Row],
        present: Callable[[Row], Output],
        order: Sequence[str] = NEWEST_FIRST,
        matching: Sequence[Q] = (),
        **others: Any,
    ) -> Self:
        items, cursor = read_page(
            rows, args.cursor, args.limit, order, matching, present, caller.page_bytes
        )
        plural = next(name for name in cls.model_fields if name not in Page.model_fields)
        partial = bool(cursor and len(items) < args.limit) or None
        return cls(next_cursor=cursor, partial=partial, **{plural: items, **others})


def read_page(
    rows: QuerySet[Row] | QuickRows[Row],
    cursor: str | None,
    limit: int,
    order: Sequence[str],
    matching: Sequence[Q] = (),
    present: Callable[[Row], Any] = lambda row: row,
    max_bytes: int = 0,
) -> tuple[list[Any], str | None]:
    """The items after `cursor` and the next cursor, if any. `max_bytes` limits their JSON size."""
    if isinstance(rows, QuickRows):
        found = rows.after(cursor, limit + 1)
    else:
        found = _first_rows(_after_cursor(rows, cursor, order), limit + 1, matching)
    items: list[Any] = []
    size = 0
    for item in map(present, found[:limit]):
        size += len(to_json(item)) + 1 if max_bytes else 0
        if size > max_bytes and items:
            break
        items.append(item)
    return items, cursor_at(found[len(items) - 1], order) if len(found) > len(items) else None


def _first_rows(rows: QuerySet[Row], count: int, matching: Sequence[Q] = ()) -> list[Row]:
    """Return the first `count` ordered rows. With `matching`, they must meet one of its filters.

    By default the database scans in index order until it finds enough matches, which takes seconds
    if they are all old. So we scan only the nearest rows, then fall back to the filters' own
    indexes. CASE stops the planner from using the filters' indexes, and COALESCE stops it from
    using the ordering index.
    """
    if not matching:
        return list(rows[:count])
    order = [_unindexed(str(name)) for name in rows.query.order_by]
    pks = rows.order_by(*order).values_list("pk", flat=True)
    matches = Case(*(When(condition, then=True) for condition in matching), default=False)
    found = set(pks.filter(matches, pk__in=rows.values("pk")[:NEAREST])[: LONGEST_PAGE + 1])
    # Compare with the maximum, so every page size takes the same path.
    if len(found) <= LONGEST_PAGE:
        found = {pk for condition in matching for pk in pks.filter(condition)[:count]}
    return list(rows.filter(pk__in=found)[:count])


def _unindexed(name: str) -> OrderBy:
    column = name.removeprefix("-")
    return OrderBy(Coalesce(column, column), descending=name.startswith("-"))


def cursor_at(row: Model, order: Sequence[str] = NEWEST_FIRST) -> str:
    values = [str(getattr(row, name.removeprefix("-"))) for name in order]
    return _signer(type(row), order).sign_object(values)


def _after_cursor(
    rows: QuerySet[Row], cursor: str | None, order: Sequence[str] = NEWEST_FIRST
) -> QuerySet[Row]:
    """Return the rows after the cursor. `order` has non-null columns and ends with a unique one."""
    rows = rows.order_by(*order)
    if not cursor:
        return rows
    values = _read_cursor(rows.model, order, cursor)
    later = Q()
    for name, value in reversed(list(zip(order, values, strict=True))):
        column, beyond = name.removeprefix("-"), "lt" if name.startswith("-") else "gt"
        past = Q(**{f"{column}__{beyond}": value})
        # Write it as a range, so that the index scan starts at the cursor.
        later = Q(**{f"{column}__{beyond}e": value}) & (past | later) if later else past
    return rows.filter(later)


def _read_cursor(model: type[Model], order: Sequence[str], cursor: str) -> list[Any]:
    try:
        return list(_signer(model, order).unsign_object(cursor))
    except BadSignature:
        raise Invalid(
            "cursor", "It is not from this list.", "Pass next_cursor unchanged, or start again."
        ) from None


def _signer(model: type[Model], order: Sequence[str]) -> Signer:
    return Signer(salt=f"cursor:{model._meta.label}:{','.join(order)}")
