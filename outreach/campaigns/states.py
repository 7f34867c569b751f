"""The legal moves between a campaign's statuses, and the only code that writes the status."""

from typing import Any

from outreach.campaigns.models import Campaign
from outreach.errors import Conflict, Fix
from outreach.events.emit import emit

Status = Campaign.Status
LAUNCHED = (Status.ACTIVE, Status.PAUSED, Status.COMPLETED)

# From a status to the next, with the event that the move emits.
MOVES: dict[str, dict[Status, str | None]] = {
    Status.DRAFT: {Status.ACTIVE: "launched", Status.ARCHIVED: "archived"},
    Status.ACTIVE: {
        Status.PAUSED: "paused",
        Status.COMPLETED: "completed",
        Status.ARCHIVED: "archived",
    },
    Status.PAUSED: {Status.ACTIVE: "resumed", Status.PAUSED: "paused", Status.ARCHIVED: "archived"},
    Status.COMPLETED: {Status.ACTIVE: None, Status.PAUSED: "paused", Status.ARCHIVED: "archived"},
    Status.ARCHIVED: {},
}


def move(campaign: Campaign, status: Status, **data: Any) -> None:
    """Change the status of a campaign inside `locks.locked`, and emit the event with `data`."""
    require(campaign, *(old for old in MOVES if status in MOVES[old]))
    if event := MOVES[campaign.status][status]:
        emit(campaign.workspace_id, f"campaign.{event}", campaign_id=campaign.public_id, **data)
    campaign.status = status


def require(campaign: Campaign, *statuses: str) -> None:
    if campaign.status not in statuses:
        raise Conflict(
            f"This campaign is {campaign.status}.",
            Fix("Call get_campaign to see how it stands.", "Open it to see how it stands."),
        )
