"""Chooses the sending mailbox when the caller does not name one."""

from outreach.accounts import quick_queries
from outreach.errors import NotFound
from outreach.mailboxes.models import Mailbox
from policies.callers import Caller

BEST_MAILBOX = f"""
    SELECT {quick_queries.columns(Mailbox)} FROM mailboxes_mailbox
    WHERE workspace_id = %s AND status <> '{Mailbox.Status.DISCONNECTED}'
    ORDER BY kind = '{Mailbox.Kind.SANDBOX}', status <> '{Mailbox.Status.ACTIVE}', id NOT IN (
        SELECT named.mailbox_id FROM policies_policymailbox named
        JOIN policies_sendpolicy p ON p.id = named.policy_id AND p.enabled
        JOIN policies_permissiongrant g ON g.id = p.grant_id AND g.actor_id = %s
    ), id
    LIMIT 1
"""


def default_mailbox(caller: Caller) -> Mailbox:
    """Return the oldest active real mailbox, preferring one that the caller's policies name.

    A paused real mailbox is still preferred to a sandbox, whose mail would reach nobody.
    """
    for row in quick_queries.run(BEST_MAILBOX, [caller.workspace.pk, caller.actor.pk]):
        return quick_queries.to_instance(Mailbox, row)
    raise NotFound(
        "This workspace has no mailbox to send from.",
        "Ask an admin to connect one, in the dashboard or with `sendsets mailbox connect`.",
        code="no_mailbox",
    )
