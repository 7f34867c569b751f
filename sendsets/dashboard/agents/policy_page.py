"""The form for a send policy, with a replay of the agent's history beside it."""

from contextlib import suppress
from copy import copy
from datetime import datetime
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from outreach.accounts.lookup import find
from outreach.accounts.models import Role
from outreach.errors import Conflict, Invalid
from policies.auth.ended_authority import LeftBehind
from policies.autonomy.proposals import propose
from policies.autonomy.replay import Replay, replay
from policies.gate import budgets
from policies.models import SendPolicy
from policies.send_policies import delete_policy, policy_status, save_policy
from sendsets.dashboard.access import PageRequest, page
from sendsets.dashboard.agents import forms
from sendsets.dashboard.forms import problems_on


def policy_page(request: PageRequest, policy: SendPolicy) -> HttpResponse:
    initial, grant = _initial(request, policy), policy.grant
    form = forms.PolicyForm(request.workspace, request.POST or None, initial=initial)
    if form.is_valid() and "replay" not in request.POST:
        with problems_on(form):
            _save(request, policy, form)
            return redirect("agent", grant.public_id)
    context: dict[str, Any] = {"replay": _replay(policy, form)}
    if request.htmx:
        return render(request, "agents/replay.html", context)
    others = [] if policy.pk else grant.policies.prefetch_related("mailboxes").order_by("pk")
    context |= {"form": form, "grant": grant, "title": "Send policy", "button": "Save"}
    context |= {"policy": policy, "others": [budget(each, request.caller.now) for each in others]}
    return render(request, "agents/policy.html", context)


@page(get=None, post=Role.ADMIN, of=SendPolicy)
def delete_page(request: PageRequest, policy: SendPolicy) -> HttpResponse:
    left = delete_policy(policy, request.caller.author, request.caller.now)
    messages.success(request, "The policy is deleted.")
    if (paused := len(left.campaigns)) or left.held:
        messages.warning(
            request,
            f"{left.held:,} {pluralize(left.held, 'mail is,mails are')} held and {paused:,} "
            f"{pluralize(paused, 'campaign is,campaigns are')} paused. Decide on them under Sends "
            "and Campaigns.",
        )
    return redirect("agent", policy.grant.public_id)


def budget(policy: SendPolicy, now: datetime) -> dict[str, object]:
    used = budgets.usage(policy, now)
    expired = policy.expires_at and policy.expires_at <= now
    return {
        "policy": policy,
        "status": policy_status(policy, now),
        "may": forms.capability_labels(policy),
        "used": used,
        "left_behind": LeftBehind.by_policy(policy) if expired or not policy.enabled else None,
        "left": max(policy.max_recipients_per_day - used.recipients, 0),
    }


def _initial(request: PageRequest, policy: SendPolicy) -> dict[str, Any]:
    if "proposed" in request.GET and (proposal := propose(policy.grant)):
        return forms.values_of(proposal.policy) | {"mailboxes": proposal.mailboxes}
    initial = forms.values_of(policy)
    if (like := request.GET.get("like")) and like.isprintable():
        approval = find(policy.grant.approvals.all(), request.workspace, like, "")
        initial |= forms.values_like(approval, request.caller.now)
    return initial


def _save(request: PageRequest, policy: SendPolicy, form: forms.PolicyForm) -> None:
    seen = forms.values_of(policy)["suspension"]
    if policy.suspended_at and form.cleaned_data["suspension"] != seen:
        raise Conflict(
            "This policy was suspended since you opened it.", "Save again if you mean it."
        )
    mailboxes = list(form.cleaned_data["mailboxes"])
    save_policy(_changed(policy, form.cleaned_data), request.caller.author, mailboxes)
    messages.success(request, "Saved. Requests that are already waiting still need a decision.")


def _replay(policy: SendPolicy, form: forms.PolicyForm) -> Replay | None:
    if form.is_bound:
        values = None if form.errors else form.cleaned_data
    else:
        values = {**form.initial, "allowed_domains": form.initial["allowed_domains"].split()}
    with suppress(Invalid):  # A domain that is still being typed.
        if values and values["capabilities"]:
            return replay(_changed(policy, values), list(values["mailboxes"]))
    return None


def _changed(policy: SendPolicy, values: dict[str, Any]) -> SendPolicy:
    changed = copy(policy)
    for name in values.keys() - {"mailboxes", "suspension"}:
        setattr(changed, name, values[name])
    return changed
