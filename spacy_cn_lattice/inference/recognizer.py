"""Texts in, scored mentions out."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from ..layers.heads.nesting import uncross
from ..layers.tagger import get_lexicon, get_model_traits
from ..layers.types import Context, Frame, ModelInput, TaggerModel
from ..lexicon.edits import EditMatch, Edits
from ..lexicon.lattice import build_lattice
from ..lexicon.normalize import decode
from ..types import MAY_START, NO_MENTIONS, MentionArrays, ScoredMention
from .batch import Batch
from .windows import cut_pieces

MIN_CANDIDATE_SCORE = 0.01


class Prediction(NamedTuple):
    mentions: list[ScoredMention]
    candidates: list[ScoredMention]


class Recognizer(NamedTuple):
    """A model, and all else that its results depend on. It never writes, so threads share it."""

    model: TaggerModel
    labels: Sequence[str]
    temperature: float
    edits: Edits
    ceiling: float = 1.0  # the score of a mention that the model is sure of
    run: Callable[[ModelInput], Any] | None = None  # in place of the model's own `predict`

    def predict(
        self,
        batch: Batch,
        context: Context | None = None,
        *,
        hints: Sequence[EditMatch] = (),
        with_candidates: bool = False,
    ) -> list[Prediction]:
        """Return each text's best mentions, and its candidates if asked.

        `hints` are sorted words to add to the lattice, each in one place of the batch.
        """
        min_score = MIN_CANDIDATE_SCORE / self.ceiling if with_candidates else None
        best, candidates = self._search(batch, context, hints, min_score)
        by_text = self._split_by_text(best, batch), self._split_by_text(candidates, batch)
        return list(map(Prediction, *by_text))

    def _search(
        self,
        batch: Batch,
        context: Context | None,
        hints: Sequence[EditMatch],
        min_score: float | None,
    ) -> tuple[MentionArrays, MentionArrays]:
        lexicon, traits = get_lexicon(self.model), get_model_traits(self.model)
        best: list[MentionArrays] = []
        candidates: list[MentionArrays] = []
        run, reached, has_windows = self.run or self.model.predict, 0, False
        for piece in cut_pieces(batch.offsets, traits.hints.group_size, traits.hints.window):
            first = int(piece.offsets[0])
            chars, offsets = slice(first, piece.offsets[-1]), piece.offsets - first
            if not np.count_nonzero(batch.roles[chars] & MAY_START):
                continue
            lattice = build_lattice(lexicon, batch.codes[chars], offsets, self.edits)
            if hints:
                lattice = lattice.with_edits([*lattice.added, *_select(hints, chars)])
            output = run(ModelInput(lattice, context and context.select(chars)))
            frame = Frame(batch.roles[chars], offsets, lattice)
            found = traits.decoder.search(output, frame, self.temperature, min_score)
            # A mention from the window before may reach into this one.
            starts = (max(piece.start, reached), piece.start)
            for (rows, scores), start, kept in zip(found, starts, (best, candidates), strict=True):
                if len(rows):
                    rows = rows + np.array([first, first, 0]) if first else rows
                    low, high = rows[:, 0].searchsorted((start, piece.end)).tolist()
                    if low < high:
                        kept.append(MentionArrays(rows[low:high], scores[low:high]))
            reached = best[-1].rows[-1, 1] if best and not traits.decoder.nests else 0
            has_windows |= piece.start > first
        if has_windows and traits.decoder.nests:
            best = [uncross(_join(best))]
        return _join(best), _join(candidates)

    def _split_by_text(self, found: MentionArrays, batch: Batch) -> list[list[ScoredMention]]:
        """Return each text's mentions, with offsets into that text."""
        if not len(found.rows):
            return [[] for _ in range(len(batch.text_offsets) - 1)]
        bounds = found.rows[:, 0].searchsorted(batch.text_offsets)
        firsts = batch.text_offsets[:-1].repeat(bounds[1:] - bounds[:-1])
        starts, ends = (found.rows.T[:2] - firsts).tolist()
        labels = map(self.labels.__getitem__, found.rows[:, 2].tolist())
        scores = (found.scores * self.ceiling).tolist()
        kb_ids = self._link(found.rows, batch) if self.edits.may_link else repeat("")
        mentions = list(map(ScoredMention, starts, ends, labels, scores, kb_ids))
        return [mentions[low:high] for low, high in pairwise(bounds.tolist())]

    def _link(self, rows: np.ndarray, batch: Batch) -> Iterator[str]:
        raw, text = decode(batch.codes), decode(get_lexicon(self.model).normalizer(batch.codes))
        for start, end, label in rows.tolist():
            edit = self.edits.get(text[start:end])
            yield edit.get_kb_id(label, raw[start:end]) if edit else ""


def _select(hints: Sequence[EditMatch], chars: slice) -> list[EditMatch]:
    first, last = chars.start, chars.stop
    near = hints[bisect_left(hints, (first,)) : bisect_left(hints, (last,))]
    return [EditMatch(start - first, end - first, edit) for start, end, edit in near if end <= last]


def _join(parts: list[MentionArrays]) -> MentionArrays:
    if len(parts) == 1:
        return parts[0]
    return MentionArrays(*map(np.concatenate, zip(*parts, strict=True))) if parts else NO_MENTIONS
