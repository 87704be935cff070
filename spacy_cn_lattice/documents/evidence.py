"""The places where a text has one of its own names, and a first reading found something else."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import exp, log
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

# The log odds that a name is the better reading of a place are a sum. Its weights began as a
# logistic regression on the dev sets of news, essays, judgments and posts, and were tuned on those.
_BIAS = -0.5
_ODDS, _MAX_ODDS = 0.45, 90  # times the log of the summed odds of the name's mentions
_SHARE = 0.56  # times the log of its mean score in all its places, with 0 where not found
_RIVAL = -0.8  # times the log of one plus the summed odds of the name that was found here
_HINTED = 0.6  # times the log odds that the model gives it here, once it is hinted
# A short word that the lexicon lacks, as most people's names are, can hardly be anything else.
_NEW_WORD, _SHORT_NAME = 1.1, 3
# Taking in one character too many is a common slip (王飞以 in 王飞以为), and taking in more is not.
_CUT = -0.5
# Where two names of the text both fit, as 李建 and 李建国 do, the longer is likelier.
_GROWN = 1.5
_MIN_PRIOR = -2  # below this sum, next to no hinted reading would tip the scale

_ALPHANUMERIC = re.compile("[a-z0-9](?:(?<=[a-z])[a-z]+|(?<=[0-9])[0-9]+)")
# Up to this length, counting each name is the quicker way to learn that none recurs.
_SHORT_TEXT = 500


class _Name(NamedTuple):
    word: str
    label: str
    score: float  # its best in the text
    prior: float  # in a place with no rival


class Doubt(NamedTuple):
    """A place where a name may be."""

    start: int
    end: int
    name: _Name
    prior: float  # the log odds, but for the hinted reading
    low: int  # the bounds of the place together with its rivals
    high: int

    def weigh(self, hinted: float) -> float:
        """Return the chance that the name is the better reading, given its hinted probability."""
        return hinted and 1 / (1 + exp(-self.prior) / _compute_odds(hinted) ** _HINTED)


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
) -> list[Doubt]:
    """Return each such place in a normalised text that is worth reading again, in order."""
    defined = {
        word: _make_name(word, full.label, full.score, _MAX_ODDS, 1, recognizer)
        for start, end, i in find_short_names(text, mentions)
        if abbreviates(word := text[start:end], text[(full := mentions[i]).start : full.end])
    }
    if not (defined or len(text) > _SHORT_TEXT or _recurs(text, mentions)):
        return []
    keys = [(text[m.start : m.end], m.label) for m in mentions]
    places = _match(text, {*defined, *(word for word, _ in keys)})
    words = [text[start:end] for start, end in places]
    # Most names are settled: each is found in all its places, with one label.
    n_places = Counter(words)
    unsettled = {word for (word, _), n in Counter(keys).items() if n_places[word] > n}
    if not (unsettled := unsettled.union(defined)):
        return []
    # 孟宪 is no name if the text has it only as a part of 孟宪进.
    parts = _find_parts(places)
    n_places.subtract(text[start:end] for start, end in parts)
    scores, odds = defaultdict(list), defaultdict[tuple[str, str], float](float)
    for key, mention in zip(keys, mentions, strict=True):
        if not (parts and mention[:2] in parts):
            scores[key].append(mention.score)
            odds[key] += _compute_odds(mention.score / recognizer.ceiling)
    # A name gets the label with the highest sum of odds, so one sure mention beats guesses.
    names = {}
    for key in sorted((key for key in scores if key[0] in unsettled), key=odds.__getitem__):
        share = sum(scores[key]) / recognizer.ceiling / max(n_places[key[0]], 1)
        names[key[0]] = _make_name(*key, max(scores[key]), odds[key], share, recognizer)
    names |= defined

    reading, doubts = Reading(mentions), []
    for (start, end), name in zip(places, map(names.get, words), strict=True):
        if not name or name.prior <= _MIN_PRIOR:
            continue
        prior, low, high = name.prior, start, end
        if rivals := reading.find_overlapping(start, end):
            if (start, end, name.label) in [m[:3] for m in rivals]:
                continue
            keys = [(text[m.start : m.end], m.label) for m in rivals]
            low, high = min(start, rivals[0].start), max(end, *(m.end for m in rivals))
            prior += _RIVAL * log(1 + min(max(odds[key] for key in keys), _MAX_ODDS))
            prior += _CUT * (high - low > end - start + 1)
            prior += _GROWN * all(m.end - m.start < end - start for m in rivals)
            # A short name is often a part of its full name.
            is_part = name.word in defined and high - low > end - start
            if is_part or any(_is_listed(word, recognizer.edits) for word, _ in keys):
                continue
        if prior > _MIN_PRIOR and not _is_listed(name.word, recognizer.edits):
            doubts.append(Doubt(start, end, name, prior, low, high))
    return doubts


def _make_name(
    word: str, label: str, score: float, odds: float, share: float, recognizer: Recognizer
) -> _Name:
    is_new = len(word) <= _SHORT_NAME and word not in get_lexicon(recognizer.model)
    evidence = _ODDS * log(min(odds, _MAX_ODDS)) + _SHARE * log(max(share, 1e-6))
    return _Name(word, label, score, _BIAS + evidence + _NEW_WORD * is_new)


def _compute_odds(probability: float) -> float:
    """The model is never taken to be surer than about a hundred to one."""
    return (probability + 0.01) / (1.01 - probability)


def _is_listed(word: str, edits: Edits) -> bool:
    """Tell whether the user has given the word a label, or removed it. That is never overruled."""
    edit = edits.get(word)
    return edit is not None and bool(edit.labels or edit.hides)


def _recurs(text: str, mentions: Sequence[ScoredMention]) -> bool:
    """Tell whether a name has more places than mentions of one label."""
    names = [(word, m.label) for m in mentions if text.count(word := text[m.start : m.end]) > 1]
    return any(text.count(name[0]) > names.count(name) for name in names if len(name[0]) > 1)


def _match(text: str, names: set[str]) -> list[tuple[int, int]]:
    """Return every place of each name, sorted, but for those inside a Latin word or a number."""
    words = "".join(name + SEPARATOR for name in names if 1 < len(name) <= MAX_WORD_LENGTH)
    matches = Trie.build(words).match(encode(text).copy(), np.array([0, len(text)]))
    inside = {i for run in _ALPHANUMERIC.finditer(text) for i in range(run.start() + 1, run.end())}
    return [place for place in matches.list_bounds() if inside.isdisjoint(place)]


def _find_parts(places: Sequence[tuple[int, int]]) -> set[tuple[int, int]]:
    """Return those of the sorted places that lie inside another."""
    parts, reach = set(), 0
    for (start, end), (following, _) in pairwise([*places, (-1, -1)]):
        if end <= reach or following == start:
            parts.add((start, end))
        else:
            reach = end
    return parts
