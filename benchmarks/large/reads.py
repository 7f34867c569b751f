"""Every read of the product, taken from the tool registry and the dashboard's URLconf."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from django.test import Client
from django.urls import URLResolver

from a2a.skills import own_skills
from benchmarks.large import examples
from outreach.accounts.models import User
from outreach.campaigns.models import StoredPreflight
from outreach.contacts.models import Contact
from policies import tasks
from policies.models import ApiKey
from sendsets.dashboard import urls
from tests.support.agents import Agent
from tools.call import call
from tools.paging import cursor_at
from tools.registry import all_tools

ARGUMENT = re.compile(r"<(?:\w+:)?(\w+)>")
PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass
class Read:
    name: str
    ask: Callable[[], str]
    words: str
    is_export: bool = False


class ConnectedAgent(Agent):
    """Keeps its client. A new one loads the middleware again, which a server does only once."""

    @cached_property
    def client(self):
        return Client(headers={"Authorization": f"Bearer {self.secret}"})

    def post(self, body):
        return self.client.post("/v1/a2a", body, "application/json")


def filled(text, ids):
    return PLACEHOLDER.sub(lambda name: ids[name[1]], text)


def tool_reads(ids):
    agent = ConnectedAgent(ApiKey.objects.get(), ids["secret"])

    def ask(tool, arguments):
        if tool.skill in (None, "tasks"):  # The agent lacks it, or would leave it to a worker.
            return json.dumps(call(agent.caller, tool, arguments).data)
        return json.dumps(agent.call(tool.name, **arguments))

    for name, tool in {**all_tools(), **own_skills()}.items():
        if tool.writes:
            continue
        if name not in examples.TOOLS:
            sys.exit(f"The tool {name} has no example. Add one to {examples.__file__}.")
        for arguments, words in examples.TOOLS[name]:
            label = " ".join([name, *(f"{key}={value}" for key, value in arguments.items())])
            arguments = json.loads(filled(json.dumps(arguments), ids))
            label = re.sub(r"\w+=(\{\w+\})", r"\1", label)
            yield Read(label, partial(ask, tool, arguments), filled(words, ids))


def preflights(ids):
    """Ask for the checks that may need a worker, so that the reads then find them done."""
    agent = ConnectedAgent(ApiKey.objects.get(), ids["secret"])

    def ask(campaign):
        return json.dumps(agent.call("preflight_campaign", campaign_id=campaign))

    def work():
        tasks.run_preflights()
        return "done"

    StoredPreflight.objects.all().delete()
    for name in ("large_draft_id", "campaign_id"):
        yield Read(f"preflight_campaign {{{name}}}, first call", partial(ask, ids[name]), "ready")
        yield Read(f"preflight_campaign {{{name}}}, in the worker", work, "done")


def routes(patterns=urls.urlpatterns, prefix="/"):
    """The name and the path of each. Those without a name only redirect."""
    for pattern in patterns:
        path = prefix + ARGUMENT.sub(r"{\1}", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, path)
        elif pattern.name and pattern.name not in examples.MID_FLOW | examples.IN_OTHER_PATHS:
            yield pattern.name, path


def page_reads(ids):
    ids = ids | {"kind": "google", "deep_cursor": cursor_at(Contact(pk=100_050))}
    admin = Client()
    admin.force_login(User.objects.get(), "django.contrib.auth.backends.ModelBackend")

    def ask(client, path):
        response = client.get(filled(path, ids))
        if response.status_code != 200:
            return f"Status {response.status_code}"
        return response.getvalue().decode(errors="replace")

    for name, path in routes():
        if name not in examples.PAGES and admin.get(PLACEHOLDER.sub("x", path)).status_code != 405:
            sys.exit(f"The page {name} has no example. Add one to {examples.__file__}.")
        client = Client() if name == "login" else admin
        for query, words in examples.PAGES.get(name, {}).items():
            url = f"{path}?{query}".removesuffix("?")
            yield Read(url, partial(ask, client, url), filled(words, ids), name in examples.EXPORTS)
    for path, words in examples.OTHER_PATHS.items():
        yield Read(path, partial(ask, admin, path), words)
