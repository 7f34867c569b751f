"""An SMTP server on loopback that misbehaves at set rates, and tells the ledger what it accepts."""

import asyncio
import random
import time
from collections import Counter
from datetime import UTC, datetime

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP

from benchmarks.drill.deck import Deck
from tests.support.smtp import Received, free_port

DECKS = {
    "at RCPT": (100, {"stall": 2, "4xx": 3, "hang up": 2}),
    "at DATA": (100, {"hang up": 1}),
    "after the dot": (200, {"stall": 4, "4xx": 4, "hang up, kept": 2, "hang up, lost": 1}),
}


class UnrulySmtp:
    """`calm` makes each fault that many times rarer."""

    def __init__(self, ledger, seed, calm):
        self.ledger, self.dice = ledger, random.Random(seed)
        self.decks = {
            stage: Deck(self.dice, size * calm, faults) for stage, (size, faults) in DECKS.items()
        }
        self.faults = Counter()
        self.dropped = []
        """The mail that it dropped after the dot without a word, which no sender can know."""
        self.controller = Controller(self, "127.0.0.1", free_port(), ready_timeout=60)
        self.controller.factory = lambda: Session(self, hostname="unruly.test")
        self.url = f"smtp://127.0.0.1:{self.controller.port}"

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *details):
        self.controller.stop()

    def deal(self, stage):
        if fault := self.decks[stage].deal():
            self.faults[f"smtp: {fault} {stage}"] += 1
        return fault

    async def act_out(self, fault, server):
        if fault == "stall":
            await asyncio.sleep(self.dice.uniform(0.2, 2))
        elif fault.startswith("hang up") and server.transport:
            server.transport.abort()

    async def handle_RCPT(self, server, session, envelope, address, options):
        await self.act_out(fault := self.deal("at RCPT"), server)
        if fault == "4xx":
            return "451 4.3.0 Later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = Received(envelope.mail_from, envelope.rcpt_tos, envelope.content, datetime.now(UTC))
        fault = self.deal("after the dot")
        if fault == "hang up, lost":
            self.dropped.append(mail)
        elif fault != "4xx":
            # A stall comes with the mail already accepted, so that a kill can fall into the doubt.
            self.ledger.arrive(mail, envelope.prepared_at)
        await self.act_out(fault, server)
        return "452 4.3.1 Later" if fault == "4xx" else "250 OK"


class Session(SMTP):
    async def smtp_DATA(self, argument):
        handler, since = self.event_handler, time.monotonic()
        while any(handler.ledger.must_wait(to, since) for to in self.envelope.rcpt_tos):
            await asyncio.sleep(0.02)
        if fault := handler.deal("at DATA"):
            await handler.act_out(fault, self)
        else:
            self.envelope.prepared_at = time.monotonic()
            await super().smtp_DATA(argument)
