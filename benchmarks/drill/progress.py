"""What the drill says while it runs, and where its CPU time went."""

import resource
import sys
import time
from collections import Counter
from contextlib import contextmanager

EVERY = 30


class Progress:
    def __init__(self):
        self.began = self.reported_at = time.monotonic()
        self.reported = 0
        self.commands = Counter()
        """The CPU seconds of the commands that the drill has run."""

    @property
    def seconds(self):
        return time.monotonic() - self.began

    def is_due(self):
        return time.monotonic() > self.reported_at + EVERY

    def say(self, words):
        print(f"{self.seconds:5.0f} s  {words}", file=sys.stderr, flush=True)

    def report(self, arrived, planned, words):
        now = time.monotonic()
        rate = (arrived - self.reported) / (now - self.reported_at)
        self.reported, self.reported_at = arrived, now
        self.say(f"{arrived:,} of {planned:,} arrived, {rate:.0f} a second; {words}")

    @contextmanager
    def command(self, name):
        self.say(f"{name} begins")
        before = _cpu_seconds(resource.RUSAGE_CHILDREN)
        yield
        self.commands[name] += _cpu_seconds(resource.RUSAGE_CHILDREN) - before
        self.say(f"{name} is done")

    def cpu_seconds(self):
        return self.commands + Counter({"drill and mail servers": time.process_time()})


def _cpu_seconds(who):
    usage = resource.getrusage(who)
    return usage.ru_utime + usage.ru_stime
