"""The WSGI application."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse

from django.conf import settings
from django.core.signals import request_finished
from django.core.wsgi import get_wsgi_application
from django.db import connection, connections
from django.dispatch import receiver

from sendsets.recovery import data_dir_lock
from sendsets.server import db_tuning
from sendsets.server.loading import loading_code
from sendsets.server.request_queue import RequestQueue
from sendsets.server.request_slots import RequestSlots

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sendsets.settings")

with loading_code():
    handler = get_wsgi_application()
    # Import the URLs and the tools now, so that the first request is as fast as later ones.
    import_module(settings.ROOT_URLCONF)
    import_module("tools.registry").all_tools()  # It needs the apps, so it cannot be at the top.
data_dir_lock.shared_lock()
db_tuning.limit_statements()
PUBLIC_SCHEME = urlsplit(settings.API_PUBLIC_URL).scheme
# Queue requests only on SQLite. With PostgreSQL, one request can run while another waits for I/O.
turn = RequestQueue().take if connection.vendor == "sqlite" else nullcontext
slots = RequestSlots(settings.WEB_THREADS, turn)


@receiver(request_finished)
def close_own_connection(**signal: Any) -> None:
    """A streamed response is read after its slot is given back, so it opens a connection."""
    connections.close_all()


def application(environ: dict[str, Any], start_response: StartResponse) -> Iterable[bytes]:
    # Without this, requests through a proxy that omits X-Forwarded-Proto would redirect forever.
    environ["wsgi.url_scheme"] = PUBLIC_SCHEME
    with slots.take():
        return handler(environ, start_response)
