"""An SMTP and an IMAP port for each mailbox, in one process. Each can be told to misbehave."""

import asyncio
import multiprocessing
import re
import time
from collections import Counter
from contextlib import contextmanager, suppress

from benchmarks.smtp_sink import TOKEN

REFUSALS = {
    "relay denied": (b"RCPT", b"554 5.7.1 Relay access denied"),
    "over quota": (b"RCPT", b"452 4.2.2 over quota"),
    "sender full": (b".", b"554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceeded"),
    "blocked": (b".", b"550 5.1.8 Access denied, bad outbound sender"),
}
BUSY, SILENT, ENDLESS = "421", "silent", "endless"


class Account:
    def __init__(self, arrivals, faults_shown):
        self.fault, self.messages, self.copies, self.idlers = "", [], [], set()
        self.arrivals, self.faults_shown = arrivals, faults_shown

    def put(self, raw):
        self.messages.append(raw)
        for writer in self.idlers:
            writer.write(b"* %d EXISTS\r\n" % len(self.messages))

    async def stall(self, reader, writer, busy, endless):
        """Return whether the fault took the place of the session."""
        if self.fault not in (BUSY, SILENT, ENDLESS):
            return False
        self.faults_shown[self.fault] += 1
        if self.fault == BUSY:
            writer.write(busy)
        elif self.fault == SILENT:
            await reader.read()
        while self.fault == ENDLESS:
            writer.write(endless)
            await writer.drain()
            await asyncio.sleep(1)
        return True

    async def smtp(self, reader, writer):
        if await self.stall(reader, writer, b"421 4.3.2 Try later\r\n", b"220-Hang in there..\r\n"):
            return
        writer.write(b"220 Hello\r\n")
        async for line in reader:
            name, data = line[:4].upper(), b""
            if name == b"DATA":
                writer.write(b"354 Go on\r\n")
                name, data = b".", await reader.readuntil(b"\r\n.\r\n")
            refused, reply = REFUSALS.get(self.fault, (None, b""))
            if name == refused:
                self.faults_shown[self.fault] += 1
            elif data:
                self.arrivals.append((int(TOKEN.search(data)[1]), time.time()))
            writer.write((reply if name == refused else b"250 OK") + b"\r\n")

    async def imap(self, reader, writer):
        if await self.stall(reader, writer, b"* BYE Try later\r\n", b"* OK Hang in there..\r\n"):
            return
        writer.write(b"* OK Hello\r\n")
        folder = self.messages
        async for line in reader:
            tag, name, *rest = line.replace(b" UID ", b" ").split()
            done = b" OK Done\r\n"
            if name == b"LOGOUT":
                return
            if name == b"EXAMINE":
                folder = self.copies if b"Sent" in rest[0] else self.messages
            elif name == b"APPEND":
                writer.write(b"+ Go on\r\n")
                self.copies.append(await reader.readexactly(int(rest[-1].strip(b"{}")) + 2))
                done = b" OK [APPENDUID 1 %d] Done\r\n" % len(self.copies)
            elif name == b"IDLE":
                writer.write(b"+ Idling\r\n")
                self.idlers.add(writer)
                try:
                    await reader.readline()
                finally:
                    self.idlers.remove(writer)
            writer.write(self.untagged(folder, name, rest, line) + tag + done)
            await writer.drain()

    def untagged(self, folder, name, arguments, line):
        count = len(folder)
        if name == b"FETCH":
            uids = map(int, arguments[0].split(b","))
            return b"".join(self.fetched(folder[uid - 1], uid, line) for uid in uids)
        return {
            b"CAPABILITY": b"* CAPABILITY IMAP4rev1 IDLE\r\n",
            b"LIST": b'* LIST () "/" INBOX\r\n* LIST () "/" Sent\r\n',
            b"EXAMINE": b"* OK [UIDVALIDITY 1] x\r\n* OK [UIDNEXT %d] x\r\n" % (count + 1),
            b"SEARCH": b"* SEARCH%b\r\n" % b"".join(b" %d" % (n + 1) for n in range(count)),
        }.get(name, b"")

    def fetched(self, raw, uid, line):
        if section := re.search(rb"BODY\.PEEK(\[.*?\])", line):
            item = b"BODY%b {%d}\r\n%b" % (section[1], len(raw), raw)
        else:
            item = b"RFC822.SIZE %d" % len(raw)
        return b"* %d FETCH (UID %d %b)\r\n" % (uid, uid, item)


class Servers:
    def __init__(self, pipe):
        self._pipe = pipe
        self.ports = pipe.recv()
        """For each mailbox, its SMTP and its IMAP port."""

    def misbehave(self, box, fault):
        self._pipe.send(("fault", box, fault))

    def put(self, box, raw):
        self._pipe.send(("put", box, raw))

    def report(self):
        """The token and time of each mail that arrived, and how often each fault was shown."""
        self._pipe.send(("report", 0, None))
        return self._pipe.recv()


@contextmanager
def mail_servers(count):
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(
        target=_run, args=(count, theirs), daemon=True
    )
    process.start()
    theirs.close()
    try:
        yield Servers(ours)
    finally:
        process.terminate()


def _run(count, pipe):
    asyncio.run(_serve(count, pipe))


async def _serve(count, pipe):
    arrivals, faults_shown = [], Counter()
    accounts = [Account(arrivals, faults_shown) for _ in range(count)]
    pipe.send([(await _listen(each.smtp), await _listen(each.imap)) for each in accounts])
    while True:
        order, box, value = await asyncio.to_thread(pipe.recv)
        if order == "fault":
            accounts[box].fault = value
        elif order == "put":
            accounts[box].put(value)
        else:
            pipe.send((arrivals, faults_shown))


async def _listen(talk):
    async def session(reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            await talk(reader, writer)
        writer.close()

    server = await asyncio.start_server(session, "127.0.0.1", 0)
    return server.sockets[0].getsockname()[1]
