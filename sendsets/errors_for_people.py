"""Rewords an error for people, who call no tools. Every page and admin form uses this.

A `Fix` brings its own wording for people. From any other fix, the sentences that name a tool or
an argument are left out.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from outreach.errors import Problem, Reason
from tools.registry import all_tools

# A template's {{first_name}}, a quoted value, an address and an example are not names of arguments.
NAME = re.compile(r"""(?<![\w{'"@./-])(?<!such as )[a-z]+(?:_[a-z]+)+(?![\w@])|`[a-z_]+`""")
SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Za-z`])")


def for_people(refusal: Problem | Reason) -> str:
    """Return the cause and the fix."""
    reason = refusal.reason if isinstance(refusal, Problem) else refusal
    return f"{cause_of(reason)} {advice_for(reason)}".strip()


def cause_of(reason: Reason) -> str:
    """Return the message, with an argument such as `wait_days` written as words."""
    names = set(agent_terms_in(reason.message))
    return NAME.sub(
        lambda found: found[0].strip("`").replace("_", " ") if found[0] in names else found[0],
        reason.message,
    )


def advice_for(reason: Reason) -> str:
    sentences = SENTENCE_END.split(reason.fix_for_people)
    return " ".join(each for each in sentences if not agent_terms_in(each))


def agent_terms_in(text: str) -> list[str]:
    """Return the names of tools and of their arguments that the text uses."""
    return [name for name in NAME.findall(text) if name[0] == "`" or name in _agent_terms()]


@cache
def _agent_terms() -> frozenset[str]:
    schemas = (tool.input.model_json_schema() for tool in all_tools().values())
    return frozenset(all_tools()).union(*map(_properties, schemas))


def _properties(schema: dict[str, Any]) -> Iterator[str]:
    for model in (schema, *schema.get("$defs", {}).values()):
        yield from model.get("properties", ())
