"""The data that a reviewer needs to judge a request on a campaign."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from django.db.models import Count, QuerySet

from outreach.accounts.models import Workspace
from outreach.campaigns.content.plan import Plan, PlanChange
from outreach.campaigns.history.queries import history_filters
from outreach.campaigns.history.recipient_rules import MAX_NAMED, HistoryGroup
from outreach.campaigns.leads.recipients import Addressee
from outreach.campaigns.models import Campaign, Lead, StagedLead
from outreach.campaigns.preflight import checks
from outreach.campaigns.selectors import own_mails
from outreach.campaigns.sending import render
from outreach.errors import Reason
from policies.actions.campaign_base import BatchAction, CampaignAction
from policies.models import MailDecision

TOP_DOMAINS = 20


@dataclass
class CampaignReview:
    """A campaign request for review. After the decision only the plan and the count remain."""

    workspace: Workspace
    action: CampaignAction
    now: datetime
    approval_pk: int = 0

    @cached_property
    def campaign(self) -> Campaign:
        return self.action.campaign_in(self.workspace)

    @cached_property
    def plan(self) -> Plan:
        """The steps, senders, schedule and options as they will be after approval."""
        return self.action.plan_after(self.campaign)

    @property
    def differences(self) -> list[PlanChange]:
        return self.action.differences()

    @cached_property
    def recipients(self) -> QuerySet[Lead] | QuerySet[StagedLead]:
        """The affected leads, each with `pk`, `email`, `domain`, `timezone` and `values`."""
        return self.action.recipients(self.campaign).select_related("contact").order_by("pk")

    @cached_property
    def recipient_count(self) -> int:
        return self.recipients.count() or self.action.recipient_count(self.campaign)

    @cached_property
    def domains(self) -> list[tuple[str, int]]:
        """The most common domains, each with its number of recipients."""
        counted = self.recipients.values_list("domain").annotate(count=Count("*"))
        return list(counted.order_by("-count", "domain")[:TOP_DOMAINS])

    @property
    def at_other_domains(self) -> int:
        return self.recipient_count - sum(count for _, count in self.domains)

    @property
    def warnings(self) -> list[Reason]:
        survey, skip = self.action.survey, self.action.skip_invalid_leads
        return checks.warnings(self.campaign, self.plan, survey, self.now, skip_invalid_leads=skip)

    @cached_property
    def history(self) -> list[HistoryGroup]:
        """The recipients of a launch or an addition who have a history, as of now."""
        if not isinstance(self.action, BatchAction):
            return []
        found = []
        for kind, who in history_filters(self.campaign, self.now).items():
            rows = self.recipients.filter(who)
            if emails := list(rows.values_list("email", flat=True)[:MAX_NAMED]):
                count = len(emails) if len(emails) < MAX_NAMED else rows.count()
                found.append(HistoryGroup(kind, count, emails))
        return found

    @property
    def last_mail_on(self) -> date | None:
        return checks.forecast(self.campaign, self.plan, self.action.joining(), self.now)

    def letters(self, row: Lead | StagedLead, mailbox_id: str = "") -> list[render.RenderedStep]:
        """Render every step and variant for one of `recipients`, from that mailbox."""
        recipient = Addressee.of_lead(row) if isinstance(row, Lead) else Addressee.of_staged(row)
        batch = self.action.staged_batch(self.campaign)
        own = own_mails(self.campaign, [recipient.contact_pk], batch)[recipient.contact_pk]
        theirs = MailDecision.objects.filter(
            approval=self.approval_pk, contact=recipient.contact_pk
        )
        for decision in theirs.exclude(choice=MailDecision.Choice.KEPT):
            own[self.plan.steps[decision.step - 1].step_id] = decision.as_lead_mail()
        return render.preview_steps(self.campaign, self.plan, recipient, mailbox_id, own)
