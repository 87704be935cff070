"""Viterbi and forward-backward for a batch of sequences, under a mask of allowed tags.

Every function takes the same arrays:

    scores       (n_chars, n_tags)
    transitions  (n_tags + 1, n_tags + 1), from row to column; the last index is the start or the
                 end, and -inf is impossible
    mask         (n_chars, n_tags), true where the tag is allowed; it must leave a path
    offsets      (n_sequences + 1,), where the sequences start; none is empty
"""

from typing import NamedTuple

import numpy as np

from ..compiled import kernel

# Forward-backward multiplies probabilities, which is several times faster than adding logarithms.
# The floor keeps a path alive, however unlikely, in case the mask later ends all its rivals.
_FLOOR = 1e-100


class Posterior(NamedTuple):
    """The distribution over paths. A tag's marginal probability is `alpha * beta`."""

    log_z: np.ndarray  # (n_sequences,)
    alpha: np.ndarray  # (n_chars, n_tags), each row summing to 1
    beta: np.ndarray
    emit: np.ndarray  # exp(scores) under the mask, scaled as alpha is
    move: np.ndarray  # exp(transitions)


def get_posterior(
    scores: np.ndarray, transitions: np.ndarray, mask: np.ndarray, offsets: np.ndarray
) -> Posterior:
    move = np.exp(transitions)
    log_z, alpha, emit = _forward(scores, move, mask, offsets)
    return Posterior(log_z, alpha, _backward(alpha, emit, move, offsets), emit, move)


def count_transitions(posterior: Posterior, offsets: np.ndarray) -> np.ndarray:
    """Return how often each transition is expected to be taken: the gradient of log Z."""
    return _count_transitions(*posterior[1:], offsets)


@kernel
def _list_edges(weights: np.ndarray, impossible: float) -> tuple[np.ndarray, ...]:
    """List the possible entries row by row. Under a third of BMES transitions are legal."""
    n_tags = len(weights) - 1
    bounds = np.zeros(n_tags + 1, np.uint32)
    columns = np.empty(n_tags * n_tags, np.uint32)
    values = np.empty(n_tags * n_tags)
    n = 0
    for row in range(n_tags):
        for column in range(n_tags):
            if weights[row, column] > impossible:
                columns[n], values[n] = column, weights[row, column]
                n += 1
        bounds[row + 1] = n
    return bounds, columns, values


@kernel
def viterbi(
    scores: np.ndarray, transitions: np.ndarray, mask: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Return the best allowed tag for each character."""
    n_chars, n_tags = scores.shape
    bounds, sources, weights = _list_edges(transitions.T.copy(), -np.inf)
    best = np.empty((n_chars, n_tags))
    tags = np.empty(n_chars, np.int64)
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        for i in range(start, end):
            before = best[max(i - 1, start)]
            for tag in range(n_tags):
                top = -np.inf
                if mask[i, tag] and i == start:
                    top = transitions[n_tags, tag]
                elif mask[i, tag]:
                    for k in range(bounds[tag], bounds[tag + 1]):
                        value = before[sources[k]] + weights[k]
                        top = value if value > top else top
                best[i, tag] = top + scores[i, tag]
        # Finding each predecessor again, on the best path only, is cheaper than storing them all.
        following = n_tags
        for i in range(end - 1, start - 1, -1):
            top, tags[i] = -np.inf, 0
            for tag in range(n_tags):
                value = best[i, tag] + transitions[tag, following]
                if value > top:
                    top, tags[i] = value, tag
            following = tags[i]
    return tags


@kernel
def _forward(
    scores: np.ndarray, move: np.ndarray, mask: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, ...]:
    n_chars, n_tags = scores.shape
    bounds, sources, weights = _list_edges(move.T.copy(), 0.0)
    log_z = np.zeros(len(offsets) - 1)
    alpha, emit = np.zeros((n_chars, n_tags)), np.zeros((n_chars, n_tags))
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        for i in range(start, end):
            before = alpha[max(i - 1, start)]
            top = -np.inf
            for tag in range(n_tags):
                if mask[i, tag] and scores[i, tag] > top:
                    top = scores[i, tag]
            total = 0.0
            for tag in range(n_tags):
                if not mask[i, tag]:
                    continue
                arriving = move[n_tags, tag]
                if i > start:
                    arriving = 0.0
                    for k in range(bounds[tag], bounds[tag + 1]):
                        arriving += before[sources[k]] * weights[k]
                emit[i, tag] = max(np.exp(scores[i, tag] - top), _FLOOR)
                if i == end - 1:
                    emit[i, tag] *= move[tag, n_tags]
                alpha[i, tag] = arriving * emit[i, tag]
                total += alpha[i, tag]
            log_z[sequence] += top + np.log(total)
            scale = 1.0 / total
            for tag in range(n_tags):
                emit[i, tag] *= scale
                if alpha[i, tag] > 0:
                    alpha[i, tag] = max(alpha[i, tag] * scale, _FLOOR)
    return log_z, alpha, emit


@kernel
def _backward(
    alpha: np.ndarray, emit: np.ndarray, move: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    n_tags = alpha.shape[1]
    bounds, targets, weights = _list_edges(move, 0.0)
    beta = np.zeros(alpha.shape)
    after = np.empty(n_tags)
    for sequence in range(len(offsets) - 1):
        start, end = offsets[sequence], offsets[sequence + 1]
        for tag in range(n_tags):
            beta[end - 1, tag] = alpha[end - 1, tag] > 0
        for i in range(end - 2, start - 1, -1):
            for tag in range(n_tags):
                after[tag] = emit[i + 1, tag] * beta[i + 1, tag]
            for tag in range(n_tags):
                if alpha[i, tag] > 0:
                    leaving = 0.0
                    for k in range(bounds[tag], bounds[tag + 1]):
                        leaving += after[targets[k]] * weights[k]
                    beta[i, tag] = leaving
    return beta


@kernel
def _count_transitions(
    alpha: np.ndarray, beta: np.ndarray, emit: np.ndarray, move: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    n_tags = alpha.shape[1]
    bounds, targets, weights = _list_edges(move, 0.0)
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
