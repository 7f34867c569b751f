import os

import pytest

from benchmarks.drill.ledger import Arrival, Ledger, Letter
from benchmarks.drill.run import Sizes, drill
from benchmarks.drill.verdict import Shown, Verdict, breaches

LETTER = Letter("lead@example.com", "single")


@pytest.mark.slow
@pytest.mark.database
def test_the_promise_holds_through_a_short_drill(tmp_path):
    grown = bool(os.environ.get("DATABASE_URL"))
    figures = drill(tmp_path, grown, Sizes(mails=160, api_mails=40, kills=2, mailboxes=4, seed=7))
    assert figures["findings"] == {}
    # The rest shows that the drill had something to judge.
    assert figures["arrived"] > 120
    assert figures["outcomes"].keys() >= {"smtp", "gmail", "graph"}
    assert all(figures["arrived by kind"].values()), figures
    assert all(figures["opt-outs"].values()), figures
    harm = {"database crash", "broker emptied", "backup restored", "smtp: 4xx at RCPT"}
    harm |= {f"{api}: lose the answer at send_draft" for api in ("gmail", "graph")}
    assert harm <= figures["faults"].keys()


@pytest.mark.parametrize(
    ("arrivals", "shown", "more", "finding"),
    [
        (1, ("smtp", "sent"), {}, None),
        (0, ("smtp", "unknown"), {}, None),
        (2, ("smtp", "sent"), {}, "arrived twice"),
        (1, ("smtp", "sent"), {"allowed": set()}, "unapproved"),
        (1, ("smtp", "sent"), {"opted_out": {LETTER.to: 1}}, "after an opt-out"),
        (1, ("smtp", "failed"), {}, "arrived, but shown as unsent"),
        (0, ("smtp", "sent"), {}, "shown as sent, but did not arrive"),
        (0, ("smtp", "cancelled"), {}, "lost"),
        (1, ("gmail", "unknown"), {}, "unknown, though the provider shows its outcome"),
    ],
)
def test_the_drill_notices_each_kind_of_fault(arrivals, shown, more, finding):
    ledger = Ledger()
    vars(ledger).update({"allowed": {LETTER}, "arrivals": [Arrival(LETTER, 2)] * arrivals} | more)
    verdict = Verdict(ledger, {"snd_1": Shown(LETTER, *shown, "")})
    assert list(breaches(ledger) | verdict.loose_ends()) == ([finding] if finding else [])


def test_the_drill_notices_a_spent_budget():
    ledger = Ledger()
    ledger.within_budget = {Letter(f"lead{n}@example.com", "single") for n in range(4)}
    ledger.arrivals = [Arrival(letter, 2) for letter in ledger.within_budget]
    assert list(breaches(ledger)) == ["over budget"]
