"""Template tags for the hidden fields of a POST form. They are built in, for Django admin too."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.contrib.admin.helpers import AdminForm
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from sendsets.submissions import edit_lock, repeats, stale_edits
from sendsets.submissions.typed_text import typed_in

register = template.Library()


@register.simple_tag(takes_context=True)
def csrf_token(context: template.Context) -> SafeString:
    """Replace Django's tag, so that every form also runs once and overwrites nothing newer."""
    return _inputs(_fields(context))


@register.simple_tag(takes_context=True)
def post_fields(context: template.Context) -> SafeString:
    """Render the same fields, and the page's workspace."""
    return _inputs([*_fields(context), ("workspace", context["workspace"].public_id)])


@register.simple_tag
def shown_state(state: object) -> SafeString:
    """Render what `require_state` compares."""
    return _inputs([(edit_lock.STATE_FIELD, stale_edits.state_digest(state))])


@register.simple_tag(takes_context=True)
def typed_text(context: template.Context) -> list[tuple[str, str]]:
    """Return what was typed in the refused form, if it came from one of our pages."""
    request = context.get("request")
    is_ours = request and request.method == "POST" and _passed_csrf_check(request)
    return typed_in(request.POST.lists()) if request and is_ours else []


def _passed_csrf_check(request: HttpRequest) -> bool:
    return getattr(request, "csrf_processing_done", False) and repeats.FIELD in request.POST


def _fields(context: template.Context) -> list[tuple[str, str]]:
    # Compare types, because `isinstance` would evaluate the context's lazy objects.
    values: Iterable[Any] = context.flatten().values()
    forms: list[Any] = [each.form if type(each) is AdminForm else each for each in values]
    edits = dict.fromkeys(form for form in forms if issubclass(type(form), stale_edits.GuardsEdits))
    return [
        ("csrfmiddlewaretoken", context.get("csrf_token") or ""),
        (repeats.FIELD, repeats.new_token()),
        *((edit_lock.SHOWN_FIELD, form.shown_values()) for form in edits),
    ]


def _inputs(fields: list[tuple[str, str]]) -> SafeString:
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', fields)
