"""The Celery tasks that run the campaign scheduler and make its calls to apps."""

from celery import shared_task
from django.utils import timezone

from outreach.campaigns.flows import app_calls
from outreach.campaigns.sending import scheduler


@shared_task
def tick() -> None:
    # With many campaigns a tick outlasts its interval. More of them would only repeat its work,
    # and take the threads that send.
    if scheduler.ticking.acquire(blocking=False):
        try:
            scheduler.tick(timezone.now())
        finally:
            scheduler.ticking.release()
    _dispatch_calls()


@shared_task
def advance(campaign_pk: int) -> None:
    scheduler.advance(campaign_pk, timezone.now())
    _dispatch_calls()


@shared_task
def call_app(webhook_id: str) -> None:
    app_calls.make_calls(webhook_id, timezone.now)


def _dispatch_calls() -> None:
    for webhook_id in app_calls.due_endpoints(timezone.now()):
        call_app.apply_async((webhook_id,), expires=60)
