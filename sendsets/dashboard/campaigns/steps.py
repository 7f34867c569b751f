"""Pages for writing, previewing and testing a campaign's steps."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from outreach.accounts.models import Role
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.leads.recipients import Addressee
from outreach.campaigns.models import Campaign, Lead
from outreach.campaigns.preflight.sample_lead import sample_lead, skip_reasons
from outreach.campaigns.selectors import current_plan
from outreach.campaigns.sending.render import RenderedStep, preview_steps
from outreach.errors import Conflict
from policies.actions.step_test import StepTest
from policies.gate import gate
from policies.models import Approval
from policies.review.approvals import Blocked
from policies.review.waiting_changes import frozen_plan, frozen_recipient, waiting_launch
from sendsets.dashboard.access import PageRequest, page
from sendsets.dashboard.campaigns.forms import StepForm
from sendsets.dashboard.campaigns.tool_calls import call_as_member
from sendsets.dashboard.forms import problems_on

STAND_IN = Addressee(
    contact_pk=0,
    contact_id="",
    email="lead@example.com",
    timezone="",
    values={"firstname": "Sample", "lastname": "Lead", "company": "Example Ltd"},
)


def preview_mails(
    campaign: Campaign, plan: Plan, address: str = "", launch: Approval | None = None
) -> list[RenderedStep]:
    """Render the steps for the lead with that address, else one who will be mailed."""
    batch_id = launch.data["batch_id"] if launch else ""
    lead = _lead_at(campaign, address) or sample_lead(campaign, plan, timezone.now(), batch_id)
    if lead is None:
        return preview_steps(campaign, plan, STAND_IN)
    mailbox_id = lead.mailbox.public_id if lead.mailbox else ""
    return preview_steps(campaign, plan, frozen_recipient(launch, lead), mailbox_id)


def _lead_at(campaign: Campaign, address: str) -> Lead | None:
    leads = campaign.leads.exclude(status=Lead.Status.REMOVED)
    return leads.filter(email=address.strip().lower().replace("\0", "")).first()


@page(of=Campaign)
def step_list(request: PageRequest, campaign: Campaign) -> HttpResponse:
    launch = waiting_launch(campaign, request.caller.now)
    plan = frozen_plan(launch) if launch else current_plan(campaign)
    letters = preview_mails(campaign, plan, request.GET.get("lead", ""), launch)
    chosen = _lead_at(campaign, request.GET.get("lead", ""))
    held = set(campaign.steps.filter(holds__isnull=False).values_list("public_id", flat=True))
    steps = [
        (step, [one for one in letters if one.step_id == step.step_id], step.step_id in held)
        for step in plan.steps
    ]
    context = {
        "campaign": campaign,
        "tab": "steps",
        "steps": steps,
        "skip": chosen and skip_reasons(campaign, plan, [chosen], request.caller.now)[0],
        "reader": letters[0].mail.to if letters else "",
    }
    return render(request, "campaigns/steps.html", context)


@page(get=Role.APPROVER, post=Role.APPROVER, of=Campaign)
def write(request: PageRequest, campaign: Campaign, step_id: str = "") -> HttpResponse:
    """Add a step, or edit the one with that id. A POST with `preview` saves nothing."""
    plan = current_plan(campaign)
    step = plan.step(step_id) if step_id else None
    number = (plan.steps.index(step) if step else len(plan.steps)) + 1
    form = StepForm(
        request.POST or None,
        step.spec if step else None,
        is_first=number == 1,
        is_launched=campaign.is_launched,
    )
    if form.is_valid():
        with problems_on(form):
            fields = form.spec.model_dump()
            if step:
                plan = plan.with_step_changed(step_id, **fields)
            else:
                plan = plan.with_steps_added(form.spec)
            if "preview" not in request.POST:
                fields["skip_invalid_leads"] = "skip_invalid_leads" in request.POST
                return save_step(request, campaign, step_id, fields)
    letters = [] if form.errors else preview_mails(campaign, plan)
    context = {
        "campaign": campaign,
        "step": step,
        "number": number,
        "form": form,
        "letters": [letter for letter in letters if letter.number == number],
    }
    return render(request, f"campaigns/{'preview' if request.htmx else 'step'}.html", context)


def save_step(
    request: PageRequest, campaign: Campaign, step_id: str, fields: dict[str, object]
) -> HttpResponse:
    fields = fields | {"campaign_id": campaign.public_id}
    if step_id:
        call_as_member(request, "update_campaign_step", step_id=step_id, **fields)
    else:
        call_as_member(request, "add_campaign_step", **fields)
    messages.success(request, "The step is saved.")
    return redirect("steps", campaign.public_id)


@page(get=None, post=Role.APPROVER, of=Campaign)
def delete(request: PageRequest, campaign: Campaign, step_id: str) -> HttpResponse:
    call_as_member(request, "delete_campaign_step", campaign_id=campaign.public_id, step_id=step_id)
    messages.success(request, "The step is deleted.")
    return redirect("steps", campaign.public_id)


@page(get=None, post=Role.APPROVER, of=Campaign)
def mail_to_self(request: PageRequest, campaign: Campaign, step_id: str) -> HttpResponse:
    plan = current_plan(campaign)
    letters = preview_mails(campaign, plan, request.POST.get("lead", ""))
    wanted = (step_id, request.POST.get("variant", "A"))
    mail = next((one.mail for one in letters if (one.step_id, one.variant) == wanted), None)
    if mail is None:
        raise Http404
    if not plan.senders:
        raise Conflict("The campaign has no sender yet.", "Choose one under Settings.")
    decision = gate.submit(request.caller, StepTest.of(request.caller, mail))
    if decision.send is None:
        raise Blocked(decision.reasons)
    if decision.duplicate:
        messages.info(request, "You already sent this test in the last 24 hours. Here it is.")
    elif decision.send.mailbox.is_sandbox:
        messages.info(request, "The sender is a sandbox, so the test mail stays here.")
    else:
        messages.success(request, f"The test mail is on its way to {request.user.email}.")
    return redirect("send", decision.send.public_id)
