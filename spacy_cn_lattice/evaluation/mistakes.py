"""Sorting the disagreements between gold and predictions into four kinds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from math import isnan

from ..types import Mention, ScoredMention


class Kind(StrEnum):
    WRONG_LABEL = "wrong_label"
    WRONG_BOUNDARY = "wrong_boundary"
    MISSED = "missed"
    SPURIOUS = "spurious"

    @property
    def caption(self) -> str:
        return self.replace("_", " ")


@dataclass(frozen=True, slots=True)
class Mistake:
    """Unmatched mentions that overlap each other: a name predicted in two halves is one mistake."""

    text_index: int
    start: int
    end: int
    gold: list[Mention]
    predicted: list[ScoredMention]

    @property
    def kind(self) -> Kind:
        if not self.predicted:
            return Kind.MISSED
        if not self.gold:
            return Kind.SPURIOUS
        if len(self.gold) == len(self.predicted) == 1 and self.gold[0][:2] == self.predicted[0][:2]:
            return Kind.WRONG_LABEL
        return Kind.WRONG_BOUNDARY

    @property
    def score(self) -> float | None:
        return max((m.score for m in self.predicted if not isnan(m.score)), default=None)


def find_mistakes(
    text_index: int, gold: set[Mention], predicted: Mapping[Mention, ScoredMention]
) -> Iterator[Mistake]:
    for group in _group(gold - predicted.keys(), predicted.keys() - gold):
        yield Mistake(
            text_index,
            start=group[0].start,
            end=max(mention.end for mention in group),
            gold=[mention for mention in group if mention in gold],
            predicted=[predicted[mention] for mention in group if mention not in gold],
        )


def _group(missed: set[Mention], spurious: set[Mention]) -> list[list[Mention]]:
    """Mentions that nest are mistakes of their own, unless a wrong boundary ties them together."""
    if not (missed and spurious):
        return [[mention] for mention in sorted(missed | spurious)]
    by_place = {mention[:2]: mention for mention in sorted(missed)}
    groups = [[by_place.pop(m[:2]), m] for m in sorted(spurious) if m[:2] in by_place]
    for group in _overlapping(sorted((missed | spurious).difference(*groups))):
        is_one_sided = missed.isdisjoint(group) or spurious.isdisjoint(group)
        groups += [[mention] for mention in group] if is_one_sided else [group]
    return sorted(groups)


def _overlapping(mentions: list[Mention]) -> list[list[Mention]]:
    groups: list[list[Mention]] = []
    end = 0
    for mention in mentions:
        if mention.start >= end:
            groups.append([])
        groups[-1].append(mention)
        end = max(end, mention.end)
    return groups
