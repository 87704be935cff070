"""Losses under partial gold: log Z over what is legal, minus log Z over what the gold allows.

`legal` and `gold` are (n_chars, n_tags) masks of the allowed tags. `chain` describes the rest.
"""

import numpy as np

from ..kernels.compiled import lean_kernel
from ..kernels.simd import LANES, allocate, load, store
from .chain import (
    HELD,
    LEFT,
    OWN,
    RIGHT,
    Potentials,
    check_shapes,
    find_reach,
    lay_out_moves,
    make_room,
    sweep,
)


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
    laid, n_tags = lay_out_moves(transitions), mask.shape[1]
    room, live = make_room(offsets, laid)
    # Nearly every tag is live here, so it pays to align the vectors.
    room, weights, sums = (allocate(x.shape, np.float64) for x in (room, laid, laid[LEFT]))
    weights[:], sums[:], tags = np.exp(laid), 0, np.empty(mask.shape)
    log_z = _expect(np.ascontiguousarray(scores), mask, offsets, weights, room, live, tags, sums)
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
    d_scores = np.empty(every[1].shape, dtype)
    _subtract_shares(every[1].reshape(-1), allowed[1].reshape(-1), d_scores.reshape(-1))
    return float(every[0] - allowed[0]), Potentials(d_scores, every[2] - allowed[2])


@lean_kernel
def _subtract_shares(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    # Left in, the tiniest would become subnormal numbers, which some CPUs multiply very slowly.
    for i in range(len(out)):
        out[i] = 0.0 if abs(a[i] - b[i]) < 1e-20 else a[i] - b[i]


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
                low, high = find_reach(before, LEFT, room.shape[2])
                for j in range(low, high, LANES):
                    added = load(room, (i, RIGHT), j) * mass
                    store(moves, before, j, load(moves, before, j) + added)
    return log_z
