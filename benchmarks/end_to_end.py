"""Campaign mail from the scheduler through SMTP into its thread, with replies coming back.

    DATABASE_URL=postgres://... REDIS_URL=redis://... python -m benchmarks.end_to_end

It makes a database of its own on that server, for which it needs a superuser, and runs real workers
against SMTP and IMAP servers on loopback: first one worker, and then two. Every mailbox sends again
as soon as its gap allows. Nothing else may use that Redis database meanwhile.
"""

import argparse
import os
import resource
import statistics
import time
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from benchmarks.bad_mailboxes.servers import mail_servers
from benchmarks.installation import installation, keep
from benchmarks.processes import cpu_seconds, machine_cpu_seconds, resident_megabytes

ONE_REPLY_IN = 33
POLL_SECONDS = 0.5
LONGEST_WAIT = 60
"""For the last timed replies after a window, in seconds."""


class Recipients:
    """Answers some of the mail that arrives, and watches for those leads to stop."""

    def __init__(self, servers, mailboxes):
        self.servers = servers
        self.boxes = {mailbox.pk: (n, mailbox.email) for n, mailbox in enumerate(mailboxes)}
        self.arrived, self.replied, self.stopped = {}, {}, {}
        """Times by token."""

    def poll(self):
        from outreach.campaigns.models import Lead

        time.sleep(POLL_SECONDS)
        arrivals, known = self.servers.report()[0], len(self.arrived)
        self.arrived |= arrivals[known:]
        assert len(self.arrived) == len(arrivals), "A mail arrived twice."
        self.reply([token for token, _ in arrivals[known + -known % ONE_REPLY_IN :: ONE_REPLY_IN]])
        waiting = Lead.objects.filter(contact__in=self.replied.keys() - self.stopped.keys())
        for token, status in waiting.values_list("contact", "status"):
            if status == Lead.Status.REPLIED:
                self.stopped[token] = time.time()

    def reply(self, tokens):
        from outreach.campaigns.models import StepSend

        sends = StepSend.objects.filter(lead__contact__in=tokens)
        fields = ("lead__contact", "lead__email", "mailbox", "send__message_id")
        for token, address, mailbox_pk, message_id in sends.values_list(*fields):
            box, ours = self.boxes[mailbox_pk]
            raw = (
                f"From: {address}\r\nTo: {ours}\r\nSubject: Re: Hello {token}\r\n"
                f"Message-ID: <{token}@reply.test>\r\nIn-Reply-To: {message_id}\r\n\r\n"
                "What does it cost?\r\n"
            )
            self.servers.put(box, raw.encode())
            self.replied[token] = time.time()


def delays_of(arrived, tokens):
    """Return the seconds to the SMTP server: from due, and from the start of the mail's tick.

    Every lead is due from the start, so a mail counts as due when its mailbox's gap has ended.
    """
    from outreach.campaigns.models import StepSend
    from outreach.campaigns.sending.mailbox_limits import usage_of

    fields = ("mailbox", "lead__contact", "send__created_at", "send__sent_at")
    sends = list(StepSend.objects.order_by("mailbox", "pk").values_list(*fields))
    usages = usage_of({mailbox for mailbox, *_ in sends}, datetime.now(UTC))
    due = [
        arrived[token] - usages[mailbox].pace.rested_at(last_sent).timestamp()
        for (same, _, _, last_sent), (mailbox, token, _, _) in pairwise(sends)
        if mailbox == same and token in tokens
    ]
    return due, [arrived[token] - at.timestamp() for _, token, at, _ in sends if token in tokens]


def spread(delays):
    if not delays:
        return "none in the window"
    ordered = sorted(delays)
    return (
        f"median {statistics.median(ordered):.1f} s, "
        f"95th percentile {ordered[len(ordered) * 95 // 100]:.1f} s, of {len(ordered):,}"
    )


def wait_until_watched(mailbox_count, worker):
    """A worker that starts connects to every inbox, which would crowd the first window."""
    from django.conf import settings

    from outreach.inbox.models import Reader

    began, count = time.monotonic(), min(mailbox_count, settings.SENDSETS_IDLE_CONNECTIONS)
    while Reader.objects.exclude(watched_until=None).count() < count:
        assert worker.poll() is None, "The worker has ended."
        assert time.monotonic() - began < 600, "Some inboxes were never watched."
        time.sleep(POLL_SECONDS)
    print(f"Watching {count:,} inboxes after {time.monotonic() - began:.0f} s.", flush=True)


def measure(workers, recipients, warm_up, seconds):
    from outreach.outbox.models import UNFILED, Send

    began = time.time() + warm_up
    while time.time() < began:
        recipients.poll()
    began, memory, processor = time.time(), 0, -sum(map(cpu_seconds, workers))
    machine = -machine_cpu_seconds()
    while time.time() < began + seconds:
        recipients.poll()
        memory = max(memory, sum(sum(resident_megabytes(worker)) for worker in workers))
    ended, processor = time.time(), processor + sum(map(cpu_seconds, workers))
    machine += machine_cpu_seconds()
    unfiled = Send.objects.filter(UNFILED).count()
    # Time only the early replies, so that the slowest of them still meet the same load.
    timed = {token for token, at in recipients.replied.items() if 0 <= at - began < seconds / 3}
    while timed - recipients.stopped.keys() and time.time() < ended + LONGEST_WAIT:
        recipients.poll()

    sent = {token for token, at in recipients.arrived.items() if began <= at < ended}
    assert sent, "No mail arrived in the window."
    assert all(worker.poll() is None for worker in workers), "A worker has ended."
    window = [datetime.fromtimestamp(at, UTC) for at in (began, ended)]
    filed = Send.objects.filter(filed_at__range=window, messages__kind="sent")
    filing = [(at - left).total_seconds() for left, at in filed.values_list("sent_at", "filed_at")]
    due, queued = delays_of(recipients.arrived, sent)
    stops = [
        recipients.stopped[t] - recipients.replied[t] for t in timed if t in recipients.stopped
    ]
    length = ended - began
    print(
        f"Workers: {len(workers)}, over {length:.0f} s",
        f"Mails a second: {len(sent) / length:.1f} sent, {len(filing) / length:.1f} filed",
        f"Due to sent: {spread(due)}",
        f"Start of its tick to sent: {spread(queued)}",
        f"Sent to filed: {spread(filing)}; {unfiled:,} not filed at the end",
        f"Reply to stopped lead: {spread(stops)}; {len(timed) - len(stops)} not stopped in time",
        f"The workers' peak memory: {memory:.0f} MB",
        f"The workers' CPU time: {1000 * processor / len(sent):.1f} ms a mail, "
        f"{processor / length:.2f} cores",
        f"The whole machine's: {1000 * machine / len(sent):.1f} ms a mail, "
        f"{machine / length:.2f} cores",
        sep="\n  ",
        flush=True,
    )


def main(options):
    began = time.monotonic()
    name = f"sendsets_end_to_end_{options.mailboxes}_{options.campaigns}_{options.leads}"
    kept = options.keep / name if options.keep and (options.keep / name).exists() else None
    with mail_servers(options.mailboxes) as servers, installation(kept) as service:
        from benchmarks.large import launched

        if not kept:
            launched.launch(launched.connect(servers.ports), options.campaigns, options.leads)
            if options.keep:
                keep(service, options.keep / name)
        mailboxes = launched.move_to(servers.ports, options.gap)
        print(f"{'Copied' if kept else 'Filled'} in {time.monotonic() - began:.0f} s.", flush=True)
        recipients, workers = Recipients(servers, mailboxes), [service.spawn("worker", "--beat")]
        try:
            wait_until_watched(len(mailboxes), workers[0])
            launched.begin_sending()
            measure(workers, recipients, options.warm_up, options.seconds)
            workers.append(service.spawn("worker"))
            measure(workers, recipients, options.warm_up, options.seconds)
        finally:
            if errors := [line for line in service.log.splitlines() if "ERROR" in line]:
                print(f"The workers logged {len(errors)} errors, the first: {errors[0]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep", type=Path, help="Keep the filled database, with its keys here.")
    parser.add_argument("--mailboxes", type=int, default=1000)
    parser.add_argument("--campaigns", type=int, default=100)
    parser.add_argument("--leads", type=int, default=1_000_000)
    parser.add_argument("--gap", type=int, default=1, help="between a mailbox's mails, in seconds")
    parser.add_argument("--seconds", type=int, default=60, help="of each window")
    parser.add_argument("--warm-up", type=int, default=10, help="before each window, in seconds")
    arguments = parser.parse_args()
    if not (
        os.environ.get("DATABASE_URL", "").startswith("postgres") and "REDIS_URL" in os.environ
    ):
        parser.error("Set DATABASE_URL to a PostgreSQL server and REDIS_URL to a Redis database.")
    if arguments.gap < 1 or not 0 < arguments.campaigns <= arguments.mailboxes < arguments.leads:
        parser.error("It needs a gap, a mailbox for each campaign, and more leads than mailboxes.")
    # Each mailbox has two ports, and connections to them.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    main(arguments)
