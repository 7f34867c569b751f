"""What a command of ours and its children use, read from Linux's /proc."""

import os
from contextlib import suppress
from pathlib import Path

# Counted from the field after the name: see proc_pid_stat(5).
SESSION, USER_TICKS, SYSTEM_TICKS, RESIDENT_PAGES = 3, 11, 12, 21


def cpu_seconds(leader):
    ticks = sum(int(stat[USER_TICKS]) + int(stat[SYSTEM_TICKS]) for stat in _session(leader))
    return ticks / os.sysconf("SC_CLK_TCK")


def machine_cpu_seconds():
    """Of every process and the kernel: see proc_stat(5)."""
    user, nice, system, _, _, irq, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + soft) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(leader):
    """Of each process. A page that several of them share counts for each."""
    page = os.sysconf("SC_PAGE_SIZE")
    return [int(stat[RESIDENT_PAGES]) * page / 1e6 for stat in _session(leader)]


def _session(leader):
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # The process has just ended.
            stat = path.read_text().rpartition(")")[2].split()
            if int(stat[SESSION]) == leader.pid:
                yield stat
