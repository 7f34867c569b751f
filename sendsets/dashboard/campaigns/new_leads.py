"""Shows a member the leads that they add or update after a launch, and applies only that.

Any agent can tag and edit contacts, and the new leads are mailed in the member's name.
"""

from collections.abc import Mapping

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from outreach.accounts.models import Role
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.content.templating import all_fields
from outreach.campaigns.leads.recipients import Addressee, changed_recipients, new_recipients
from outreach.campaigns.leads.removed_leads import taken_out_of
from outreach.campaigns.models import Campaign
from outreach.campaigns.sending.render import preview_steps
from outreach.contacts.models import Contact
from outreach.contacts.validation import clean_tags
from outreach.errors import Conflict, Invalid
from policies.actions.campaign_changes import AddLeads, RefreshLeads
from policies.gate import gate
from policies.gate.decisions import Result
from policies.review.campaign_requests import delete_batch_if_unused
from sendsets.dashboard.access import PageRequest, page
from sendsets.dashboard.campaigns.tool_calls import call_as_member, refusal

LISTED = 100


def add_tagged(
    request: PageRequest,
    campaign: Campaign,
    tag: str,
    skip_invalid_leads: bool,
    include_removed: bool,
) -> HttpResponse:
    """Add the tagged contacts: to a draft at once, to a launched campaign after a review."""
    name = min(clean_tags([tag]), default="")
    tagged = Contact.objects.filter(tags__workspace=request.workspace, tags__name=name)
    if not tagged.exists():
        raise Invalid("tag", "No contact has this tag.", "Choose one from the list.")
    kept_out = 0 if include_removed else tagged.filter(taken_out_of(campaign)).count()
    fields = {
        "tag": tag,
        "skip_invalid_leads": skip_invalid_leads,
        "include_removed": include_removed,
    }
    if not campaign.is_launched or campaign.status == Campaign.Status.ARCHIVED:
        outcome = call_as_member(
            request, "add_campaign_leads", campaign_id=campaign.public_id, **fields
        )
        return _report(request, campaign, "Added", outcome["leads"], 0, kept_out)
    chunks = new_recipients(
        campaign, tagged.exclude(taken_out_of(campaign)) if kept_out else tagged
    )
    action = AddLeads.stage(
        campaign,
        request.caller.actor,
        chunks,
        request.caller.now,
        skip_invalid_leads=skip_invalid_leads,
    )
    return _review(request, campaign, action, fields, kept_out)


@page(get=None, post=Role.APPROVER, of=Campaign)
def refresh(request: PageRequest, campaign: Campaign) -> HttpResponse:
    """Give the leads their contacts' current details, after a review."""
    if not campaign.is_launched or campaign.status == Campaign.Status.ARCHIVED:
        raise Conflict(f"This campaign is {campaign.status}.", "Its leads need no update.")
    caller, skip = request.caller, "skip_invalid_leads" in request.POST
    chunks = changed_recipients(campaign)
    action = RefreshLeads.stage(campaign, caller.actor, chunks, caller.now, skip_invalid_leads=skip)
    return _review(request, campaign, action, {"skip_invalid_leads": skip})


def _review(
    request: PageRequest,
    campaign: Campaign,
    action: AddLeads,
    form_fields: Mapping[str, object],
    kept_out: int = 0,
) -> HttpResponse:
    """Execute the action if the form's `seen` matches it. Otherwise show it."""
    survey, is_refresh = action.survey, isinstance(action, RefreshLeads)
    current, seen = f"{action.plan.digest}/{survey.digest}", request.POST.get("seen")
    with delete_batch_if_unused(request.workspace, action):
        if not action.is_empty:
            decision = gate.submit(request.caller, action, dry_run=seen != current)
            if decision.result == Result.BLOCKED:
                raise refusal(request.workspace, decision.reasons)
        if action.is_empty or seen == current:
            done = "Updated" if is_refresh else "Added"
            return _report(
                request, campaign, done, survey.mailable, survey.suppressed.count, kept_out
            )
        rows = action.recipients(campaign).select_related("contact").order_by("pk")[:LISTED]
        listed = [Addressee.of_staged(row) for row in rows]
    fields = _fields_of(action.plan)
    context = {
        "campaign": campaign,
        "is_refresh": is_refresh,
        "form_fields": [(name, value) for name, value in form_fields.items() if value],
        "seen": current,
        "has_changed": seen is not None,
        "survey": survey,
        "kept_out": kept_out,
        "leads": [
            (
                lead.email,
                [(fields[key], text) for key, text in lead.values.items() if key in fields],
            )
            for lead in listed
        ],
        "letters": preview_steps(campaign, action.plan, listed[0]),
    }
    return render(request, "campaigns/new_leads.html", context)


def _report(
    request: PageRequest, campaign: Campaign, done: str, count: int, suppressed: int, kept_out: int
) -> HttpResponse:
    words = f"{done} {count:,} lead{pluralize(count)}."
    if suppressed:
        words += f" Left out {suppressed:,} whose address is suppressed."
    if kept_out:
        words += f" Left out {kept_out:,} who {pluralize(kept_out, 'was,were')} removed earlier."
    messages.add_message(request, messages.SUCCESS if count else messages.INFO, words)
    return redirect("leads", campaign.public_id)


def _fields_of(plan: Plan) -> dict[str, str]:
    return {
        key: name
        for step in plan.steps
        for wording in step.spec.variants_by_label.values()
        for source in (wording.subject, wording.body)
        for key, name in all_fields(source).items()
    }
