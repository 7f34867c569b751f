"""Pages for agents: their permissions, policies, remaining budget, activity and stop switch."""

from django.conf import settings
from django.contrib import messages
from django.db.models import Exists, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from outreach.accounts.models import Role
from outreach.errors import Conflict, Invalid
from outreach.events.models import AuditEntry
from outreach.outbox import cancel_and_hold
from policies.auth import further_grants, grants, keys, revocation
from policies.auth.ended_authority import LeftBehind
from policies.autonomy.proposals import propose
from policies.autonomy.replay import replay
from policies.models import PermissionGrant, SendPolicy
from policies.permissions import PRESETS
from sendsets.dashboard.access import PageRequest, page
from sendsets.dashboard.agents import forms, workspaces
from sendsets.dashboard.agents.playbook import playbook_page
from sendsets.dashboard.agents.policy_page import budget, delete_page, policy_page
from sendsets.dashboard.forms import problems_on
from sendsets.dashboard.paging import paginate
from sendsets.oauth.forms import WORDS
from sendsets.submissions.stale_edits import require_state

PAGES_BY_PREFIX = {"apr": "approvals", "snd": "sends", "cmp": "campaigns", "thr": "inbox"}


@page()
def agent_list(request: PageRequest) -> HttpResponse:
    now = request.caller.now
    in_force = SendPolicy.objects.filter(
        Q(expires_at=None) | Q(expires_at__gt=now), grant=OuterRef("pk"), enabled=True
    )
    rows = PermissionGrant.objects.filter(workspace=request.workspace)
    rows = rows.select_related("actor", "key", "first__key", "granted_by__member__user")
    found = paginate(request, rows.annotate(free=Exists(in_force)))
    agents = [(grant, grant.status_at(now)) for grant in found.rows]
    asking = further_grants.waiting_for(request.workspace)
    return render(request, "agents/list.html", {"page": found, "agents": agents, "asking": asking})


@page(of=PermissionGrant)
def agent_detail(request: PageRequest, grant: PermissionGrant) -> HttpResponse:
    now = request.caller.now
    policies = grant.policies.prefetch_related("mailboxes").order_by("pk")
    entries = paginate(request, AuditEntry.objects.filter(who=grant.actor.public_id), 25)
    context = {
        "grant": grant,
        "status": (status := grant.status_at(now)),
        "left": LeftBehind.by_actor(grant.actor) if status == "expired" else None,
        "permissions": [
            words.removesuffix(", if allowed above")
            for name, words in WORDS.items()
            if name in grant.effective_permissions
        ],
        "sees": [label for flag, label in forms.FLAGS.items() if getattr(grant, flag)],
        "policies": [budget(policy, now) for policy in policies],
        "page": entries,
        "entries": [(entry, PAGES_BY_PREFIX.get(entry.subject[:3])) for entry in entries.rows],
    }
    context |= _proposal(grant) | workspaces.workspaces_card(request, grant)
    return render(request, "agents/detail.html", context)


@page(get=Role.ADMIN, post=Role.ADMIN)
def new_key(request: PageRequest) -> HttpResponse:
    form, caller = forms.KeyForm(request.POST or None), request.caller
    if form.is_valid():
        with problems_on(form):
            name, expires_at = form.cleaned_data["name"], form.cleaned_data["expires_at"]
            if expires_at and expires_at <= caller.now:
                raise Invalid("expires_at", "This is in the past.", "Choose a later time.")
            permissions, flags = PRESETS[form.cleaned_data["preset"]]
            key, secret = keys.issue_key(
                request.workspace, caller.author, name, permissions, flags, expires_at
            )
            # Don't redirect, because the secret would have to be stored in the session or a cookie.
            context = {"key": key, "secret": secret, "url": settings.API_PUBLIC_URL}
            return render(request, "agents/key.html", context)
    context = {"form": form, "title": "New key", "button": "Create the key"}
    return render(request, "agents/form.html", context)


@page(get=Role.ADMIN, post=Role.ADMIN, of=PermissionGrant)
def edit_grant(request: PageRequest, grant: PermissionGrant) -> HttpResponse:
    _refuse_revoked(grant)
    initial = {"permissions": grant.permissions, "flags": grant.flags}
    form = forms.GrantForm(request.POST or None, initial=initial)
    if form.is_valid():
        grants.change_grant(grant, request.caller.author, **form.cleaned_data)
        messages.success(request, "Saved. It applies from the agent's next request.")
        return redirect("agent", grant.public_id)
    context = {"form": form, "grant": grant, "title": "Permissions", "button": "Save"}
    return render(request, "agents/form.html", context)


@page(get=Role.ADMIN, post=Role.ADMIN, of=PermissionGrant)
def new_policy(request: PageRequest, grant: PermissionGrant) -> HttpResponse:
    _refuse_revoked(grant)
    return policy_page(request, SendPolicy(grant=grant, hold_flagged=True))


@page(get=Role.ADMIN, post=Role.ADMIN, of=SendPolicy)
def edit_policy(request: PageRequest, policy: SendPolicy) -> HttpResponse:
    return policy_page(request, policy)


@page(get=None, post=Role.APPROVER, of=PermissionGrant)
def stop(request: PageRequest, grant: PermissionGrant) -> HttpResponse:
    if not grant.actor.stopped_at:
        cancel_and_hold.stop_sending(grant.actor, request.caller.author, request.caller.now)
    return redirect("agent", grant.public_id)


@page(get=None, post=Role.ADMIN, of=PermissionGrant)
def resume(request: PageRequest, grant: PermissionGrant) -> HttpResponse:
    _refuse_revoked(grant)
    if grant.actor.stopped_at:
        require_state(request, grant.actor.stopped_at)
    cancel_and_hold.resume_sending(grant.actor, request.caller.author)
    messages.success(request, "This agent can send mail again.")
    return redirect("agent", grant.public_id)


@page(get=None, post=Role.ADMIN, of=PermissionGrant)
def revoke(request: PageRequest, grant: PermissionGrant) -> HttpResponse:
    revocation.revoke_grant(grant, request.caller.author, request.caller.now)
    return redirect("agent", grant.public_id)


def _refuse_revoked(grant: PermissionGrant) -> None:
    if grant.actor.revoked_at:
        raise Conflict("This agent has been revoked, so nothing was changed.", "Add a new one.")


def _proposal(grant: PermissionGrant) -> dict[str, object]:
    if not grant.is_live or (proposal := propose(grant)) is None:
        return {}
    outcome = replay(proposal.policy, proposal.mailboxes)
    return {
        "proposal": proposal,
        "replay": outcome,
        "deeds": forms.capability_labels(proposal.policy),
    }


urlpatterns = [
    path("playbook/", playbook_page, name="playbook"),
    path("agents/", agent_list, name="agents"),
    path("agents/new/", new_key, name="agent_new"),
    *workspaces.urlpatterns,
    path("agents/policies/<slug:policy_id>/", edit_policy, name="policy"),
    path("agents/policies/<slug:policy_id>/delete/", delete_page, name="policy_delete"),
    path("agents/<slug:grant_id>/", agent_detail, name="agent"),
    path("agents/<slug:grant_id>/permissions/", edit_grant, name="agent_permissions"),
    path("agents/<slug:grant_id>/policies/new/", new_policy, name="policy_new"),
    path("agents/<slug:grant_id>/stop/", stop, name="agent_stop"),
    path("agents/<slug:grant_id>/resume/", resume, name="agent_resume"),
    path("agents/<slug:grant_id>/revoke/", revoke, name="agent_revoke"),
]
