"""Views that check, start, pause, archive and duplicate a campaign."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from outreach.accounts.models import Role
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.models import Campaign
from outreach.campaigns.selectors import current_plan
from outreach.errors import Conflict
from policies.actions.launch import Launch
from policies.gate import gate
from policies.gate.decisions import Result
from policies.review import stored_preflight
from policies.review.campaign_requests import delete_batch_if_unused, withdraw_outdated
from sendsets.dashboard.access import PageRequest, page
from sendsets.dashboard.campaigns.steps import preview_mails
from sendsets.dashboard.campaigns.tool_calls import call_as_member, explain, refusal


@page(of=Campaign)
def check(request: PageRequest, campaign: Campaign) -> HttpResponse:
    plan = current_plan(campaign)
    # Resuming always skips invalid leads.
    skip = "skip_invalid_leads" in request.GET or campaign.is_launched
    checked = stored_preflight.check_campaign(
        request.caller, campaign, plan, skip_invalid_leads=skip, with_flags=False
    )
    if isinstance(checked, stored_preflight.UnderWay):
        problems = [explain(request.workspace, reason) for reason in checked.problems]
        shown = {"campaign": campaign, "percent": checked.percent, "problems": problems}
        return render(request, "campaigns/checking.html", shown)
    if "HX-Request" in request.headers and "polling" in request.GET:
        return HttpResponse(headers={"HX-Refresh": "true"})
    found = checked.found
    warnings = [*found.warnings, *checked.overlap]
    context = {
        "campaign": campaign,
        "plan": plan,
        "version": f"{_version(campaign.revision, plan)}/{found.survey.digest}",
        "skip": skip,
        "found": found,
        "problems": [explain(request.workspace, reason) for reason in found.problems],
        "warnings": [explain(request.workspace, reason) for reason in warnings],
        "letters": preview_mails(campaign, plan),
    }
    return render(request, "campaigns/check.html", context)


@page(get=None, post=Role.APPROVER, of=Campaign)
def start(request: PageRequest, campaign: Campaign) -> HttpResponse:
    # An agent may edit a draft at any time, so start only the version that the person saw.
    version, _, recipients = request.POST.get("version", "").partition("/")
    _require_seen(version, _version(campaign.revision, current_plan(campaign)))
    if campaign.is_launched:
        call_as_member(request, "start_campaign", campaign_id=campaign.public_id)
    else:
        _launch(request, campaign, version, recipients)
    messages.success(request, "The campaign is running. It sends by its schedule.")
    return redirect("campaign", campaign.public_id)


@page(get=None, post=Role.APPROVER, of=Campaign)
def pause(request: PageRequest, campaign: Campaign) -> HttpResponse:
    call_as_member(request, "pause_campaign", campaign_id=campaign.public_id)
    return redirect("campaign", campaign.public_id)


@page(get=None, post=Role.APPROVER, of=Campaign)
def archive(request: PageRequest, campaign: Campaign) -> HttpResponse:
    call_as_member(request, "archive_campaign", campaign_id=campaign.public_id)
    messages.success(request, "Archived. Its figures stay, and its unsubscribe links still work.")
    return redirect("campaign", campaign.public_id)


@page(get=None, post=Role.APPROVER, of=Campaign)
def duplicate(request: PageRequest, campaign: Campaign) -> HttpResponse:
    copy = call_as_member(request, "duplicate_campaign", campaign_id=campaign.public_id)
    messages.success(request, "This is the copy: a draft with the same steps and no leads.")
    return redirect("campaign", copy["campaign_id"])


def _launch(request: PageRequest, campaign: Campaign, version: str, recipients: str) -> None:
    """Compare the staged copy itself with the page, because an agent can edit contacts any time."""
    caller, skip = request.caller, "skip_invalid_leads" in request.POST
    action = Launch.stage(campaign, caller.actor, caller.now, skip_invalid_leads=skip)
    with delete_batch_if_unused(request.workspace, action):
        _require_seen(version, _version(action.revision, action.plan))
        if recipients != action.survey.digest:
            stored_preflight.forget(campaign)  # Or the page would show the same recipients again.
        _require_seen(recipients, action.survey.digest)
        decision = gate.submit(caller, action)
    if decision.result == Result.BLOCKED:
        raise refusal(request.workspace, decision.reasons)
    withdraw_outdated(caller.now, campaign.public_id)


def _require_seen(seen: str, current: str) -> None:
    if seen != current:
        raise Conflict("The campaign has changed since you opened it.", "Review it again.")


def _version(revision: int, plan: Plan) -> str:
    return f"{revision}:{plan.digest}"
