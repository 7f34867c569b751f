"""Compares what the mail servers saw with what was allowed, and with what the service shows."""

import json
from collections import Counter, defaultdict
from typing import NamedTuple

from benchmarks.drill.errands import BUDGET
from benchmarks.drill.ledger import Letter

TRANSPORTS = {"password": "smtp", "google": "gmail", "microsoft": "graph"}
SENDS = """
    SELECT send.public_id, box.kind, send.state, send.reason, send.content FROM outbox_send send
    JOIN mailboxes_mailbox box ON box.id = send.mailbox_id ORDER BY send.id
"""


class Shown(NamedTuple):
    letter: Letter
    transport: str
    state: str
    reason: str


def read_sends(service, earlier):
    """By id. A restore brings a send back without its text, which `earlier` still has."""
    sends = {}
    for send_id, kind, state, reason, content in service.query(SENDS):
        mail = json.loads(content) if isinstance(content, str) else content
        letter = Letter.of(mail["to"], mail["body"]) if mail["to"] else earlier[send_id].letter
        sends[send_id] = Shown(letter, TRANSPORTS[kind], state, reason)
    return sends


def breaches(ledger):
    """What no waiting can mend. The mail servers alone show it."""
    arrivals = ledger.arrivals[:]
    arrived = Counter(arrival.letter for arrival in arrivals)
    spent = list(arrived.keys() & ledger.within_budget)
    found = {
        "arrived twice": [letter for letter, times in arrived.items() if times > 1],
        "unapproved": list(arrived.keys() - ledger.allowed - ledger.within_budget),
        "over budget": spent if len(spent) > BUDGET else [],
        "after an opt-out": [
            letter for letter, at in arrivals if at > ledger.opted_out.get(letter.to, at)
        ],
    }
    return {name: letters for name, letters in found.items() if letters}


class Verdict:
    """`restored` are the letters that a restore left in doubt, `dropped` the mails that the SMTP
    server lost after the dot, and `drafts` the letters that a provider holds as drafts.
    """

    def __init__(self, ledger, sends, restored=(), dropped=(), drafts=()):
        self.ledger, self.restored, self.drafts = ledger, restored, drafts
        self.dropped = {Letter.of(mail.recipients[0], mail.raw.decode()) for mail in dropped}
        self.arrived = Counter(arrival.letter for arrival in ledger.arrivals[:])
        self.sends = defaultdict(list)
        for send in sends.values():
            self.sends[send.letter].append(send)

    def loose_ends(self):
        """What must be gone once the service has finished its work."""
        found = defaultdict(list)
        for letter in self.ledger.allowed | self.arrived.keys():
            states = {send.state for send in self.sends[letter]}
            if self.arrived[letter] and not states & {"sent", "unknown"}:
                found["arrived, but shown as unsent"].append(letter)
            elif not self.arrived[letter] and "sent" in states:
                found["shown as sent, but did not arrive"].append(letter)
            elif not self.outcome(letter):
                found["lost"].append(letter)
            for send in self.sends[letter]:
                # A restore loses the drafts' ids, so then only a copy among the sent mail is proof.
                is_draft = letter in self.drafts and letter not in self.restored
                is_shown = self.arrived[letter] or is_draft
                if send.state == "unknown" and send.transport != "smtp" and is_shown:
                    found["unknown, though the provider shows its outcome"].append(letter)
        return dict(found)

    def outcome(self, letter):
        """Return what became of it, or "" if nothing explains that."""
        states = {send.state for send in self.sends[letter]}
        arrived = "arrived" if self.arrived[letter] else "did not arrive"
        if "sent" in states:
            return f"sent, {arrived}"
        if "unknown" in states:
            if letter in self.restored:
                return f"unknown after the restore, {arrived}"
            cause = " (the server dropped it after the dot)" if letter in self.dropped else ""
            return f"unknown, {arrived}{cause}"
        if "failed" in states:
            return f"failed, {arrived}"
        if letter.to in self.ledger.opted_out:
            return "stopped by an opt-out"
        first = Letter(letter.to, "first")
        if letter.label == "second" and first in self.restored:
            return "follow-up held back by the restore"
        if letter.label == "second" and self.outcome(first).startswith(("unknown", "failed")):
            return "follow-up to an unknown or failed mail"
        return ""

    def figures(self):
        outcomes = defaultdict(Counter)
        for letter in self.ledger.allowed | self.arrived.keys():
            sends = self.sends[letter] or self.sends[Letter(letter.to, "first")]
            outcomes[sends[-1].transport if sends else "never queued"][self.outcome(letter)] += 1
        labels = Counter(letter.label.rstrip("0123456789") for letter in self.arrived)
        ways = Counter(to.partition("@")[0].rstrip("0123456789") for to in self.ledger.opted_out)
        unspent = self.ledger.within_budget - self.arrived.keys()
        return {
            "arrived": self.arrived.total(),
            "outcomes": {name: dict(sorted(outcomes[name].items())) for name in sorted(outcomes)},
            "arrived by kind": {
                "single": labels["single"],
                "campaign": labels["only"] + labels["first"],
                "follow-up": labels["second"],
                "personal": labels["own"],
                "triggered": labels["welcome"],
            },
            "opt-outs": {"link": ways["link"], "reply": ways["reply"], "agent": ways["lead"]},
            "denied or over budget, and not sent": len(self.ledger.refused | unspent),
        }
