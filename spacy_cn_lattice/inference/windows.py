"""Cutting a batch into pieces of a bounded size, so that time and memory are linear in it."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# A window is read with at least this many more characters on either side.
MARGIN = 256
# The integer engine pairs characters by their places, so those stay the same modulo this.
_ALIGNMENT = 64


class Piece(NamedTuple):
    """Sequences to read together. Mentions that start from `start` to `end` are this piece's."""

    offsets: np.ndarray
    start: int
    end: int


def cut_pieces(offsets: np.ndarray, group_size: int, window: int) -> Iterator[Piece]:
    """Group short sequences, and cut each that is longer than the window."""
    i, edges = 0, offsets.tolist()
    while i < len(edges) - 1:
        start, end, following = edges[i], edges[i + 1], i + 1
        if end - start > window:
            for core in range(start, end, window):
                first = start + max(core - MARGIN - start, 0) // _ALIGNMENT * _ALIGNMENT
                bounds = np.array([first, min(end, core + window + MARGIN)])
                yield Piece(bounds, core, min(end, core + window))
        else:
            for edge in edges[i + 2 : bisect_right(edges, start + group_size)]:
                if edge - edges[following] > window:
                    break
                following += 1
            yield Piece(offsets[i : following + 1], start, edges[following])
        i = following
