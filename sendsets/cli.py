"""The entry point of the `sendsets` command and of manage.py."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

from sendsets import __version__
from sendsets.server.loading import loading_code


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sendsets.settings")
    arguments = sys.argv[1:]
    if arguments in (["--version"], ["version"]):
        print(__version__)
        return
    if arguments[:1] == ["mcp"]:
        # This runs on a desktop, where loading the settings would create a data folder.
        from sendsets.mcp_stdio import bridge

        bridge.main(arguments[1:])
        return
    try:
        # Set up first. Otherwise Django hides a settings error and reports an unknown command.
        with loading_code():
            django.setup()
        if arguments in ([], ["-h"], ["--help"], ["help"]):
            print(overview())
        else:
            execute_from_command_line(["sendsets", *arguments])
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")


def overview() -> str:
    """List only our commands. Django's own help mixes them with those of every other app."""
    ours = {
        name: load_command_class(app, name).help
        for name, app in sorted(get_commands().items())
        if app.partition(".")[0] in ("sendsets", "a2a", "tools", "policies", "outreach")
    }
    width = max(map(len, ours))
    return "\n".join(
        [
            "usage: sendsets COMMAND [--help]",
            "",
            *(f"  {name:{width}}  {summary}" for name, summary in ours.items()),
            "",
            "Start with `sendsets serve --demo`. `sendsets help --commands` adds Django's own.",
        ]
    )
