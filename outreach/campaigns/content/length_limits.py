"""Finds the leads whose values would make a mail too long, without building any mail."""

from collections.abc import Iterator, Mapping

from outreach.campaigns.content import templating
from outreach.campaigns.content.plan import Plan
from outreach.campaigns.content.steps_and_variants import StepSpec
from outreach.campaigns.content.templating import MAX_LINE, MAX_TEXT
from outreach.errors import Fix, Reason

TOO_LONG = Reason(
    "mail_too_long",
    f"With the values filled in, the subject has more than {MAX_LINE:,} characters or the text "
    f"more than {MAX_TEXT:,}, so the mail is not sent.",
    Fix(
        "Shorten the values with update_contact, or print them less often.",
        "Shorten the values, or print them less often.",
        "steps/",
    ),
)


class LengthCheck:
    """Checks every variant in use, with the longest values that any sender has."""

    def __init__(self, plan: Plan) -> None:
        values = sorted(
            (i for s in plan.senders for i in s.values.items()), key=lambda i: len(i[1])
        )
        self._of_senders = dict(values)
        self._longest = max(map(len, self._of_senders.values()), default=0)
        self._templates = [
            (step, source, limit, (limit - len(source)) // fields)
            for step in plan.steps
            for source, limit in set(_templates(step.spec))
            if (fields := source.count("{{"))
        ]

    def fails(
        self, values: Mapping[str, str], seed: str, position: int, own: Mapping[str, bool]
    ) -> bool:
        """`own` maps each step that has a personal mail to whether that mail has a subject."""
        longest = max(self._longest, *map(len, values.values()), 0)
        return any(
            not templating.fits(source, {**values, **self._of_senders}, seed, limit)
            for step, source, limit, harmless in self._templates
            if longest > harmless
            and step.is_ahead_of(position)
            and (step.step_id not in own or (limit == MAX_LINE and not own[step.step_id]))
        )


def _templates(spec: StepSpec) -> Iterator[tuple[str, int]]:
    for wording in spec.variants_by_label.values():
        if wording.weight:
            yield from ((wording.subject, MAX_LINE), (wording.body, MAX_TEXT))
