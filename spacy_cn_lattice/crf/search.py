"""From the scores of paths to scored mentions. `chain` describes the arrays.

The probability of a mention is that of all the paths that contain exactly it.
"""

import numpy as np

from ..kernels.compiled import vector_helper, vector_kernel
from ..types import NO_MENTIONS, MentionArrays
from .chain import (
    HELD,
    LEFT,
    OWN,
    RIGHT,
    Potentials,
    check_shapes,
    lay,
    make_room,
    prepare_moves,
    run_viterbi,
    sweep,
)
from .scheme import OUTSIDE, B, E, M, S, get_masks_by_role


def search_paths(
    potentials: Potentials,
    roles: np.ndarray,
    offsets: np.ndarray,
    temperature: float,
    min_score: float | None,
    *,
    wants_best: bool = True,
) -> tuple[MentionArrays, MentionArrays]:
    """Return the mentions of the best path, and given a `min_score`, all that reach it.

    The temperature changes the scores only, never the path.
    """
    (scores, transitions), n_chars = potentials, len(roles)
    n_tags = scores.shape[1] // 4 * 4 + 1
    check_shapes(potentials, (n_chars, n_tags), offsets)
    arguments: tuple = (
        np.ascontiguousarray(scores, np.float32),
        np.ascontiguousarray(transitions, np.float64),
        get_masks_by_role(n_tags),
        np.ascontiguousarray(roles, np.uint8),
        offsets,
        *prepare_moves(transitions, temperature),
        (float(temperature), np.inf if min_score is None else float(min_score), wants_best),
    )
    end = n_chars if min_score is None else 2 * n_chars
    while True:
        rows, found = np.empty((end, 3), np.int64), np.empty(end)
        start, end = _search(*arguments, rows, found)  # type: ignore[call-arg]
        if end <= len(rows):
            break
    best = MentionArrays(rows[start:n_chars], found[start:n_chars])
    if end == n_chars:
        return best, NO_MENTIONS
    order = n_chars + np.lexsort(rows[n_chars:end].T[::-1])
    return best, MentionArrays(rows[order], found[order])


@vector_kernel
def _search(
    scores: np.ndarray,
    transitions: np.ndarray,
    masks: np.ndarray,
    roles: np.ndarray,
    offsets: np.ndarray,
    places: np.ndarray,
    moves: np.ndarray,
    weights: np.ndarray,
    settings: tuple[float, float, bool],
    rows: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Fill the last two arrays from `n_chars`: backward with the best mentions, and onward with
    the candidates, as far as they fit. Return where the first start and the others end.
    """
    temperature, min_score, wants_best = settings
    room, low, high = make_room(offsets, moves), len(scores), len(scores)
    for sequence in range(len(offsets) - 2, -1, -1):
        first, length, last = offsets[sequence], offsets[sequence + 1] - offsets[sequence], low
        lay(scores[first : first + length], masks, roles[first:], places, room)
        if wants_best:
            run_viterbi(room, length, moves)
            low = _trace(room[HELD], first, length, transitions, places, rows, low)
        if low < last or min_score <= 1:
            sweep(room, length, temperature, weights)
        for k in range(low, last):
            found[k] = _score(room, weights, rows[k, 0] - first, rows[k, 1] - first, rows[k, 2])
        for label in range(len(places) >> 2 if min_score <= 1 else 0):
            high = _list_likely(room, weights, first, length, label, min_score, rows, found, high)
    return low, high


@vector_helper
def _trace(
    best: np.ndarray,
    first: int,
    length: int,
    transitions: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
    low: int,
) -> int:
    """Finding each predecessor again, on the best path only, is cheaper than storing them all."""
    following, end = len(places), length
    for i in range(length - 1, -1, -1):
        top, chosen = -np.inf, OUTSIDE
        for tag in range(len(places)):
            value = best[i, places[tag]] + transitions[tag, following]
            if value > top:
                top, chosen = value, tag
        following, position = chosen, (chosen - 1) & 3
        if position >= E:
            end = i + 1
        if chosen != OUTSIDE and (position == B or position == S):  # noqa: SIM109
            low -= 1
            rows[low, 0], rows[low, 1], rows[low, 2] = first + i, first + end, (chosen - 1) >> 2
    return low


@vector_helper
def _extend(
    room: np.ndarray, weights: np.ndarray, mass: float, start: int, i: int, label: int
) -> tuple[float, float, float]:
    """Take the mass that reaches character `i` within a mention from `start`. Return the chance
    that the mention ends there, the chance that it goes on, and the mass that it then carries.
    """
    run, is_first = room.shape[2] >> 2, i == start
    ending, going = (S if is_first else E) * run + label, (B if is_first else M) * run + label
    if is_first:
        to_end, to_go_on = room[LEFT, i, ending], room[LEFT, i, going]
    else:
        move = weights[0, weights.shape[1] - (3 if i == start + 1 else 2)]
        to_end, to_go_on = mass * move[run + label], mass * move[label]
    ends = min(to_end * room[RIGHT, i, ending], 1.0)
    return ends, to_go_on * room[RIGHT, i, going], to_go_on * room[OWN, i, going]


@vector_helper
def _score(room: np.ndarray, weights: np.ndarray, start: int, end: int, label: int) -> float:
    ends = mass = 0.0
    for i in range(start, end):
        ends, _, mass = _extend(room, weights, mass, start, i, label)
    return ends


@vector_helper
def _list_likely(
    room: np.ndarray,
    weights: np.ndarray,
    first: int,
    length: int,
    label: int,
    min_score: float,
    rows: np.ndarray,
    found: np.ndarray,
    high: int,
) -> int:
    for start in range(length):
        mass = 0.0
        for i in range(start, length):
            ends, goes_on, mass = _extend(room, weights, mass, start, i, label)
            if ends >= min_score:
                if high < len(rows):
                    rows[high, 0], rows[high, 1] = first + start, first + i + 1
                    rows[high, 2], found[high] = label, ends
                high += 1
            # No mention is likelier than its beginning.
            if goes_on < min_score:
                break
    return high
