"""Makes SendMessage wait for its task, and runs the tasks that have `wait_seconds`.

Such a task holds no worker and none of its grant's five places while it waits. Whoever asks for it
looks for its news.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from django.utils import timezone

from a2a.models import UNANSWERED, Task
from a2a.skills import find_skill
from a2a.task_agent.runner import MAX_RUNNING, run_next, runnable
from a2a.task_agent.selectors import owner_of
from outreach.events.waiting import Condition
from policies.callers import Caller
from tools.arguments import Input
from tools.call import check
from tools.endpoints import waiting
from tools.registry import Tool

PATIENCE = 50  # Seconds. Proxies commonly time out at 60.


@dataclass(frozen=True)
class Answered(Condition):
    task_pk: int

    @classmethod
    def met_among(cls, conditions: Sequence[Self]) -> Iterator[Self]:
        tasks = Task.objects.filter(pk__in=[each.task_pk for each in conditions])
        return map(cls, tasks.exclude(state__in=UNANSWERED).values_list("pk", flat=True))


@dataclass(frozen=True)
class CanRunNext(Condition):
    grant_pk: int

    @classmethod
    def met_among(cls, conditions: Sequence[Self]) -> Iterator[Self]:
        now, grants = timezone.now(), {each.grant_pk for each in conditions}
        running = Task.objects.filter(grant__in=grants, running_until__gt=now)
        taken = Counter(running.values_list("grant", flat=True))
        queued = set(runnable(now).filter(grant__in=grants).values_list("grant", flat=True))
        return (cls(pk) for pk in queued if taken[pk] < MAX_RUNNING)


def wait_for(task: Task, caller: Caller) -> Caller:
    """Wait until the task has an answer, and return the caller as it is then.

    While its task is queued, the request runs tasks from that queue itself. It therefore never
    waits for a worker that is busy or stopped.
    """
    deadline = time.monotonic() + PATIENCE
    if task.waits_until:
        seconds = (task.waits_until - timezone.now()).total_seconds()
        caller = waiting.wait_for_news(caller, *_call_of(task, caller), seconds, Answered(task.pk))
        _end_wait(task)
    unanswered = Task.objects.filter(pk=task.pk, state__in=UNANSWERED)
    while unanswered.exists() and (seconds := deadline - time.monotonic()) > 0:
        if not run_next(task.grant_id):
            if not waiting.sleep(caller, [Answered(task.pk), CanRunNext(task.grant_id)], seconds):
                break
            caller = waiting.current(caller)
    return waiting.current(caller)


def run_ready_tasks(tasks: Iterable[Task], caller: Caller) -> bool:
    """Run the tasks whose wait is over. Return whether there was one."""
    ready = [
        task
        for task in tasks
        if task.state in UNANSWERED
        and task.waits_until
        and (task.waits_until <= caller.now or _has_news(task, owner_of(task, caller)))
    ]
    for task in ready:
        _end_wait(task)
        run_next(task.grant_id)
    return bool(ready)


def _has_news(task: Task, caller: Caller) -> bool:
    return not waiting.awaited(caller, *_call_of(task, caller))


def _call_of(task: Task, caller: Caller) -> tuple[Tool, Input]:
    skill = find_skill(task.skill)
    # Only parse here. The run reports a permission that was lost since the task was made.
    return skill, check(caller, replace(skill, needs=frozenset()), task.arguments)


def _end_wait(task: Task) -> None:
    Task.objects.filter(pk=task.pk).update(waits_until=None)
