"""A text's own names as evidence for the rest of it.

Where a text has a name that was found elsewhere in it, or that it defines, the model reads a few
characters on either side again, with that name as a hinted word. If that reading and the evidence
together favour the name, it takes the place of what was found there. Nothing else changes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from math import prod

import numpy as np

from ..inference.batch import Batch
from ..inference.recognizer import MIN_CANDIDATE_SCORE, Prediction, Recognizer
from ..layers.tagger import get_lexicon, get_model_traits
from ..layers.types import Context
from ..lexicon.edits import Edit, EditMatch
from ..lexicon.normalize import decode
from ..textio.sentences import SENTENCE_ENDS
from ..types import ScoredMention
from .definitions import find_short_names
from .evidence import Doubt, Reading, find_doubts

# The context that is read again, in characters on either side. More is no better.
_MARGIN = 4
# The model takes a hint on trust. So a word of the dictionaries that does not reach the first
# probability when it is read alone, such as 白云, needs the second in its place. So does one that
# is also a typed name, such as 苹果, which always looks like a name alone.
_NAME_ALONE, _EVERYDAY = 0.6, 0.83
_DOUBTS_AT_ONCE = 256
# A lone sentence is read once, unless it defines a name.
_DOCUMENT = re.compile(rf"[{SENTENCE_ENDS}\r\n称](?:(?<=称)|\W{{0,16}}\w)")
_Doubts = Sequence[tuple[int, Doubt]]  # each with the index of its text


def make_consistent(
    recognizer: Recognizer, batch: Batch, context: Context | None, found: list[Prediction]
) -> list[Prediction]:
    """Return the predictions of a first reading, with what each text's own names add to them."""
    raw, bounds = decode(batch.codes), pairwise(batch.text_offsets.tolist())
    documents = {i: pair for i, pair in enumerate(bounds) if _DOCUMENT.search(raw, *pair)}
    if not documents:
        return found
    joined = decode(get_lexicon(recognizer.model).normalizer(batch.codes))
    texts = {i: joined[start:end] for i, (start, end) in documents.items()}
    doubts = [
        (i, doubt)
        for i, text in texts.items()
        for doubt in find_doubts(text, found[i].mentions, recognizer)
    ]
    names = defaultdict(list)
    for k in range(0, len(doubts), _DOUBTS_AT_ONCE):
        for i, name in _settle(recognizer, batch, context, doubts[k : k + _DOUBTS_AT_ONCE]):
            names[i].append(name)
    nests = get_model_traits(recognizer.model).decoder.nests
    found = [_add_names(names[i], old, nests) if i in names else old for i, old in enumerate(found)]
    for i, text in texts.items() if recognizer.edits.may_link else ():
        found[i] = _link_short_names(text, found[i])
    return found


def _settle(
    recognizer: Recognizer, batch: Batch, context: Context | None, doubts: _Doubts
) -> Iterator[tuple[int, ScoredMention]]:
    """Yield the doubts that turn out to be mentions."""
    lexicon, read = get_lexicon(recognizer.model), partial(_read_again, recognizer, batch, context)
    hinted = zip(doubts, read(doubts, with_hints=True), strict=True)
    upheld = {(i, doubt): p for (i, doubt), p in hinted if doubt.weigh(p) > 0.5}
    unsure = [k for k, p in upheld.items() if p < _EVERYDAY and lexicon.has_word(k[1].name.word)]
    untyped = [key for key in unsure if not lexicon.has_name(key[1].name.word)]
    alone = dict(zip(untyped, read(untyped, with_hints=False), strict=True))
    for key in unsure:
        if alone.get(key, 0.0) < _NAME_ALONE:
            del upheld[key]
    for (i, doubt), p in upheld.items():
        word, label, score, _ = doubt.name
        edit = recognizer.edits.get(word) or Edit()
        spelling = decode(batch.codes[batch.text_offsets[i] :][doubt.start : doubt.end])
        kb_id = edit.get_kb_id(recognizer.labels.index(label), spelling)
        yield i, ScoredMention(doubt.start, doubt.end, label, score * doubt.weigh(p), kb_id)


def _read_again(
    recognizer: Recognizer,
    batch: Batch,
    context: Context | None,
    doubts: _Doubts,
    *,
    with_hints: bool,
) -> list[float]:
    """Return each name's probability: as a hinted word in its place, or else as it stands alone."""
    if not doubts:
        return []
    bounds = np.array([(d.start, d.end, d.low - _MARGIN, d.high + _MARGIN) for _, d in doubts])
    starts, ends, lows, highs = batch.text_offsets[[i for i, _ in doubts]] + bounds.T
    lows, highs = (lows, highs) if with_hints else (starts, ends)
    # A passage stays within its line. A line break is a space once normalised, so a name may have
    # matched across one, and then no candidate is that name.
    line = batch.offsets.searchsorted(starts, "right")
    lows = np.maximum(lows, batch.offsets[line - 1])
    sizes = np.minimum(highs, batch.offsets[line]) - lows
    offsets = np.append(0, sizes.cumsum())
    chars = np.arange(offsets[-1]) + (lows - offsets[:-1]).repeat(sizes)
    wanted, hints = [], []
    places = np.array([offsets[:-1], sizes, starts - lows, ends - lows]).T.tolist()
    for (_, doubt), (at, size, start, end) in zip(doubts, places, strict=True):
        word, label, *_ = doubt.name
        wanted.append((start, end, label))
        if with_hints and end <= size:
            edit = (recognizer.edits.get(word) or Edit()).with_label(recognizer.labels.index(label))
            hints.append(EditMatch(at + start, at + end, edit))
    found = recognizer._replace(ceiling=1.0).predict(
        Batch(batch.codes[chars], batch.roles[chars], offsets, offsets),
        context and context.select(chars),
        hints=hints,
        with_candidates=True,
    )
    return [
        next((m.score for m in prediction.candidates if m[:3] == name), 0.0)
        for name, prediction in zip(wanted, found, strict=True)
    ]


def _add_names(names: list[ScoredMention], old: Prediction, nests: bool) -> Prediction:
    """Of two names that overlap, the surer stays. A candidate gives up its rivals' share."""
    kept: list[ScoredMention] = []
    for name in names:
        if not kept or kept[-1].end <= name.start:
            kept.append(name)
        elif name.score > kept[-1].score:
            kept[-1] = name
    new = Reading(kept)

    def find_rivals(m: ScoredMention) -> list[ScoredMention]:
        near = new.find_overlapping(m.start, m.end)
        crossing = (n for n in near if m[:2] == n[:2] or (m.start - n.start) * (m.end - n.end) > 0)
        return list(crossing) if nests else near

    mentions = [m for m in old.mentions if not find_rivals(m)]
    candidates = {m[:3]: m for m in kept if old.candidates}
    for m in old.candidates:
        score = m.score * prod(1 - name.score for name in find_rivals(m))
        if score >= min(m.score, MIN_CANDIDATE_SCORE):
            candidates.setdefault(m[:3], m._replace(score=score))
    return Prediction(sorted(mentions + kept), sorted(candidates.values(), key=lambda m: m[:2]))


def _link_short_names(text: str, prediction: Prediction) -> Prediction:
    """Give a short name with no id that of its full name, unless it stands for several things."""
    ids: dict[tuple[str, str], str] = {}
    for start, end, i in find_short_names(text, prediction.mentions):
        full = prediction.mentions[i]
        key = text[start:end], full.label
        ids[key] = full.kb_id if ids.get(key, full.kb_id) == full.kb_id else ""

    def link(m: ScoredMention) -> ScoredMention:
        return m._replace(kb_id=m.kb_id or ids.get((text[m.start : m.end], m.label), ""))

    return Prediction(*([*map(link, mentions)] for mentions in prediction)) if ids else prediction
