"""Draws a campaign as a flow: what starts it, its steps with sample mails, and what ends it."""

from dataclasses import dataclass
from datetime import timedelta

from django import template

from outreach.accounts.models import Actor
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.content.steps_and_variants import StepSpec
from outreach.campaigns.content.triggers_and_conditions import format_duration
from outreach.campaigns.leads.recipients import Addressee
from outreach.campaigns.models import Campaign
from outreach.campaigns.permits import printed_values
from outreach.campaigns.preflight.flow_checks import callable_webhooks
from outreach.campaigns.sending.render import RenderedStep, preview_steps

register = template.Library()


@dataclass(frozen=True)
class DrawnStep:
    spec: StepSpec
    timing: str
    letters: list[RenderedStep]
    url: str


@register.simple_tag
def step_timing(spec: StepSpec, is_first: bool) -> str:
    minutes = spec.wait(is_first=is_first) // timedelta(minutes=1)
    wait = f"{format_duration(minutes)} later" if minutes else "Without waiting"
    return ", ".join(filter(None, (wait, spec.condition_text)))


@register.inclusion_tag("campaigns/flow.html")
def draw_flow(campaign: Campaign, plan: Plan) -> dict[str, object]:
    fields: dict[str, str] = {}
    for step in plan.steps:
        fields |= printed_values.printed_fields(step.spec)
    sample = Addressee(
        0, "", "lead@example.com", "", {k: f"[{name}]" for k, name in fields.items()}
    )
    letters = preview_steps(campaign, plan, sample)
    webhooks = callable_webhooks(campaign.workspace_id)
    steps = [
        DrawnStep(
            step.spec,
            step_timing(step.spec, number == 1),
            [letter for letter in letters if letter.number == number],
            hook.shown_url if (hook := webhooks.get(step.spec.webhook_id or "")) else "",
        )
        for number, step in enumerate(plan.steps, 1)
    ]
    allowed = plan.trigger.sources if plan.trigger else []
    sources = Actor.objects.filter(workspace=campaign.workspace_id, public_id__in=allowed)
    return {
        "plan": plan,
        "steps": steps,
        "sources": sources.order_by("name"),
        "fields": sorted(fields.values()),
        "max_value": printed_values.MAX_VALUE,
        "max_in_all": printed_values.MAX_IN_ALL,
    }
