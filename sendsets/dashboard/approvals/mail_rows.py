"""Builds the list of mails on a campaign request's page."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse

from outreach.campaigns.responses.unsubscribe_tokens import PREVIEW_TOKEN, link
from outreach.campaigns.sending.render import footer
from outreach.mail.content.base import Code, Flag
from outreach.mail.shared_text import Piece, PieceKind, SharedText, Span, mark_flags
from policies.models import MailDecision, OpenedMail
from policies.review.mails.applying import tally
from policies.review.mails.checking import flagged_mails, undecided_mails
from policies.review.mails.listing import MailReview, ReviewedMail, matching
from sendsets.dashboard.access import PageRequest
from sendsets.dashboard.paging import search_words

PAGE_SIZE = 100
MOST_FLAGGED = 30
MOST_UNUSUAL = 10
FIELD_LABELS = {
    "firstname": "first name",
    "lastname": "last name",
    "fullname": "name",
    "companyname": "company",
}


@dataclass
class Row:
    review: MailReview
    reviewed: ReviewedMail
    opened: bool

    @cached_property
    def id(self) -> str:
        return f"mail-{self.reviewed.mail.recipient.contact_id}-{self.reviewed.mail.step}"

    @cached_property
    def url(self) -> str:
        mail = self.reviewed.mail
        arguments = [self.review.approval.public_id, mail.recipient.contact_id, mail.step]
        return reverse("approval_mail", args=arguments)

    @cached_property
    def who(self) -> str:
        values = self.reviewed.mail.recipient.values
        return ", ".join(filter(None, (values.get("fullname"), values.get("company"))))

    @property
    def flags(self) -> list[Flag]:
        """One for each kind of finding."""
        return list({(f.code, f.explanation): f for f in self.reviewed.flags}.values())

    @property
    def subject(self) -> list[Piece]:
        return mark_flags(self.reviewed.mail.subject, self._spans("subject"))

    @cached_property
    def body(self) -> list[Piece]:
        mail = self.reviewed.mail
        shared = self.review.shared.get(mail.step) or SharedText([])
        return shared.split(mail.body, mail.recipient.values, self._spans("body"))

    @property
    def differences(self) -> list[Piece | None]:
        """The body with None for each folded run. The row's heading already shows `who`."""

        def folds(piece: Piece) -> bool:
            return piece.kind == PieceKind.SHARED or (
                piece.kind == PieceKind.VALUE and piece.text in self.who
            )

        pieces: list[Piece | None] = []
        for folded, group in groupby(self.body, folds):
            run = list(group)
            if not folded:
                pieces += run
            else:
                pieces.append(
                    None if any(p.text.strip() for p in run) else Piece(" ", PieceKind.OWN)
                )
        return pieces if any(piece and piece.text.strip() for piece in pieces) else []

    @property
    def footer(self) -> str:
        return footer(self.review.campaign, link(PREVIEW_TOKEN))

    def _spans(self, part: str) -> list[Span]:
        return [(f.start, f.end) for f in self.reviewed.flags if f.holds and f.part == part]


def rows_of(request: PageRequest, review: MailReview, mails: Iterable[ReviewedMail]) -> list[Row]:
    mails = list(mails)
    opened = OpenedMail.objects.filter(
        approval=review.approval,
        user=request.user,
        contact__in={each.mail.recipient.contact_pk for each in mails},
    )
    keys = set(opened.values_list("contact", "step"))
    return [Row(review, m, (m.mail.recipient.contact_pk, m.mail.step) in keys) for m in mails]


def mail_list(request: PageRequest, review: MailReview) -> dict[str, object]:
    """The context of `approvals/mails.html`. Only the first page starts with flagged mail."""
    words, show = search_words(request), request.GET.get("show", "")
    start = request.GET.get("from", "")
    after = int(start) if start.isdecimal() and len(start) < 19 else 0
    noted = flagged_mails(review.check)
    holding = noted.filter(needs_decision=True)
    changes = review.approval.mail_decisions.exclude(choice=MailDecision.Choice.KEPT)
    context: dict[str, object] = {
        "batch": review,
        "tally": tally(review.approval, review.action, review.check, request.user),
        "words": words,
        "show": "" if words else show,
        "flagged_count": holding.count(),
    }
    if words:
        mails, following = review.scan(after, PAGE_SIZE, matching(words))
    elif show in ("flagged", "changed"):
        source: QuerySet[Any] = holding if show == "flagged" else changes
        found = list(source.filter(pk__gt=after).order_by("pk")[: PAGE_SIZE + 1])
        mails = review.at(found[:PAGE_SIZE])
        following = found[PAGE_SIZE - 1].pk if found[PAGE_SIZE:] else None
    else:
        unusual = list(noted.filter(needs_decision=False).order_by("-unusual", "pk")[:MOST_UNUSUAL])
        mails, following = review.scan(
            after,
            PAGE_SIZE,
            lambda each: (
                not each.flagged or not (each.flagged.needs_decision or each.flagged in unusual)
            ),
        )
        if not after:
            is_long = holding[MOST_FLAGGED:].exists()
            first = undecided_mails(review.check) if is_long else holding
            flagged = review.at(list(first.order_by("pk")[:MOST_FLAGGED]))
            context |= {
                "flagged": rows_of(request, review, flagged),
                "more_flagged": is_long,
                "unusual": rows_of(request, review, review.at(unusual)),
                "template_flags": [_template_flag(f, review) for f in review.check.template_flags],
            }
    return context | {
        "rows": rows_of(request, review, mails),
        "next_rows": following,
        "shared": _shared(review),
        "is_first_page": not (after or words or show),
    }


def _template_flag(flag: dict[str, Any], review: MailReview) -> dict[str, object]:
    return flag | {"label": Code(flag["code"]).label, "is_kept": flag["key"] in review.check.kept}


def _shared(review: MailReview) -> dict[int, list[tuple[list[Piece], int]]]:
    """Each step's shared sentences, with the percentage of its mails that have them."""
    return {
        step: [
            ([_labelled(piece) for piece in sentence.pieces], round(sentence.share * 100))
            for sentence in text.sentences
        ]
        for step, text in review.shared.items()
        if text.sentences
    }


def _labelled(piece: Piece) -> Piece:
    if piece.kind != PieceKind.VALUE:
        return piece
    return Piece(FIELD_LABELS.get(piece.text, piece.text), piece.kind)
