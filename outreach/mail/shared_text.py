"""Finds the sentences that a batch of mails shares, so that a reviewer reads each of them once.

Two sentences are the same if they differ only in their recipients' short values, such as a name.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from itertools import groupby, pairwise
from statistics import fmean

SMALLEST_SHARE = 0.05
LONGEST_VALUE = 60
# Inside other sentences, a phrase of this many words is familiar if this share of mails has it.
PHRASE_LENGTH = 3
FAMILIAR_SHARE = 0.2

_SENTENCE = re.compile(r"\S[^\n]*?(?:[.!?](?=\s)|[。\uff01\uff1f]|$)", re.MULTILINE)
_WORD = re.compile(r"\s*\S+\s*")

Span = tuple[int, int]
Shape = tuple[str, ...]
"""A sentence as its fixed words and its field names, in turn."""


class PieceKind(StrEnum):
    SHARED = auto()
    VALUE = auto()
    FAMILIAR = auto()
    OWN = auto()
    FLAGGED = auto()


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    kind: PieceKind


@dataclass(frozen=True)
class SharedSentence:
    shape: Shape
    share: float
    """The part of the mails that has it, from 0 to 1."""

    @property
    def pieces(self) -> list[Piece]:
        """Its words, with a field's name in place of each value."""
        kinds = (PieceKind.SHARED, PieceKind.VALUE)
        return [Piece(text, kinds[index % 2]) for index, text in enumerate(self.shape) if text]


class SharedText:
    def __init__(self, mails: Sequence[tuple[str, Mapping[str, str]]]) -> None:
        """Learn from these bodies, each with its recipient's values."""
        places = defaultdict(list)
        phrases: Counter[tuple[str, ...]] = Counter()
        for body, values in mails:
            phrases.update(set(_phrases(body.split())))
            starts = {shape: cuts[0] for shape, cuts in _sentences(body, values)}
            for shape, start in starts.items():
                places[shape].append(start / len(body))
        enough = max(2, len(mails) * SMALLEST_SHARE)
        shared = sorted((fmean(at), shape) for shape, at in places.items() if len(at) >= enough)
        self.sentences = [SharedSentence(s, len(places[s]) / len(mails)) for _, s in shared]
        self._shapes = {shape for _, shape in shared}
        often = max(2, len(mails) * FAMILIAR_SHARE)
        self._familiar = {phrase for phrase, count in phrases.items() if count >= often}

    def split(self, body: str, values: Mapping[str, str], flagged: Sequence[Span]) -> list[Piece]:
        """Divide a body into pieces that join to it again. A flagged sentence is never shared."""
        pieces, done = [], 0
        for shape, cuts in _sentences(body, values):
            start, end = cuts[0], cuts[-1]
            pieces.append(Piece(body[done:start], PieceKind.SHARED))
            if shape in self._shapes and not any(a < end and b > start for a, b in flagged):
                kinds = (PieceKind.SHARED, PieceKind.VALUE)
                pieces += [
                    Piece(body[a:b], kinds[i % 2]) for i, (a, b) in enumerate(pairwise(cuts))
                ]
            else:
                for piece in mark_flags(body, flagged, (start, end)):
                    pieces += (
                        self._by_phrase(piece.text) if piece.kind == PieceKind.OWN else [piece]
                    )
            done = end
        return [piece for piece in (*pieces, Piece(body[done:], PieceKind.SHARED)) if piece.text]

    def _by_phrase(self, text: str) -> list[Piece]:
        """Separate the phrases that many mails share from the rest."""
        words = _WORD.findall(text) or [text]
        kinds = [PieceKind.OWN] * len(words)
        for index, phrase in enumerate(_phrases([word.strip() for word in words])):
            if phrase in self._familiar:
                kinds[index : index + PHRASE_LENGTH] = [PieceKind.FAMILIAR] * PHRASE_LENGTH
        runs = groupby(zip(kinds, words, strict=True), lambda pair: pair[0])
        return [Piece("".join(word for _, word in run), kind) for kind, run in runs]


def _phrases(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[offset:] for offset in range(PHRASE_LENGTH)), strict=False)


def mark_flags(text: str, flagged: Sequence[Span], within: Span | None = None) -> list[Piece]:
    start, end = within or (0, len(text))
    cuts = sorted({start, end, *(cut for span in flagged for cut in span if start < cut < end)})
    return [
        Piece(
            text[a:b], PieceKind.FLAGGED if any(x <= a < y for x, y in flagged) else PieceKind.OWN
        )
        for a, b in pairwise(cuts)
    ]


def _sentences(body: str, values: Mapping[str, str]) -> Iterator[tuple[Shape, list[int]]]:
    """Yield each sentence's shape, and the positions at which its parts start and end."""
    masked, found = body, []
    for name, value in sorted(values.items(), key=lambda item: (-len(item[1]), item[0])):
        if len(value) <= LONGEST_VALUE and "\n" not in value:
            for start in list(_occurrences(masked, value)):
                masked = masked[:start] + "\0" * len(value) + masked[start + len(value) :]
                found.append((start, start + len(value), name))
    found.sort()
    for sentence in _SENTENCE.finditer(masked):
        shape, cuts = [], [sentence.start()]
        for start, end, name in found:
            if sentence.start() <= start < sentence.end():
                shape += [body[cuts[-1] : start], name]
                cuts += [start, end]
        yield (*shape, body[cuts[-1] : sentence.end()]), [*cuts, sentence.end()]


def _occurrences(text: str, value: str) -> Iterable[int]:
    """Yield where the value stands as whole words."""
    start = text.find(value) if value else -1
    while start >= 0:
        end = start + len(value)
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            yield start
        start = text.find(value, end)
