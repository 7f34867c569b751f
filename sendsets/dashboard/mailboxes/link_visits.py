"""The public pages of a connect link. They show nothing of the workspace."""

from collections.abc import Callable
from dataclasses import asdict

from csp.decorators import csp_update
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from outreach.errors import Problem
from outreach.mailboxes import connect_links
from outreach.mailboxes.models import ConnectLink
from outreach.mailboxes.oauth import client, flow
from outreach.mailboxes.providers import PROVIDERS
from sendsets.dashboard.access import View
from sendsets.dashboard.forms import problems_on
from sendsets.dashboard.mailboxes.password_login import ConnectForm, SandboxForm
from sendsets.errors_for_people import for_people

SESSION_KEY = "link_consent"
TEMPLATE = "mailboxes/visit.html"
# Browsers apply `form-action` to every redirect that follows a form, and a provider may pass the
# person on to any host: to login.live.com, or to their company's own sign-in service.
leads_to_provider: Callable[[View], View] = csp_update(
    {"form-action": ["https:", "http://127.0.0.1:*"]}
)


@leads_to_provider
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def visit(request: HttpRequest, secret: str) -> HttpResponse:
    now = timezone.now()
    if not (link := connect_links.find_link(secret, now)):
        return render(request, TEMPLATE, status=404)
    existing = connect_links.mailbox_named_by(link)
    providers = {kind: PROVIDERS[kind].name for kind in client.available_kinds()}
    kind = request.POST.get("provider", "")
    posted = request.POST or None
    sign_in = SandboxForm(posted if kind in providers else None, auto_id="provider_%s")
    password = ConnectForm(None if kind in providers else posted)
    for form in (sign_in, password):
        _drop_known_fields(form, link, is_reconnecting=bool(existing))
    if sign_in.is_valid():
        with problems_on(sign_in):
            consent = connect_links.begin_sign_in(link, kind, **sign_in.cleaned_data)
            request.session[SESSION_KEY] = link.public_id, asdict(consent)
            return redirect(consent.url)
    if password.is_valid():
        with problems_on(password):
            details = password.cleaned_data if existing else password.details()
            connect_links.connect_by_password(link, now, **details)
            return redirect("connect_done")
    context = {
        "is_open": True,
        "email": link.email,
        "providers": providers,
        "sign_in_form": sign_in,
        "password_form": None if existing and existing.uses_oauth else password,
    }
    return render(request, TEMPLATE, context)


def is_returning(request: HttpRequest) -> bool:
    """Whether this OAuth callback belongs to a sign-in that began at a link."""
    _, fields = request.session.get(SESSION_KEY, ("", None))
    return bool(fields) and constant_time_compare(request.GET.get("state", ""), fields["state"])


@never_cache
def finish_sign_in(request: HttpRequest) -> HttpResponse:
    link_id, fields = request.session.pop(SESSION_KEY)
    now = timezone.now()
    if not (link := connect_links.open_links(now).filter(public_id=link_id).first()):
        return render(request, TEMPLATE, status=404)
    try:
        connect_links.finish_sign_in(link, flow.Consent(**fields), request.GET.get("code", ""), now)
    except Problem as problem:
        may_retry = connect_links.open_links(now).filter(pk=link.pk).exists()
        return render(
            request, TEMPLATE, {"problem": for_people(problem), "may_retry": may_retry}, status=400
        )
    return redirect("connect_done")


@require_safe
def done(request: HttpRequest) -> HttpResponse:
    return render(request, TEMPLATE, {"is_done": True})


def _drop_known_fields(form: forms.Form, link: ConnectLink, *, is_reconnecting: bool) -> None:
    for name in list(form.fields):
        if (is_reconnecting and name != "password") or (link.email and name == "email"):
            del form.fields[name]


urlpatterns = [
    path("connect/done/", done, name="connect_done"),
    path("connect/<slug:secret>/", visit, name="connect_link"),
]
