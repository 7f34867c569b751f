import random

import pytest

from outreach.mail.shared_text import PieceKind, SharedText


def test_sentences_that_differ_only_in_a_value_are_shared():
    mails = [(f"Hi {name} Inc. team. About {name[0]}x.", {"co": f"{name} Inc."}) for name in "AB"]
    shared = SharedText(mails)
    assert [sentence.shape for sentence in shared.sentences] == [("Hi ", "co", " team.")]
    pieces = [(piece.text, piece.kind) for piece in shared.split(*mails[0], [])]
    assert [piece for piece in pieces if piece[1] != PieceKind.SHARED] == [
        ("A Inc.", PieceKind.VALUE),
        ("About Ax.", PieceKind.OWN),
    ]


def test_in_a_sentence_that_differs_only_the_new_words_are_the_mails_own():
    mails = [(f"I saw your shop in {town} and liked it.", {}) for town in ("Cork", "Graz", "Lyon")]
    pieces = SharedText(mails).split(*mails[0], [])
    assert [piece.text.strip() for piece in pieces if piece.kind == PieceKind.OWN] == ["Cork"]


def test_a_flagged_sentence_is_not_folded_even_if_every_mail_has_it():
    shared = SharedText([("Get 90% off.", {})] * 3)
    kinds = [piece.kind for piece in shared.split("Get 90% off.", {}, [(4, 7)])]
    assert kinds == [PieceKind.OWN, PieceKind.FLAGGED, PieceKind.OWN]


@pytest.mark.parametrize("seed", range(5))
def test_no_text_is_lost_and_only_listed_sentences_are_folded(seed):
    chance = random.Random(seed)
    parts = ["Hi", "Ann", "Bo", "a b", " ", " ", ". ", "?", "\n", "。", "\r", "é"]
    mails = [
        ("".join(chance.choices(parts, k=chance.randint(1, 12))), {"x": chance.choice(parts)})
        for _ in range(60)
    ]
    shared = SharedText(mails)
    listed = {text for sentence in shared.sentences for text in sentence.shape[::2]}
    for body, values in mails:
        pieces = shared.split(body, values, [(1, chance.randint(1, 3))])
        assert "".join(piece.text for piece in pieces) == body
        assert {p.text for p in pieces if p.kind == PieceKind.SHARED and p.text.strip()} <= listed
