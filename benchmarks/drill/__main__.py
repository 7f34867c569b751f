import argparse
import json
import os
import signal
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import django

HELP = {
    "mails": "mails over SMTP",
    "api_mails": "mails over each of the two APIs",
    "kills": "kill -9 of the web process or a worker",
    "mailboxes": "mailboxes on SMTP",
    "workers": "with --grown",
    "restores": "backups that are restored",
    "seed": "decides the order of the faults",
    "calm": "makes the SMTP server's faults this many times rarer",
    "retry_seconds": "the service's first retry; a claim lasts four times as long",
    "minutes": "after these, ask for no more mail and come to a verdict; 0 is no limit",
}


def main():
    with tempfile.TemporaryDirectory(prefix="sendsets-drill-") as scratch:
        # The test servers import the project's models. This process opens no database with them.
        os.environ["SENDSETS_DATA_DIR"] = str(Path(scratch, "unused"))
        os.environ["DJANGO_SETTINGS_MODULE"] = "sendsets.settings"
        django.setup()
        from benchmarks.drill.run import LONG, Sizes, drill

        parser = argparse.ArgumentParser(description="Send mail while everything fails.")
        parser.add_argument(
            "--grown", action="store_true", help="PostgreSQL, Redis, several workers"
        )
        parser.add_argument("--long", action="store_true", help="100,000 mails and 1,000 faults")
        parser.add_argument("--keep", type=Path, help="a new folder for the data and the log")
        for name, words in HELP.items():
            defaults = f"{getattr(Sizes, name)}; long: {getattr(LONG, name)}"
            parser.add_argument(
                f"--{name.replace('_', '-')}", type=int, help=f"{words} ({defaults})"
            )
        args, started = parser.parse_args(), time.monotonic()
        given = {name: value for name in HELP if (value := getattr(args, name)) is not None}
        sizes = replace(LONG if args.long else Sizes(), **given)
        if sizes.mailboxes < 2 or sizes.mails < sizes.mailboxes or sizes.calm < 1:
            parser.error("Give at least two mailboxes, a mail for each, and a calm of 1 or more.")
        if args.keep:
            args.keep.mkdir()
        for stop in (signal.SIGINT, signal.SIGTERM):  # Either brings the verdict at once.
            signal.signal(stop, signal.default_int_handler)
        figures = drill((args.keep or Path(scratch)).resolve(), args.grown, sizes)
        print(json.dumps(figures | {"seconds": round(time.monotonic() - started)}, indent=2))
    sys.exit("The drill has findings." if figures["findings"] else 0)


if __name__ == "__main__":
    main()
