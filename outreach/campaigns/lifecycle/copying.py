"""Copies a campaign's text and settings to another workspace, without any of its own ids."""

from django.db import transaction

from outreach.accounts.models import Workspace
from outreach.campaigns.content.plan import Plan, PlannedStep
from outreach.campaigns.lifecycle.drafts import create_draft
from outreach.campaigns.models import Campaign, LeadMail
from outreach.campaigns.selectors import current_plan
from outreach.events.audit import Author, audit


@transaction.atomic
def copy_to(
    workspace: Workspace, by_there: Author, campaign: Campaign, by_here: Author, name: str = ""
) -> tuple[Campaign, list[str]]:
    """Create the draft. Return it, and a sentence for each thing that was left out."""
    plan = current_plan(campaign)
    portable = plan.changed(
        steps=[PlannedStep(spec=step.spec) for step in plan.steps if not step.spec.webhook_id],
        senders=[],
        trigger=plan.trigger and plan.trigger.model_copy(update={"sources": []}),
    )
    copy = create_draft(workspace, by_there, name or campaign.name, portable)
    audit(
        campaign.workspace_id,
        by_here,
        "campaign.copied_out",
        campaign.public_id,
        to=workspace.public_id,
    )
    return copy, people_left_out(campaign) + _workspace_parts(plan)


def people_left_out(campaign: Campaign) -> list[str]:
    """Describe what every copy leaves out, even within one workspace."""
    parts = {
        "Its leads.": campaign.lead_count,
        "The mails written for single leads.": LeadMail.objects.filter(campaign=campaign).exists(),
        "Its approval: the copy must be started anew.": campaign.is_launched,
    }
    return [words for words, applies in parts.items() if applies]


def _workspace_parts(plan: Plan) -> list[str]:
    parts = ["Its mailboxes and their signatures: choose senders."] if plan.senders else []
    parts += [
        f"Step {number} and its wait, because it calls a webhook."
        for number, step in enumerate(plan.steps, 1)
        if step.spec.webhook_id
    ]
    if plan.trigger and plan.trigger.sources:
        parts.append("The list of credentials whose events start it.")
    return parts
