"""Reading each text as a document: through its layout, and with its own names as evidence."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..inference.batch import Batch
from ..inference.recognizer import Prediction, Recognizer
from ..layers.tagger import get_lexicon
from ..layers.types import Context
from ..lexicon.normalize import decode
from ..lexicon.segmenter import SPACE
from ..lexicon.table import Lexicon
from ..types import MAY_GO_ON, Mention, Record, ScoredMention
from .consistency import make_consistent
from .unwrap import Gap, find_gaps


class DocumentReader(NamedTuple):
    """How a component reads a text."""

    consistent: bool
    unwraps: bool

    def predict(
        self,
        recognizer: Recognizer,
        batch: Batch,
        context: Context | None = None,
        *,
        threshold: float = 0.0,
        with_candidates: bool = False,
    ) -> list[Prediction]:
        """Return each text's best mentions that reach the threshold, and candidates if asked."""
        read, places = batch, None
        if self.unwraps and (gaps := _find_gaps(batch, recognizer)):
            read, places = _close_gaps(batch, gaps)
            context = context and context.select(places)
        found = recognizer.predict(read, context, with_candidates=with_candidates)
        # A doubtful mention goes first, so that a surer one of its name can bring it back.
        found = _keep_sure(found, threshold)
        if self.consistent:
            found = _keep_sure(make_consistent(recognizer, read, context, found), threshold)
        if places is not None:
            bounds = zip(pairwise(read.text_offsets), batch.text_offsets, strict=False)
            for prediction, ((low, high), start) in zip(found, bounds, strict=True):
                own = (places[low:high] - start).data
                for mentions in prediction:
                    mentions[:] = [_move_back(mention, own) for mention in mentions]
        return found

    def unwrap_golds(
        self, golds: Sequence[Record], lexicon: Lexicon | None, context: Context | None = None
    ) -> tuple[list[Record], Context | None]:
        """Return texts to learn from as `predict` would read them. With no lexicon, spaces stay."""
        if not self.unwraps:
            return list(golds), context
        unwrapped, rows, n_chars = [], [np.zeros(0, int)], 0
        for gold in golds:
            gaps = find_gaps(gold.text, lexicon, gold.mentions)
            places = np.flatnonzero(_mark_read(len(gold.text), gaps))
            unwrapped.append(_close_gold(gold, gaps, places.tolist()) if gaps else gold)
            rows.append(n_chars + places)
            n_chars += len(gold.text)
        return unwrapped, context and context.select(np.concatenate(rows))


def _keep_sure(found: list[Prediction], threshold: float) -> list[Prediction]:
    if not threshold:
        return found
    return [Prediction([m for m in best if m.score >= threshold], rest) for best, rest in found]


def _find_gaps(batch: Batch, recognizer: Recognizer) -> list[Gap]:
    if len((joined := decode(batch.codes)).split(maxsplit=1)) < 2:
        return []
    lexicon = get_lexicon(recognizer.model)
    gaps = [
        Gap(start + gap.start, start + gap.end, gap.is_space)
        for start, end in pairwise(batch.text_offsets.tolist())
        for gap in find_gaps(joined[start:end], lexicon)
    ]
    if not gaps:
        return gaps
    # A space inside one of the user's words is a part of it.
    words = recognizer.edits.match(lexicon.normalizer(batch.codes), batch.offsets)
    kept = {i for start, end, _ in words for i in range(start, end)}
    return [gap for gap in gaps if gap.start not in kept]


def _mark_read(n_chars: int, gaps: Sequence[Gap]) -> np.ndarray:
    is_read = np.ones(n_chars, bool)
    for start, end, is_space in gaps:
        is_read[start + is_space : end] = False
    return is_read


def _close_gaps(batch: Batch, gaps: Sequence[Gap]) -> tuple[Batch, np.ndarray]:
    """Return the batch that the model reads, and where each of its characters was."""
    places = np.flatnonzero(_mark_read(len(batch.codes), gaps))
    starts, ends, is_space = np.array(gaps).T
    codes, roles = batch.codes.copy(), batch.roles.copy()
    codes[starts[is_space > 0]], roles[starts[is_space > 0]] = SPACE, MAY_GO_ON
    # An offset is inside a gap, or at its edge, if more gaps have started than have ended.
    is_gone = starts.searchsorted(batch.offsets, "right") > ends.searchsorted(batch.offsets)
    text_offsets, offsets = map(places.searchsorted, (batch.text_offsets, batch.offsets[~is_gone]))
    return Batch(codes[places], roles[places], text_offsets, offsets), places


def _move_back(mention: ScoredMention, places: Sequence[int]) -> ScoredMention:
    return ScoredMention(places[mention.start], places[mention.end - 1] + 1, *mention[2:])


def _close_gold(gold: Record, gaps: Sequence[Gap], places: list[int]) -> Record:
    chars = list(gold.text)
    for gap in gaps:
        chars[gap.start] = " "

    def move(ranges: Sequence[tuple]) -> list[tuple]:
        moved = [(bisect_left(places, i), bisect_left(places, j), *rest) for i, j, *rest in ranges]
        return [row for row in moved if row[0] < row[1]]

    mentions, overlapping = (
        [*map(Mention._make, move(x))] for x in (gold.mentions, gold.overlapping)
    )
    return Record("".join(chars[i] for i in places), mentions, move(gold.unknown), overlapping)
