"""Views that start a Google or Microsoft sign-in for a mailbox and handle its callback."""

from dataclasses import asdict
from functools import wraps
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.crypto import constant_time_compare

from outreach.accounts.models import Role
from outreach.errors import Conflict, Problem
from outreach.mailboxes.oauth import client, flow
from outreach.mailboxes.providers import PROVIDERS
from sendsets.dashboard.access import PageRequest, page
from sendsets.dashboard.forms import problems_on
from sendsets.dashboard.mailboxes import link_visits
from sendsets.errors_for_people import for_people

SESSION_KEY = "mailbox_consent"


class ConsentForm(forms.Form):
    email = forms.EmailField(label="Address", max_length=254)
    name = forms.CharField(
        label="Sender name",
        max_length=200,
        required=False,
        help_text="A mailbox that is connected already keeps its name.",
    )


@link_visits.leads_to_provider
@page(get=Role.ADMIN, post=Role.ADMIN)
def begin(request: PageRequest, kind: str) -> HttpResponse:
    if kind not in client.ENDPOINTS:
        raise Http404
    form = ConsentForm(request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        with problems_on(form):
            consent = flow.begin(request.workspace, kind, **form.cleaned_data)
            request.session[SESSION_KEY] = request.workspace.public_id, asdict(consent)
            return redirect(consent.url)
    context = {
        "form": form,
        "kind": kind,
        "provider": PROVIDERS[kind],
        "is_set_up": kind in client.available_kinds(),
        "redirect_uri": client.redirect_uri(),
    }
    return render(request, "mailboxes/consent.html", context)


@page()
def finish_sign_in(request: PageRequest) -> HttpResponse:
    """Handle the OAuth callback.

    The user must be an admin of the workspace where the flow began.
    """
    workspace_id, fields = request.session.get(SESSION_KEY, ("", None))
    admins = {each.workspace.public_id for each in request.memberships if each.role == Role.ADMIN}
    state = request.GET.get("state", "")
    if workspace_id not in admins or not constant_time_compare(state, fields["state"]):
        raise Conflict(
            "This sign-in was not started here, or has already ended.", "Connect the mailbox again."
        )
    if workspace_id != request.workspace.public_id:  # Another tab switched the workspace.
        return redirect(f"{request.get_full_path()}&workspace={workspace_id}")
    del request.session[SESSION_KEY]
    consent, caller = flow.Consent(**fields), request.caller
    code = request.GET.get("code", "")
    try:
        mailbox = flow.finish(caller.workspace, caller.author, consent, code, caller.now)
    except Problem as problem:
        messages.error(request, for_people(problem))
        query = urlencode({"email": consent.email, "name": consent.name})
        return redirect(f"{reverse('mailbox_consent', args=[consent.kind])}?{query}")
    messages.success(request, f"{mailbox.email} is connected.")
    return redirect(f"/mailboxes/{mailbox.public_id}/")


@wraps(finish_sign_in, assigned=())  # So that it counts as a page that needs a sign-in.
def callback(request: HttpRequest) -> HttpResponseBase:
    """A provider knows one redirect address, which admins and a link's visitors share."""
    view = link_visits.finish_sign_in if link_visits.is_returning(request) else finish_sign_in
    return view(request)


urlpatterns = [
    path(client.CALLBACK_PATH.removeprefix("/"), callback, name="mailbox_callback"),
    path("mailboxes/oauth/<slug:kind>/", begin, name="mailbox_consent"),
]
