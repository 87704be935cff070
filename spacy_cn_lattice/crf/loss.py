"""Losses under partial gold: log Z over what is legal, minus log Z over what the gold allows.

`legal` and `gold` are (n_chars, n_tags) masks of the allowed tags. `chain` describes the rest.
"""

import numpy as np

from ..kernels.compiled import lean_kernel
from ..kernels.simd import LANES, load, store
from .chain import HELD, LEFT, OWN, RIGHT, Potentials, check_shapes, lay_out_moves, make_room, sweep


def get_path_loss(
    potentials: Potentials, legal: np.ndarray, gold: np.ndarray, offsets: np.ndarray
) -> tuple[float, Potentials]:
    """Return the CRF's loss and its gradient."""
    every, allowed = (sum_paths(potentials, mask, offsets) for mask in (legal, gold))
    return _subtract(every, allowed, potentials.scores.dtype)


def get_tag_loss(
    potentials: Potentials, legal: np.ndarray, gold: np.ndarray, offsets: np.ndarray
) -> tuple[float, Potentials]:
    """Return the loss of a softmax at each character, and its gradient."""
    check_shapes(potentials, legal.shape, offsets)
    every, allowed = (_sum_tags(potentials, mask) for mask in (legal, gold))
    return _subtract(every, allowed, potentials.scores.dtype)


def sum_paths(potentials: Potentials, mask: np.ndarray, offsets: np.ndarray) -> tuple:
    """Return log Z and its gradient: how often each tag, and each transition, is expected."""
    check_shapes(potentials, mask.shape, offsets)
    scores, transitions = potentials
    weights, n_tags = np.exp(lay_out_moves(transitions)), mask.shape[1]
    tags, sums, room = (
        np.empty(mask.shape),
        np.zeros_like(weights[LEFT]),
        make_room(offsets, weights),
    )
    log_z = _expect(np.ascontiguousarray(scores), mask, offsets, weights, *room, tags, sums)
    moves = np.empty(transitions.shape)
    moves[:, :-1], moves[-1, -1] = (sums * weights[LEFT])[:, :n_tags], 0
    moves[-1, :-1], moves[:-1, -1] = tags[offsets[:-1]].sum(0), tags[offsets[1:] - 1].sum(0)
    return log_z, tags, moves


def _sum_tags(potentials: Potentials, mask: np.ndarray) -> tuple:
    scores = np.where(mask, potentials.scores, -np.inf).astype(np.float64)
    tops = scores.max(axis=1, keepdims=True)
    weights = np.exp(scores - tops)
    totals = weights.sum(axis=1, keepdims=True)
    return (tops + np.log(totals)).sum(), weights / totals, np.zeros_like(potentials.transitions)


def _subtract(every: tuple, allowed: tuple, dtype: np.dtype) -> tuple[float, Potentials]:
    loss, d_scores, d_transitions = (a - b for a, b in zip(every, allowed, strict=True))
    # Left in, the tiniest would become subnormal numbers, which some CPUs multiply very slowly.
    d_scores[np.abs(d_scores) < 1e-20] = 0
    return float(loss), Potentials(d_scores.astype(dtype), d_transitions)


@lean_kernel
def _expect(
    scores: np.ndarray,
    mask: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    room: np.ndarray,
    live: np.ndarray,
    tags: np.ndarray,
    moves: np.ndarray,
) -> float:
    """`moves` gets the expected transitions between characters, over their own weights."""
    n_tags, log_z = scores.shape[1], 0.0
    for sequence in range(len(offsets) - 1):
        first, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        for i in range(length):
            n = 0
            for tag in range(n_tags):
                live[i, n + 1] = tag
                n += mask[first + i, tag]
            live[i, 0] = n
        log_z += sweep(scores, (first, 0, length, n_tags, n_tags), 1.0, weights, room, live)
        for i in range(length):
            for tag in range(n_tags):
                room[i, RIGHT, tag] *= room[i, OWN, tag]
                tags[first + i, tag] = room[i, LEFT, tag] * room[i, RIGHT, tag]
            for k in range(live[i - 1, 0] if i else 0):
                before = live[i - 1, k + 1]
                mass = room[i - 1, HELD, before]
                for j in range(0, room.shape[2], LANES):
                    store(
                        moves, before, j, load(moves, before, j) + load(room, (i, RIGHT), j) * mass
                    )
    return log_z
