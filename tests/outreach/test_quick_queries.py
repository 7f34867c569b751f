from datetime import timedelta, timezone

import pytest
from django.db import transaction

from outreach.accounts import quick_queries
from outreach.accounts.models import Actor, Workspace
from outreach.mailboxes.models import Mailbox
from outreach.outbox.models import Permit, Send
from policies.models import SendPolicy


def fields_of(rows):
    return [[repr(getattr(row, field.attname)) for field in row._meta.fields] for row in rows]


@pytest.mark.parametrize("model", [Workspace, Actor, Mailbox, SendPolicy, Permit, Send])
def test_instances_have_the_values_and_types_that_the_orm_gives(model, agent, sandbox):
    agent.allow()
    agent.call("compose_email", to="lead@example.com", subject="Grüße", body="Hello")
    expected = list(model.objects.order_by("pk"))
    found = quick_queries.instances(model, id=[row.pk for row in expected])
    assert found
    assert fields_of(found) == fields_of(expected)


def test_a_row_must_meet_every_condition(workspace, other_workspace):
    both = {workspace.pk, other_workspace.pk}
    names = quick_queries.values(Workspace, "name", id=both, public_id=workspace.public_id)
    assert names == [workspace.name]
    assert quick_queries.exists(Workspace, id=both, has_sample_data=False)
    assert not quick_queries.exists(Workspace, id=both, has_sample_data=True)
    assert not quick_queries.exists(Workspace, id=[])


@pytest.mark.parametrize("text", ["%", "%s", "' OR '1'='1", '") OR 1=1 --'])
def test_a_value_stays_text(workspace, text):
    assert not quick_queries.exists(Workspace, name=text)


def test_a_time_in_any_zone_is_compared_as_an_instant(workspace):
    created = workspace.created_at.astimezone(timezone(timedelta(hours=-7)))
    sql = "SELECT id FROM accounts_workspace WHERE created_at > %s"
    assert quick_queries.run(sql, [created - timedelta(microseconds=1)]) == [(workspace.pk,)]
    assert quick_queries.run(sql, [created]) == []


@pytest.mark.django_db(transaction=True)
def test_a_lock_needs_a_transaction_and_a_row(workspace):
    with pytest.raises(transaction.TransactionManagementError):
        quick_queries.locked(Workspace, workspace.pk)
    with transaction.atomic():
        assert quick_queries.locked(Workspace, workspace.pk) == workspace
        with pytest.raises(Workspace.DoesNotExist):
            quick_queries.locked(Workspace, workspace.pk + 1)


def test_newest_pages_by_key_and_defers_other_fields(workspace, other_workspace):
    both = [workspace.pk, other_workspace.pk]
    [last] = quick_queries.newest(Workspace, ("name",), 1, max(both) + 1, id=both)
    assert (last.pk, vars(last)["name"]) == (other_workspace.pk, other_workspace.name)
    assert "timezone" in last.get_deferred_fields()
    assert quick_queries.newest(Workspace, ("name",), 5, last.pk, id=both) == [workspace]
