import random
from datetime import datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.campaigning import ALWAYS, FIRST, MONDAY_NINE, SECOND
from tests.support.flows import TRIGGER, App, launch_flow
from tools.call import call, find_tool

SEEN = {"event": "made_project"}
STEPS = [
    {"subject": "Welcome", "body": "Text", "wait_minutes": 360},
    {"type": "wait_for_event", "timeout_minutes": 720, **SEEN},
    {"subject": "Well done", "body": "Text", "wait_days": 0, "only_if": SEEN},
    {"subject": "Nudge", "body": "Text", "wait_minutes": 360, "unless": SEEN},
]


def story(lead):
    return [(moment["at"][8:16], moment["type"]) for moment in lead["timeline"]]


def test_a_draft_is_played_in_its_window_and_nothing_is_written(office):
    draft = office.drafted(steps=[FIRST, SECOND | {"wait_days": 5}], schedule={"start": "10:00"})
    named = {"fields": {"first_name": "Sample"}}
    script = [named, named | {"email": "b@example.com"}, {"email": "c@example.com"}]
    script.append({"email": "b@example.com", "day": 1, "action": "reply"})
    arguments = {"campaign_id": draft, "days": 10, "script": script}
    caller = office.agent.caller
    with CaptureQueriesContext(connection) as queries:
        quiet, replier, unnamed = call(caller, find_tool("simulate_campaign"), arguments).data[
            "leads"
        ]
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
    assert story(quiet) == [("07T09:00", "entered"), ("07T10:00", "mail"), ("14T10:00", "mail")]
    assert quiet["timeline"][-1]["detail"] == "Re: Hello Sample"
    assert (replier["status"], unnamed["timeline"][-1]["type"]) == ("replied", "missing_value")


@pytest.mark.parametrize("reentry", [None, {"after_days": 1}])
@pytest.mark.slow
def test_the_simulation_predicts_the_mail_that_the_scheduler_sends(office, reentry):
    night = ALWAYS | {"start": "21:00", "end": "10:00"}
    trigger = TRIGGER | {"max_per_day": 3}
    flow = launch_flow(office, *STEPS, trigger=trigger, reentry=reentry, schedule=night)
    rng, names = random.Random(4), ["signed_up"] * 5 + ["made_project"] * 2 + ["paid"]
    script = [
        {"email": f"p{rng.randrange(6)}@example.com", "event": rng.choice(names), "minute": minute}
        for minute in sorted(360 * rng.randrange(10) for _ in range(24))
    ]
    predicted = [
        (datetime.fromisoformat(moment["at"]), lead["email"], moment["detail"])
        for lead in office.call("simulate_campaign", campaign_id=flow, days=4, script=script)[
            "leads"
        ]
        for moment in lead["timeline"]
        if moment["type"] == "mail"
    ]
    app = App(office.workspace)
    for minute in range(0, 4 * 1440 + 1, 360):
        office.clock.move_to(MONDAY_NINE + timedelta(minutes=minute))
        for line in script:
            if line["minute"] == minute:
                app.track(line["email"].partition("@")[0], line["event"])
        while office.run():
            pass
    sent = [(m.at, m.recipients[0], m.message["Subject"]) for m in office.smtp.received]
    assert len({subject for *_, subject in sent}) == 3
    assert sorted(sent) == sorted(predicted)
