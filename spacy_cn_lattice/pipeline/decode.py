"""From a batch of text to scored mentions, a bounded piece at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..crf.chain import get_posterior, viterbi
from ..crf.mentions import find_candidates, score_mentions
from ..crf.scheme import mask_from_roles, read_tags
from ..layers.tagger import get_lexicon
from ..layers.types import TaggerModel
from ..lexicon.edits import Edits
from ..lexicon.lattice import build_lattice
from .text import Text

# Short sequences go through the model in groups whose arrays stay in the CPU's cache.
GROUP_SIZE = 1024
# A longer sequence than WINDOW is read in windows, each with MARGIN more on either side.
WINDOW, MARGIN = 4096, 256
MIN_CANDIDATE_SCORE = 0.01


class Scored(NamedTuple):
    mentions: np.ndarray  # (n_mentions, 3): start, end and label, sorted
    scores: np.ndarray  # (n_mentions,)


class Piece(NamedTuple):
    """Sequences to read together. Mentions that start from `start` to `end` are this piece's."""

    offsets: np.ndarray
    start: int
    end: int


def cut_pieces(offsets: np.ndarray) -> Iterator[Piece]:
    i = 0
    while i < len(offsets) - 1:
        start, end = offsets[i], offsets[i + 1]
        following = max(i + 1, int(offsets.searchsorted(start + GROUP_SIZE, "right")) - 1)
        if end - start <= WINDOW:
            yield Piece(offsets[i : following + 1], start, offsets[following])
        else:
            for core in range(start, end, WINDOW):
                window = np.array([max(start, core - MARGIN), min(end, core + WINDOW + MARGIN)])
                yield Piece(window, core, min(end, core + WINDOW))
        i = following


def decode(
    model: TaggerModel, text: Text, edits: Edits, temperature: float, *, with_candidates: bool
) -> tuple[Scored, Scored]:
    """Return the mentions of the best path, and the candidates if they are asked for.

    The temperature changes the scores only, never the path.
    """
    lexicon = get_lexicon(model)
    best: list[Scored] = []
    candidates: list[Scored] = []
    reached = 0
    for piece in cut_pieces(text.offsets):
        first, last = piece.offsets[0], piece.offsets[-1]
        offsets = piece.offsets - first
        lattice = build_lattice(lexicon, text.codes[first:last], offsets, edits)
        scores, transitions = model.predict(lattice)
        mask = mask_from_roles(text.roles[first:last], scores.shape[1])
        mentions = read_tags(viterbi(scores, transitions, mask, offsets))
        # A mention from the window before may reach into this one.
        mentions = _starting_in(mentions, max(piece.start, reached) - first, piece.end - first)
        if not len(mentions) and not with_candidates:
            continue
        posterior = get_posterior(scores / temperature, transitions / temperature, mask, offsets)
        shift = np.array([first, first, 0])
        if len(mentions):
            best.append(Scored(mentions + shift, score_mentions(posterior, mentions)))
            reached = first + mentions[-1, 1]
        if with_candidates:
            found = find_candidates(posterior, MIN_CANDIDATE_SCORE)
            found = _starting_in(found, piece.start - first, piece.end - first)
            candidates.append(Scored(found + shift, score_mentions(posterior, found)))
    return _join(best), _join(candidates)


def _starting_in(mentions: np.ndarray, start: int, end: int) -> np.ndarray:
    low, high = mentions[:, 0].searchsorted((start, end))
    return mentions[low:high]


def _join(parts: list[Scored]) -> Scored:
    if not parts:
        return Scored(np.zeros((0, 3), np.int64), np.zeros(0))
    return parts[0] if len(parts) == 1 else Scored(*map(np.concatenate, zip(*parts, strict=True)))
