"""The legal moves between a send's states, and the only code that writes `Send.state`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import connection, transaction
from django.db.models import F, QuerySet

from outreach.accounts import quick_queries, quick_writes
from outreach.errors import Reason
from outreach.events.commit_notifications import notify_waiters
from outreach.events.models import Event
from outreach.outbox.models import Send, State

# No path leads from `sent` or `unknown` back to the queue, so no mail leaves twice.
MOVES: dict[str, set[State]] = {
    State.QUEUED: {State.CLAIMED, State.HELD, State.CANCELLED, State.UNKNOWN},
    State.CLAIMED: {
        State.HANDING_OVER,
        State.QUEUED,
        State.HELD,
        State.CANCELLED,
        State.FAILED,
        State.UNKNOWN,
    },
    State.HANDING_OVER: {
        State.SENT,
        State.FAILED,
        State.UNKNOWN,
        State.QUEUED,
        State.HELD,
        State.CANCELLED,
    },
    State.HELD: {State.QUEUED, State.HELD, State.CANCELLED, State.UNKNOWN},
    State.UNKNOWN: {State.SENT, State.FAILED},
    State.FAILED: {State.SENT},  # The server's late answer overrules a person's "did not leave".
    State.SENT: set(),
    State.CANCELLED: set(),
}
WITH_EVENT = (State.SENT, State.FAILED, State.HELD, State.UNKNOWN, State.CANCELLED)


@dataclass
class LockedSend:
    """What `move` needs of a send. It is quicker to make than a model instance."""

    pk: int
    public_id: str
    workspace_id: int
    actor_id: int
    state: str
    claim_token: str


def move(
    sends: Sequence[Send | LockedSend], state: State, reason: Reason | None = None, **fields: Any
) -> None:
    """Move sends that this transaction has locked, set `fields`, and emit `send.<state>`.

    The stored reason is replaced, unless `keep_reason=True` is passed.
    """
    for send in sends:
        if state not in MOVES[send.state]:
            raise ValueError(f"A send cannot move from {send.state} to {state}.")
    if not sends:
        return
    fields["state"] = state
    if not fields.pop("keep_reason", False):
        fields["reason"] = reason.code if reason else ""
    if state in (State.QUEUED, State.HELD, State.CANCELLED):
        fields |= {"claim_token": "", "handed_over_at": None}
    quick_writes.update(Send, [send.pk for send in sends], fields)
    for send in sends:
        for name, value in fields.items():
            setattr(send, name, value)
    if state in WITH_EVENT:
        events = [
            Event(
                workspace_id=send.workspace_id,
                type=f"send.{state}",
                actor_id=send.actor_id,
                data={"send_id": send.public_id, "reason": reason and reason.code},
            )
            for send in sends
        ]
        quick_writes.insert(events)
        notify_waiters()


@transaction.atomic(savepoint=False)
def lock_and_move(
    rows: QuerySet[Send], state: State, reason: Reason | None = None, **fields: Any
) -> int:
    """Move the rows that still match once they are locked, and count them."""
    sends = lock(rows)
    move(sends, state, reason, **fields)
    return len(sends)


def lock(rows: QuerySet[Send], *, skip_locked: bool = False) -> list[Send]:
    """Lock the rows in id order, and read the fields that `move` needs."""
    rows = rows.only("public_id", "workspace", "actor", "state", "reason", "claim_token")
    rows = rows.order_by(F("pk") + 0)  # A bare "pk" could make SQLite scan in place of sorting.
    return list(rows.select_for_update(no_key=True, skip_locked=skip_locked))


def lock_unlocked(pks: Collection[int]) -> list[LockedSend]:
    """Like `lock` with `skip_locked`, in plain SQL because every mail needs it twice."""
    sql = "SELECT id, public_id, workspace_id, actor_id, state, claim_token FROM outbox_send"
    rows = select_unlocked(
        f"{sql} WHERE id IN ({quick_queries.placeholders(pks)}) ORDER BY id", pks
    )
    return [LockedSend(*row) for row in rows]


def select_unlocked(sql: str, params: Collection[Any]) -> list[tuple[Any, ...]]:
    """Lock and return the rows of a query that no other transaction has locked."""
    assert connection.in_atomic_block, "A lock needs a transaction."
    ending = " FOR NO KEY UPDATE SKIP LOCKED" if connection.vendor == "postgresql" else ""
    return quick_queries.run(sql + ending, params)
