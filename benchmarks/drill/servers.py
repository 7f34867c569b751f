"""A PostgreSQL and a Redis of the drill's own on loopback, which it is free to crash and empty."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from tests.support.service import wait_for

PARENT, TICKS = 1, slice(11, 15)  # Counted from the field after the name: see proc_pid_stat(5).


def lasting_port():
    """A free port below those that the system hands out, so it is still free after a restart."""
    while True:
        port = random.SystemRandom().randrange(20_000, 30_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Postgres:
    def __init__(self, folder):
        self.folder, self.port = folder, lasting_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
        self.programs = Path(found[-1]).parent
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")

    def run(self, program, *args):
        command = [self.programs / program, "-D", self.folder, *args]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -h 127.0.0.1 -N 300"
        self.run("pg_ctl", "start", "-w", "-t", "900", "-l", f"{self.folder}/log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "-t", "900", "-m", "immediate")

    def cpu_seconds(self):
        """Since its last start. The server counts the time of its children that have ended."""
        server, ticks = Path(self.folder, "postmaster.pid").read_text().split()[0], 0
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                stat = path.read_text().rpartition(")")[2].split()
                if server in (path.parent.name, stat[PARENT]):
                    ticks += sum(map(int, stat[TICKS]))
        return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def own_postgres():
    with tempfile.TemporaryDirectory(prefix="sendsets-drill-") as folder:
        server = Postgres(folder)
        server.start()
        try:
            yield server
        finally:
            server.crash()


@contextmanager
def own_redis():
    """Yields its URL."""
    port = lasting_port()
    url = f"redis://127.0.0.1:{port}/0"
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]

    def answers():
        with suppress(redis.ConnectionError):
            return redis.Redis.from_url(url).ping()
        return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(answers)
            yield url
        finally:
            process.kill()
