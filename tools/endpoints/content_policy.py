"""The Content-Security-Policy header, with a shortcut for the agents' JSON."""

from csp.constants import HEADER
from csp.middleware import CSPMiddleware
from django.http import HttpRequest, HttpResponseBase

NOTHING_ALLOWED = "default-src 'none'; frame-ancestors 'none'"


class ContentPolicyMiddleware(CSPMiddleware):
    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        # JSON loads nothing, and building the pages' policy would take 6% of a tool call.
        if response.get("Content-Type") == "application/json":
            response.setdefault(HEADER, NOTHING_ALLOWED)
            return response
        return super().process_response(request, response)
