"""A text's own names as evidence for the rest of it.

Where a text has a name that was found elsewhere in it, or that it defines, the model reads a few
characters on either side again, with that name as a hinted word. If it then finds the name, that
reading replaces the first one there. Nothing else changes.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..inference.batch import Batch
from ..inference.recognizer import Prediction, Recognizer
from ..layers.tagger import get_lexicon
from ..layers.types import Context
from ..lexicon.edits import Edit, EditMatch
from ..lexicon.normalize import decode
from ..textio.sentences import SENTENCE_ENDS
from ..types import ScoredMention
from .definitions import find_short_names
from .evidence import Reading, find_doubts, is_listed

# The context that is read again, in characters on either side. More changes next to nothing.
_MARGIN = 8
# A lone sentence is read once, unless it defines a name.
_DOCUMENT = re.compile(rf"[{SENTENCE_ENDS}\r\n称](?:(?<=称)|\W{{0,16}}\w)")


class _Passage(NamedTuple):
    """Characters of one text to read again, and the places in them where a name may be."""

    text: int
    start: int
    end: int
    doubts: list[ScoredMention]


class _Change(NamedTuple):
    """The second reading of a range that no mention of either reading crosses."""

    start: int
    end: int
    new: Prediction


def make_consistent(
    recognizer: Recognizer,
    batch: Batch,
    context: Context | None,
    found: list[Prediction],
    with_candidates: bool,
) -> list[Prediction]:
    """Return the predictions of a first reading, with what each text's own names add to them."""
    raw, bounds = decode(batch.codes), pairwise(batch.text_offsets.tolist())
    documents = {i: pair for i, pair in enumerate(bounds) if _DOCUMENT.search(raw, *pair)}
    if not documents:
        return found
    joined, edits = decode(get_lexicon(recognizer.model).normalizer(batch.codes)), recognizer.edits
    texts = {i: joined[start:end] for i, (start, end) in documents.items()}
    passages: list[_Passage] = []
    readings = {}
    for i, text in texts.items():
        if doubts := find_doubts(text, found[i].mentions, recognizer):
            readings[i] = Reading(found[i].mentions)
            passages += _lay_passages(i, doubts, readings[i], batch)
    changes: dict[int, list[_Change]] = {}
    again = _read_again(recognizer, batch, context, texts, passages, with_candidates)
    for passage, second in zip(passages, again, strict=True):
        first, text = readings[passage.text], texts[passage.text]
        for change in _find_changes(passage, first, second):
            lost = first.find_overlapping(change.start, change.end)
            if not any(is_listed(text[m.start : m.end], edits) for m in lost):
                changes.setdefault(passage.text, []).append(change)
    found = [_apply(changes[i], old) if i in changes else old for i, old in enumerate(found)]
    for i, text in texts.items() if edits.may_link else ():
        found[i] = _link_short_names(text, found[i])
    return found


def _lay_passages(
    text: int, doubts: Sequence[ScoredMention], first: Reading, batch: Batch
) -> list[_Passage]:
    """A passage holds the mentions that its doubts overlap, and stays within a line."""
    origin = int(batch.text_offsets[text])
    passages: list[_Passage] = []
    for doubt in doubts:
        after = batch.offsets.searchsorted(origin + doubt.start, "right")
        low, high = (batch.offsets[after - 1 : after + 1] - origin).tolist()
        # A line break is a space once normalised, so a name may have matched across one.
        if doubt.end > high:
            continue
        start, end = _cover([doubt, *first.find_overlapping(doubt.start, doubt.end)])
        passage = _Passage(text, max(start - _MARGIN, low), min(end + _MARGIN, high), [doubt])
        while passages and passages[-1].end > passage.start:
            last = passages.pop()
            last.doubts.extend(passage.doubts)
            passage = _Passage(text, *_cover([last, passage]), last.doubts)
        passages.append(passage)
    return passages


def _cover(ranges: Sequence[ScoredMention | _Passage]) -> tuple[int, int]:
    return min(item.start for item in ranges), max(item.end for item in ranges)


def _read_again(
    recognizer: Recognizer,
    batch: Batch,
    context: Context | None,
    texts: Mapping[int, str],
    passages: Sequence[_Passage],
    with_candidates: bool,
) -> list[Prediction]:
    """Return each passage's mentions, with offsets into its text."""
    if not passages:
        return []
    chars = np.concatenate(
        [batch.text_offsets[p.text] + np.arange(p.start, p.end) for p in passages]
    )
    offsets = np.cumsum([0, *(passage.end - passage.start for passage in passages)])
    hints = []
    for at, passage in zip(offsets.tolist(), passages, strict=False):
        for start, end, label, *_ in passage.doubts:
            edit = recognizer.edits.get(texts[passage.text][start:end]) or Edit()
            hint = edit.with_label(recognizer.labels.index(label))
            hints.append(EditMatch(at + start - passage.start, at + end - passage.start, hint))
    found = recognizer.predict(
        Batch(batch.codes[chars], batch.roles[chars], offsets, offsets),
        context and context.select(chars),
        hints=hints,
        with_candidates=with_candidates,
    )
    return [
        Prediction(*([_shift(m, passage.start) for m in mentions] for mentions in prediction))
        for passage, prediction in zip(passages, found, strict=True)
    ]


def _shift(mention: ScoredMention, distance: int) -> ScoredMention:
    return ScoredMention(mention.start + distance, mention.end + distance, *mention[2:])


def _find_changes(passage: _Passage, first: Reading, second: Prediction) -> Iterator[_Change]:
    found, reached = {mention[:3] for mention in second.mentions}, 0
    if not (upheld := [doubt for doubt in passage.doubts if doubt[:3] in found]):
        return
    best, candidates = map(Reading, second)
    for doubt in upheld:
        if doubt.start < reached:
            continue
        bounds, inside = None, [doubt]
        while bounds != (bounds := _cover(inside)):
            inside = first.find_overlapping(*bounds) + best.find_overlapping(*bounds)
        start, end = bounds
        if passage.start <= start and end <= passage.end:
            # The model takes a hint on trust, so a score is worth only what the evidence is.
            new = (
                [m._replace(score=m.score * doubt.score) for m in part.find_overlapping(start, end)]
                for part in (best, candidates)
            )
            yield _Change(start, reached := end, Prediction(*new))


def _apply(changes: Sequence[_Change], old: Prediction) -> Prediction:
    def replace(
        mentions: list[ScoredMention], parts: Sequence[list[ScoredMention]]
    ) -> list[ScoredMention]:
        reading = Reading(mentions)
        lost = {m for change in changes for m in reading.find_overlapping(change.start, change.end)}
        new = {m[:3]: m for part in parts for m in part}
        return sorted([*(m for m in mentions if m not in lost), *new.values()], key=lambda m: m[:2])

    return Prediction(*map(replace, old, zip(*(change.new for change in changes), strict=True)))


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
