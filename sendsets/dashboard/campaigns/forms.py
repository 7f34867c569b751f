"""Forms for a campaign's settings and steps. They validate with the same models as the tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

import pydantic
from django import forms
from django.http import QueryDict

from outreach.accounts.ids import digest_of
from outreach.accounts.models import Workspace
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.content.schedule import DAYS, Schedule
from outreach.campaigns.content.steps_and_variants import LABELS, StepSpec, Variant
from outreach.campaigns.lifecycle.drafts import MAX_NAME
from outreach.mailboxes.models import Mailbox
from outreach.mailboxes.selectors import by_tag, connected
from outreach.validation import faults_of
from sendsets.dashboard.campaigns.flow_forms import StepRulesForm
from sendsets.dashboard.forms import ManyCheckboxes, Text, set_choices
from sendsets.submissions.stale_edits import GuardsEdits

NEEDS_TEXT = "Write a text. To retire a variant, give it weight 0."
CLOCK = {"pattern": "[0-2][0-9]:[0-5][0-9]", "title": "A time such as 08:30"}


class SettingsForm(GuardsEdits, forms.Form):
    name = forms.CharField(max_length=MAX_NAME, help_text="For your own lists. No mail shows it.")
    mailbox_ids = forms.MultipleChoiceField(
        label="Senders",
        widget=ManyCheckboxes,
        help_text="Leads are divided among the senders, and each lead keeps its sender.",
    )
    mailbox_tags = forms.MultipleChoiceField(
        label="Add senders by tag",
        required=False,
        widget=ManyCheckboxes,
        help_text="This adds the mailboxes named here. One that is tagged later is not added.",
        error_messages={"invalid_choice": "That tag's mailboxes have changed. Choose it again."},
    )
    days = forms.MultipleChoiceField(
        choices=[(day, day.title()) for day in DAYS],
        widget=forms.CheckboxSelectMultiple({"class": "weekdays"}),
    )
    start = forms.CharField(label="From", widget=forms.TextInput(CLOCK))
    end = forms.CharField(label="Until", widget=forms.TextInput(CLOCK))
    timezone = forms.CharField(
        label="Time zone",
        max_length=64,
        help_text="Such as Europe/Berlin. A contact's own time zone takes priority.",
    )
    daily_limit = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=1_000_000,
        help_text="The most mails in any 24 hours. Each mailbox's own limit applies as well.",
    )
    stop_on_reply = forms.BooleanField(label="A reply stops that lead's steps", required=False)
    stop_company_on_reply = forms.BooleanField(
        label="A reply also stops the other leads at that company", required=False
    )

    def __init__(self, data: QueryDict | None, workspace: Workspace, name: str, plan: Plan) -> None:
        initial = dict(plan) | dict(plan.schedule) | {"name": name, "mailbox_ids": plan.mailbox_ids}
        super().__init__(data, initial=initial)
        senders = self.fields["mailbox_ids"]
        assert isinstance(senders, forms.MultipleChoiceField)
        offered = connected(workspace) | Mailbox.objects.filter(public_id__in=plan.mailbox_ids)
        mailboxes = offered.order_by("email")
        senders.choices = [
            (box.public_id, f"{box.email} (sandbox)" if box.is_sandbox else box.email)
            for box in mailboxes.only("public_id", "email", "kind")
        ]
        self._offer_tags(workspace)
        senders.required = bool(plan.senders) and not self["mailbox_tags"].data
        if not name and len(senders.choices) == 1:  # Preselect the only mailbox for a new campaign.
            self.initial["mailbox_ids"] = [mailboxes.get().public_id]

    def _offer_tags(self, workspace: Workspace) -> None:
        """A choice is tied to the mailboxes that it shows, because an agent can change tags."""
        active = connected(workspace).filter(status=Mailbox.Status.ACTIVE)
        active = active.exclude(tags=[])
        rows = active.only("public_id", "email").in_bulk()
        self.tagged: dict[str, list[str]] = {}
        choices = []
        for tag, pks in by_tag(active.filter(pk__in=rows)).items():
            key = f"{tag}:{digest_of(pks)[:16]}"
            self.tagged[key] = [rows[pk].public_id for pk in pks]
            choices.append((key, f"{tag}: {', '.join(rows[pk].email for pk in pks)}"))
        set_choices(self, "mailbox_tags", choices)

    def clean(self) -> None:
        data = self.cleaned_data
        for key in data.pop("mailbox_tags", ()):
            data["mailbox_ids"] = sorted({*data.get("mailbox_ids", ()), *self.tagged[key]})
        if data.keys() >= Schedule.model_fields.keys():
            with faults_on(self, otherwise="end"):
                schedule = Schedule(**{name: data.pop(name) for name in Schedule.model_fields})
                data["schedule"] = schedule.model_dump()


class StepForm(StepRulesForm):
    """A form for a step, with its existing variants and one empty variant."""

    wait_days = forms.IntegerField(
        label="Days to wait after the step before", min_value=0, max_value=365, initial=3
    )
    personal = forms.BooleanField(
        label="An agent writes this mail for each lead",
        required=False,
        help_text="Leave the text empty. Each lead waits here until its mail is written.",
    )
    spec: StepSpec

    def __init__(
        self, data: QueryDict | None, saved: StepSpec | None, *, is_first: bool, is_launched: bool
    ) -> None:
        super().__init__(data, saved)
        has_template = not self["personal"].value()
        self.use_required_attribute = False  # Ticking `personal` makes the text optional.
        self.saved, self.stands_alone = _as_written(saved)
        # Keep a variant that is being typed, even if someone has removed those before it.
        typed = [n for n, label in enumerate(LABELS, 1) if data and f"body{label}" in data]
        self.labels = LABELS[: max(2, len(self.saved) + 1, *typed)]
        self.is_launched = is_launched
        if is_first:
            self.fields["wait_days"].widget = forms.HiddenInput()
        for label in self.labels:
            wording = self.saved.get(label, Variant())
            inherits = label != "A" and not self.stands_alone
            hint = "" if is_first else "Leave it empty to answer in the same thread."
            self.fields[f"subject{label}"] = forms.CharField(
                label="Subject",
                required=has_template and is_first and label == "A",
                initial=wording.subject,
                help_text="Leave it empty to use the subject of variant A." if inherits else hint,
            )
            self.fields[f"body{label}"] = Text(
                label="Text",
                required=has_template and label == "A",
                strip=False,
                initial=wording.body,
                widget=forms.Textarea({"rows": 9}),
                help_text="Leave it empty to use the text of variant A." if inherits else "",
                error_messages={"required": NEEDS_TEXT},
            )
            self.fields[f"weight{label}"] = forms.IntegerField(
                label="Weight",
                initial=wording.weight,
                min_value=0,
                max_value=1000,
                help_text="Its share of the leads among the variants. 0 retires it.",
            )

    def variants_by_label(self) -> list[tuple[str, list[forms.BoundField], bool]]:
        """Return each variant's letter, its fields and whether it is in use."""
        found = []
        for label in self.labels:
            subject, body, weight = (self[name + label] for name in Variant.model_fields)
            in_use = label in ("A", *self.saved) or subject.value() or body.value() or weight.errors
            found.append((label, [subject, body, weight], bool(in_use)))
        return found

    def clean(self) -> None:
        rules, variants = self.rules(), []
        for label in self.labels:
            fields = {name: self.cleaned_data.get(name + label) for name in Variant.model_fields}
            if None in fields.values():
                continue
            saved = self.saved.get(label)
            only_weight = label != "A" and saved and not (saved.subject or saved.body)
            if fields["subject"] or str(fields["body"]).strip() or only_weight:
                with faults_on(self, suffix=label):
                    variants.append(Variant.model_validate(fields))
            elif saved and self.is_launched and not self.cleaned_data["personal"]:
                # Statistics are stored by letter, so a launched step's letters must not shift.
                self.add_error(f"body{label}", NEEDS_TEXT)
        if not self.errors:
            first, *others = [Variant()] * (self.stands_alone or not variants) + variants
            with faults_on(self):
                options = {name: self.cleaned_data[name] for name in ("wait_days", "personal")}
                self.spec = StepSpec(**dict(first), variants=others, **options, **rules)


def _as_written(step: StepSpec | None) -> tuple[dict[str, Variant], bool]:
    """Return the variants without what they inherit from A, and whether they inherit nothing."""
    if step is None:
        return {}, False
    wordings = step.variants_by_label
    if step.body:
        return dict(zip(LABELS, [wordings["A"], *step.variants], strict=False)), False
    # An agent can give a step nothing but variants. One without a subject stays in the thread.
    subject = wordings["A"].subject
    if subject and not all(wording.subject for wording in wordings.values()):
        return wordings, True
    if subject == step.subject:
        return dict(zip(LABELS, [wordings["A"], *step.variants[1:]], strict=False)), False
    return wordings, False


class DaysForm(forms.Form):
    start = forms.DateField(label="From", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    end = forms.DateField(label="To", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))

    def __init__(self, query: QueryDict, start: date, end: date) -> None:
        super().__init__({"start": query.get("start") or start, "end": query.get("end") or end})

    def clean(self) -> None:
        data: dict[str, Any] = self.cleaned_data
        if not self.errors and data["start"] > data["end"]:
            self.add_error("end", "Choose a day that is not before the first.")


@contextmanager
def faults_on(form: forms.Form, suffix: str = "", otherwise: str | None = None) -> Iterator[None]:
    """Show pydantic validation errors on the form fields with the same names."""
    try:
        yield
    except pydantic.ValidationError as error:
        for field, words in faults_of(error, ""):
            if field in ("start", "end"):
                words = "Write a time from 00:00 to 24:00."
            form.add_error(field.partition("[")[0] + suffix if field else otherwise, words)
