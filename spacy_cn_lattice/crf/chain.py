"""Forward-backward for a batch of sequences, under a mask of allowed tags.

Every function takes the same arrays:

    scores       (n_chars, n_tags)
    transitions  (n_tags + 1, n_tags + 1), from row to column; the last index is the start or the
                 end, and -inf is impossible
    mask         (n_chars, n_tags), true where the tag is allowed; it must leave a path
    offsets      (n_sequences + 1,), where the sequences start; none is empty
"""

from typing import NamedTuple

import numpy as np

from ..kernels.compiled import kernel

# Forward-backward multiplies probabilities, which is several times faster than adding logarithms.
# The floor keeps a path alive, however unlikely, in case the mask later ends all its rivals.
FLOOR = 1e-100
LOG_FLOOR = np.log(FLOOR)


class Posterior(NamedTuple):
    """The distribution over paths. A tag's marginal probability is `alpha * beta`."""

    log_z: np.ndarray  # (n_sequences,)
    alpha: np.ndarray  # (n_chars, n_tags), each row summing to 1
    beta: np.ndarray
    emit: np.ndarray  # exp(scores) under the mask, scaled as alpha is
    move: np.ndarray  # exp(transitions)


def check_shapes(
    scores: np.ndarray, transitions: np.ndarray, shape: tuple[int, ...], offsets: np.ndarray
) -> None:
    """A user's own layer may give any shape, and the loops below check no bounds."""
    n_chars, n_tags = shape
    if (scores.shape, transitions.shape, offsets[-1]) != (shape, (n_tags + 1,) * 2, n_chars):
        raise ValueError(
            f"Scores {scores.shape} and transitions {transitions.shape} do not fit {n_chars} "
            "characters. A feature or an encoder must give one row for each."
        )


def get_posterior(
    scores: np.ndarray, transitions: np.ndarray, mask: np.ndarray, offsets: np.ndarray
) -> Posterior:
    check_shapes(scores, transitions, mask.shape, offsets)
    move = np.exp(transitions)
    emit, tops = _subtract_tops(scores, mask)
    log_z, alpha = _forward(np.exp(emit, out=emit), tops, move, mask, offsets)
    return Posterior(log_z, alpha, _backward(alpha, emit, move, offsets), emit, move)


def count_transitions(posterior: Posterior, offsets: np.ndarray) -> np.ndarray:
    """Return how often each transition is expected to be taken: the gradient of log Z."""
    return _count_transitions(*posterior[1:], offsets)


@kernel
def _list_edges(weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """List the possible entries row by row. Under a third of BMES transitions are legal."""
    n_tags = len(weights) - 1
    bounds = np.zeros(n_tags + 1, np.uint32)
    columns = np.empty(n_tags * n_tags, np.uint32)
    values = np.empty(n_tags * n_tags)
    n = 0
    for row in range(n_tags):
        for column in range(n_tags):
            if weights[row, column] > 0:
                columns[n], values[n] = column, weights[row, column]
                n += 1
        bounds[row + 1] = n
    return bounds, columns, values


@kernel
def _pad(weights: np.ndarray) -> np.ndarray:
    """Return the moves between tags, in a shape that the loops below take in whole vectors."""
    n_tags = len(weights) - 1
    padded = np.zeros((-n_tags % 4 + n_tags, -n_tags % 16 + n_tags))
    for row in range(n_tags):
        for column in range(n_tags):
            padded[row, column] = weights[row, column]
    return padded


@kernel
def _multiply(vector: np.ndarray, matrix: np.ndarray, result: np.ndarray) -> None:
    """result = vector @ matrix. In vectors, that is quicker than visiting the legal moves alone."""
    for j in range(len(result)):
        result[j] = 0.0
    for i in range(0, len(matrix), 4):
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        for j in range(len(result)):
            first = a * matrix[i, j] + b * matrix[i + 1, j]
            result[j] += first + c * matrix[i + 2, j] + d * matrix[i + 3, j]


@kernel
def _larger(a: float, b: float) -> float:
    """Unlike `max`, this is one instruction."""
    return a if a > b else b


@kernel
def _subtract_tops(scores: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row less its highest allowed score, and those scores."""
    lowered, tops = np.empty(scores.shape), np.empty(len(scores))
    for i in range(len(scores)):
        top = -np.inf
        for tag in range(scores.shape[1]):
            top = _larger(top, scores[i, tag] if mask[i, tag] else -np.inf)
        tops[i] = top
        for tag in range(scores.shape[1]):
            lowered[i, tag] = _larger(scores[i, tag] - top, LOG_FLOOR) if mask[i, tag] else 0.0
    return lowered, tops


@kernel
def _forward(
    emit: np.ndarray, tops: np.ndarray, move: np.ndarray, mask: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return log Z and alpha. `emit` is masked and scaled in place."""
    n_chars, n_tags = emit.shape
    moves = _pad(move)
    before, arriving = np.zeros(len(moves)), np.empty(moves.shape[1])
    log_z, alpha = np.zeros(len(offsets) - 1), np.empty((n_chars, n_tags))
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        for tag in range(n_tags):
            arriving[tag] = move[n_tags, tag]
            emit[end - 1, tag] *= move[tag, n_tags]
        for i in range(start, end):
            if i > start:
                _multiply(before, moves, arriving)
            total = 0.0
            for tag in range(n_tags):
                emit[i, tag] *= mask[i, tag]
                before[tag] = arriving[tag] * emit[i, tag]
                total += before[tag]
            log_z[sequence] += tops[i] + np.log(total)
            scale = 1.0 / total
            for tag in range(n_tags):
                emit[i, tag] *= scale
                value = _larger(before[tag] * scale, FLOOR) if before[tag] > 0 else 0.0
                alpha[i, tag] = before[tag] = value
    return log_z, alpha


@kernel
def _backward(
    alpha: np.ndarray, emit: np.ndarray, move: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    n_tags = alpha.shape[1]
    moves = _pad(move.T)
    after, leaving = np.zeros(len(moves)), np.empty(moves.shape[1])
    beta = np.empty(alpha.shape)
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        leaving[:] = 1.0
        for i in range(end - 1, start - 1, -1):
            if i < end - 1:
                _multiply(after, moves, leaving)
            for tag in range(n_tags):
                beta[i, tag] = leaving[tag] if alpha[i, tag] > 0 else 0.0
                after[tag] = emit[i, tag] * beta[i, tag]
    return beta


@kernel
def _count_transitions(
    alpha: np.ndarray, beta: np.ndarray, emit: np.ndarray, move: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    n_tags = alpha.shape[1]
    bounds, targets, weights = _list_edges(move)
    counts = np.zeros(move.shape)
    after = np.empty(n_tags)
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        for tag in range(n_tags):
            counts[n_tags, tag] += alpha[start, tag] * beta[start, tag]
            counts[tag, n_tags] += alpha[end - 1, tag]
        for i in range(start, end - 1):
            for tag in range(n_tags):
                after[tag] = emit[i + 1, tag] * beta[i + 1, tag]
            for tag in range(n_tags):
                here, row = alpha[i, tag], counts[tag]
                if here > 0:
                    for k in range(bounds[tag], bounds[tag + 1]):
                        row[targets[k]] += here * weights[k] * after[targets[k]]
    return counts
