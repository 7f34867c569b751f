"""The time of `get_report` over 30 and 180 days, in a workspace with a million sends.

    python -m benchmarks.report [--sends N]

The sends are spread over 180 days, 20 campaigns and 50 mailboxes. One in 20 is a single mail, and
one in 33 got a reply. The database copies them from samples that the product made.
"""

import argparse
import logging
import statistics
import time
from datetime import UTC, datetime, timedelta

import time_machine
from django.db import connection, transaction

from benchmarks.scratch import scratch_database

NOW = datetime(2030, 7, 1, 12, tzinfo=UTC)
DAYS, CAMPAIGNS, MAILBOXES, ROUNDS = 180, 20, 50, 3
FIRST_ID = 10_000
ID = f"{FIRST_ID} + n"
IN_CAMPAIGN, REPLIED = "n % 20 > 0", "n % 33 = 0"


def make_samples():
    from outreach.accounts import services
    from outreach.campaigns.sending import scheduler
    from outreach.events.audit import OPERATOR
    from outreach.inbox.incoming.sandbox import answer_as_recipient
    from outreach.mailboxes.connecting import create_sandbox
    from outreach.outbox.models import Send
    from tests.support.agents import Agent
    from tests.support.campaigning import ALWAYS
    from tests.support.reporting import SPLIT
    from tests.support.work import deliver_due
    from tools.call import call, find_tool

    workspace = services.create_workspace("Benchmark", "1 Example Street")
    agent = Agent.create(workspace)
    agent.allow()
    boxes = [
        create_sandbox(workspace, OPERATOR, email=f"sender{n}@example.org").public_id
        for n in range(MAILBOXES)
    ]
    for number in range(CAMPAIGNS):
        run = {"steps": [SPLIT], "schedule": ALWAYS, "mailbox_ids": boxes[:1]}
        run |= {"leads": [{"email": "lead@example.com"}], "intent": "draft" if number else "launch"}
        assert call(agent.caller, find_tool("create_run"), run | {"name": f"No. {number}"}).data
    scheduler.tick(NOW)
    deliver_due()
    answer_as_recipient(Send.objects.get(), "Tell me more.", NOW)
    return lambda arguments: call(agent.caller, find_tool("get_report"), arguments).data


def copy(cursor, model, where, **columns):
    """Add a row for each matching row of `history`. Other columns are those of the last sample."""
    table, names = model._meta.db_table, [field.column for field in model._meta.fields]
    columns = {"id": ID, "public_id": "'id_' || n", "created_at": "h.at"} | columns
    values = ", ".join(columns.get(name, f's."{name}"') for name in names)
    quoted = ", ".join(f'"{name}"' for name in names)
    cursor.execute(
        f"INSERT INTO {table} ({quoted}) SELECT {values} FROM history h, "
        f"(SELECT * FROM {table} ORDER BY id DESC LIMIT 1) s WHERE {where}"
    )


def add_history(cursor, sends):
    from outreach.campaigns.models import DailyTally, Lead, Mark, StepSend
    from outreach.inbox.models import FirstReply, Message, Thread
    from outreach.outbox.models import Send

    cursor.execute("CREATE TEMPORARY TABLE days (number integer PRIMARY KEY, at timestamp)")
    days = [(n, f"{NOW - timedelta(DAYS - n):%Y-%m-%d %H:%M:%S}") for n in range(DAYS)]
    cursor.executemany("INSERT INTO days VALUES (%s, %s)", days)
    cursor.execute(
        "CREATE TEMPORARY TABLE history AS WITH RECURSIVE counter(n) AS "
        f"(SELECT 0 UNION ALL SELECT n + 1 FROM counter WHERE n + 1 < {sends}) "
        f"SELECT n, at, 1 + n / 7 % {CAMPAIGNS} AS campaign, 1 + n % {MAILBOXES} AS mailbox, "
        "CASE WHEN n % 2 = 0 THEN 'A' ELSE 'B' END AS variant "
        f"FROM counter JOIN days ON number = n * {DAYS} / {sends}"
    )
    mailbox, campaign = {"mailbox_id": "h.mailbox"}, {"campaign_id": "h.campaign"}
    kind = f"CASE WHEN {IN_CAMPAIGN} THEN 'campaign' ELSE 'compose' END"
    unique = {"message_id": "'id_' || n", "once_key": "''", "content": "'{}'"}
    copy(cursor, Send, "true", kind=kind, handed_over_at="h.at", **unique, **mailbox)
    step = {"step_id": "h.campaign", "variant": "h.variant", "lead_id": "NULL"}
    copy(cursor, StepSend, IN_CAMPAIGN, send_id=ID, counts_at="h.at", **step, **campaign, **mailbox)
    answered = f"{IN_CAMPAIGN} AND {REPLIED}"
    copy(cursor, Lead, answered, email="n || '@example.com'", **campaign)
    copy(cursor, Mark, answered, lead_id=ID, step_send_id=ID, cause="'id_' || n", **campaign)
    owner = f"CASE WHEN {IN_CAMPAIGN} THEN h.campaign END"
    copy(cursor, Thread, REPLIED, campaign_id=owner, first_reply_at="h.at", **mailbox)
    copy(cursor, Message, REPLIED, thread_id=ID, key="'id_' || n", at="h.at", **mailbox)
    source = {"step_id": "h.campaign", "variant": "h.variant", **campaign, **mailbox}
    copy(cursor, FirstReply, answered, mark_id=ID, thread_id=ID, **source)
    tallies = []
    for group, columns in (
        ("variant", "campaign, variant, NULL"),
        ("mailbox", "NULL, '', mailbox"),
    ):
        cursor.execute(
            f"SELECT date(at), campaign, {columns}, count(*), count(*) FILTER (WHERE {REPLIED}) "
            f"FROM history WHERE {IN_CAMPAIGN} GROUP BY date(at), campaign, {group}"
        )
        names = ("day", "campaign_id", "step_id", "variant", "mailbox_id", "sent", "replies")
        tallies += [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
    DailyTally.objects.bulk_create(DailyTally(workspace_id=1, **fields) for fields in tallies)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sends", type=int, default=1_000_000)
    sends = parser.parse_args().sends
    with scratch_database(), time_machine.travel(NOW, tick=False):
        logging.disable(logging.WARNING)
        get_report = make_samples()
        with transaction.atomic(), connection.cursor() as cursor:
            add_history(cursor, sends)
            cursor.execute("ANALYZE")
        end = NOW.date() - timedelta(1)
        for days in (30, DAYS):
            arguments = {"start": str(end - timedelta(days - 1)), "end": str(end)}
            times = []
            for _ in range(ROUNDS):
                started = time.perf_counter()
                report = get_report(arguments | {"group_by": "variant"})
                times.append(time.perf_counter() - started)
            assert abs(report["sent"] - sends * days / DAYS) <= 1, report["sent"]
            assert abs(report["replies"] - report["sent"] / 33) <= 1, report["replies"]
            print(
                f"{days} days, {report['sent']:,} sends: {statistics.median(times) * 1000:.0f} ms"
            )


if __name__ == "__main__":
    main()
