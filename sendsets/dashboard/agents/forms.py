"""Forms for issuing a key and for editing an agent's permissions and send policies."""

import re
from datetime import datetime
from typing import Any

from django import forms
from django.db.models import Q
from django.utils.html import format_html

from outreach.accounts.models import Workspace
from outreach.campaigns.models import Campaign
from outreach.mail.addresses import domain_of
from outreach.mailboxes.models import Mailbox
from policies.actions.kinds import action_of
from policies.models import Approval, SendPolicy
from policies.notifications.request_wording import DEEDS
from policies.permissions import Flag
from sendsets.dashboard.forms import ManyCheckboxes, Text, set_choices
from sendsets.oauth.forms import WORDS
from sendsets.submissions.stale_edits import GuardsEdits

CAPABILITIES = {capability: deed.capitalize() for capability, deed in DEEDS.items()}
FLAGS = {Flag.PII: "Contacts' personal data", Flag.MESSAGE_CONTENT: "Subjects and bodies of mail"}
MOST_PREFILLED_DOMAINS = 100


def moment_field(label: str) -> forms.DateTimeField:
    return forms.DateTimeField(
        label=label,
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
        help_text="In the workspace's time zone. Empty means never.",
    )


def limit_field(label: str, help_text: str, *, required: bool = False) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, required=required, min_value=0, max_value=10**9, help_text=help_text
    )


class KeyForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="Reviewers see it on every request.")
    preset = forms.ChoiceField(
        label="Permissions",
        initial="agent",
        widget=forms.RadioSelect,
        help_text="You can adjust them one by one afterwards.",
        choices={
            "agent": "Agent: runs campaigns, reads and answers mail",
            "read-only": "Read only: no personal data, subjects or bodies",
            "all": "Everything: also changes mailboxes and webhooks, and lifts suppressions",
        },
    )
    expires_at = moment_field("Expires")


class GrantForm(GuardsEdits, forms.Form):
    flags = forms.MultipleChoiceField(
        label="May see",
        required=False,
        choices=list(FLAGS.items()),
        widget=forms.CheckboxSelectMultiple,
        help_text="Each also needs its permission below.",
    )
    permissions = forms.MultipleChoiceField(
        label="It may",
        required=False,
        choices=[
            (name.value, format_html('<span>{} <code class="muted">{}</code></span>', words, name))
            for name, words in WORDS.items()
        ],
        widget=forms.CheckboxSelectMultiple,
    )


class PolicyForm(GuardsEdits, forms.Form):
    capabilities = forms.MultipleChoiceField(
        label="Without asking, it may",
        choices=list(CAPABILITIES.items()),
        widget=forms.CheckboxSelectMultiple,
    )
    max_recipients_per_day = limit_field("Recipients a day", "In any 24 hours.", required=True)
    max_recipients_per_run = limit_field("Recipients per mail or campaign", "Empty means no limit.")
    max_actions_per_day = limit_field("Actions a day", "Empty means no limit.")
    mailboxes = forms.ModelMultipleChoiceField(
        Mailbox.objects.none(),
        label="Only from",
        required=False,
        to_field_name="public_id",
        widget=ManyCheckboxes,
        help_text="Tick none to allow any mailbox.",
    )
    campaign_ids = forms.MultipleChoiceField(
        label="Only in these campaigns",
        required=False,
        widget=ManyCheckboxes,
        help_text="Tick none to allow any. With one ticked, it covers no single mail.",
    )
    allowed_domains = Text(
        label="Only to these domains", required=False, help_text="One per line. Empty means any."
    )
    allow_attachments = forms.BooleanField(
        label="Its mail may have attachments",
        required=False,
        help_text="That includes received files that it forwards. Their content is not checked.",
    )
    hold_flagged = forms.BooleanField(
        label="Hold flagged mail",
        required=False,
        help_text="A person decides mail with an unfilled field, a wrong name or another flag.",
    )
    review_percent = forms.IntegerField(
        label="Spot checks, in percent",
        required=False,
        min_value=0,
        max_value=100,
        help_text="This share is held at random. Denying one suspends the policy.",
    )
    suspension = forms.CharField(required=False, widget=forms.HiddenInput)
    expires_at = moment_field("Ends")
    enabled = forms.BooleanField(label="This policy is in force", required=False)

    def __init__(self, workspace: Workspace, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        mailboxes = self.fields["mailboxes"]
        assert isinstance(mailboxes, forms.ModelMultipleChoiceField)
        own = Mailbox.objects.filter(workspace=workspace).order_by("email")
        mailboxes.queryset = own.only("public_id", "email", "workspace")
        # An archived one stays while it is ticked, or saving would lift the limit.
        ticked = self.initial.get("campaign_ids", ())
        offered = ~Q(status=Campaign.Status.ARCHIVED) | Q(public_id__in=ticked)
        found = Campaign.objects.filter(offered, workspace=workspace).order_by("name")
        set_choices(self, "campaign_ids", found.values_list("public_id", "name"))

    def clean_review_percent(self) -> int:
        return self.cleaned_data["review_percent"] or 0

    def clean_allowed_domains(self) -> list[str]:
        return re.findall(r"[^\s,;]+", self.cleaned_data["allowed_domains"])


def capability_labels(policy: SendPolicy) -> list[str]:
    return [label for name, label in CAPABILITIES.items() if name in policy.capabilities]


def values_of(policy: SendPolicy) -> dict[str, Any]:
    names = PolicyForm.base_fields.keys() - {"mailboxes", "suspension"}
    return {name: getattr(policy, name) for name in names} | {
        "suspension": str(policy.suspended_at or ""),
        "mailboxes": list(policy.mailboxes.all()) if policy.pk else [],
        "allowed_domains": "\n".join(policy.allowed_domains),
    }


def values_like(approval: Approval, now: datetime) -> dict[str, Any]:
    """Return the form values of a narrow policy that would have covered this request."""
    action = action_of(approval)
    policy_request = action.policy_request(approval.workspace, now)
    domains = sorted(set(map(domain_of, policy_request.addresses)))
    return {
        "capabilities": [action.capability],
        "allow_attachments": policy_request.has_attachments,
        "max_recipients_per_day": max(
            SendPolicy().max_recipients_per_day, policy_request.recipients
        ),
        "mailboxes": policy_request.mailboxes,
        "allowed_domains": "\n".join(domains) if len(domains) <= MOST_PREFILLED_DOMAINS else "",
    }
