"""Access control for dashboard pages: authentication, workspace selection and role checks."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core import exceptions
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from outreach.accounts.models import Member, Role, User, Workspace, WorkspaceRow
from outreach.errors import NotFound, PermissionDenied, Problem
from policies.callers import Caller
from sendsets.dashboard.workspace_filter import keep_filter
from sendsets.errors_for_people import for_people
from sendsets.submissions import repeats
from sendsets.submissions.referrer import referring_page

DOOR = "dashboard"
RANKS = [Role.VIEWER, Role.APPROVER, Role.ADMIN]

View = Callable[..., HttpResponseBase]


class PageRequest(HttpRequest):
    """A request with the attributes that the `page` decorator adds."""

    user: User
    memberships: list[Member]
    member: Member
    workspace: Workspace
    caller: Caller
    htmx: HtmxDetails


def page(
    *,
    get: Role | None = Role.VIEWER,
    post: Role | None = None,
    of: type[WorkspaceRow] | None = None,
) -> Callable[[View], View]:
    """Restrict a view to members. `get` and `post` are the minimum roles; `None` refuses the
    method.

    With `of`, the URL's first argument is the public id of a row of that model. The view receives
    the row instead of the id and runs in the row's workspace, which must be one of the user's.
    """
    roles = {"GET": get, "HEAD": get, "POST": post}

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: PageRequest, **arguments: Any) -> HttpResponseBase:
            memberships = Member.objects.filter(user=request.user).order_by("workspace__name", "pk")
            request.memberships = list(memberships.select_related("workspace", "actor", "user"))
            rows = [_get_row(request, of, arguments.pop(next(iter(arguments))))] if of else []
            if not request.memberships:
                return render(request, "accounts/no_workspace.html", status=403)
            _set_member(request, _membership(request, rows))
            with timezone.override(request.workspace.zone):
                try:
                    require_role(request.member, roles[str(request.method)] or Role.ADMIN)
                    return keep_filter(request, view(request, *rows, **arguments))
                except Problem as problem:
                    return _problem_response(request, problem)

        methods = [method for method, role in roles.items() if role]
        return never_cache(login_required(require_http_methods(methods)(guarded)))

    return decorate


def has_role(member: Member, least: Role) -> bool:
    return RANKS.index(Role(member.role)) >= RANKS.index(least)


def require_role(member: Member, least: Role) -> None:
    if not has_role(member, least):
        raise PermissionDenied(
            f"This needs an {least} of {member.workspace}, and your role is {member.role}.",
            "Ask an admin to do it, or to change your role.",
        )


def go_back(request: HttpRequest, otherwise: str = "/") -> HttpResponse:
    """Redirect to the page that the form was on."""
    target = referring_page(request, otherwise)
    return HttpResponseClientRedirect(target) if HtmxDetails(request) else redirect(target)


def _get_row(request: PageRequest, model: type[WorkspaceRow], public_id: str) -> WorkspaceRow:
    workspaces = {member.workspace_id: member.workspace for member in request.memberships}
    row = model._default_manager.filter(Q(public_id=public_id), workspace__in=workspaces).first()
    if row is None:
        raise Http404
    row.workspace = workspaces[row.workspace_id]
    return row


def _membership(request: PageRequest, rows: list[WorkspaceRow]) -> Member:
    by_id = {member.workspace.public_id: member for member in request.memberships}
    if rows:
        return by_id[rows[0].workspace.public_id]
    # Forms name their workspace, because another tab may have changed the one in the session.
    named = (
        request.POST.get("workspace")
        or request.GET.get("only")
        or request.GET.get("workspace")
        or request.headers.get("X-Workspace")
    )
    if named and named not in by_id:
        raise Http404
    return by_id.get(named or request.session.get("workspace", ""), request.memberships[0])


def _set_member(request: PageRequest, member: Member) -> None:
    request.member, request.workspace = member, member.workspace
    request.caller = Caller.for_member(member, DOOR, timezone.now())
    request.htmx = HtmxDetails(request)
    if not request.htmx and request.session.get("workspace") != member.workspace.public_id:
        request.session["workspace"] = member.workspace.public_id


def _problem_response(request: PageRequest, problem: Problem) -> HttpResponse:
    if isinstance(problem, NotFound) and problem.code == NotFound.code:
        raise Http404
    if isinstance(problem, PermissionDenied):
        raise exceptions.PermissionDenied(for_people(problem))
    if request.method == "POST":
        repeats.mark_refused(request)
        messages.error(request, for_people(problem))
        return go_back(request)
    return render(request, "400.html", {"problem": for_people(problem)}, status=400)
