"""A batch of text with every word that covers its characters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.compiled import lean_kernel, vector_helper
from .dictionaries import MAX_WORD_LENGTH
from .edits import EditMatch, Edits
from .segmenter import SPACE
from .table import Lexicon
from .trie import Matches

# The id of an added word that the lexicon lacks.
NEW_WORD = -1
_NO_EDGES = np.zeros(0, bool)
_NO_MATCHES = Matches(*np.zeros((3, 0), np.int64))


class Words(NamedTuple):
    """A segmenter's words. Whitespace is in none."""

    starts: np.ndarray
    ends: np.ndarray
    offsets: np.ndarray  # where each sequence that has any words starts among them


class Lattice(NamedTuple):
    lexicon: Lexicon
    codes: np.ndarray  # (n_chars,) normalised code points
    offsets: np.ndarray  # (n_sequences + 1,)
    matches: Matches
    raw: np.ndarray  # (n_chars,) the code points as they were written
    edges: np.ndarray  # (n_chars + 1,) true where a segmenter's words meet; empty with no segmenter
    added: Sequence[EditMatch] = ()  # the matches that are added words
    names: Matches = _NO_MATCHES  # those of the lexicon's typed names

    def with_edits(self, edited: Sequence[EditMatch]) -> "Lattice":
        if not edited:
            return self
        keys = _get_keys(*self.matches[:2])
        starts, ends = _get_bounds(edited)
        hides = np.array([match.edit.hides for match in edited])
        edited_keys = _get_keys(starts, ends)
        new = Matches(starts, ends, np.full(len(starts), NEW_WORD))
        merged = Matches(*map(np.concatenate, zip(self.matches, new, strict=True)))
        # Of two equal keys this keeps the first, which is the lexicon's.
        keys, order = np.unique(np.concatenate([keys, edited_keys]), return_index=True)
        matches = merged.select(np.delete(order, keys.searchsorted(edited_keys[hides])))
        added, names = [match for match in edited if not match.edit.hides], self.names
        if hides.any():
            names = names.select(~np.isin(_get_keys(*names[:2]), edited_keys[hides]))
        return self._replace(matches=matches, added=added, names=names)

    def get_vectors(self) -> np.ndarray:
        """Return each match's pretrained vector, or zeros where it has none."""
        vectors = self.lexicon.vectors[self.lexicon.vector_rows[self.matches.words]]
        if given := [match for match in self.added if match.edit.vector is not None]:
            rows = _get_keys(*self.matches[:2]).searchsorted(_get_keys(*_get_bounds(given)))
            vectors[rows] = [match.edit.vector for match in given]
        return vectors

    def get_words(self) -> Words:
        bounds = self.edges.nonzero()[0]
        is_word = self.codes[bounds[:-1]] != SPACE
        starts, ends = bounds[:-1][is_word], bounds[1:][is_word]
        return Words(starts, ends, np.unique(starts.searchsorted(self.offsets)))

    def get_word_vectors(self, words: Words) -> np.ndarray:
        """Return each word's pretrained vector, or zeros where it has none."""
        ends = np.zeros(len(self.codes), np.int64)
        ends[words.starts] = words.ends
        found = self.matches.select(ends[self.matches.starts] == self.matches.ends)
        ids = np.full(len(words.starts), NEW_WORD)
        ids[words.starts.searchsorted(found.starts)] = found.words
        return self.lexicon.vectors[self.lexicon.vector_rows[ids]]


def build_lattice(
    lexicon: Lexicon, raw: np.ndarray, offsets: np.ndarray, edits: Edits | None = None
) -> Lattice:
    codes = lexicon.normalizer(raw)
    edges = lexicon.segment(codes, offsets) if lexicon.segment else _NO_EDGES
    matches = lexicon.trie.match(codes, offsets)
    names = lexicon.name_trie.match(codes, offsets) if lexicon.names else _NO_MATCHES
    lattice = Lattice(lexicon, codes, offsets, matches, raw, edges, names=names)
    return lattice.with_edits(edits.match(codes, offsets)) if edits else lattice


def list_chars(lexicon: Lexicon, raw: np.ndarray) -> Lattice:
    """Return a lattice of lone characters, with no words."""
    codes, offsets = lexicon.normalizer(raw), np.arange(len(raw) + 1)
    return Lattice(lexicon, codes, offsets, _NO_MATCHES, raw, np.ones(len(offsets), bool))


def _get_bounds(matches: Sequence[EditMatch]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([match.start for match in matches]), np.array([match.end for match in matches])


def _get_keys(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return numbers that sort as (start, end) does."""
    return starts * MAX_WORD_LENGTH + ends


def count_words(lattice: Lattice) -> np.ndarray:
    """Count each word of the lexicon, except where it lies inside a longer match."""
    starts, ends, words = lattice.matches
    is_longest = np.diff(starts, append=-1) != 0
    ends, words = ends[is_longest], words[is_longest]
    reaches_further = np.diff(np.maximum.accumulate(ends), prepend=0) > 0
    return np.bincount(words[reaches_further], minlength=len(lattice.lexicon.tags))


@vector_helper
def find_place(i: int, start: int, end: int) -> int:
    """Tell whether a character begins, continues, ends or is its word, as 0 to 3."""
    return 2 * (i == end - 1) + ((i == start) == (i == end - 1))


@lean_kernel
def mark_sets(starts: np.ndarray, ends: np.ndarray, kinds: np.ndarray, flags: np.ndarray) -> None:
    """Set `flags[char, 4 * kind + place]` for each match's characters."""
    for match in range(len(starts)):
        if not (0 <= 4 * kinds[match] <= flags.shape[1] - 4 and ends[match] <= len(flags)):
            raise IndexError("A match lies outside the flags.")
        for i in range(starts[match], ends[match]):
            flags[i, 4 * kinds[match] + find_place(i, starts[match], ends[match])] = 1


@vector_helper
def mark_best_path(
    starts: np.ndarray,
    ends: np.ndarray,
    costs: np.ndarray,
    skip_cost: float,
    n_chars: int,
    totals: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Flag the cheapest segmentation's matches. Sums are exact, so no sequence affects another.

    `totals` is room for a float64 at each offset.
    """
    match, totals[n_chars] = len(starts) - 1, 0
    for i in range(n_chars - 1, -1, -1):
        totals[i] = totals[i + 1] + skip_cost
        while match >= 0 and starts[match] == i:
            total = totals[ends[match]] + costs[match]
            flags[match] = total < totals[i]
            totals[i], match = min(total, totals[i]), match - 1
    # Of the flagged matches that start together, the first is the cheapest.
    reached = 0
    for match in range(len(starts)):
        flags[match] &= starts[match] >= reached
        reached = ends[match] if flags[match] else reached
