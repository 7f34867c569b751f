"""Agents send over HTTP while everything around them fails. The mail servers count."""

import json
import math
import os
import random
import re
import sqlite3
import ssl
import subprocess
import sys
import time
import traceback
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from unittest import mock

import psycopg

from benchmarks.drill.clients import ADMIN, Clients
from benchmarks.drill.crew import Crew
from benchmarks.drill.errands import BUDGET, Errands, Lane
from benchmarks.drill.ledger import Ledger
from benchmarks.drill.progress import Progress
from benchmarks.drill.servers import lasting_port, own_postgres, own_redis
from benchmarks.drill.unruly_apis import UnrulyGmail, UnrulyGraph
from benchmarks.drill.unruly_smtp import UnrulySmtp
from benchmarks.drill.verdict import Verdict, breaches, read_sends
from tests.support.imap import ImapServer, answer
from tests.support.service import MANAGE, Service, wait_for

AGENTS = 4
LULL = 6  # After this many seconds without an arrival, the drill stops waiting for one.
STUCK = 300
LONGEST_COMMAND = 3600
DATABASE_ERRORS = (sqlite3.Error, psycopg.Error)  # The database may be restarting.
READ_BOX = "read@example.org"
OPEN = "SELECT count(*) FROM outbox_send WHERE state IN ('queued', 'claimed', 'handing_over')"


@dataclass(frozen=True)
class Sizes:
    mails: int = 5000
    api_mails: int = 500
    kills: int = 100
    mailboxes: int = 20
    workers: int = 3
    restores: int = 1
    seed: int = 1
    calm: int = 1
    retry_seconds: int = 1
    minutes: int = 0
    least_arrived: int = 0
    least_faults: int = 0


LONG = Sizes(
    mails=101_000,
    kills=24,
    workers=2,
    calm=5,
    retry_seconds=3,
    least_arrived=100_000,
    least_faults=1000,
)


def drill(folder, grown, sizes):
    """On SQLite with one worker, or on a PostgreSQL and a Redis of its own with several."""
    with ExitStack() as stack:
        environment, postgres = {"DATABASE_URL": "", "REDIS_URL": ""}, None
        if grown:
            postgres = stack.enter_context(own_postgres())
            redis_url = stack.enter_context(own_redis())
            environment = {"DATABASE_URL": postgres.url, "REDIS_URL": redis_url}
        with mock.patch.dict(os.environ, environment):
            service = stack.enter_context(closing(Service(folder)))
        service.port = lasting_port()
        service.url = f"http://127.0.0.1:{service.port}"
        figures = Drill(
            service, sizes, workers=sizes.workers if grown else 1, postgres=postgres
        ).run()
        if figures["findings"]:
            print(service.log[-20_000:], file=sys.stderr)
        return figures


class Drill:
    def __init__(self, service, sizes, *, workers, postgres=None):
        self.service, self.sizes, self.dice = service, sizes, random.Random(sizes.seed)
        self.ledger, self.clients = Ledger(), Clients(service.url)
        self.crew = Crew(service, workers, postgres, self.dice)
        self.running, self.answering, self.begun = [], [], []
        self.before_restore, self.restored = {}, set()
        self.changed_at = self.polled_at = time.monotonic()
        self.seen, self.progress, self.findings = 0, Progress(), defaultdict(list)
        self.loose_ends = None
        """What was left when the service had finished, or None if it never did."""

    def run(self):
        """The figures. Their `findings` are empty only if the promise held and all went to plan."""
        with ExitStack() as stack:
            self.start_servers(stack)
            self.agents = stack.enter_context(ThreadPoolExecutor(AGENTS))
            self.recipients = stack.enter_context(ThreadPoolExecutor(2))
            stack.callback(self.clients.over.set)
            self.set_up()
            with self.noting("interrupted", KeyboardInterrupt):
                with self.noting("the drill broke off"):
                    self.harass()
                with self.noting("the drill could not wind down"):
                    self.wind_down()
            return self.judge()

    @contextmanager
    def noting(self, finding, kind=Exception):
        """Make a failure a finding, so that a long run still comes to its verdict."""
        try:
            yield
        except kind as error:
            self.findings[finding].append(repr(error)[:500])
            self.progress.say(f"{finding}: {traceback.format_exc()[-3000:]}")

    def judge(self):
        cpu = self.cpu_seconds()
        self.clients.over.set()
        self.crew.kill_all()  # So that the servers and the database are read at the same moment.
        figures, faults = {"arrived": len(self.ledger.arrivals)}, self.faults()
        with self.noting("the database could not be compared"):
            verdict = self.verdict()
            self.findings |= verdict.loose_ends() if self.loose_ends is None else self.loose_ends
            figures = verdict.figures()
        self.findings |= breaches(self.ledger)
        if figures["arrived"] < self.sizes.least_arrived:
            self.findings["too few mails"].append(figures["arrived"])
        if faults.total() < self.sizes.least_faults:
            self.findings["too few faults"].append(faults.total())
        return figures | {
            "faults in all": faults.total(),
            "of which kills": sum(n for name, n in faults.items() if name.startswith("kill")),
            "faults": dict(sorted(faults.items())),
            "CPU seconds": {name: round(used) for name, used in cpu.most_common()},
            "CPU ms per mail": round(1000 * cpu.total() / max(figures["arrived"], 1), 1),
            "findings": {
                name: {"count": len(found), "first": found[:10]}
                for name, found in self.findings.items()
            },
        }

    def faults(self):
        return sum((server.faults.copy() for server in (self.smtp, *self.apis)), self.crew.harm)

    def cpu_seconds(self):
        return self.crew.cpu_seconds() + self.progress.cpu_seconds()

    def start_servers(self, stack):
        ledger, seed = self.ledger, self.sizes.seed
        self.smtp = stack.enter_context(UnrulySmtp(ledger, seed, self.sizes.calm))
        self.apis = [stack.enter_context(api(ledger, seed)) for api in (UnrulyGmail, UnrulyGraph)]
        # Without FQDN, pymap would ask a resolver for its own name.
        stack.enter_context(mock.patch.dict(os.environ, FQDN="imap.test"))
        self.imap = ImapServer(ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
        self.imap.start()
        stack.callback(self.imap.stop)

    def set_up(self):
        service = self.service
        service.env |= {"SENDSETS_RATE_LIMIT": "0"}
        service.env |= {"SENDSETS_RETRY_SECONDS": str(self.sizes.retry_seconds)}
        service.env |= {"API_PUBLIC_URL": service.url, "SENDSETS_LOG_LEVEL": "warning"}
        for api in self.apis:
            service.env |= api.environment
        self.errands = Errands(self.clients, self.ledger, self.fill())
        self.lanes = self.find_lanes()
        wait_for(lambda: self.crew.keep_running() or service.answers(), STUCK)
        self.errands.approve_trigger(self.lanes[0])
        self.waiting = deque(self.errands.plan(self.lanes, self.dice))
        self.total, self.asked = sum(errand.mails for errand in self.waiting), 0
        self.changed_at = time.monotonic()

    def fill(self):
        """Return the agents' keys. Only one mailbox is read over IMAP, as that server is slow."""
        sizes, login = self.sizes, {"smtp_url": self.smtp.url}
        boxes = [login | {"email": f"box{n}@example.org"} for n in range(sizes.mailboxes - 1)]
        boxes.append(login | {"email": READ_BOX, "imap_url": f"imap://127.0.0.1:{self.imap.port}"})
        # Microsoft allows a mailbox only 30 mails a minute, so it needs more of them.
        counts = (4, max(10, sizes.api_mails // 50)) if sizes.api_mails else (0, 0)
        wanted = {
            "admin": ADMIN,
            "budgets": {"large": 10**7, "runs": 10**7, "small": BUDGET, "none": 0},
            "password_mailboxes": boxes,
            "api_mailboxes": [
                (api.kind, f"{api.name}{n}@example.org")
                for api, count in zip(self.apis, counts, strict=True)
                for n in range(count)
            ],
        }
        printed = subprocess.check_output(
            [sys.executable, "-m", "benchmarks.drill.fill"],
            input=json.dumps(wanted).encode(),
            env=self.service.env | {"DJANGO_SETTINGS_MODULE": "sendsets.settings"},
            cwd=MANAGE.parent,
        )
        return json.loads(printed)

    def find_lanes(self):
        service, sizes = self.service, self.sizes
        boxes = service.query("SELECT email, public_id FROM mailboxes_mailbox ORDER BY id")
        read = min(sizes.mails // sizes.mailboxes, 300)
        shares = {"box": sizes.mails - read, "read": read}
        shares |= {api.name: sizes.api_mails for api in self.apis if sizes.api_mails}
        return [
            Lane([box for email, box in boxes if email.startswith(name)], mails, name != "box")
            for name, mails in shares.items()
        ]

    def harass(self):
        """Harm falls due at random counts of arrived mail, so that each meets work in progress."""
        crew, sizes = self.crew, self.sizes
        harms = [crew.kill_one] * sizes.kills
        harms += [crew.restart_database, crew.empty_broker] * max(
            1, sizes.kills // 25, sizes.mails // 50_000
        )
        self.dice.shuffle(harms)
        for n in range(sizes.restores, 0, -1):
            midway = len(harms) * n // (sizes.restores + 1)
            harms[midway:midway] = [self.back_up, self.restore]
        for at, harm in enumerate(harms):
            share = (0.9 * self.total - self.seen) / (len(harms) - at)
            gap = share * self.dice.uniform(0.2, 1.8)
            due = min(
                self.seen + (min(gap, 500) if harm == self.restore else gap), 0.9 * self.total
            )
            while self.seen < due and (self.waiting or not self.is_lull()):
                self.dispatch()
                self.attend()
            if "out of time" in self.findings:
                break
            with self.noting("a fault could not be caused"):
                harm()
            crew.keep_running()
        while self.waiting or self.running:
            self.dispatch()
            self.attend()

    def is_lull(self):
        return time.monotonic() > self.changed_at + LULL

    def dispatch(self):
        """Agents keep only a little ahead of the servers, so harm falls evenly over the run."""
        if 0 < 60 * self.sizes.minutes < self.progress.seconds and self.waiting:
            self.give_up_new_errands()
        ahead = min(max(self.total // 12, 100), 4000)
        if self.is_lull() and self.waiting and not self.running:
            # Some mail never arrives. But a lull with a full outbox is only the wait after a kill.
            is_full = self.open_sends() > max(ahead // 8, 100)
            if not is_full or time.monotonic() > self.changed_at + STUCK / 3:
                self.asked, self.changed_at = min(self.asked, self.seen), time.monotonic()
            else:
                time.sleep(0.5)
        while self.waiting and len(self.running) < AGENTS and self.asked < self.seen + ahead:
            errand = self.waiting.popleft()
            self.asked += errand.mails
            self.begun.append(errand)
            self.running.append((errand, self.agents.submit(errand.run)))

    def give_up_new_errands(self):
        """Those that a restore has undone are still repeated. They expect no mails."""
        if left := sum(errand.mails for errand in self.waiting):
            self.findings["out of time"].append(f"{left:,} mails were not asked for")
            self.waiting = deque(errand for errand in self.waiting if not errand.mails)

    def open_sends(self):
        with suppress(*DATABASE_ERRORS):
            return self.service.query(OPEN)[0][0]
        return math.inf

    def attend(self):
        time.sleep(0.02)
        self.crew.keep_running()
        ledger, now = self.ledger, time.monotonic()
        while not ledger.to_answer.empty():
            self.answering.append(self.recipients.submit(self.opt_out, ledger.to_answer.get()))
        self.running = [job for job in self.running if not self.has_ended(job[1])]
        self.answering = [job for job in self.answering if not self.has_ended(job)]
        if self.seen < len(ledger.arrivals):
            self.seen, self.changed_at = len(ledger.arrivals), now
        if now > self.polled_at + 1:
            self.note_read_replies()
        if self.progress.is_due():
            self.report()
        assert now < self.changed_at + STUCK, f"Stuck at {self.seen} mails."

    def has_ended(self, job):
        if is_done := job.done():
            with self.noting("a client got a wrong answer"):
                job.result()
        return is_done

    def report(self):
        found = [*breaches(self.ledger), *self.findings] or ["none"]
        words = (
            f"{self.faults().total():,} faults, {self.crew.harm.total()} of them kills or worse; "
            f"{self.cpu_seconds().total():,.0f} s of CPU; findings: {', '.join(found)}"
        )
        self.progress.report(self.seen, self.total, words)

    def opt_out(self, mail):
        [to] = mail.recipients
        if to.startswith("link"):
            path = re.search(r"/u/[^>]+", mail.message["List-Unsubscribe"])[0]
            response = self.clients.request("POST", path, data={"List-Unsubscribe": "One-Click"})
            assert response.ok, f"{to} cannot unsubscribe: {response.status_code}"
            self.ledger.confirm_opt_out(to)
        else:
            stores = {api.name: api for api in self.apis}
            store = stores.get(mail.sender.partition("@")[0].rstrip("0123456789"), self.imap)
            store.put(answer(mail, "Please unsubscribe me."), "INBOX", mail.sender)
            self.ledger.replied.add(to)

    def note_read_replies(self):
        """An opt-out by reply counts from the moment that the service has read it."""
        self.polled_at = time.monotonic()
        if self.ledger.replied - self.ledger.opted_out.keys():
            with suppress(*DATABASE_ERRORS):
                listed = "SELECT value FROM contacts_suppression WHERE value LIKE 'reply%'"
                for (address,) in self.service.query(listed):
                    self.ledger.confirm_opt_out(address)

    def back_up(self):
        """A restore forgets the budget used since its backup, so that is spent first."""
        while len(self.errands.spent) < BUDGET and (self.waiting or self.running):
            self.dispatch()
            self.attend()
        self.begun = [errand for errand, _ in self.running]
        self.backup = f"backup-{self.seen}-{len(self.waiting)}.sqlite3"
        with self.progress.command("backup"), ThreadPoolExecutor(1) as operator:
            job = operator.submit(self.service.cli, "backup", self.backup, timeout=LONGEST_COMMAND)
            while not job.done():
                self.changed_at = time.monotonic()
                self.attend()
            job.result()

    def restore(self):
        """Kill everything and go back to the backup. Agents then repeat all they asked since."""
        self.crew.kill_all()
        self.before_restore |= read_sends(self.service, self.before_restore)
        try:
            with self.progress.command("restore"):
                restored = self.service.cli("restore", self.backup, timeout=LONGEST_COMMAND)
        finally:
            self.changed_at = time.monotonic()
        assert restored["journal_replayed"]
        sends = read_sends(self.service, self.before_restore).values()
        in_doubt = (s for s in sends if s.reason == "restored" or s.state == "handing_over")
        self.restored |= {send.letter for send in in_doubt}
        self.waiting.extendleft(errand._replace(mails=0) for errand in reversed(self.begun))
        self.crew.harm["backup restored"] += 1
        # An errand that the restore cut in two may fail. It is among those that are repeated.
        interrupted, self.running = self.running, []
        while not all(job.done() for _, job in interrupted):
            self.attend()

    def wind_down(self):
        """Wait until every mail is accounted for, and then try to mail all who opted out."""
        ledger, hurried_at, pause = self.ledger, 0, 0
        self.changed_at = time.monotonic()
        # A killed reader keeps its mailbox for two minutes. The drill skips that wait.
        self.update_readers("leased_until")
        while True:
            until = time.monotonic() + max(pause, 0.5)
            while time.monotonic() < until:
                self.attend()
            stuck = time.monotonic() > self.changed_at + STUCK / 2
            if (self.running or self.answering or self.open_sends()) and not stuck:
                continue
            if time.monotonic() > hurried_at + 10:
                self.update_readers("due_at")
                hurried_at = time.monotonic()
            unread = [to for to in ledger.replied - ledger.opted_out.keys() if not self.listed(to)]
            began = time.monotonic()
            loose = self.verdict().loose_ends()
            if stuck or not (unread or loose):
                break
            pause = min(3 * (time.monotonic() - began), 20)  # Leave the service most of the CPU.
        self.loose_ends = loose | ({"reply not read": unread} if unread else {})
        self.progress.say("trying to mail those who opted out")
        box = self.lanes[0].mailbox_ids[0]
        for to in ledger.replied | ledger.opted_out.keys():
            self.answering.append(self.agents.submit(self.errands.tempt, to, box))
        while left := len(self.answering):
            self.attend()
            if len(self.answering) < left:
                self.changed_at = time.monotonic()

    def update_readers(self, column):
        with suppress(*DATABASE_ERRORS):
            self.crew.execute(f"UPDATE inbox_reader SET {column} = created_at")

    def listed(self, address):
        """A restore brings a suppression back as a hash, so ask the service."""
        if listed := self.errands.call("large", "check_suppression", value=address)["suppressed"]:
            self.ledger.confirm_opt_out(address)
        return listed

    def verdict(self):
        sends = read_sends(self.service, self.before_restore)
        drafts = set().union(*(api.drafts() for api in self.apis))
        return Verdict(self.ledger, sends, self.restored, self.smtp.dropped, drafts)
