"""From the scores of paths to scored mentions. `chain` describes the arrays.

The probability of a mention is that of all the paths that contain exactly it.

A screen goes first, at a cost that is linear in the labels. It leaves a tag live only if the best
path through it comes near the best of all. Most characters are then left with O alone, and only the
stretches between those are searched.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from ..kernels.compiled import lean_kernel, vector_helper
from ..kernels.simd import larger
from ..types import NO_MENTIONS, MentionArrays
from .chain import (
    HELD,
    LEFT,
    OWN,
    RIGHT,
    Potentials,
    Stretch,
    advance,
    check_shapes,
    lay_out_moves,
    make_room,
    sweep,
)
from .scheme import OUTSIDE, B, E, M, S, get_masks_by_role


class Transitions:
    """A head's transitions, made ready for any number of searches.

    reach: a tag is dropped where its best path is `e ** reach` times less likely than the best.
    """

    def __init__(self, transitions: np.ndarray, reach: float = math.inf) -> None:
        self.shape, self.reach = transitions.shape, reach
        self.moves = lay_out_moves(transitions)
        shares, self._error = _share_out(self.moves)
        self.biases = np.where(get_masks_by_role(len(shares)), shares, -np.inf)
        self._weighed = 1.0, np.exp(self.moves)

    def weigh(self, temperature: float) -> np.ndarray:
        weighed = self._weighed
        if weighed[0] != temperature:
            weighed = self._weighed = temperature, np.exp(self.moves / temperature)
        return weighed[1]

    def get_margin(self, temperature: float) -> float:
        return max(self.reach * max(temperature, 1.0), 4 * self._error)


def _share_out(moves: np.ndarray) -> tuple[np.ndarray, float]:
    """Return scores for the tags that stand in for the moves, and the most that they are off by.

    They are exact for a mention between two O's, unless it has two characters.
    """
    n_tags = moves.shape[1] - 1
    # A move is split into a part for the tag that it leaves, and one for the tag that it reaches.
    tags = np.arange(n_tags)
    places, middles = (tags - 1) % 4, np.maximum(tags - (tags - 1) % 4 + M, 0)
    after, before = (np.where(np.isin(places, x), middles, OUTSIDE) for x in ((B, M), (M, E)))
    with np.errstate(invalid="ignore"):
        leaving = moves[LEFT, tags, after]
        reaching = moves[LEFT, before, tags] - moves[LEFT, before, before]
        errors = moves[LEFT, :, :n_tags] - np.append(leaving, 0)[:, None] - reaching
        errors = np.append(errors, moves[RIGHT, -1, :n_tags] - leaving)
    if not np.isfinite(shares := leaving + reaching).all():
        return np.zeros(n_tags), math.inf
    return shares, float(np.abs(errors[np.isfinite(errors)]).max(initial=0))


@lru_cache(maxsize=16)
def _prepare(transitions: bytes, shape: tuple[int, ...]) -> Transitions:
    return Transitions(np.frombuffer(transitions).reshape(shape))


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

    The transitions may be `Transitions`. The temperature changes the scores only, never the path.
    """
    (scores, given), n_chars = potentials, len(roles)
    check_shapes(potentials, (n_chars, scores.shape[1] // 4 * 4 + 1), offsets)
    ready: Any = given
    if not isinstance(ready, Transitions):
        ready = _prepare(np.asarray(given, np.float64).tobytes(), given.shape)
    least = math.inf if min_score is None else float(min_score)
    arguments: tuple = (
        np.ascontiguousarray(scores, np.float32),
        np.ascontiguousarray(roles, np.uint8),
        offsets,
        ready.biases,
        ready.moves,
        ready.weigh(temperature),
        *make_room(offsets, ready.moves),
        (float(temperature), ready.get_margin(temperature), least, wants_best),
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


@lean_kernel
def _search(
    scores: np.ndarray,
    roles: np.ndarray,
    offsets: np.ndarray,
    biases: np.ndarray,
    moves: np.ndarray,
    weights: np.ndarray,
    room: np.ndarray,
    live: np.ndarray,
    settings: tuple[float, float, float, bool],
    rows: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Fill the last two arrays from `n_chars`: backward with the best mentions, and onward with
    the candidates, as far as they fit. Return where the first start and the others end.
    """
    temperature, margin, min_score, wants_best = settings
    n_tags, top, bottom = scores.shape[1], len(scores), len(scores)
    for sequence in range(len(offsets) - 2, -1, -1):
        first = offsets[sequence]
        length = high = offsets[sequence + 1] - first
        _screen(scores, roles, first, length, biases, margin, room, live)
        for low in range(length, -1, -1):
            if low and (live[low - 1, 0] > 1 or live[low - 1, 1] != OUTSIDE):
                continue
            edges = OUTSIDE if low else n_tags, OUTSIDE if high < length else n_tags
            stretch, last = (first, low, high, edges[0], edges[1]), top
            if low < high and wants_best:
                top = _find_best(scores, stretch, moves, room, live, rows, top)
            if top < last or (low < high and min_score <= 1):
                sweep(scores, stretch, temperature, weights, room, live)
            for k in range(top, last):
                start, mass = rows[k, 0] - first, 0.0
                for i in range(start, rows[k, 1] - first):
                    found[k], _, mass = _extend(room, weights, mass, start, i, rows[k, 2])
            if min_score <= 1:
                bottom = _list_likely(room, weights, stretch, min_score, rows, found, bottom)
            high = low - 1
    return top, bottom


@vector_helper
def _screen(
    scores: np.ndarray,
    roles: np.ndarray,
    first: int,
    length: int,
    biases: np.ndarray,
    margin: float,
    room: np.ndarray,
    live: np.ndarray,
) -> None:
    """List the live tags, by Viterbi from both sides, with `biases` in place of the moves."""
    n_labels, closed = scores.shape[1] >> 2, 0.0
    # LEFT holds the best score before each character: by the label that is open, and then of none.
    # One row of RIGHT holds the best score after the character in hand, by the label that goes on.
    for label in range(n_labels):
        room[0, LEFT, label] = room[0, RIGHT, label] = -np.inf
    for i in range(length):
        own, bias, before = scores[first + i], biases[roles[first + i]], closed
        room[i, LEFT, n_labels], closed = before, before + own[OUTSIDE] + bias[OUTSIDE]
        for label in range(n_labels):
            b, m, e, s = _read_label(own, bias, label)
            opened = room[i, LEFT, label]
            room[i + 1, LEFT, label] = larger(before + b, opened + m)
            closed = larger(closed, larger(before + s, opened + e))
    bound, closed = closed - margin, 0.0
    for i in range(length - 1, -1, -1):
        own, bias, after = scores[first + i], biases[roles[first + i]], closed
        before, closed = room[i, LEFT, n_labels], after + own[OUTSIDE] + bias[OUTSIDE]
        n, live[i, 1] = int(before + closed > bound), OUTSIDE
        for label in range(n_labels):
            b, m, e, s = _read_label(own, bias, label)
            opened, going = room[i, LEFT, label], room[0, RIGHT, label]
            b, m, e, s = b + going, m + going, e + after, s + after
            opening, going = larger(b, s), larger(m, e)
            room[0, RIGHT, label], closed = going, larger(closed, opening)
            if larger(before + opening, opened + going) > bound:
                bests = before + b, opened + m, opened + e, before + s
                for place in range(4):
                    live[i, n + 1] = 1 + 4 * label + place
                    n += bests[place] > bound
        if not n:
            n, live[i, 1] = 1, OUTSIDE
        live[i, 0] = n


@vector_helper
def _read_label(own: np.ndarray, bias: np.ndarray, label: int) -> tuple[float, ...]:
    b, m, e, s = 4 * label + 1 + B, 4 * label + 1 + M, 4 * label + 1 + E, 4 * label + 1 + S
    return own[b] + bias[b], own[m] + bias[m], own[e] + bias[e], own[s] + bias[s]


@vector_helper
def _find_best(
    scores: np.ndarray,
    stretch: Stretch,
    moves: np.ndarray,
    room: np.ndarray,
    live: np.ndarray,
    rows: np.ndarray,
    top: int,
) -> int:
    """Finding each predecessor again, on the best path only, is cheaper than storing them all."""
    first, low, high, before, following = stretch
    for i in range(low, high):
        advance(room, live, moves, LEFT, i, before if i == low else -1, True)
        for k in range(live[i, 0]):
            tag = live[i, k + 1]
            room[i, HELD, tag] = room[i, LEFT, tag] + scores[first + i, tag]
    end = high
    for i in range(high - 1, low - 1, -1):
        best, chosen = -np.inf, OUTSIDE
        for k in range(live[i, 0]):
            tag = live[i, k + 1]
            value = room[i, HELD, tag] + moves[RIGHT, following, tag]
            if value > best:
                best, chosen = value, np.int64(tag)  # type: ignore[assignment]
        following, place = chosen, (chosen - 1) & 3
        if place >= E:
            end = i + 1
        if chosen != OUTSIDE and (place == B or place == S):  # noqa: SIM109
            top -= 1
            rows[top, 0], rows[top, 1], rows[top, 2] = first + i, first + end, (chosen - 1) >> 2
    return top


@vector_helper
def _extend(
    room: np.ndarray, weights: np.ndarray, mass: float, start: int, i: int, label: int
) -> tuple[float, float, float]:
    """Take the mass that reaches character `i` within a mention from `start`. Return the chance
    that the mention ends there, the chance that it goes on, and the mass that it then carries.
    """
    tag = 1 + 4 * label
    if i == start:
        ending, going = tag + S, tag + B
        to_end, to_go_on = room[i, LEFT, ending], room[i, LEFT, going]
    else:
        ending, going, before = tag + E, tag + M, tag + (B if i == start + 1 else M)
        to_end, to_go_on = mass * weights[LEFT, before, ending], mass * weights[LEFT, before, going]
    ends, mass = (
        to_end * room[i, OWN, ending] * room[i, RIGHT, ending],
        to_go_on * room[i, OWN, going],
    )
    return 1.0 if ends > 1 else ends, mass * room[i, RIGHT, going], mass


@vector_helper
def _list_likely(
    room: np.ndarray,
    weights: np.ndarray,
    stretch: Stretch,
    min_score: float,
    rows: np.ndarray,
    found: np.ndarray,
    bottom: int,
) -> int:
    first, low, high, _, _ = stretch
    for start in range(low, high):
        for label in range((weights.shape[1] - 1) >> 2):
            mass = 0.0
            for i in range(start, high):
                ends, goes_on, mass = _extend(room, weights, mass, start, i, label)
                if ends >= min_score:
                    if bottom < len(rows):
                        rows[bottom, 0], rows[bottom, 1] = first + start, first + i + 1
                        rows[bottom, 2], found[bottom] = label, ends
                    bottom += 1
                # No mention is likelier than its beginning.
                if goes_on < min_score:
                    break
    return bottom
