"""Losses under partial gold: log Z over what is legal, minus log Z over what the gold allows.

`legal` and `gold` are (n_chars, n_tags) masks of the allowed tags. `chain` describes the rest.
"""

import numpy as np

from ..kernels.compiled import vector_kernel
from .chain import HELD, LEFT, RIGHT, Potentials, check_shapes, lay, make_room, prepare_moves, sweep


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
    places, _, weights = prepare_moves(transitions)
    tags, moves = np.empty(mask.shape), np.zeros(transitions.shape)
    which = np.arange(len(mask))
    log_z = _expect(
        np.ascontiguousarray(scores), mask, which, offsets, places, weights, tags, moves
    )
    moves *= np.exp(transitions)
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


@vector_kernel
def _expect(
    scores: np.ndarray,
    mask: np.ndarray,
    which: np.ndarray,
    offsets: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    tags: np.ndarray,
    moves: np.ndarray,
) -> float:
    """`moves` gets the expected transitions between characters, over their own weights."""
    room, shares, log_z = make_room(offsets, weights), np.empty(len(places)), 0.0
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        lay(scores[start:end], mask, which[start:], places, room)
        log_z += sweep(room, end - start, 1.0, weights)
        for i in range(end - start):
            for tag in range(len(places)):
                shares[tag] = room[RIGHT, i, places[tag]]
                tags[start + i, tag] = room[LEFT, i, places[tag]] * shares[tag]
            for before in range(len(places) if i else 0):
                mass = room[HELD, i - 1, places[before]]
                if mass > 0:
                    for tag in range(len(places)):
                        moves[before, tag] += mass * shares[tag]
    return log_z
