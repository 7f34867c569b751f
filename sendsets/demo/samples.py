"""Creates two weeks of sample data by calling the real tools with earlier timestamps."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import cycle
from typing import Any

from outreach.accounts.models import Member, Playbook
from outreach.campaigns.selectors import get_campaign
from outreach.errors import Problem
from outreach.events.audit import OPERATOR, Author
from outreach.inbox.incoming.sandbox import answer_as_recipient
from outreach.inbox.models import Thread
from outreach.mailboxes.models import Mailbox
from policies.auth import keys, revocation
from policies.callers import Caller
from policies.models import Approval, PermissionGrant, SendPolicy
from policies.permissions import PRESETS, Capability
from policies.review import approvals
from policies.send_policies import save_policy
from sendsets.demo import history, personal_mails, texts
from tools.call import call, find_tool
from tools.outputs import Json

DOOR = "demo"
HISTORY = timedelta(days=14)
TAGS = {"prospects": 29, "webinar": 12, "customers": 6}
NEWCOMERS_A_DAY = (4, 2, 3, 2, 3)
CUSTOMER_DOMAIN = "customer.example"


@dataclass
class SampleAgent:
    grant: PermissionGrant
    sandbox: Mailbox

    @classmethod
    def create(cls, name: str, sandbox: Mailbox) -> "SampleAgent":
        """Create an agent that may mail customers without approval. Its key is discarded."""
        key, _ = keys.issue_key(sandbox.workspace, OPERATOR, name, *PRESETS["agent"])
        policy = SendPolicy(
            grant=key.grant,
            capabilities=[Capability.EMAIL_COMPOSE],
            allowed_domains=[CUSTOMER_DOMAIN],
            max_recipients_per_day=10,
        )
        save_policy(policy, OPERATOR, [sandbox])
        return cls(key.grant, sandbox)

    def call(self, tool: str, at: datetime, **arguments: Any) -> Json:
        answer = call(Caller.for_grant(self.grant, DOOR, at), find_tool(tool), arguments)
        if answer.error:
            raise Problem(answer.error.message, answer.error.fix)
        return answer.data or {}

    def draft(self, name: str, tag: str, steps: list[Any], at: datetime) -> str:
        plan = {"steps": steps, "mailbox_ids": [self.sandbox.public_id], "daily_limit": 20}
        campaign_id: str = self.call("create_campaign_draft", at, name=name, **plan)["campaign_id"]
        self.call("add_campaign_leads", at, campaign_id=campaign_id, tag=tag)
        return campaign_id

    def check_in(self, role: str, at: datetime, **more: str) -> None:
        self.call("compose_email", at, to=f"{role}@{CUSTOMER_DOMAIN}", **texts.CHECK_IN, **more)

    def reply(self, lead: int, body: str, at: datetime) -> Json:
        thread = Thread.objects.get(mailbox=self.sandbox, address=_address(lead))
        return self.call("send_reply", at, thread_id=thread.public_id, body=body)


def fill(member: Member, sandbox: Mailbox, now: datetime) -> None:
    agent, start = SampleAgent.create("Sample agent", sandbox), now - HISTORY
    _import_contacts(agent, start)
    _run_a_campaign(agent, member, start, now)
    _write_single_mails(agent, member, now)
    _leave_a_held_send(sandbox, now)
    agent.draft("Sample: customer news", "customers", [texts.NEWS], now)
    agent.call("add_suppressions", now, values=["competitor.example"], reason="A sample")

    agent.call("compose_email", now, **texts.INTRODUCTION)
    agent.reply(15, texts.MEETING, now)
    webinar = agent.draft("Sample: webinar invitation", "webinar", [texts.INVITATION], now)
    agent.call("start_campaign", now, campaign_id=webinar)
    _ask_for_personal_mails(agent, now)


def _ask_for_personal_mails(agent: SampleAgent, now: datetime) -> None:
    Playbook.objects.create(
        workspace=agent.sandbox.workspace,
        forbidden_phrases=personal_mails.FORBIDDEN_PHRASES,
        guidance=personal_mails.GUIDANCE,
    )
    run = {"name": personal_mails.NAME, "steps": [{"personal": True}], "intent": "launch"}
    senders = [agent.sandbox.public_id]
    agent.call("create_run", now, leads=personal_mails.leads(), mailbox_ids=senders, **run)


def _address(number: int) -> str:
    return f"lead{number:02}@company{number:02}.example"


def _import_contacts(agent: SampleAgent, at: datetime) -> None:
    first = 1
    for tag, count in TAGS.items():
        contacts = [
            {
                "email": _address(number),
                "first_name": "Sample",
                "last_name": f"Lead {number:02}",
                "company": f"Company {number:02}",
            }
            for number in range(first, first + count)
        ]
        agent.call("import_contacts", at, contacts=contacts, tag=tag)
        first += count


def _run_a_campaign(agent: SampleAgent, member: Member, start: datetime, now: datetime) -> None:
    steps = [texts.FIRST_STEP, *texts.FOLLOW_UPS]
    campaign_id = agent.draft("Sample: late invoices", "prospects", steps, start)
    _approve(agent.call("start_campaign", start, campaign_id=campaign_id), member, start)
    campaign = get_campaign(member.workspace, campaign_id)
    morning = campaign.schedule.local(start).replace(hour=9, minute=0)
    days = (morning + timedelta(days=offset) for offset in range(1, HISTORY.days + 1))
    newcomers, number = cycle(NEWCOMERS_A_DAY), 0
    for day in filter(campaign.schedule.sends_on, days):
        later = day + timedelta(hours=2)
        if later > now:
            return
        for send in history.run_campaign(campaign, agent.sandbox, next(newcomers), day):
            number += 1
            if number in texts.ANSWERS:
                answer_as_recipient(send, texts.ANSWERS[number], later)
            elif number in texts.BOUNCES:
                history.bounce(send, *texts.BOUNCES[number], later)


def _write_single_mails(agent: SampleAgent, member: Member, now: datetime) -> None:
    earlier = now - timedelta(hours=3)
    agent.check_in("office", earlier)
    (unwelcome,) = history.deliver(agent.sandbox, earlier)
    history.complain(unwelcome, earlier + timedelta(hours=1))
    _approve(agent.reply(2, texts.PRICE, now), member, now)
    history.deliver(agent.sandbox, now)
    agent.check_in("accounts", now, send_at=(now + timedelta(days=2)).isoformat())


def _leave_a_held_send(sandbox: Mailbox, now: datetime) -> None:
    retired = SampleAgent.create("Retired sample agent", sandbox)
    retired.check_in("billing", now)
    revocation.revoke_grant(retired.grant, OPERATOR, now)


def _approve(outcome: Json, member: Member, at: datetime) -> None:
    approval = Approval.objects.get(public_id=outcome["approval_id"])
    approvals.approve(approval, member, Author(member.actor.public_id, DOOR), approval.digest, at)
