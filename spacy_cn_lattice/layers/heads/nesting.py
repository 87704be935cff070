"""Mentions that nest: dealing the gold out to flat layers, and choosing among what those find."""

import numpy as np

from ...kernels.compiled import kernel
from ...types import MentionArrays


def assign_layers(mentions: np.ndarray, *, from_outside: bool) -> np.ndarray:
    """Return a layer for each (start, end, label) row, such that none overlap within a layer.

    From the outside, a mention lies one layer past all that contain it. From the inside, it lies
    one past all that it contains. Of two with the same offsets, the lower label counts as outer.
    """
    order = np.lexsort((mentions[:, 2], mentions[:, 0], mentions[:, 0] - mentions[:, 1]))
    return _pile(mentions, order if from_outside else order[::-1].copy())


@kernel
def _pile(mentions: np.ndarray, order: np.ndarray) -> np.ndarray:
    heights = np.zeros(mentions[:, 1].max() if len(mentions) else 0, np.int64)
    layers = np.empty(len(mentions), np.int64)
    for k in order:
        start, end = mentions[k, 0], mentions[k, 1]
        layers[k] = heights[start:end].max()
        heights[start:end] = layers[k] + 1
    return layers


def add_up(parts: list[MentionArrays], n_labels: int) -> MentionArrays:
    """Return each mention once, sorted, with the sum of its scores."""
    rows, scores = map(np.concatenate, zip(*parts, strict=True))
    starts, ends, labels = rows.T
    keys = (starts * (ends.max(initial=0) + 1) + ends) * n_labels + labels
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return MentionArrays(rows[firsts], np.bincount(places, scores, len(firsts)))


def uncross(found: MentionArrays) -> MentionArrays:
    """Of two mentions that overlap while neither contains the other, keep the likelier."""
    if len(found.rows) < 2:
        return found
    kept = _uncross(found.rows, np.argsort(-found.scores, kind="stable"))
    return MentionArrays(found.rows[kept], found.scores[kept])


@kernel
def _uncross(rows: np.ndarray, order: np.ndarray) -> np.ndarray:
    size = rows[:, 1].max() + 1
    last_end, first_start = np.zeros(size, np.int64), np.full(size, size)
    kept = np.ones(len(rows), np.bool_)
    for k in order:
        start, end = rows[k, 0], rows[k, 1]
        for i in range(start + 1, end):
            kept[k] &= last_end[i] <= end and first_start[i] >= start
        if kept[k]:
            last_end[start] = max(last_end[start], end)
            first_start[end] = min(first_start[end], start)
    return kept
