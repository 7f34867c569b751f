"""Finds the page from which a form was sent."""

from django.http import HttpRequest
from django.utils.http import url_has_allowed_host_and_scheme


def referring_page(request: HttpRequest, otherwise: str = "/") -> str:
    """Return the referrer only if it is one of our pages, so that it is safe to redirect to."""
    page = request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, {request.get_host()}) else otherwise
