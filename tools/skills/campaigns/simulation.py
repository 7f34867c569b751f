"""The simulate_campaign tool."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, Field

from outreach.campaigns.content.triggers_and_conditions import Minutes
from outreach.campaigns.preflight.simulation import Person, ScriptedEvent, Simulation
from outreach.campaigns.selectors import get_campaign
from outreach.contacts.tracking.event_names import EventName
from outreach.errors import Conflict, Invalid
from policies.callers import Caller
from policies.permissions import Permission
from tools.arguments import Address, Input
from tools.outputs import IfAny, Output
from tools.registry import tool
from tools.skills.campaigns.changes import OneCampaign

SAMPLE = {"first_name": "Sample", "last_name": "Lead", "company": "Example Ltd"}
MAX_PEOPLE = 50


class ScriptLine(Input):
    """Without a trigger, a person's first line adds them. With one, so does a bare line."""

    email: Address = "lead@example.com"
    """A made-up person. No real contact is read."""
    day: Annotated[int, Field(ge=0, le=365)] = 0
    minute: Minutes = 0
    """The line happens `day` days and `minute` minutes after the start."""
    event: EventName | None = None
    data: dict[str, Any] = {}
    fields: dict[str, Any] = {}
    """Sets the contact's fields."""
    answer: dict[str, Any] | None = None
    """What an app_action is answered from now on."""
    action: Literal["reply", "opt_out"] | None = None

    def cue(self, start: datetime) -> ScriptedEvent:
        at = start + timedelta(days=self.day, minutes=self.minute)
        return ScriptedEvent(at=at, **self.model_dump(exclude={"day", "minute"}))


class SimulateCampaign(OneCampaign):
    days: Annotated[int, Field(ge=1, le=365)] = 30
    script: Annotated[list[ScriptLine], Field(max_length=200)] = []
    """By default one person enters at the start and does nothing."""
    start: AwareDatetime | None = None
    """By default now."""


class MomentView(Output):
    at: datetime
    type: str
    """`event`, `reply`, `opt_out`, `entered`, `awaiting_entry`, `not_entered`, `mail`, `skipped`,
    `held`, `missing_value`, `mail_too_long`, `waiting`, `continued`, `timed_out`, `called` or
    `exited`."""
    step: IfAny[int] = None
    detail: str
    """An event's name, a mail's subject, or a reason."""


class SimulatedLead(Output):
    email: str
    status: str
    """As in list_campaign_leads, at the end, or `not_entered`."""
    timeline: list[MomentView]

    @classmethod
    def of(cls, person: Person) -> Self:
        status = person.lead.status if person.lead else "not_entered"
        timeline = [MomentView(**vars(moment)) for moment in person.timeline]
        return cls(email=person.email, status=status, timeline=timeline)


class Simulated(Output):
    leads: list[SimulatedLead]


@tool(skill="campaigns", needs={Permission.CAMPAIGN_READ})
def simulate_campaign(caller: Caller, args: SimulateCampaign) -> Simulated:
    """Play a draft or launched campaign on made-up leads and a made-up clock, and return each
    lead's timeline. It applies the trigger, waits, conditions, window and limits. Nothing is sent,
    called or changed."""
    campaign = get_campaign(caller.workspace, args.campaign_id)
    if not campaign.live_steps:
        raise Conflict("The campaign has no steps.", "Call add_campaign_step.")
    start = args.start or caller.now
    if abs(start - caller.now) > timedelta(days=3650):
        raise Invalid("start", "It is more than ten years away.", "Give a nearer time.")
    event = campaign.trigger["event"] if campaign.trigger else None
    script = args.script or [ScriptLine(event=event, fields=SAMPLE)]
    if len({line.email for line in script}) > MAX_PEOPLE:
        raise Invalid("script", f"It has more than {MAX_PEOPLE} people.", "Split it.")
    start = start.astimezone(caller.now.tzinfo)
    simulation = Simulation(campaign, [line.cue(start) for line in script], start)
    people = simulation.run(start + timedelta(days=args.days))
    return Simulated(leads=list(map(SimulatedLead.of, people)))
