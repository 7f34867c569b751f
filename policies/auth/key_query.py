"""Reads an API key with its grants, their actors and workspaces. Every request begins with this."""

from itertools import islice
from typing import Any

from outreach.accounts.models import Actor, Workspace
from outreach.accounts.quick_queries import columns, run, to_instance
from policies.models import ApiKey, PermissionGrant

TABLES: dict[str, Any] = {"k": ApiKey, "g": PermissionGrant, "a": Actor, "w": Workspace}
SQL = f"""
    SELECT {", ".join(columns(model, alias) for alias, model in TABLES.items())}
    FROM policies_apikey k
    JOIN policies_permissiongrant g ON g.id = k.grant_id OR g.first_id = k.grant_id
    JOIN accounts_actor a ON a.id = g.actor_id
    JOIN accounts_workspace w ON w.id = g.workspace_id
    WHERE k.digest = %s AND a.revoked_at IS NULL
"""


def key_by_digest(digest: str) -> tuple[ApiKey | None, list[PermissionGrant]]:
    """Return the key and its unrevoked grants, oldest first. Without any, there is no key."""
    key, grants = None, []
    for row in map(iter, run(SQL, [digest])):
        key, grant, actor, workspace = (
            to_instance(model, list(islice(row, len(model._meta.fields))))
            for model in TABLES.values()
        )
        grant.actor, grant.workspace = actor, workspace
        grants.append(grant)
    return key, sorted(grants, key=lambda grant: grant.pk)
