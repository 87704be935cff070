"""Forward-backward and Viterbi over BMES tags, for training and for tagging alike.

    scores       (n_chars, n_tags)
    transitions  (n_tags + 1, n_tags + 1), from row to column; the last index is the start or the
                 end. A move that BMES forbids is impossible whatever its score.
    offsets      (n_sequences + 1,), where the sequences start; none is empty

A character's tags are laid out as four runs of lanes, for B, M, E and S, with a lane for each
label. O is the S of one more label. Then a move within a mention is a product of two vectors, and
only the moves between mentions need a matrix. Read from right to left, the scheme is the same with
B and E exchanged, so one sweep serves both directions.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..kernels.compiled import vector_helper, vector_kernel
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
)
from .scheme import OUTSIDE, B, E, M, S

# Forward-backward multiplies probabilities, which is several times faster than adding logarithms.
# The floor keeps a path alive, however unlikely, in case the mask later ends all its rivals.
_FLOOR = 1e-100
_LOG_FLOOR = np.log(_FLOOR)
# A sequence is worked on in a room of four planes, each with a row for every character.
LEFT, RIGHT, OWN, HELD = range(4)


class Potentials(NamedTuple):
    """The scores of a batch's paths, or their gradient."""

    scores: np.ndarray
    transitions: np.ndarray


def check_shapes(potentials: Potentials, shape: tuple[int, ...], offsets: np.ndarray) -> None:
    """A user's own layer may give any shape, and the kernels check no bounds."""
    (scores, transitions), (n_chars, n_tags) = potentials, shape
    if (scores.shape, transitions.shape, offsets[-1]) != (shape, (n_tags + 1,) * 2, n_chars):
        raise ValueError(
            f"Scores {scores.shape} and transitions {transitions.shape} do not fit {n_chars} "
            "characters. A feature or an encoder must give one row for each."
        )


def prepare_moves(transitions: np.ndarray, temperature: float = 1.0) -> tuple[np.ndarray, ...]:
    """Return each tag's place in a row, and the scores and weights of each direction's moves."""
    key = np.asarray(transitions, np.float64).tobytes()
    return _weigh_moves(key, len(transitions) - 1, temperature)


@lru_cache(maxsize=16)
def _weigh_moves(transitions: bytes, n_tags: int, temperature: float) -> tuple[np.ndarray, ...]:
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
def make_room(offsets: np.ndarray, moves: np.ndarray) -> np.ndarray:
    longest = 0
    for sequence in range(len(offsets) - 1):
        longest = max(longest, offsets[sequence + 1] - offsets[sequence])
    return allocate((4, longest, 2 * moves.shape[2]), np.float64)


@vector_helper
def lay(
    scores: np.ndarray, masks: np.ndarray, which: np.ndarray, places: np.ndarray, room: np.ndarray
) -> None:
    """Put a sequence's scores in OWN, each under the mask that `which` names. A path must stay."""
    laid = room[OWN]
    for i in range(len(scores)):
        for j in range(0, laid.shape[1], LANES):
            store(laid, i, j, splat(-np.inf))
        given, mask = scores[i], masks[which[i]]
        for tag in range(len(places)):
            laid[i, places[tag]] = given[tag] if mask[tag] else -np.inf


@vector_helper
def _join(a: Any, move_a: Any, b: Any, move_b: Any, is_best: bool) -> Any:
    """Of two ways to a tag, return the better's score, or else the weight of both."""
    return larger(move_a + a, move_b + b) if is_best else move_a * a + move_b * b


@vector_helper
def _advance(
    held: np.ndarray, at: int, moves: np.ndarray, out: np.ndarray, i: int, side: int, is_best: bool
) -> None:
    """Give `out[i]` what reaches each tag from `held[at]`, or with -1, from the sequence's edge."""
    run, n = held.shape[1] >> 2, (len(moves) - 3) >> 1
    first, last = (E * run, B * run) if side else (B * run, E * run)
    for j in range(0, run, LANES):
        to_m = to_e = to_b = to_s = splat(-np.inf if is_best else 0.0)
        if at < 0:
            to_b, to_s = load(moves, 2 * n + 2, j), load(moves, 2 * n + 2, run + j)
        else:
            before = held[at]
            for k in range(n):
                e, s = before[last + k], before[S * run + k]
                opens = _join(e, load(moves, k, j), s, load(moves, n + k, j), is_best)
                alone = _join(e, load(moves, k, run + j), s, load(moves, n + k, run + j), is_best)
                to_b = larger(to_b, opens) if is_best else to_b + opens
                to_s = larger(to_s, alone) if is_best else to_s + alone
            b, m = load(held, at, first + j), load(held, at, M * run + j)
            to_m = _join(b, load(moves, 2 * n, j), m, load(moves, 2 * n + 1, j), is_best)
            to_e = _join(
                b, load(moves, 2 * n, run + j), m, load(moves, 2 * n + 1, run + j), is_best
            )
        store(out, i, first + j, to_b)
        store(out, i, M * run + j, to_m)
        store(out, i, last + j, to_e)
        store(out, i, S * run + j, to_s)


@vector_helper
def run_viterbi(room: np.ndarray, length: int, moves: np.ndarray) -> None:
    """Give each tag in HELD the score of the best path that ends there."""
    laid, best = room[OWN], room[HELD]
    for i in range(length):
        _advance(best, i - 1, moves[0], best, i, 0, True)
        for j in range(0, laid.shape[1], LANES):
            store(best, i, j, load(best, i, j) + load(laid, i, j))


@vector_helper
def sweep(room: np.ndarray, length: int, temperature: float, weights: np.ndarray) -> float:
    """Return log Z, and leave in the room, for each tag:

    LEFT   the mass that reaches it from the left
    OWN    its own weight, scaled so that LEFT * OWN sums to 1 over a character
    HELD   LEFT * OWN, no lower than the floor
    RIGHT  the probability that each unit of the mass which reaches it stands for
    """
    left, right, own, held = room[LEFT], room[RIGHT], room[OWN], room[HELD]
    width, log_z, total = own.shape[1], 0.0, 1.0
    for i in range(length):
        tops = splat(-np.inf)
        for j in range(0, width, LANES):
            tops = larger(tops, load(own, i, j))
        top = top_lane(tops)
        log_z += top / temperature
        for j in range(0, width, LANES):
            score = (load(own, i, j) - top) * (1 / temperature)
            store(own, i, j, keep_above(score, -np.inf, exp(larger(score, _LOG_FLOOR))))
    for side in (RIGHT, LEFT):
        mass, previous = room[side], -1
        for step in range(length):
            i = length - 1 - step if side == RIGHT else step
            _advance(held, previous, weights[side], mass, i, side, False)
            sums, previous = splat(0.0), i
            for j in range(0, width, LANES):
                sums += load(mass, i, j) * load(own, i, j)
            scale = 1.0 / add_lanes(sums)
            for j in range(0, width, LANES):
                value = load(mass, i, j) * load(own, i, j)
                store(held, i, j, keep_above(value, 0.0, larger(value * scale, _FLOOR)))
            if side == LEFT:
                sums = splat(0.0)
                for j in range(0, width, LANES):
                    store(own, i, j, load(own, i, j) * scale)
                    sums += load(left, i, j) * load(own, i, j) * load(right, i, j)
                log_z, total = log_z - np.log(scale), add_lanes(sums)
                for j in range(0, width, LANES):
                    share = load(own, i, j) * load(right, i, j) * (1 / total)
                    store(right, i, j, keep_above(load(left, i, j), 0.0, share))
    return log_z + np.log(total)
