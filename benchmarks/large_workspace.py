"""Every read tool and dashboard page, in a small workspace and in one 100 times its size.

    DATABASE_URL=postgres://... python -m benchmarks.large_workspace [--keep FOLDER] [--only REGEX]

It makes two databases of its own on that server, for which it needs a superuser. Each holds 180
days of 20 campaigns: for every contact a lead, a send and a thread, an answer to one in twenty,
and a mailbox for every 1,000. Requests pass through all of Django, but through no socket.
A read meets the target if it takes under 100 ms in the large one.
"""

import argparse
import logging
import os
import re
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import django
import time_machine
from django.conf import settings

from sendsets.server.loading import loading_code

SMALL, LARGE = 10_000, 1_000_000
ROUNDS = 3
QUICK_MS = 100


class WrongAnswer(Exception):
    pass


def timed(read):
    start = time.perf_counter()
    answer = read.ask()
    elapsed = time.perf_counter() - start
    if read.words not in answer:
        raise WrongAnswer(f"The answer to {read.name} lacks {read.words!r}: {answer[:300]}")
    return elapsed * 1000


def measure(ids, options):
    """Milliseconds by read and size: for the reads under the target, and for work done once."""
    with loading_code():  # As a web process does.
        from benchmarks.large.databases import use
        from benchmarks.large.reads import page_reads, preflights, tool_reads

    reads, once = (defaultdict(lambda: defaultdict(list)) for _ in range(2))
    for size in ids:
        use(size)
        every = [*tool_reads(ids[size]), *page_reads(ids[size])]
        chosen = [read for read in every if re.search(options.only, read.name)]
        if any(re.search("preflight|/check/", read.name) for read in chosen):
            for read in preflights(ids[size]):
                once[read.name][size].append(timed(read))
        for read in chosen:
            if not read.is_export:
                timed(read)  # This warms the caches, and does not count.
                reads[read.name][size] = [timed(read) for _ in range(ROUNDS)]
            elif options.exports:
                once[read.name][size].append(timed(read))
    return reads, once


def report(sizes, reads, once):
    """Returns how many reads miss the target."""
    print(f"{f'Median of {ROUNDS} rounds, in ms':60}{sizes[0]:>10,}{sizes[1]:>11,}")
    medians = {
        name: [statistics.median(times[size]) for size in sizes]
        for name, times in (reads | once).items()
    }
    misses = [name for name in reads if medians[name][1] >= QUICK_MS]
    for name, (small, large) in medians.items():
        verdict = "timed once" if name in once else "MISSED" if name in misses else "met"
        print(f"{name[:60]:60}{small:10.1f}{large:11.1f}{large / small:7.1f}x  {verdict}")
    middle = statistics.median(medians[name][1] for name in reads)
    met = len(reads) - len(misses)
    print(f"{met} of {len(reads)} reads take under {QUICK_MS} ms. The median is {middle:.0f} ms.")
    return len(misses)


def run(folder, options):
    os.environ.pop("REDIS_URL", None)
    os.environ |= {
        "DJANGO_SETTINGS_MODULE": "sendsets.settings",
        "SENDSETS_DATA_DIR": str(folder),
        "SENDSETS_RATE_LIMIT": "1000000",
        "SENDSETS_ALLOW_PRIVATE_WEBHOOKS": "true",
    }
    django.setup()
    settings.ALLOWED_HOSTS.append("testserver")
    logging.disable(logging.WARNING)
    from benchmarks.large.databases import drop, prepare
    from benchmarks.large.samples import NOW

    sizes = SMALL, options.contacts
    try:
        ids = {size: prepare(size, folder) for size in sizes}
        with time_machine.travel(NOW):
            return report(sizes, *measure(ids, options))
    finally:
        if not options.keep:
            for size in sizes:
                drop(size)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep", type=Path, help="Keep the databases, with their keys in here.")
    parser.add_argument("--only", default="", help="Only the reads whose name matches.")
    parser.add_argument("--contacts", type=int, default=LARGE, help="Of the large workspace.")
    parser.add_argument("--exports", action="store_true", help="Time the export of all contacts.")
    options = parser.parse_args()
    if not os.environ.get("DATABASE_URL", "").startswith("postgres"):
        parser.error("Set DATABASE_URL to a PostgreSQL server.")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(bool(run(options.keep or Path(scratch), options)))


if __name__ == "__main__":
    main()
