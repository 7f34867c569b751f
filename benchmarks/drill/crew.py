"""The processes under drill, and the harm that is done to them."""

import os
import signal
import sqlite3
from collections import Counter
from contextlib import closing, suppress

import psycopg
import redis

from benchmarks.drill.deck import Deck
from benchmarks.processes import cpu_seconds


class Crew:
    def __init__(self, service, workers, postgres, dice):
        self.service, self.postgres = service, postgres
        self.commands = [("web", "--port", service.port), ("worker", "--beat")]
        self.commands += [("worker",)] * (workers - 1)
        self.processes = [None] * len(self.commands)
        self.victims = Deck(dice, len(self.commands), dict.fromkeys(range(len(self.commands)), 1))
        self.harm, self.failures = Counter(), 0
        self.cpu_of_the_dead = Counter()

    def keep_running(self):
        """What systemd would do."""
        for at, process in enumerate(self.processes):
            if process and process.poll() is not None:
                self.failures += 1
                assert self.failures < 10 + self.harm.total(), "A process keeps failing."
                self.kill(at)
            if self.processes[at] is None:
                self.processes[at] = self.service.spawn(*self.commands[at])

    def kill(self, at):
        if process := self.processes[at]:
            self.cpu_of_the_dead[self.commands[at][0]] += cpu_seconds(process)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            # Forget it, because in a long run its id passes to another process.
            self.service.processes.remove(process)
            self.processes[at] = None

    def cpu_seconds(self):
        used = self.cpu_of_the_dead.copy()
        for command, process in zip(self.commands, self.processes, strict=True):
            used[command[0]] += cpu_seconds(process) if process else 0
        if self.postgres:
            with suppress(OSError):  # It has not come up again.
                used["PostgreSQL"] += self.postgres.cpu_seconds()
        return used

    def kill_all(self):
        for at in range(len(self.processes)):
            self.kill(at)

    def kill_one(self):
        at = self.victims.deal()
        self.kill(at)
        self.harm[f"kill -9 {self.commands[at][0]}"] += 1

    def restart_database(self):
        if self.postgres:
            self.cpu_of_the_dead["PostgreSQL"] += self.postgres.cpu_seconds()
            self.postgres.crash()
            self.postgres.start()
        else:  # SQLite lives in its users, and recovers its log when the next one opens it.
            self.kill_all()
        self.harm["database crash"] += 1

    def empty_broker(self):
        if url := self.service.env.get("REDIS_URL"):
            redis.Redis.from_url(url).flushall()
        else:
            for message in (self.service.data_dir / "broker").rglob("*"):
                if message.is_file():
                    message.unlink(missing_ok=True)
        self.harm["broker emptied"] += 1

    def execute(self, sql):
        """Change the installation's database."""
        if self.postgres:
            connection = psycopg.connect(self.service.env["DATABASE_URL"])
        else:
            connection = sqlite3.connect(self.service.data_dir / "sendsets.sqlite3", timeout=60)
        with closing(connection):
            connection.execute(sql)
            connection.commit()
