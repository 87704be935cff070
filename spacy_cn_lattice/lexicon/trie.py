"""A trie that finds every word in a batch of code points.

It is one open-addressed hash table of (parent, character, word) rows, and a node is its row's
index. Unlike the library matchers, it builds 600,000 words in a small part of the time that loading
may take, and returns arrays, not a Python object per match.

An edge's place follows from the characters that lead to it, and not from its parent's row, so that
it can be fetched from memory well before it is needed.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.compiled import lean_kernel, vector_helper
from ..kernels.simd import prefetch
from .normalize import encode

SEPARATOR = "\n"
_SEPARATOR = ord(SEPARATOR)
_EMPTY, _ROOT = -1, -2
_PARENT, _CHAR, _WORD = range(3)
_AHEAD = 32  # characters


class Matches(NamedTuple):
    """Sorted by start, then by end."""

    starts: np.ndarray
    ends: np.ndarray
    words: np.ndarray

    def select(self, index: np.ndarray) -> "Matches":
        return Matches(self.starts[index], self.ends[index], self.words[index])

    def list_bounds(self) -> list[tuple[int, int]]:
        return list(zip(self.starts.tolist(), self.ends.tolist(), strict=True))


class Trie(NamedTuple):
    """Never changed once built, so any thread may read it."""

    table: np.ndarray

    @classmethod
    def build(cls, words: str) -> "Trie":
        """Index words that each end with SEPARATOR; a word's id is its place among them."""
        codes = encode(words)
        n_rows = int(_count_nodes(codes) * 1.7) + 16
        table = np.full((n_rows, 3), _EMPTY, np.int32)
        _insert(table, codes)
        return cls(table)

    def match(self, codes: np.ndarray, offsets: np.ndarray) -> Matches:
        """Find the words that lie within a sequence."""
        capacity = 3 * len(codes)
        while True:
            found = np.empty((3, capacity), np.int64)
            n_found = _match(self.table, codes, offsets, found)
            if n_found <= capacity:
                return Matches(found[0, :n_found], found[1, :n_found], found[2, :n_found])
            capacity = n_found


@vector_helper
def mix_hash(prefix: int, char: int) -> int:
    return (prefix + char + 1) * 0x2545F4914F6CDD1D


@vector_helper
def place_hash(prefix: int, n_rows: int) -> int:
    return ((prefix >> 33) & 0x7FFFFFFF) * n_rows >> 31


@vector_helper
def _find_row(table: np.ndarray, prefix: int, parent: int, char: int) -> int:
    """Return the row that holds this edge, or the empty one where it belongs."""
    row = place_hash(prefix, len(table))
    while table[row, _PARENT] != _EMPTY:
        if table[row, _PARENT] == parent and table[row, _CHAR] == char:
            break
        row = row + 1 if row + 1 < len(table) else 0
    return row


@lean_kernel
def _count_nodes(codes: np.ndarray) -> int:
    """Count the characters beyond each word's common prefix with the word before it.

    That is the number of nodes if the words are sorted, and more than it otherwise.
    """
    n_nodes = previous = start = 0
    is_shared = False
    for i in range(len(codes)):
        if codes[i] == _SEPARATOR:
            previous, start, is_shared = start, i + 1, True
        elif not (is_shared and codes[previous + i - start] == codes[i]):
            is_shared = False
            n_nodes += 1
    return n_nodes


@lean_kernel
def _insert(table: np.ndarray, codes: np.ndarray) -> None:
    word, node, prefix, coming = 0, _ROOT, 0, 0
    for i in range(len(codes)):
        char = codes[i + _AHEAD] if i + _AHEAD < len(codes) else _SEPARATOR
        coming = 0 if char == _SEPARATOR else mix_hash(coming, char)
        prefetch(table, (place_hash(coming, len(table)), 0))
        char = codes[i]
        if char == _SEPARATOR:
            if node != _ROOT:
                table[node, _WORD] = word
            word, node, prefix = word + 1, _ROOT, 0
            continue
        prefix = mix_hash(prefix, char)
        row = _find_row(table, prefix, node, char)
        if table[row, _PARENT] == _EMPTY:
            table[row, _PARENT], table[row, _CHAR] = node, char
        node = row


@lean_kernel
def _match(table: np.ndarray, codes: np.ndarray, offsets: np.ndarray, found: np.ndarray) -> int:
    """Fill `found` as far as it goes, and return the number of matches."""
    n = fetched = 0
    for sequence in range(len(offsets) - 1):
        stop = offsets[sequence + 1]
        for start in range(offsets[sequence], stop):
            while fetched < min(start + _AHEAD, len(codes) - 2):
                prefix = 0
                for i in range(3):
                    prefix = mix_hash(prefix, codes[fetched + i])
                    prefetch(table, (place_hash(prefix, len(table)), 0))
                fetched += 1
            node, prefix = _ROOT, 0
            for i in range(start, stop):
                prefix = mix_hash(prefix, codes[i])
                node = _find_row(table, prefix, node, codes[i])
                if table[node, _PARENT] == _EMPTY:
                    break
                if table[node, _WORD] != _EMPTY:
                    if n < found.shape[1]:
                        found[0, n], found[1, n], found[2, n] = start, i + 1, table[node, _WORD]
                    n += 1
    return n
