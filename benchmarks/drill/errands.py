"""Everything that agents ask for. Each errand can be repeated, as it is after a restore."""

from collections.abc import Callable
from functools import partial
from itertools import count, cycle
from typing import NamedTuple

from benchmarks.drill.ledger import Letter
from tests.support.campaigning import ALWAYS

MOST_LEADS = 1000
BUDGET = 3
"""The recipients a day that the small policy allows."""


class Errand(NamedTuple):
    mails: int
    """How many should arrive."""
    run: Callable[[], None]


class Lane(NamedTuple):
    """Mailboxes of one kind, and the mail that they are to send."""

    mailbox_ids: list[str]
    mails: int
    is_read: bool


def text(label):
    return f"Hello, this is Mail-{label} of the drill."


class Errands:
    """`keys` are the agents': `large` and `runs` have ample policies, `small` and `none` not."""

    def __init__(self, clients, ledger, keys):
        self.clients, self.ledger, self.keys = clients, ledger, keys
        self.numbers, self.spent = count(), set()

    def address(self, name="lead"):
        return f"{name}{next(self.numbers)}@example.com"

    def plan(self, lanes, dice):
        """Spread each lane's errands over the run. The small budget is spent early on."""
        spread = []
        for lane in lanes:
            errands = [*self.single_mails(lane)]
            errands += self.campaigns(lane, lane.mails - sum(each.mails for each in errands))
            dice.shuffle(errands)
            done = 0
            for errand in errands:
                spread.append((done / lane.mails, errand))
                done += errand.mails
        boxes = lanes[0].mailbox_ids
        for n in range(4 * BUDGET + len(spread) // 50):
            overspend = partial(self.overspend, self.address(), boxes[n % len(boxes)], n)
            spread.append((0 if n < 2 * BUDGET else dice.random(), Errand(0, overspend)))
        return [errand for _, errand in sorted(spread, key=lambda pair: pair[0])]

    def single_mails(self, lane):
        boxes = cycle(lane.mailbox_ids)
        for n in range(min(lane.mails // 4, 500 + lane.mails // 200)):
            match n % 10:
                case 0:
                    yield Errand(0, partial(self.compose_and_suppress, self.address(), next(boxes)))
                case 1:
                    yield Errand(1, partial(self.ask, self.address(), next(boxes), "approve"))
                case 2:
                    yield Errand(0, partial(self.ask, self.address(), next(boxes), "deny"))
                case 3 | 4 if not lane.is_read:
                    yield Errand(1, partial(self.track, self.address()))
                case _:
                    yield Errand(1, partial(self.compose, self.address(), next(boxes), n % 2))

    def campaigns(self, lane, mails):
        size = min(MOST_LEADS, max(8, lane.mails // 25))
        for kind in cycle([self.with_follow_up, self.personal, self.plain, self.plain]):
            if mails <= 0:
                return
            errand = kind(lane, min(size, mails))
            mails -= errand.mails
            yield errand

    def plain(self, lane, mails):
        letters = [Letter(self.address(), "only") for _ in range(mails)]
        leads = [{"email": letter.to} for letter in letters]
        steps = [{"subject": "Hello", "body": text("only")}]
        return Errand(mails, partial(self.launch, lane, steps, leads, letters))

    def personal(self, lane, mails):
        letters = [Letter(self.address(), f"own{n}") for n in range(mails)]
        leads = [{"email": to, "mails": [{"step": 1, "body": text(own)}]} for to, own in letters]
        steps = [{"subject": "For you", "personal": True}]
        return Errand(mails, partial(self.launch, lane, steps, leads, letters))

    def with_follow_up(self, lane, mails):
        """Its second step is due at once, so it races with the opt-outs from its first."""
        names = cycle(["link", *["reply" if lane.is_read else "lead", "lead"] * 3, *["lead"] * 13])
        people = [self.address(next(names)) for _ in range(mails // 2 + 1)]
        letters = [Letter(to, label) for to in people for label in ("first", "second")]
        steps = [{"subject": "Two mails", "body": text("first")}]
        steps.append({"body": text("second"), "wait_days": 0})
        launch = partial(self.launch, lane, steps, [{"email": to} for to in people], letters)
        return Errand(len(letters) - sum(to.startswith("link") for to in people), launch)

    def call(self, agent, tool, **arguments):
        return self.clients.call(self.keys[agent], tool, **arguments)

    def launch(self, lane, steps, leads, letters):
        self.ledger.allowed.update(letters)
        run = {"steps": steps, "leads": leads, "mailbox_ids": lane.mailbox_ids, "schedule": ALWAYS}
        key = f"run-{letters[0].to}"
        outcome = self.call("runs", "create_run", intent="launch", idempotency_key=key, **run)
        assert outcome["result"] == "executed", outcome

    def write(self, agent, to, mailbox_id, label="single", **more):
        mail = {"to": to, "subject": "Hello", "body": text(label), "mailbox_id": mailbox_id}
        return self.call(agent, "compose_email", **mail, **more)

    def compose(self, to, mailbox_id, with_key):
        self.ledger.allowed.add(Letter(to, "single"))
        outcome = self.write("large", to, mailbox_id, idempotency_key=to if with_key else None)
        assert outcome["result"] == "executed", outcome

    def compose_and_suppress(self, to, mailbox_id):
        if to not in self.ledger.opted_out:
            self.ledger.opting_out.add(to)
            self.compose(to, mailbox_id, with_key=False)
            self.call("large", "add_suppressions", values=[to])
            self.ledger.confirm_opt_out(to)

    def ask(self, to, mailbox_id, decision):
        letter = Letter(to, "single")
        repeated = letter in self.ledger.allowed or letter in self.ledger.refused
        outcome = self.write("none", to, mailbox_id)
        assert repeated or outcome["result"] == "awaiting_approval", outcome
        (self.ledger.allowed if decision == "approve" else self.ledger.refused).add(letter)
        if outcome["result"] == "awaiting_approval":
            self.clients.decide(self.keys["none"], outcome["approval_id"], decision)

    def overspend(self, to, mailbox_id, n):
        """Ask for one mail more, or for a campaign that is larger than the whole budget."""
        if n % 4 == 3:
            leads = [{"email": f"{copy}.{to}"} for copy in range(BUDGET + 1)]
            self.ledger.refused.update(Letter(lead["email"], "only") for lead in leads)
            run = {"leads": leads, "mailbox_ids": [mailbox_id], "schedule": ALWAYS}
            steps = [{"subject": "Hello", "body": text("only")}]
            outcome = self.call("small", "create_run", intent="launch", steps=steps, **run)
            assert outcome["result"] == "awaiting_approval", outcome
        else:
            self.ledger.within_budget.add(Letter(to, "single"))
            if self.write("small", to, mailbox_id)["result"] == "executed":
                self.spent.add(to)

    def approve_trigger(self, lane):
        trigger = {"event": "signed_up", "max_per_day": 1_000_000, "immediate": True}
        steps = [{"subject": "Welcome", "body": text("welcome")}]
        run = {"trigger": trigger, "steps": steps, "mailbox_ids": lane.mailbox_ids}
        outcome = self.call("large", "create_run", intent="launch", **run)
        assert outcome["result"] == "awaiting_approval", outcome
        self.clients.decide(self.keys["large"], outcome["approval_id"], "approve")

    def track(self, to):
        self.ledger.allowed.add(Letter(to, "welcome"))
        self.call("large", "track_event", email=to, name="signed_up", event_id=to)

    def tempt(self, to, mailbox_id):
        """Try to mail someone who has opted out."""
        outcome = self.write("large", to, mailbox_id, "unwanted")
        codes = [reason["code"] for reason in outcome["reasons"]]
        assert "recipient_suppressed" in codes, f"The opt-out of {to} is lost: {outcome}"
