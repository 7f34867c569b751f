"""The task agent's JSON-RPC methods: SendMessage, GetTask, ListTasks and CancelTask."""

from collections.abc import Callable
from typing import Any

from a2a import errors, methods, params
from a2a.models import UNANSWERED, TaskState
from a2a.skills import find_skill
from a2a.task_agent import runner, selectors
from a2a.task_agent.cancel import cancel
from a2a.task_agent.submit import submit
from a2a.task_agent.waiting import run_ready_tasks, wait_for
from outreach.errors import Invalid
from policies.callers import Caller
from tools.endpoints.jsonrpc import RpcRequest
from tools.outputs import Json
from tools.registry import Tool

HOW_TO_ASK = 'Send exactly one data part: {"skill": "<name>", "arguments": {…}}.'


def handle(
    caller: Caller, request: RpcRequest, version: str, key: str, charge: Callable[[], None]
) -> Json:
    if not methods.speaks_1_0(version, request.method):
        raise errors.wrong_version(
            "The version or the method is not one that this endpoint serves.",
            "Use A2A-Version: 1.0 with SendMessage, or A2A-Version: 0.3 with message/send.",
        )
    match request.method:
        case "SendMessage":
            sent = params.parse(params.SendMessage, request.params)
            return {"task": _send_message(caller, sent, key, charge)}
        case "GetTask" | "CancelTask":
            asked = params.parse(params.OneTask, request.params)
            task = selectors.find_task(caller, asked.id)
            if request.method == "CancelTask":
                cancel(task, selectors.owner_of(task, caller))
            elif task.waits_until and run_ready_tasks([task], caller):
                task.refresh_from_db()
            return selectors.present(task, caller, asked.history_length)
        case "ListTasks":
            run_ready_tasks(selectors.own_tasks(caller).exclude(waits_until=None), caller)
            return selectors.list_tasks(caller, params.parse(params.ListTasks, request.params))
    raise methods.not_offered(request.method)


def _send_message(
    caller: Caller, sent: params.SendMessage, key: str, charge: Callable[[], None]
) -> Json:
    message, configuration = sent.message, sent.configuration
    if configuration.wants_text():
        raise errors.unsupported_content("Results are JSON.", "Accept application/json.")
    if message.task_id:
        state = selectors.find_task(caller, message.task_id).state
        waits = state == TaskState.AUTH_REQUIRED
        raise errors.unsupported(
            "Only a person can approve a held send." if waits else "A task takes one message.",
            "Poll it with GetTask, or send a message without taskId for a new task.",
        )
    skill, arguments = _parse_request(message)
    task = submit(caller, message, skill, arguments, key, charge)
    if task.state not in UNANSWERED:
        return selectors.present(task, caller, configuration.history_length)
    runner.wake(task.grant_id)
    if not configuration.return_immediately:
        caller = wait_for(task, selectors.owner_of(task, caller))
        task = selectors.find_task(caller, task.public_id)
    return selectors.present(task, caller, configuration.history_length)


def _parse_request(message: params.Message) -> tuple[Tool, Any]:
    given = message.parts[0].data
    if len(message.parts) > 1 or given is None:
        raise Invalid(
            "message.parts", "Free text and additional parts are not supported.", HOW_TO_ASK
        )
    name, arguments = params.named_call(given, "skill", HOW_TO_ASK)
    return find_skill(name), arguments
