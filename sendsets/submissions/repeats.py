"""Runs a form once, however often a reload or a double click sends it.

Each form on a page carries a random token. Its first POST leaves a receipt, and a repeat gets the
first one's answer. That answer may show a new secret, so it is encrypted with the token, which only
the browser has. A POST without a token is never treated as a repeat.
"""

import base64
import hashlib
import json
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from cryptography.fernet import Fernet, InvalidToken
from django.contrib import messages
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh

from outreach.events.waiting import step_aside
from sendsets.models import FormReceipt
from sendsets.submissions import edit_lock
from sendsets.submissions.referrer import referring_page

FIELD = "_once"
INCIDENTAL = {"csrfmiddlewaretoken", "_pressed"}
PREVIEWS = {"preview", "replay"}
"""A form with one of these fields changes nothing."""
STOPS = {"stop", "agent_stop", "campaign_pause", "mailbox_pause"}
"""These routes only stop mail and can be undone, so they always run."""

ANSWER_LIFETIME = timedelta(minutes=2)
RECEIPT_LIFETIME = timedelta(days=14)
LONGEST_WAIT_SECONDS, POLL_SECONDS = 60, 0.1

ALREADY_SENT = "You had sent that form already, so nothing was done again."
STILL_RUNNING = "You had sent that form already. It may still be running, so look again shortly."


class Answer(HttpResponse):
    """A stored response. Django's class for redirects would refuse an app's own URL scheme."""

    @property
    def url(self) -> str:
        return self["Location"]


def new_token() -> str:
    return secrets.token_urlsafe(18)


@dataclass
class Submission:
    """One person's form, with what they entered. Changing a value makes it another submission."""

    digest: str
    cipher: Fernet
    has_written: bool = False
    was_refused: bool = False

    @classmethod
    def of(cls, request: HttpRequest, user_pk: int | None) -> Self:
        fields = sorted(item for item in request.POST.lists() if item[0] not in INCIDENTAL)
        text = json.dumps([user_pk, request.get_full_path(), fields, _file_digests(request)])
        digest, key = (salted_hmac(use, text, algorithm="sha256") for use in ("receipt", "answer"))
        return cls(digest.hexdigest(), Fernet(base64.urlsafe_b64encode(key.digest())))

    def claim_or_answer(self, request: HttpRequest) -> HttpResponse | None:
        """Return nothing if this request is the first. Otherwise wait for the first's answer."""
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while True:
            receipt, is_first = FormReceipt.objects.get_or_create(digest=self.digest)
            if is_first:
                return None
            if receipt.is_finished:
                return self.answer_in(receipt) or _back(request, ALREADY_SENT)
            if time.monotonic() > deadline or receipt.created_at < timezone.now() - ANSWER_LIFETIME:
                return _back(request, STILL_RUNNING)
            with step_aside.get()():
                time.sleep(POLL_SECONDS)

    def note_write(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        self.has_written |= not sql.startswith(("SELECT", "BEGIN", "SAVEPOINT", "RELEASE", "ROLLB"))
        return execute(sql, *arguments)

    def finish(self, response: HttpResponseBase) -> None:
        """Keep the answer. If the form failed or did nothing, a reload may try it again."""
        receipt = FormReceipt.objects.filter(digest=self.digest)
        had_effect = (self.has_written or response.has_header("Location")) and not self.was_refused
        if not (had_effect and isinstance(response, HttpResponse) and response.status_code < 400):
            receipt.delete()
            return
        cookies = [cookie.OutputString() for cookie in response.cookies.values()]
        head = json.dumps([response.status_code, dict(response.headers), cookies]).encode()
        answer = self.cipher.encrypt(head + b"\n" + response.content).decode()
        receipt.update(is_finished=True, answer=answer)

    def answer_in(self, receipt: FormReceipt) -> HttpResponse | None:
        try:
            text = self.cipher.decrypt(receipt.answer, ANSWER_LIFETIME.seconds)
        except InvalidToken:
            return None
        head, _, content = text.partition(b"\n")
        status, headers, cookies = json.loads(head)
        response = Answer(content, status=status, headers=headers)
        for cookie in cookies:  # After a double click, the browser has dropped the first ones.
            response.cookies.load(cookie)
        return response


def record_answers(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """Middleware that must wrap those for sessions and messages, so that it sees their cookies."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if claimed := request.META.pop("sendsets.submission", None):
            submission, held = claimed
            held.close()
            submission.finish(response)
        return response

    return middleware


class RepeatMiddleware(MiddlewareMixin):
    """Must come after the CSRF check, and after a kept form has been put back in the request."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *arguments: Any
    ) -> HttpResponse | None:
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        assert request.resolver_match
        if request.resolver_match.view_name in STOPS or PREVIEWS & request.POST.keys():
            return None
        if not request.POST.get(FIELD):
            return None
        submission = Submission.of(request, request.user.pk)
        if answer := submission.claim_or_answer(request):
            return answer
        held = ExitStack()
        if edit_lock.is_guarded(request):
            held.enter_context(edit_lock.locked(request))
        held.enter_context(connection.execute_wrapper(submission.note_write))
        request.META["sendsets.submission"] = submission, held
        return None


def mark_refused(request: HttpRequest) -> None:
    """Let the same form be sent again, because the person may now remove the cause."""
    if claimed := request.META.get("sendsets.submission"):
        claimed[0].was_refused = True


def answer_before_sign_in(request: HttpRequest) -> HttpResponse | None:
    """Answer the second click on a form whose first click signed the person in."""
    submission = Submission.of(request, None)
    receipt = FormReceipt.objects.filter(digest=submission.digest, is_finished=True).first()
    return submission.answer_in(receipt) if receipt else None


def forget_old(now: datetime) -> None:
    FormReceipt.objects.filter(created_at__lt=now - RECEIPT_LIFETIME).delete()
    FormReceipt.objects.filter(created_at__lt=now - ANSWER_LIFETIME).exclude(answer="").update(
        answer=""
    )


def _file_digests(request: HttpRequest) -> list[tuple[str, str | None, str]]:
    digests = []
    for name, files in request.FILES.lists():
        for file in files:
            digest = hashlib.sha256()
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
            digests.append((name, file.name, digest.hexdigest()))
    return digests


def _back(request: HttpRequest, words: str) -> HttpResponse:
    messages.info(request, words)
    if request.headers.get("HX-Request"):
        return HttpResponseClientRefresh()
    return redirect(referring_page(request))
