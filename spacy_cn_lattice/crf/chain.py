"""Forward-backward and Viterbi over BMES tags, for training and for tagging alike.

    scores       (n_chars, n_tags)
    transitions  (n_tags + 1, n_tags + 1), from row to column; the last index is the start or the
                 end. A move that BMES forbids is impossible whatever its score.
    offsets      (n_sequences + 1,), where the sequences start; none is empty

A sequence is worked on in a `room`, with four planes of tags for each character. Only a character's
`live` tags are followed: its row holds their number, and then the tags.

A `stretch` is (first, low, high, before, after): where its sequence starts, its own bounds within
that, and the tags on either side of it.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.compiled import vector_helper
from ..kernels.simd import LANES, larger, load, splat, store
from .scheme import B, E, M, transition_penalties

# Forward-backward multiplies probabilities, which is several times faster than adding logarithms.
# The floor keeps a path alive, however unlikely, in case the mask later ends all its rivals.
_FLOOR = 1e-100
_LOG_FLOOR = np.log(_FLOOR)
LEFT, RIGHT, OWN, HELD = range(4)

Stretch = tuple[int, int, int, int, int]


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


def lay_out_moves(transitions: np.ndarray) -> np.ndarray:
    """Return the moves that reach a tag from the LEFT and from the RIGHT, in whole vectors."""
    n_tags = len(transitions) - 1
    legal = transitions + transition_penalties(n_tags)
    moves = np.full((2, n_tags + 1, n_tags + -n_tags % LANES), -np.inf)
    moves[LEFT, :, :n_tags], moves[RIGHT, :, :n_tags] = legal[:, :-1], legal[:-1].T
    return moves


def make_room(offsets: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the room and the lists of live tags."""
    longest = offsets[-1] if len(offsets) < 3 else (offsets[1:] - offsets[:-1]).max()
    _, n_edges, width = moves.shape
    return np.empty((longest + 1, 4, width)), np.empty((longest, n_edges), np.uint32)


@vector_helper
def advance(
    room: np.ndarray,
    live: np.ndarray,
    moves: np.ndarray,
    side: int,
    i: int,
    edge: int,
    is_best: bool,
) -> None:
    """Give each tag in the plane `side` the best score, or the sum of the weights, that reach it.

    They come from what the neighbour holds, or unless it is -1, from the tag `edge`.
    """
    at = i + 1 if side == RIGHT else i - 1
    for j in range(0, room.shape[2], LANES):
        total = load(moves, (side, edge), j) if edge >= 0 else splat(-np.inf if is_best else 0.0)
        store(room, (i, side), j, total)
    for k in range(live[at, 0] if edge < 0 else 0):
        tag = live[at, k + 1]
        held, (low, high) = room[at, HELD, tag], find_reach(tag, side, room.shape[2])
        for j in range(low, high, LANES):
            total, move = load(room, (i, side), j), load(moves, (side, tag), j)
            total = larger(total, move + held) if is_best else total + move * held
            store(room, (i, side), j, total)


@vector_helper
def find_reach(tag: int, side: int, width: int) -> tuple[int, int]:
    """Return the vectors that a tag's moves go to. Within a mention, that is only its own."""
    position, first = (tag - 1) % 4, tag & -LANES
    is_inside = position == M or position == (E if side == RIGHT else B)
    return (first, first + LANES) if is_inside else (0, width)


@vector_helper
def sweep(
    scores: np.ndarray,
    stretch: Stretch,
    temperature: float,
    weights: np.ndarray,
    room: np.ndarray,
    live: np.ndarray,
) -> float:
    """Return log Z, and leave in the room, for each tag:

    LEFT   the mass that reaches it from the left
    OWN    its own weight, scaled so that LEFT * OWN sums to 1 over a character; 0 unless it is live
    HELD   LEFT * OWN, no lower than the floor
    RIGHT  the mass from the right, scaled so that LEFT * OWN * RIGHT is its probability
    """
    (first, low, high, before, after), log_z, total = stretch, 0.0, 1.0
    for i in range(low, high):
        for j in range(0, room.shape[2], LANES):
            store(room, (i, OWN), j, splat(0.0))
        top = -np.inf
        for k in range(live[i, 0]):
            top = larger(top, scores[first + i, live[i, k + 1]])
        log_z += top / temperature
        for k in range(live[i, 0]):
            score = (scores[first + i, live[i, k + 1]] - top) / temperature
            room[i, OWN, live[i, k + 1]] = np.exp(larger(score, _LOG_FLOOR))
    for step in range(low - high, high - low):
        side, i = (RIGHT, low - 1 - step) if step < 0 else (LEFT, low + step)
        edge = after if step == low - high else before if step == 0 else -1
        advance(room, live, weights, side, i, edge, False)
        mass = total = 0.0
        for k in range(live[i, 0]):
            tag = live[i, k + 1]
            room[i, HELD, tag] = held = room[i, side, tag] * room[i, OWN, tag]
            mass, total = mass + held, total + held * room[i, RIGHT, tag]
        scale, total, share = 1 / mass, total / mass, mass / total
        for k in range(live[i, 0]):
            tag = live[i, k + 1]
            held = room[i, HELD, tag]
            room[i, HELD, tag] = larger(held * scale, _FLOOR) if held > 0 else 0.0
            if side == LEFT:
                room[i, OWN, tag] *= scale if held > 0 else 0.0
                room[i, RIGHT, tag] *= share
        log_z += np.log(mass) if side == LEFT else 0.0
    return log_z + np.log(total)
