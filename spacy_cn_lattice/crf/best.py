"""The best path's mentions and their probabilities: Viterbi and forward-backward in one kernel.

A character's tags are laid out as four runs of lanes, for B, M, E and S, with a lane for each
label. O is the S of one more label. Then a move within a mention is a product of two vectors, and
only the moves between mentions need a matrix. Read from right to left, the scheme is the same with
B and E exchanged, so one sweep serves both directions.
"""

from functools import cache, lru_cache

import numpy as np

from ..kernels.simd import (
    LANES,
    add_lanes,
    allocate,
    exp,
    keep_above,
    larger,
    load,
    splat,
    store,
    top_lane,
    vector_helper,
    vector_kernel,
    widen,
)
from ..types import MentionArrays
from .chain import FLOOR, LOG_FLOOR
from .scheme import OUTSIDE, B, E, M, S, get_masks_by_role


def find_best(
    scores: np.ndarray,
    transitions: np.ndarray,
    roles: np.ndarray,
    offsets: np.ndarray,
    temperature: float,
) -> MentionArrays:
    """`chain` describes the arrays. A move that BMES forbids is impossible whatever its score."""
    n_chars, n_tags = scores.shape
    transitions = np.ascontiguousarray(transitions, np.float64)
    places, moves, factors = _prepare_moves(transitions.tobytes(), n_tags, temperature)
    rows, probabilities = np.empty((n_chars, 3), np.int64), np.empty(n_chars)
    first = _find_best(
        np.ascontiguousarray(scores, np.float32),
        transitions,
        get_masks_by_role(n_tags),
        np.ascontiguousarray(roles, np.uint8),
        offsets,
        float(temperature),
        places,
        moves,
        factors,
        *_make_room(offsets, moves),
        rows,
        probabilities,
    )
    return MentionArrays(rows[first:], probabilities[first:])


def find_likely(
    scores: np.ndarray,
    transitions: np.ndarray,
    roles: np.ndarray,
    offsets: np.ndarray,
    min_probability: float,
) -> MentionArrays:
    """Return every mention that is as likely as `min_probability`, in the order of their starts."""
    n_chars, n_tags = scores.shape
    key = np.ascontiguousarray(transitions, np.float64).tobytes()
    places, moves, factors = _prepare_moves(key, n_tags, 1.0)
    scores, roles = np.ascontiguousarray(scores, np.float32), np.ascontiguousarray(roles, np.uint8)
    arguments = scores, get_masks_by_role(n_tags), roles, offsets, min_probability, places, factors
    room, size = _make_room(offsets, moves), n_chars
    while True:
        rows, probabilities = np.empty((size, 3), np.int64), np.empty(size)
        if (size := _find_likely(*arguments, *room, rows, probabilities)) <= len(rows):
            return MentionArrays(rows[:size], probabilities[:size])


def _make_room(offsets: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    longest, width = int((offsets[1:] - offsets[:-1]).max(initial=0)), 2 * moves.shape[2]
    laid = allocate((longest, width), np.float32)
    laid.fill(-np.inf)
    return laid, allocate((3, longest + 1, width), np.float64), np.empty(longest)


@lru_cache(maxsize=16)
def _prepare_moves(transitions: bytes, n_tags: int, temperature: float) -> tuple[np.ndarray, ...]:
    places, sources = _lay_out(n_tags)
    moves = np.append(np.frombuffer(transitions), -np.inf).take(sources)
    return places, moves, np.exp(moves / temperature)


@cache
def _lay_out(n_tags: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each tag's place in a row, and where each direction's moves lie in `transitions`.

    For n labels with O's, the first 2n rows of the moves go from each E and each S, to B and S. The
    next two go from B and from M, to M and E. The last goes from the start, to B and S.
    """
    n_labels = n_tags // 4
    tags = np.full((4, (n_labels // LANES + 1) * LANES), -1)
    tags[:, :n_labels] = np.arange(1, n_tags).reshape(-1, 4).T
    tags[S, n_labels] = OUTSIDE
    sides = []
    for first, last, steps in ((B, E, (n_tags + 1, 1)), (E, B, (1, n_tags + 1))):
        closers = tags[[last, S], : n_labels + 1].ravel()
        pairs = [(tag, tags[[first, S]].ravel()) for tag in closers]
        pairs += [(np.tile(tags[position], 2), tags[[M, last]].ravel()) for position in (first, M)]
        pairs += [(n_tags, tags[[first, S]].ravel())]
        sides.append(
            [np.where((a < 0) | (b < 0), -1, a * steps[0] + b * steps[1]) for a, b in pairs]
        )
    return tags.ravel().argsort()[-n_tags:].astype(np.uint32), np.array(sides)


@vector_kernel
def _find_best(
    scores: np.ndarray,
    transitions: np.ndarray,
    masks: np.ndarray,
    roles: np.ndarray,
    offsets: np.ndarray,
    temperature: float,
    places: np.ndarray,
    moves: np.ndarray,
    weights: np.ndarray,
    laid: np.ndarray,
    room: np.ndarray,
    scales: np.ndarray,
    rows: np.ndarray,
    probabilities: np.ndarray,
) -> int:
    """Fill the last two arrays from their ends, and return where the mentions start in them."""
    n_tags, first = len(places), len(rows)
    best = room[0]
    for sequence in range(len(offsets) - 2, -1, -1):
        start, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        _lay(scores[start : start + length], masks, roles[start:], places, laid)
        _viterbi(laid, length, moves[0], best)
        # Finding each predecessor again, on the best path only, is cheaper than storing them all.
        following, end, last = n_tags, length, first
        for i in range(length - 1, -1, -1):
            top, chosen = -np.inf, OUTSIDE
            for tag in range(n_tags):
                value = best[i, places[tag]] + transitions[tag, following]
                if value > top:
                    top, chosen = value, tag
            following, position = chosen, (chosen - 1) & 3
            if position >= E:
                end = i + 1
            if chosen != OUTSIDE and (position == B or position == S):  # noqa: SIM109
                first -= 1
                rows[first, 0], rows[first, 1], rows[first, 2] = i, end, (chosen - 1) >> 2
        if first < last:
            _sweep(laid, length, temperature, weights, room, scales)
        for k in range(first, last):
            probabilities[k] = _score(rows[k, 0], rows[k, 1], rows[k, 2], weights[0], room, scales)
            rows[k, 0] += start
            rows[k, 1] += start
    return first


@vector_kernel
def _find_likely(
    scores: np.ndarray,
    masks: np.ndarray,
    roles: np.ndarray,
    offsets: np.ndarray,
    min_probability: float,
    places: np.ndarray,
    weights: np.ndarray,
    laid: np.ndarray,
    room: np.ndarray,
    scales: np.ndarray,
    rows: np.ndarray,
    probabilities: np.ndarray,
) -> int:
    """Return the number of mentions. Those that do not fit the last two arrays are left out."""
    left, right, emit, moves = room[0], room[1], room[2], weights[0]
    run, n_found = laid.shape[1] >> 2, 0
    for sequence in range(len(offsets) - 1):
        first, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        _lay(scores[first : first + length], masks, roles[first:], places, laid)
        _sweep(laid, length, 1.0, weights, room, scales)
        for start in range(length):
            least = min_probability * _add_mass(room, start)
            for label in range(len(places) >> 2):
                b, s = B * run + label, S * run + label
                is_single = left[start, s] * emit[start, s] * right[start, s] >= least
                mass = left[start, b] * emit[start, b]
                goes_on = mass * right[start, b] >= least
                i, probability = start, 0.0
                if is_single:
                    probability = _score(start, start + 1, label, moves, room, scales)
                # No mention is likelier than its beginning, so stop once that is unlikely.
                while True:
                    if probability >= min_probability:
                        if n_found < len(rows):
                            rows[n_found, 0], rows[n_found, 1] = first + start, first + i + 1
                            rows[n_found, 2], probabilities[n_found] = label, probability
                        n_found += 1
                    if not goes_on or i + 1 == length:
                        break
                    i += 1
                    move, total = (
                        moves[len(moves) - (3 if i == start + 1 else 2)],
                        _add_mass(room, i),
                    )
                    m, e, mass = M * run + label, E * run + label, mass * scales[i - 1]
                    probability = mass * move[run + label] * emit[i, e] * right[i, e] / total
                    mass *= move[label] * emit[i, m]
                    goes_on = mass * right[i, m] >= min_probability * total
    return n_found


@vector_helper
def _lay(
    scores: np.ndarray, masks: np.ndarray, roles: np.ndarray, places: np.ndarray, laid: np.ndarray
) -> None:
    for i in range(len(scores)):
        given, mask = scores[i], masks[roles[i]]
        for tag in range(len(places)):
            laid[i, places[tag]] = given[tag] if mask[tag] else np.float32(-np.inf)


@vector_helper
def _viterbi(laid: np.ndarray, length: int, moves: np.ndarray, best: np.ndarray) -> None:
    """Give each tag of each character the score of the best path that ends there."""
    run, n = laid.shape[1] >> 2, (len(moves) - 3) >> 1
    for i in range(length):
        for j in range(0, run, LANES):
            to_m = to_e = to_b = to_s = splat(-np.inf)
            if i == 0:
                to_b, to_s = load(moves, 2 * n + 2, j), load(moves, 2 * n + 2, run + j)
            else:
                before = best[i - 1]
                for k in range(n):
                    e, s = before[E * run + k], before[S * run + k]
                    to_b = larger(to_b, larger(load(moves, k, j) + e, load(moves, n + k, j) + s))
                    from_e, from_s = load(moves, k, run + j) + e, load(moves, n + k, run + j) + s
                    to_s = larger(to_s, larger(from_e, from_s))
                b, m = load(best, i - 1, B * run + j), load(best, i - 1, M * run + j)
                to_m = larger(b + load(moves, 2 * n, j), m + load(moves, 2 * n + 1, j))
                to_e = larger(b + load(moves, 2 * n, run + j), m + load(moves, 2 * n + 1, run + j))
            store(best, i, B * run + j, to_b + widen(load(laid, i, B * run + j)))
            store(best, i, M * run + j, to_m + widen(load(laid, i, M * run + j)))
            store(best, i, E * run + j, to_e + widen(load(laid, i, E * run + j)))
            store(best, i, S * run + j, to_s + widen(load(laid, i, S * run + j)))


@vector_helper
def _sweep(
    laid: np.ndarray,
    length: int,
    temperature: float,
    weights: np.ndarray,
    room: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Fill `room` with the mass that reaches each tag from the left, the mass from the right, and
    the tag's own weight. `scales` gets what the mass from the left was multiplied by.
    """
    width, n, emit = laid.shape[1], (weights.shape[1] - 3) >> 1, room[2]
    run, held = width >> 2, length  # the spare row of `emit` holds the last character's masses
    for i in range(length):
        tops = splat(np.float32(-np.inf))
        for j in range(0, width, LANES):
            tops = larger(tops, load(laid, i, j))
        top = top_lane(tops) / np.float32(temperature)
        for j in range(0, width, LANES):
            score = widen(load(laid, i, j) / temperature)
            store(emit, i, j, keep_above(score, -np.inf, exp(larger(score - top, LOG_FLOOR))))
    before = emit[held]
    for side in range(1, -1, -1):
        moves, mass = weights[side], room[side]
        first, last = (E * run, B * run) if side else (B * run, E * run)
        for step in range(length):
            i = length - 1 - step if side else step
            for j in range(0, run, LANES):
                to_m = to_e = to_b = to_s = splat(0.0)
                if step == 0:
                    to_b, to_s = load(moves, 2 * n + 2, j), load(moves, 2 * n + 2, run + j)
                else:
                    for k in range(n):
                        e, s = before[last + k], before[S * run + k]
                        to_b += load(moves, k, j) * e + load(moves, n + k, j) * s
                        to_s += load(moves, k, run + j) * e + load(moves, n + k, run + j) * s
                    b, m = load(emit, held, first + j), load(emit, held, M * run + j)
                    to_m = b * load(moves, 2 * n, j) + m * load(moves, 2 * n + 1, j)
                    to_e = b * load(moves, 2 * n, run + j) + m * load(moves, 2 * n + 1, run + j)
                store(mass, i, first + j, to_b)
                store(mass, i, M * run + j, to_m)
                store(mass, i, last + j, to_e)
                store(mass, i, S * run + j, to_s)
            totals = splat(0.0)
            for j in range(0, width, LANES):
                totals += load(mass, i, j) * load(emit, i, j)
            scales[i] = scale = 1.0 / add_lanes(totals)
            for j in range(0, width, LANES):
                value = load(mass, i, j) * load(emit, i, j)
                store(emit, held, j, keep_above(value, 0.0, larger(value * scale, FLOOR)))


@vector_helper
def _score(
    start: int, end: int, label: int, moves: np.ndarray, room: np.ndarray, scales: np.ndarray
) -> float:
    """Return the mention's share of all the mass at its last character."""
    left, right, emit = room[0], room[1], room[2]
    run = emit.shape[1] >> 2
    place = (B if end - start > 1 else S) * run + label
    mass = left[start, place] * emit[start, place]
    for i in range(start + 1, end):
        ending = run if i == end - 1 else 0
        place = M * run + ending + label
        move = moves[len(moves) - (3 if i == start + 1 else 2), ending + label]
        mass *= scales[i - 1] * move * emit[i, place]
    mass, total = mass * right[end - 1, place], _add_mass(room, end - 1)
    return mass / total if mass < total else 1.0


@vector_helper
def _add_mass(room: np.ndarray, i: int) -> float:
    """Return the mass of all the paths, in the scale of one character."""
    left, right, emit, totals = room[0], room[1], room[2], splat(0.0)
    for j in range(0, emit.shape[1], LANES):
        totals += load(left, i, j) * load(emit, i, j) * load(right, i, j)
    return add_lanes(totals)
