"""Lays a report out as tables. A client's copy names no mailbox, address or lead."""

from dataclasses import dataclass
from html import escape

from django.utils.safestring import SafeString

from outreach.reports import significance
from outreach.reports.counting import INTENTS
from outreach.reports.hide_personal_data import (
    without_addresses,
    without_leads,
)
from outreach.reports.report import Report, Row
from sendsets.templatetags.dashboard import percent, words

ROW = """<tr>
<td><span class="title">{name}</span>{part}
<div class="muted small said">{intents}</div></td>
<td class="number" data-label="Sent">{figures[sent]:,}</td>
<td class="number" data-label="Replies">{figures[replies]:,}</td>
<td class="number" data-label="Rate">{rate}</td>
<td class="number" data-label="Meetings">{figures[meetings]:,}</td>
<td class="number" data-label="Wins">{figures[wins]:,}</td>
</tr>"""
INTENT_WORDS = {intent: escape(words(intent)) for intent in INTENTS}


@dataclass
class Layout:
    report: Report
    for_client: bool = False
    shows_names: bool = True

    def context(self) -> dict[str, object]:
        report, total = self.report, self.report.total
        campaigns = report.rows("campaign")
        names = {row.campaign: self._campaign(row, n) for n, row in enumerate(campaigns, 1)}
        compared = {row.step for row, _ in report.comparisons}
        tables = {
            "Campaign": [(names[row.campaign], "", row) for row in campaigns],
            "Step": [
                (names[row.campaign], _step(row), row)
                for row in report.rows("step")
                if row.campaign
            ],
            "Variant": [
                (names[row.campaign], f"{_step(row)}, variant {row.variant}", row)
                for row in report.rows("variant")
                if row.step in compared
            ],
            "Mailbox": [
                (self._mailbox(row, n), "", row) for n, row in enumerate(report.rows("mailbox"), 1)
            ],
        }
        return {
            "report": report,
            "client_name": self._masked(report.workspace.name),
            "total": total,
            "intents": {name: total.figures[name] for name in INTENTS if total.figures[name]},
            "tables": {title: _html_rows(lines) for title, lines in tables.items() if lines},
            "comparisons": [
                (f"{names[row.campaign]}, {_step(row).lower()}", comparison)
                for row, comparison in report.comparisons
            ],
            "test": significance.TEST,
        }

    def _campaign(self, row: Row, place: int) -> str:
        if row.campaign is None:
            return "Single mails"
        if not self.shows_names:
            return f"Campaign {place}"
        name = self._masked(row.campaign.name)
        return without_leads(name, row.campaign) if self.for_client else name

    def _mailbox(self, row: Row, place: int) -> str:
        if row.mailbox is None:
            return "No mailbox"
        return f"Mailbox {place}" if self.for_client else row.mailbox.email

    def _masked(self, name: str) -> str:
        return without_addresses(name) if self.for_client else name


def _html_rows(lines: list[tuple[str, str, Row]]) -> SafeString:
    """A template loop takes several times as long, and a table can have a thousand mailboxes."""
    return SafeString("".join(_html_row(*line) for line in lines))


def _html_row(name: str, part: str, row: Row) -> str:
    said = ((label, row.figures.get(intent)) for intent, label in INTENT_WORDS.items())
    return ROW.format(
        name=escape(name),
        part=part and f" · {escape(part)}",
        intents="".join(f"<span>{label} {count:,}</span> " for label, count in said if count),
        figures=row.figures,
        rate=percent(row.reply_rate),
    )


def _step(row: Row) -> str:
    if row.step is None:
        return "Before any mail"
    return f"Step {row.number}" if row.number else "A deleted step"
