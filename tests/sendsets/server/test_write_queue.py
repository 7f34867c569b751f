import fcntl
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from django.db import IntegrityError, OperationalError
from django.db.utils import ConnectionHandler

from tests.support.service import wait_for

STAND_IN_DOORWAY = """
import fcntl, os, sys
fcntl.flock(os.open(sys.argv[1], os.O_RDONLY), fcntl.LOCK_EX)
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def path(tmp_path):
    with closing(sqlite3.connect(tmp_path / "notes.sqlite3")) as file:
        file.executescript("PRAGMA journal_mode=WAL; CREATE TABLE note (text UNIQUE)")
    return tmp_path / "notes.sqlite3"


@pytest.fixture
def connect(path, django_db_blocker):
    opened = []

    def connect(timeout=60):
        database = {"ENGINE": "sendsets.server.sqlite", "NAME": path}
        database["OPTIONS"] = {"timeout": timeout}
        opened.append(ConnectionHandler({"default": database})["default"])
        opened[-1].inc_thread_sharing()
        return opened[-1]

    with django_db_blocker.unblock():
        yield connect
        for connection in opened:
            connection.close()


def run(connection, sql):
    with connection.cursor() as cursor:
        return cursor.execute(sql).fetchall()


def write(connection, text):
    run(connection, f"INSERT INTO note VALUES ('{text}')")


def doorway_is_taken(path):
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        with suppress(BlockingIOError):
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return False
        return True
    finally:
        os.close(folder)


def test_a_writer_that_waits_for_another_process_keeps_its_place(path, connect):
    with ThreadPoolExecutor() as pool, closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = pool.submit(write, connect(), "waited")
        wait_for(lambda: doorway_is_taken(path))
        other.commit()
        waiting.result()
    assert not doorway_is_taken(path)
    assert run(connect(), "SELECT text FROM note") == [("waited",)]


@pytest.mark.parametrize("sql", ["BEGIN IMMEDIATE", "DELETE FROM note", "ANALYZE note"])
def test_no_writer_overtakes_a_waiting_process_until_that_is_killed(path, connect, sql):
    command = [sys.executable, "-c", STAND_IN_DOORWAY, path.parent]
    connection = connect(timeout=0.05)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(OperationalError, match="database is locked"):
            run(connection, sql)
        assert run(connection, "SELECT text FROM note") == []
        other.kill()
    run(connection, sql)


@pytest.mark.parametrize("end", ["commit", "rollback", "close"])
def test_a_turn_lasts_until_its_transaction_ends(connect, end):
    first, second = connect(), connect(timeout=0.05)
    run(first, "BEGIN IMMEDIATE")
    write(first, "first")
    with pytest.raises(OperationalError, match="database is locked"):
        write(second, "too early")
    getattr(first, end)()
    write(second, "second")
    kept = [("first",)] * (end == "commit")
    assert run(second, "SELECT text FROM note ORDER BY text") == [*kept, ("second",)]


def test_a_write_that_fails_ends_its_turn(path, connect):
    first, second = connect(timeout=0.05), connect(timeout=0.05)
    write(first, "once")
    with pytest.raises(IntegrityError):
        write(first, "once")
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OperationalError, match="database is locked"):
            write(first, "too early")
    write(second, "later")
    assert run(first, "PRAGMA busy_timeout") == [(50,)]
