"""The types that every layer shares. Offsets count characters from 0, and an end is exclusive."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

# A character's roles: what a mention may do there. With none, the character is in no mention.
MAY_START, MAY_END, MAY_GO_ON = 1, 2, 4
ANY_ROLE = MAY_START | MAY_END | MAY_GO_ON

# The span group that holds every mention when some nest, in the gold and as they are found.
SPANS_KEY = "sc"

# The pipelines that come with the package.
READY = ("general", "fine", "ontonotes", "personal")

# The score of a mention from a component that gives none. No threshold is above it.
UNSCORED = math.nan


class Mention(NamedTuple):
    """A labelled range of characters."""

    start: int
    end: int
    label: str


class ScoredMention(NamedTuple):
    """A mention that was found, and the probability that it is right."""

    start: int
    end: int
    label: str
    score: float
    kb_id: str = ""

    @property
    def mention(self) -> Mention:
        return tuple.__new__(Mention, self[:3])  # its own takes twice as long


MentionT = TypeVar("MentionT", Mention, ScoredMention)


def split_outermost(mentions: Iterable[MentionT]) -> tuple[list[MentionT], list[MentionT]]:
    """Return the mentions that `doc.ents` can hold, and those that overlap them, each sorted.

    The longer of two wins, then the one that starts first, then the one that is listed first.
    """
    ranked = sorted(mentions, key=lambda mention: (mention.start - mention.end, mention.start))
    taken = bytearray(max((mention.end for mention in ranked), default=0))
    outermost, others = [], []
    for mention in ranked:
        if taken.find(1, mention.start, mention.end) < 0:
            taken[mention.start : mention.end] = b"\1" * (mention.end - mention.start)
            outermost.append(mention)
        else:
            others.append(mention)
    return sorted(outermost), sorted(others)


class MentionArrays(NamedTuple):
    """The scored mentions of a whole batch, as the compiled loops make them."""

    rows: np.ndarray  # (n_mentions, 3): start, end and the label's number, sorted
    scores: np.ndarray  # (n_mentions,)


NO_MENTIONS = MentionArrays(np.zeros((0, 3), np.int64), np.zeros(0))


class Record(NamedTuple):
    """A text and its annotation.

    `mentions` are sorted and do not overlap; `overlapping` are those that lost to a longer one.
    Nothing is known about the characters in an `unknown` range. Those ranges are sorted too.
    """

    text: str
    mentions: list[Mention]
    unknown: list[tuple[int, int]]
    overlapping: Sequence[Mention] = ()

    @classmethod
    def from_spans(cls, text: str, spans: Iterable[Mention]) -> "Record":
        """Make a fully labelled record of spans that may overlap."""
        mentions, overlapping = split_outermost(spans)
        return cls(text, mentions, [], tuple(overlapping))

    @property
    def spans(self) -> list[Mention]:
        """Every span, overlapping or not."""
        return sorted([*self.mentions, *self.overlapping])

    def without(self, labels: Container[str]) -> "Record":
        if not any(span.label in labels for span in self.spans):
            return self
        # Of two with the same offsets, the one that was an entity is listed first, and stays one.
        spans = [span for span in (*self.mentions, *self.overlapping) if span.label not in labels]
        return self.from_spans(self.text, spans)._replace(unknown=self.unknown)

    def judges(self, start: int, end: int) -> bool:
        """A prediction that lies wholly in an unknown range is neither right nor wrong."""
        i = bisect_right(self.unknown, start, key=lambda bounds: bounds[0]) if self.unknown else 0
        return i == 0 or self.unknown[i - 1][1] < end


def list_labels(records: Iterable[Record]) -> set[str]:
    return {mention.label for record in records for mention in record.spans}


def find_overlaps(spans: Iterable[Mention]) -> Callable[[int, int], set[Mention]]:
    """Return a search for the spans that overlap a range, whose time does not grow with them."""
    covering = defaultdict(list)
    for span in spans:
        for i in range(span.start, span.end):
            covering[i].append(span)
    return lambda start, end: {span for i in range(start, end) for span in covering.get(i, ())}


class Counts(NamedTuple):
    """Numbers of mentions. As in spaCy, a ratio with nothing to divide by is 0."""

    correct: int
    predicted: int
    gold: int

    @property
    def p(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def r(self) -> float:
        return self.correct / self.gold if self.gold else 0.0

    @property
    def f(self) -> float:
        return 2 * self.correct / (self.predicted + self.gold) if self.correct else 0.0

    def prf(self) -> dict[str, float]:
        return {"p": self.p, "r": self.r, "f": self.f}
