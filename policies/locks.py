"""Row locks. Always take them in this order: grant, campaign, approval, mailbox."""

from outreach.accounts import quick_queries
from outreach.accounts.models import Actor, Workspace
from outreach.campaigns.locks import lock
from outreach.campaigns.models import Campaign


def lock_actor(actor: Actor) -> Actor:
    """Lock a grant through its actor's row, and return the reloaded actor with its workspace."""
    actor = quick_queries.locked(Actor, actor.pk)
    [actor.workspace] = quick_queries.instances(Workspace, id=actor.workspace_id)
    return actor


def lock_campaign(actor: Actor, campaign: Campaign) -> None:
    """Lock and reload a campaign.

    The grant is locked first, so the gate can be called afterwards.
    """
    lock_actor(actor)
    lock(campaign)
