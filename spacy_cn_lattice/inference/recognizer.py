"""Texts in, scored mentions out."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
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
        found = [Prediction([], []) for _ in range(len(batch.text_offsets) - 1)]
        for side, arrays in enumerate((best, candidates)):
            if len(arrays.rows):
                self._deal(arrays, batch, [prediction[side] for prediction in found])
        return found

    def _search(
        self,
        batch: Batch,
        context: Context | None,
        hints: Sequence[EditMatch],
        min_score: float | None,
    ) -> tuple[MentionArrays, MentionArrays]:
        traits = get_model_traits(self.model)
        group_size, window, _ = traits.hints
        if len(batch.codes) <= min(group_size, window):
            return self._read(
                batch, slice(0, len(batch.codes)), batch.offsets, context, hints, min_score
            )
        best: list[MentionArrays] = []
        candidates: list[MentionArrays] = []
        reached, has_windows = 0, False
        for piece in cut_pieces(batch.offsets, group_size, window):
            first = int(piece.offsets[0])
            chars, offsets = slice(first, piece.offsets[-1]), piece.offsets - first
            found = self._read(batch, chars, offsets, context, hints, min_score)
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

    def _read(
        self,
        batch: Batch,
        chars: slice,
        offsets: np.ndarray,
        context: Context | None,
        hints: Sequence[EditMatch],
        min_score: float | None,
    ) -> tuple[MentionArrays, MentionArrays]:
        """Run the model on some of the characters. Offsets count from the first of them."""
        model, roles = self.model, batch.roles[chars]
        if not (len(roles) and (roles[0] & MAY_START or np.count_nonzero(roles & MAY_START))):
            return NO_MENTIONS, NO_MENTIONS
        lattice = build_lattice(get_lexicon(model), batch.codes[chars], offsets, self.edits)
        if hints:
            lattice = lattice.with_edits([*lattice.added, *_select(hints, chars)])
        output = (self.run or model.predict)(ModelInput(lattice, context and context.select(chars)))
        frame, decoder = Frame(roles, offsets, lattice), get_model_traits(model).decoder
        return decoder.search(output, frame, self.temperature, min_score)

    def _deal(self, found: MentionArrays, batch: Batch, lists: list[list[ScoredMention]]) -> None:
        """Add each mention to its text's list, with offsets into that text."""
        bounds, labels, ceiling, i = batch.text_offsets.tolist(), self.labels, self.ceiling, 0
        kb_ids = self._link(found.rows, batch) if self.edits.may_link else repeat("")
        rows = zip(found.rows.tolist(), found.scores.tolist(), kb_ids, strict=False)
        for (start, end, label), score, kb_id in rows:
            while bounds[i + 1] <= start:
                i += 1
            fields = start - bounds[i], end - bounds[i], labels[label], score * ceiling, kb_id
            lists[i].append(tuple.__new__(ScoredMention, fields))  # its own takes twice as long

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
