"""Cutting a batch into pieces of a bounded size, so that time and memory are linear in it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# A window is read with this many more characters on either side.
MARGIN = 256


class Piece(NamedTuple):
    """Sequences to read together. Mentions that start from `start` to `end` are this piece's."""

    offsets: np.ndarray
    start: int
    end: int


def cut_pieces(offsets: np.ndarray, group_size: int, window: int) -> Iterator[Piece]:
    """Group short sequences, and cut each that is longer than the window."""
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
