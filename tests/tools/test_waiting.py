import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from outreach.events import waiting
from outreach.events.audit import OPERATOR
from outreach.events.emit import emit
from policies.auth.revocation import revoke_grant
from policies.models import Approval, PermissionGrant
from sendsets.server.request_slots import RequestSlots
from tests.support.agents import Agent
from tests.support.service import wait_for
from tests.support.tasks import Tasks, result, state
from tests.support.work import approve, deny

pytestmark = pytest.mark.django_db(transaction=True)
SOON = 20  # Far less than the 35 s that the calls would wait if nothing woke them.


def over_mcp(agent, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return agent.rpc("tools/call", params, path="/v1/mcp")["result"]["structuredContent"]


DOORS = {
    "a2a": Agent.call,
    "mcp": over_mcp,
    "http": lambda agent, tool, **arguments: agent.post(arguments, f"/v1/tools/{tool}").json(),
    "tasks": lambda agent, tool, **arguments: result(Tasks(agent).run(tool, **arguments)),
}


@pytest.fixture
def start(monkeypatch):
    """Makes a call in another thread, and returns its future once it sleeps."""
    watcher = waiting.Watcher()
    monkeypatch.setattr("tools.endpoints.waiting.watcher", watcher)

    def run(function, args, arguments):
        with closing(connection):
            return function(*args, **arguments)

    def start(function, *args, **arguments):
        before = len(watcher)
        future = pool.submit(run, function, args, arguments)
        wait_for(lambda: len(watcher) > before or future.done())
        assert not future.done(), future.result()
        return future

    start.watcher = watcher
    with ThreadPoolExecutor(8) as pool:
        yield start
        watcher.stop()


@pytest.mark.parametrize("door", DOORS.values(), ids=DOORS)
def test_a_decision_wakes_both_tools(door, start, agent, mailbox, approver, monkeypatch):
    monkeypatch.setattr(waiting, "ROUTINE_SECONDS", 2 * SOON)
    approval_id = agent.compose()["approval_id"]
    after = agent.call("list_events")["next_after"]
    decision = start(door, agent, "get_approval", approval_id=approval_id, wait_seconds=35)
    feed = start(door, agent, "list_events", after=after, types=["approval.*"], wait_seconds=35)
    time.sleep(0.2)  # Let the check for newcomers pass, so that only the commit can wake them.
    approve(approval_id, approver)
    assert decision.result(SOON)["status"] == "approved"
    assert [event["type"] for event in feed.result(SOON)["events"]] == ["approval.approved"]
    monkeypatch.setattr(waiting, "ROUTINE_SECONDS", 0)


@pytest.mark.parametrize("door", DOORS.values(), ids=DOORS)
def test_when_the_time_is_up_the_answer_is_the_usual_one(door, agent):
    assert door(agent, "list_events", wait_seconds=0.1)["events"] == []


def test_events_that_it_may_not_see_or_did_not_ask_for_do_not_end_a_wait(
    start, workspace, other_workspace, agent
):
    reader = Agent.create(workspace, ["reports_read", "mailbox_read"])
    types = ["mailbox.paused", "approval.*", "message.*"]
    feed = start(reader.call, "list_events", types=types, wait_seconds=35)
    emit(other_workspace.pk, "mailbox.paused")
    emit(workspace.pk, "mailbox.resumed")
    emit(workspace.pk, "message.reply")
    emit(workspace.pk, "approval.denied", actor_pk=agent.grant.actor_id)
    agent.call("list_events")
    time.sleep(0.2)
    emit(workspace.pk, "mailbox.paused", mailbox_id="mbx_1")
    agent.call("list_events")
    assert [event["data"] for event in feed.result(SOON)["events"]] == [{"mailbox_id": "mbx_1"}]


def test_a_request_that_expires_ends_the_wait(start, agent, mailbox):
    approval_id = agent.compose()["approval_id"]
    decision = start(agent.call, "get_approval", approval_id=approval_id, wait_seconds=35)
    Approval.objects.update(expires_at=timezone.now() + timedelta(seconds=0.2))
    assert decision.result(SOON)["status"] == "expired"


def test_a_revoked_credential_gets_a_401(start, agent):
    response = start(agent.post, {"wait_seconds": 35}, "/v1/tools/list_events")
    task = start(Tasks(agent).send, "list_events", {"wait_seconds": 35})
    revoke_grant(agent.grant, OPERATOR, timezone.now())
    assert response.result(SOON).status_code == 401
    assert "result" not in task.result(SOON)


def test_a_permission_that_is_lost_meanwhile_counts(start, agent, workspace):
    response = start(agent.post, {"wait_seconds": 35}, "/v1/tools/list_events")
    PermissionGrant.objects.update(permissions=[])
    emit(workspace.pk, "message.reply")
    assert response.result(SOON).status_code == 403


def test_errors_come_at_once(agent):
    assert "35" in agent.error("list_events", wait_seconds=36)["message"]
    assert agent.error("get_approval", approval_id="apr_x", wait_seconds=35)["code"] == "not_found"


def test_waiting_tasks_hold_up_no_worker_and_no_other_task(tasks, agent, mailbox, approver):
    arguments = {"approval_id": agent.compose()["approval_id"], "wait_seconds": 35}
    ids = [tasks.start("get_approval", arguments) for _ in range(6)]
    tasks.work()
    assert state(tasks.run("list_campaigns")) == "COMPLETED"
    assert {state(tasks.get(each)) for each in ids} == {"WORKING"}
    assert state(tasks.rpc("CancelTask", id=ids.pop())["result"]) == "CANCELED"
    deny(arguments["approval_id"], approver)
    assert {result(tasks.get(each))["status"] for each in ids} == {"denied"}


def test_a_waiting_request_lends_its_place_and_connection(start, agent, workspace, monkeypatch):
    slots = RequestSlots(1, nullcontext)
    monkeypatch.setattr(waiting, "MAX_WAITERS_PER_ACTOR", 3)

    def request():
        with slots.take():
            events = agent.call("list_events", wait_seconds=35)["events"]
            return len(events), connection.connection

    feeds = [start(request) for _ in range(3)]
    assert agent.call("list_events", wait_seconds=35)["events"] == [], "It is over the limit."
    emit(workspace.pk, "message.reply")
    [(count, used)] = {feed.result(SOON) for feed in feeds}
    used.close()
    assert count == 1


@pytest.mark.slow
def test_a_served_agent_is_woken_by_another_process_and_answered_at_sigterm(service):
    key = service.create_key()["key"]
    service.env["SENDSETS_WEB_THREADS"] = "1"
    process = service.start(command="web")
    service.call(key, "list_campaigns")
    with ThreadPoolExecutor(2) as pool:
        stopped, other = (
            pool.submit(service.call, key, "list_events", types=[types], wait_seconds=35)
            for types in ("sending.*", "message.*")
        )
        service.cli("workspace", "stop")
        assert [event["type"] for event in stopped.result(SOON)["events"]] == ["sending.stopped"]
        process.terminate()
        assert other.result(SOON)["events"] == []
    assert process.wait(SOON) == 0


def test_a_waiting_call_stays_in_its_workspace_and_ends_with_that_grant(
    start, agent, workspace, other_workspace
):
    def feed(of):
        named = {"workspace_id": of.public_id}
        after = agent.call("list_events", **named)["next_after"]
        return start(DOORS["http"], agent, "list_events", after=after, wait_seconds=35, **named)

    second = agent.join(other_workspace)
    woken = feed(other_workspace)
    emit(workspace.pk, "sending.stopped")
    emit(other_workspace.pk, "sending.resumed")
    assert [event["type"] for event in woken.result(SOON)["events"]] == ["sending.resumed"]
    ended = feed(other_workspace)
    revoke_grant(second, OPERATOR, timezone.now())
    assert ended.result(SOON)["error"]["code"] == "not_found"
