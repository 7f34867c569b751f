"""Keeps a form that was submitted after its sign-in had ended, and resumes it after the next one.

This covers every POST to the dashboard and to Django admin. The form is kept, encrypted, in the
browser's own session, and only if it came from one of our pages. It is used at most once, with the
rights of whoever signs in.
"""

import json
from collections.abc import Callable
from copy import copy
from dataclasses import asdict, dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect, render
from django.urls import ResolverMatch, path, resolve, reverse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from outreach.accounts.ids import new_id
from outreach.accounts.sealing import keyring, seal
from policies.auth import rate_limits
from sendsets.submissions import repeats
from sendsets.submissions.referrer import referring_page
from sendsets.submissions.typed_text import typed_in

SESSION_KEY, FIELD = "kept_forms", "kept_form"
USED = ":used"
MOST_FORMS = 5
LIFETIME_SECONDS = 3600
MAX_BYTES = 1_000_000
KILOBYTES_A_MINUTE = 5000  # For each address, since anyone can make us keep a form.

REVIEWS = {
    "approval",
    "approvals_decide",
    "campaign_start",
    "send_release",
    "send_again",
    "sends_decide",
    "leads_refresh",
}
"""These routes let mail go, so the person is sent back to read what they would allow."""

EXPIRED = "That form was already used or has expired. Check the page before you try again."


@dataclass(frozen=True)
class KeptForm:
    form_id: str
    target: str
    page: str
    """The page that the form was on."""
    fields: dict[str, list[str]]
    had_files: bool = False
    """Files are not kept, so such a form is only shown, for its text to be copied."""

    @classmethod
    def find(cls, request: HttpRequest, form_id: str) -> Self | None:
        sealed = request.session.get(SESSION_KEY, {}).get(form_id, "")
        try:
            return cls(**json.loads(keyring().decrypt(sealed, LIFETIME_SECONDS)))
        except InvalidToken:
            return None

    def forget(self, request: HttpRequest) -> None:
        for name in (self.form_id, self.form_id + USED):
            request.session[SESSION_KEY].pop(name, None)
        request.session.modified = True

    @property
    def route(self) -> ResolverMatch:
        return resolve(urlsplit(self.target).path)

    @property
    def data(self) -> QueryDict:
        return QueryDict(urlencode(self.fields, doseq=True))

    @property
    def typed(self) -> list[tuple[str, str]]:
        return typed_in(self.fields.items())

    def apply_to(self, request: HttpRequest) -> None:
        self.forget(request)
        if repeats.FIELD in self.fields:  # A second click on Continue gets the first's answer.
            _store(request, self.form_id + USED, json.dumps(asdict(self), ensure_ascii=False))
        vars(request).pop("headers", None)
        request.META["HTTP_REFERER"] = self.page
        request.POST = self.data  # type: ignore[assignment]


class KeptFormMiddleware(MiddlewareMixin):
    """Must come after the CSRF middleware, so that it sees no forged request."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *arguments: Any
    ) -> HttpResponse | None:
        if not _needs_sign_in(request):
            return None
        if request.method != "POST":
            # Otherwise htmx would put the sign-in page inside this one.
            is_stranded = "HX-Request" in request.headers and not request.user.is_authenticated
            return HttpResponseClientRefresh() if is_stranded else None
        if not request.user.is_authenticated:
            return _keep(request)
        if form_id := request.POST.get(FIELD):
            kept = KeptForm.find(request, form_id) or KeptForm.find(request, form_id + USED)
            if kept is None or kept.had_files or kept.target != request.get_full_path():
                messages.warning(request, EXPIRED)
                return redirect("/")
            kept.apply_to(request)
        return None


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Signing in anew in another tab, or losing the cookies, outdates an open page's token.

    No other site can set the Origin header, so it shows that the form is ours all the same.
    """
    ours = (f"{request.scheme}://{request.get_host()}", settings.API_PUBLIC_URL)
    is_ours = request.method == "POST" and request.headers.get("Origin") in ours
    if is_ours and _needs_sign_in(request):
        return _keep(request)
    if is_ours and (answer := repeats.answer_before_sign_in(request)):
        return answer
    if is_ours and request.resolver_match and request.resolver_match.url_name == "logout":
        auth.logout(request)
        return redirect("login")
    return render(request, "403_csrf.html", status=403)


@never_cache
@login_required
@require_GET
def resume(request: HttpRequest, form_id: str) -> HttpResponseBase:
    kept = KeptForm.find(request, form_id)
    if kept is None:
        messages.warning(request, EXPIRED)
        return redirect("/")
    route = kept.route
    if route.view_name in repeats.STOPS:
        post = copy(request)
        post.method = "POST"
        kept.apply_to(post)
        response: HttpResponseBase = route.func(post, *route.args, **route.kwargs)
        return response
    is_review = route.view_name in REVIEWS and kept.data.get("decision") != "deny"
    if is_review or route.app_name == "oauth2_provider":
        kept.forget(request)
        messages.warning(request, "Your sign-in had ended, so nothing was allowed. Decide again.")
        return redirect(
            kept.target if route.view_name == "approval" or not is_review else kept.page
        )
    context = {"kept": kept, "action": route.url_name, "pressed": kept.data.get("_pressed")}
    return render(request, "accounts/resume.html", context)


def _needs_sign_in(request: HttpRequest) -> bool:
    route = request.resolver_match
    assert route
    if route.app_name == "admin":
        return route.url_name != "logout"
    return hasattr(route.func, "login_url")  # Set by `login_required`.


def _keep(request: HttpRequest) -> HttpResponse:
    if "HX-Request" not in request.headers:
        return redirect(_keep_and_route(request))
    if repeats.PREVIEWS & request.POST.keys():
        return HttpResponse(status=204)  # A live preview must not take the person off their page.
    return HttpResponseClientRedirect(_keep_and_route(request))


def _keep_and_route(request: HttpRequest) -> str:
    """Keep the form if possible, and return the URL to go to."""
    page = referring_page(request)
    fields = dict(request.POST.lists())
    kept = KeptForm(new_id("form"), request.get_full_path(), page, fields, bool(request.FILES))
    text = json.dumps(asdict(kept), ensure_ascii=False)
    is_bare_upload = kept.had_files and not kept.typed
    if is_bare_upload or FIELD in kept.fields or not _has_room(request, len(text.encode())):
        messages.warning(
            request, "Your sign-in had ended, and that form was not saved. Send it again."
        )
        following = page
    else:
        _store(request, kept.form_id, text)
        following = reverse("resume_form", args=[kept.form_id])
        if not request.user.is_authenticated:
            messages.warning(request, "Your sign-in has ended. Nothing happens until you sign in.")
    return following if request.user.is_authenticated else redirect_to_login(following).url


def _store(request: HttpRequest, name: str, text: str) -> None:
    forms = [*request.session.get(SESSION_KEY, {}).items(), (name, seal(text))]
    request.session[SESSION_KEY] = dict(forms[-MOST_FORMS:])


def _has_room(request: HttpRequest, size: int) -> bool:
    name = f"kept_form:{request.META.get('REMOTE_ADDR')}"
    try:
        # A small form is always kept, so that nobody can use up the room that Stop sending needs.
        if size > 2000:
            rate_limits.spend(name, KILOBYTES_A_MINUTE, timezone.now(), size // 1000)
    except rate_limits.RateLimited:
        return False
    return size <= MAX_BYTES


urlpatterns = [path("login/resume/<slug:form_id>/", resume, name="resume_form")]
