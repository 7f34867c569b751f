"""Reads what the final checks need to know about sends: their switches and their permits.

It is plain SQL because it runs twice for every mail. A test compares it with the same conditions
in `outbox.permits`.
"""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from outreach.accounts.models import Role
from outreach.accounts.quick_queries import placeholders, run

STANDING = f"""
    SELECT s.id, a.revoked_at IS NOT NULL, a.stopped_at IS NOT NULL OR w.stopped_at IS NOT NULL,
        m.status, p.id IS NOT NULL, p.ends_at <= %s, p.end_reason,
        p.approver_id IS NOT NULL AND (
            SELECT COUNT(*) FROM accounts_member r JOIN accounts_user u ON u.id = r.user_id
            WHERE r.actor_id = p.approver_id AND u.is_active AND r.role <> '{Role.VIEWER}'
        ) = 0,
        p.campaign_id, p.actor_id, p.policy_id, p.daily_limit, p.recipients
    FROM outbox_send s
    JOIN accounts_actor a ON a.id = s.actor_id
    JOIN accounts_workspace w ON w.id = s.workspace_id
    JOIN mailboxes_mailbox m ON m.id = s.mailbox_id
    LEFT JOIN outbox_permit p ON p.id = s.permit_id
"""
HALTED = """
    SELECT DISTINCT p.campaign_id FROM outbox_permit p JOIN accounts_actor h ON h.id = p.holder_id
    WHERE (h.revoked_at IS NOT NULL OR h.stopped_at IS NOT NULL)
"""


class Standing(NamedTuple):
    is_revoked: bool
    is_stopped: bool
    """By its actor's switch or its workspace's."""
    mailbox_status: str
    has_permit: bool
    """The other fields are the permit's, and mean nothing without one."""
    has_ended: bool | None
    end_reason: str
    approver_is_gone: bool
    campaign_id: str
    actor_pk: int
    policy_id: str
    daily_limit: int | None
    recipients: int


def standing_of(send_pks: Collection[int], now: datetime) -> dict[int, Standing]:
    if not send_pks:
        return {}
    rows = run(f"{STANDING} WHERE s.id IN ({placeholders(send_pks)})", [now, *send_pks])
    return {pk: Standing(*fields) for pk, *fields in rows}


def halted_among(campaign_ids: Collection[str]) -> set[str]:
    """Return the campaigns in which a stopped or revoked actor holds a permit."""
    if not campaign_ids:
        return set()
    rows = run(f"{HALTED} AND p.campaign_id IN ({placeholders(campaign_ids)})", campaign_ids)
    return {campaign_id for (campaign_id,) in rows}
