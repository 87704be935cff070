"""From a batch of text to scored mentions, a bounded piece at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..crf.search import NOTHING, Scored
from ..layers.tagger import get_lexicon
from ..layers.traits import Trait, get_traits
from ..layers.types import TaggerModel
from ..lexicon.edits import Edits
from ..lexicon.lattice import build_lattice
from .text import Text
from .units import fit_to_words, get_units

# Short sequences go through the model in groups: of a size that stays in the CPU's cache, or for
# torch, that spreads the cost of its calls.
GROUP_SIZE, TORCH_GROUP_SIZE = 1024, 8192
# A longer sequence than the window is read in several, each with MARGIN more on either side.
WINDOW, ATTENTION_WINDOW, MARGIN = 4096, 512, 256
MIN_CANDIDATE_SCORE = 0.01


class Piece(NamedTuple):
    """Sequences to read together. Mentions that start from `start` to `end` are this piece's."""

    offsets: np.ndarray
    start: int
    end: int


def cut_pieces(offsets: np.ndarray, traits: Trait, window: int) -> Iterator[Piece]:
    group_size = TORCH_GROUP_SIZE if Trait.TORCH in traits else GROUP_SIZE
    i = 0
    while i < len(offsets) - 1:
        start, end = offsets[i], offsets[i + 1]
        following = i + 1
        if end - start > window:
            for core in range(start, end, window):
                bounds = np.array([max(start, core - MARGIN), min(end, core + window + MARGIN)])
                yield Piece(bounds, core, min(end, core + window))
        else:
            following = max(i + 1, int(offsets.searchsorted(start + group_size, "right")) - 1)
            if offsets[following] - start > window:
                is_long = np.diff(offsets[i : following + 1]) > window
                following = i + int(is_long.argmax()) if is_long.any() else following
            yield Piece(offsets[i : following + 1], start, offsets[following])
        i = following


def decode(
    model: TaggerModel, text: Text, edits: Edits, temperature: float, *, with_candidates: bool
) -> tuple[Scored, Scored]:
    """Return the best mentions, and the candidates if they are asked for."""
    lexicon, traits = get_lexicon(model), get_traits(model)
    search = model.get_ref("head").attrs["search"]
    min_score = MIN_CANDIDATE_SCORE if with_candidates else None
    best: list[Scored] = []
    candidates: list[Scored] = []
    reached = 0
    window = ATTENTION_WINDOW if Trait.QUADRATIC in traits else WINDOW
    for piece in cut_pieces(text.offsets, traits, window):
        first, last = piece.offsets[0], piece.offsets[-1]
        lattice = build_lattice(lexicon, text.codes[first:last], piece.offsets - first, edits)
        if text.context is not None:
            lattice = lattice._replace(context=text.context.select(slice(first, last)))
        roles = text.roles[first:last]
        if Trait.FITS_WORDS in traits:
            roles = fit_to_words(lattice, roles)
        units = get_units(lattice, roles, traits)
        if not len(units.roles):
            continue
        found = search(model.predict(lattice), units.roles, units.offsets, temperature, min_score)
        # A mention from the window before may reach into this one.
        starts = (max(piece.start, reached), piece.start)
        for (mentions, scores), start, kept in zip(found, starts, (best, candidates), strict=True):
            if len(mentions):
                mentions = units.to_chars(mentions) + np.array([first, first, 0])
                low, high = mentions[:, 0].searchsorted((start, piece.end))
                if low < high:
                    kept.append(Scored(mentions[low:high], scores[low:high]))
        reached = best[-1].mentions[-1, 1] if best else 0
    return _join(best), _join(candidates)


def _join(parts: list[Scored]) -> Scored:
    if len(parts) == 1:
        return parts[0]
    return Scored(*map(np.concatenate, zip(*parts, strict=True))) if parts else NOTHING
