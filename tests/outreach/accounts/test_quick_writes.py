from datetime import datetime
from zoneinfo import ZoneInfo

from outreach.accounts import quick_writes
from outreach.events.models import Event

IN_TOKYO = datetime(2030, 1, 2, 3, 4, 5, 678, ZoneInfo("Asia/Tokyo"))
VALUES = {
    "type": "50%s '\"; \\n\n é🙂",
    "data": {"list": ["é", None, "%s"]},
    "created_at": IN_TOKYO,
}
COMPARED = ("workspace", "actor", "position", *VALUES)


def test_an_insert_stores_what_the_orm_does_and_sets_the_keys(workspace, monkeypatch):
    monkeypatch.setattr(quick_writes, "ROWS_PER_STATEMENT", 2)
    Event.objects.all().delete()
    Event.objects.create(workspace=workspace, **VALUES)
    events = [Event(workspace=workspace, **VALUES) for _ in range(5)]
    quick_writes.insert(events)
    first, *others = Event.objects.order_by("pk").values(*COMPARED)
    assert others == [first] * 5
    assert Event.objects.filter(created_at=IN_TOKYO).count() == 6
    assert [Event.objects.get(public_id=each.public_id) for each in events] == events


def test_an_update_stores_what_the_orm_does_in_those_rows_only(workspace, agent, monkeypatch):
    monkeypatch.setattr(quick_writes, "ROWS_PER_STATEMENT", 2)
    pks = [Event.objects.create(workspace=workspace, position=1).pk for _ in range(5)]
    values = VALUES | {"actor": agent.grant.actor, "position": None}
    Event.objects.filter(pk=pks[0]).update(**values)
    quick_writes.update(Event, pks[1:4], values)
    first, *changed, last = Event.objects.filter(pk__in=pks).order_by("pk").values(*COMPARED)
    assert (changed, last["position"]) == ([first] * 3, 1)
