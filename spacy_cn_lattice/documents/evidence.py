"""The places where a text has one of its own names, and a first reading found something else."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..inference.recognizer import Recognizer
from ..layers.tagger import get_lexicon
from ..lexicon.dictionaries import MAX_WORD_LENGTH
from ..lexicon.edits import Edits
from ..lexicon.normalize import encode
from ..lexicon.trie import SEPARATOR, Trie
from ..types import ScoredMention
from .definitions import abbreviates, find_short_names

# Scores here are shares of the model's ceiling. A mention counts from this one.
_LIKELY = 0.3
# A name is evidence if its mentions' odds add up to this. A short word that the lexicon lacks, as
# most people's names are, can hardly be anything else, and needs only one mention.
_MIN_ODDS, _SHORT_NAME = 3, 3
# From the first score a mention is not cut down to a name inside it. But taking in one character
# too many is a common slip (王飞以 in 王飞以为), so against that it needs the second.
_WHOLE, _EXACT = 0.7, 0.95
_ALPHANUMERIC = re.compile("[a-z0-9](?:(?<=[a-z])[a-z]+|(?<=[0-9])[0-9]+)")
# Up to this length, counting each name is the quicker way to learn that none recurs.
_SHORT_TEXT = 500


class _Name(NamedTuple):
    label: str
    score: float
    is_defined: bool = False


class Reading:
    """A text's sorted mentions, which may nest, for looking up by place."""

    def __init__(self, mentions: Sequence[ScoredMention]) -> None:
        self._mentions = mentions
        self._starts = [mention.start for mention in mentions]
        self._reaches = list(accumulate((mention.end for mention in mentions), max))

    def find_overlapping(self, start: int, end: int) -> list[ScoredMention]:
        near = self._mentions[bisect_right(self._reaches, start) : bisect_left(self._starts, end)]
        return [mention for mention in near if mention.end > start]


def find_doubts(
    text: str, mentions: Sequence[ScoredMention], recognizer: Recognizer
) -> list[ScoredMention]:
    """Return each such place in a normalised text, with its name's label and best score."""
    defined = {
        text[start:end]: _Name(full.label, full.score, is_defined=True)
        for start, end, i in find_short_names(text, mentions)
        if abbreviates(text[start:end], text[(full := mentions[i]).start : full.end])
    }
    if not (defined or len(text) > _SHORT_TEXT or _recurs(text, mentions)):
        return []
    likely = [mention for mention in mentions if mention.score >= _LIKELY * recognizer.ceiling]
    places = _match(text, {*defined, *(text[m.start : m.end] for m in likely)})
    # Most names are settled: each is found in all its places, with one label.
    found, labels = {m[:2]: m.label for m in mentions}, defaultdict(set)
    for start, end in places:
        labels[text[start:end]].add(found.get((start, end)))
    unsettled = {word for word, own in labels.items() if len(own) > 1}.union(defined)
    if not unsettled:
        return []
    # 孟宪 is no name if the text has it only as a part of 孟宪进.
    parts = _find_parts(places)
    scores: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for start, end, label, score, _ in likely:
        if (start, end) not in parts:
            scores[text[start:end]].setdefault(label, []).append(score)
    places = [(start, end) for start, end in places if text[start:end] in unsettled]
    names = {
        word: defined.get(word) or _weigh(word, scores[word], recognizer)
        for word in unsettled
        if not is_listed(word, recognizer.edits)
    }

    def outweighs(name: _Name, start: int, end: int, rival: ScoredMention) -> bool:
        """Tell whether the text speaks more for a name than for a mention that is in its place."""
        support = max(scores[text[rival.start : rival.end]].get(rival.label, [0.0]))
        if start <= rival.start and rival.end <= end:
            return name.is_defined or name.score > support
        limit = recognizer.ceiling * (
            _WHOLE if rival.end - rival.start > end - start + 1 else _EXACT
        )
        # A short name is often a part of its full name.
        return not name.is_defined and min(name.score, limit) > max(support, rival.score)

    reading, doubts = Reading(mentions), []
    for start, end in places:
        if (name := names.get(text[start:end])) and found.get((start, end)) != name.label:
            rivals = reading.find_overlapping(start, end)
            if all(outweighs(name, start, end, rival) for rival in rivals):
                doubts.append(ScoredMention(start, end, name.label, name.score))
    return doubts


def is_listed(word: str, edits: Edits) -> bool:
    """Tell whether the user has given the word a label, or removed it. That is never overruled."""
    edit = edits.get(word)
    return edit is not None and bool(edit.labels or edit.hides)


def _recurs(text: str, mentions: Sequence[ScoredMention]) -> bool:
    """Tell whether a name has more places than mentions of one label."""
    names = [(text[mention.start : mention.end], mention.label) for mention in mentions]
    return any(text.count(name[0]) > names.count(name) for name in names if len(name[0]) > 1)


def _match(text: str, names: set[str]) -> list[tuple[int, int]]:
    """Return every place of each name, sorted, but for those inside a Latin word or a number."""
    words = "".join(name + SEPARATOR for name in names if 1 < len(name) <= MAX_WORD_LENGTH)
    starts, ends, _ = Trie.build(words).match(encode(text).copy(), np.array([0, len(text)]))

    bounds = zip(starts.tolist(), ends.tolist(), strict=True)
    inside = {i for run in _ALPHANUMERIC.finditer(text) for i in range(run.start() + 1, run.end())}
    return [place for place in bounds if inside.isdisjoint(place)]


def _find_parts(places: Sequence[tuple[int, int]]) -> set[tuple[int, int]]:
    """Return the places that lie inside another."""
    parts, reach = set(), 0
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
        if end <= reach:
            parts.add((start, end))
        reach = max(reach, end)
    return parts


def _weigh(word: str, scores: dict[str, list[float]], recognizer: Recognizer) -> _Name | None:
    """A name gets the label with the highest sum of odds, so one sure mention beats guesses."""
    if not scores:
        return None
    top = 1.01 * recognizer.ceiling
    odds, label = max((sum(p / (top - p) for p in own), label) for label, own in scores.items())
    if odds < _MIN_ODDS and (len(word) > _SHORT_NAME or word in get_lexicon(recognizer.model)):
        return None
    return _Name(label, max(scores[label]))
