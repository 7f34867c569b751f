"""Runs the saves of one guarded form one after another, so the second sees the first's change.

The lock is a row, not a transaction, because saving a form may test a login at a mail server.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import IntegrityError
from django.http import HttpRequest
from django.utils import timezone

from outreach.accounts.ids import digest_of
from outreach.events.waiting import step_aside
from sendsets.models import FormReceipt

SHOWN_FIELD, STATE_FIELD = "_shown", "_state"
"""The hidden fields in which a guarded form says what its page showed."""

ABANDONED_AFTER = timedelta(minutes=1)
POLL_SECONDS = 0.1


def is_guarded(request: HttpRequest) -> bool:
    return request.user.is_authenticated and bool({SHOWN_FIELD, STATE_FIELD} & request.POST.keys())


@contextmanager
def locked(request: HttpRequest) -> Iterator[None]:
    """Hold the lock of the address that the form is sent to. Take it before reading any row."""
    digest = digest_of(["edit", request.path, request.POST.get("workspace", "")])
    while True:
        try:
            lock, is_ours = FormReceipt.objects.get_or_create(digest=digest)
        except IntegrityError:  # Another request took it and released it meanwhile.
            continue
        row = FormReceipt.objects.filter(pk=lock.pk)
        if is_ours:
            break
        if lock.created_at < timezone.now() - ABANDONED_AFTER:  # Its process was killed.
            row.delete()
        else:
            with step_aside.get()():
                time.sleep(POLL_SECONDS)
    try:
        yield
    finally:
        row.delete()
