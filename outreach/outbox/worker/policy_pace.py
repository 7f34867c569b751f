"""Keeps delayed single mails from leaving faster than their policy's daily limit.

The gate charges a mail to the day it is due. Mail that waited behind a paused mailbox or a stop
switch would otherwise leave all at once, so the outbox also counts what really left.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta

from outreach.outbox.policy_use import DAY, use_of
from outreach.outbox.worker.standing import Standing

RECHECK = timedelta(minutes=1)


def postponements(permits: Mapping[int, Standing], now: datetime) -> dict[int, datetime]:
    """Given the permits of sends about to leave, by send, return which must wait and until when."""
    by_policy = defaultdict(list)
    for send_pk, permit in permits.items():
        # The scheduler paces campaign mail before it is queued.
        if permit.daily_limit is not None and not permit.campaign_id:
            by_policy[permit.actor_pk, permit.policy_id].append((send_pk, permit))
    waits = {}
    for (actor_pk, policy_id), leaving in by_policy.items():
        use = use_of(actor_pk, policy_id, now, without=permits)
        used = use.recipients
        for send_pk, permit in leaving:
            room = (permit.daily_limit or 0) - permit.recipients
            if used <= room:
                used += permit.recipients
            elif use.since and use.settled > room:
                waits[send_pk] = use.since + DAY
            else:
                # Only mail in flight is in the way, and that may yet fail.
                waits[send_pk] = now + RECHECK
    return waits
