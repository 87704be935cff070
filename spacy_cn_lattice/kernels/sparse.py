"""The gradients of a convolution, from only those cells of its output's gradient that count.

A ReLU leaves most cells at zero, and most others are tiny, as the model is already right about most
characters. A cell below a floor is raised to it or dropped, by a draw that keeps its mean.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from .compiled import kernel, vector_helper, vector_kernel
from .simd import LANES, allocate, load, store

# So many sums stay in the vector registers, and so many rows of them in the nearest cache.
_STRIP, _GROUP_SIZE = 4 * LANES, 96
_find_lowest_bit: Any = numbers.trailing_zeros
_N_BITS, _N_DRAWS = 64, 1024
_DRAWS = np.random.RandomState(0).permutation(_N_DRAWS).astype(np.float32)
_DRAWS = (np.append(_DRAWS, _DRAWS[:_N_BITS]) + np.float32(0.5)) / _N_DRAWS


class Floors(NamedTuple):
    """Shares of the gradient's root mean square. At zero, the result is exact."""

    inputs: float = 0.0  # for the input's gradient; no higher than the next
    weights: float = 0.0
    seed: int = 0


def backprop_convolve(
    dY: np.ndarray,
    X: np.ndarray,
    W: np.ndarray,
    shifts: np.ndarray,
    sequences: np.ndarray,
    floors: Floors,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the gradients of X, W and b, for the arguments of `matmul.convolve`."""
    dY, X, W = (np.ascontiguousarray(array, np.float32) for array in (dY, X, W))
    n_taps, n_in, n_out = W.shape
    # The kernels check no bounds.
    wanted = (len(X), n_in), (len(X), n_out), n_taps, len(X)
    if (X.shape, dY.shape, len(shifts), len(sequences)) != wanted:
        raise ValueError(f"Cannot apply weights {W.shape} and input {X.shape} to {dY.shape}.")
    dX = np.zeros((len(X), n_in + -n_in % _STRIP), np.float32)
    dW, db = np.empty_like(W), np.zeros(n_out, np.float32)
    size = (_sum_up(dY, db) / max(dY.size, 1)) ** 0.5
    limits = np.float32(size * floors.inputs), np.float32(size * floors.weights)
    _backprop(dY, X, W, shifts, sequences, *limits, floors.seed, _DRAWS, dX, dW)
    return np.ascontiguousarray(dX[:, :n_in]), dW, db


@kernel
def _sum_up(dY: np.ndarray, db: np.ndarray) -> float:
    """Add the rows to `db`, and return the sum of all squares."""
    total = 0.0
    for i in range(len(dY)):
        for k in range(len(db)):
            db[k] += dY[i, k]
            total += np.float64(dY[i, k]) * np.float64(dY[i, k])
    return total


@vector_kernel
def _backprop(
    dY: np.ndarray,
    X: np.ndarray,
    W: np.ndarray,
    shifts: np.ndarray,
    sequences: np.ndarray,
    low: np.float32,
    high: np.float32,
    seed: int,
    draws: np.ndarray,
    dX: np.ndarray,
    dW: np.ndarray,
) -> None:
    """A plane is one tap of one strip of the input's columns."""
    (n_taps, n_in, n_out), n_strips = W.shape, dX.shape[1] // _STRIP
    weights = allocate((n_taps * n_strips, n_out, _STRIP), np.float32)
    d_weights = allocate((n_taps * n_strips, n_out, _STRIP), np.float32)
    inputs = allocate((1, _GROUP_SIZE, _STRIP), np.float32)[0]
    for room in (weights.reshape(-1), d_weights.reshape(-1), inputs.reshape(-1)):
        for j in range(len(room)):
            room[j] = 0
    _transpose(W, weights, False)
    by_row, by_column = _make_lists(_GROUP_SIZE, n_out), _make_lists(n_out, _GROUP_SIZE)
    for first in range(0, len(X), _GROUP_SIZE):
        group = dY[first : first + _GROUP_SIZE]
        seed = _list_cells(group, low, high, seed, draws, by_row, by_column)
        for plane in range(len(weights)):
            shift, column = shifts[plane // n_strips], plane % n_strips * _STRIP
            width = min(_STRIP, n_in - column)
            for place in range(len(group)):
                i, j = first + place, first + place + shift
                if j == i or (0 <= j < len(sequences) and sequences[j] == sequences[i]):
                    _add_listed(dX, j, column, by_row, place, weights[plane])
                    _copy(inputs, place, X, j, column, width)
                else:
                    for k in range(_STRIP):
                        inputs[place, k] = 0
            for k in range(n_out):
                _add_listed(d_weights[plane], k, 0, by_column, k, inputs)
    _transpose(dW, d_weights, True)


@vector_helper
def _transpose(W: np.ndarray, planes: np.ndarray, is_back: bool) -> None:
    """Copy the weights to their planes, or back."""
    n_strips = len(planes) // len(W)
    for tap in range(len(W)):
        for first in range(0, W.shape[2], LANES):
            columns = np.uint64(first), np.uint64(min(first + LANES, W.shape[2]))
            for j in range(W.shape[1]):
                plane, place = np.uint64(tap * n_strips + j // _STRIP), np.uint64(j % _STRIP)
                for k in range(columns[0], columns[1]):
                    if is_back:
                        W[tap, j, k] = planes[plane, k, place]
                    else:
                        planes[plane, k, place] = W[tap, j, k]


@vector_helper
def _copy(Y: np.ndarray, target: int, X: np.ndarray, source: int, first: int, width: int) -> None:
    for j in range(0, width & -LANES, LANES):
        store(Y, target, j, load(X, source, first + j))
    for j in range(width & -LANES, width):
        Y[target, j] = X[source, first + j]


@vector_kernel
def _make_lists(n_lists: int, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return room for each list's length, its cells' places and their values."""
    # At a stride that is a power of two, the lists would push each other out of the cache.
    shape = n_lists, (length + 1) | LANES
    return np.empty(n_lists, np.uint32), np.empty(shape, np.uint32), np.empty(shape, np.float32)


@vector_helper
def _list_cells(
    dY: np.ndarray,
    low: np.float32,
    high: np.float32,
    seed: int,
    draws: np.ndarray,
    by_row: tuple,
    by_column: tuple,
) -> int:
    """List the cells that pass the low floor by row, and those that pass the high by column."""
    for k in range(dY.shape[1]):
        by_column[0][k] = 0
    for i in range(len(dY)):
        by_row[0][i] = 0
        for first in range(0, dY.shape[1], _N_BITS):
            seed = seed * 6364136223846793005 + 1442695040888963407
            cells, drawn = dY[i, first : first + _N_BITS], draws[(seed >> 40) % _N_DRAWS :]
            bits = np.uint64(0)
            for j in range(len(cells)):
                bits |= np.uint64(abs(cells[j]) > drawn[j] * low) << np.uint64(j)
            while bits:
                j, bits = _find_lowest_bit(bits), bits & (bits - np.uint64(1))
                value, k = cells[j], np.uint64(first) + j
                _append(by_row, np.uint64(i), k, value, low, True)
                _append(by_column, k, np.uint64(i), value, high, abs(value) > drawn[j] * high)
    return seed


@vector_helper
def _append(lists: tuple, i: Any, place: Any, value: float, floor: Any, is_kept: bool) -> None:
    lengths, places, values = lists
    length = lengths[i]
    places[i, length], values[i, length] = place, np.copysign(max(abs(value), floor), value)
    lengths[i] = length + np.uint32(is_kept)


@vector_helper
def _add_listed(Y: np.ndarray, i: int, j: int, lists: tuple, which: int, rows: np.ndarray) -> None:
    """To the strip from `Y[i, j]` on, add the rows that a list names, each times its value."""
    lengths, places, values = lists
    if not lengths[which]:
        return
    a, b = load(Y, i, j), load(Y, i, j + LANES)
    c, d = load(Y, i, j + 2 * LANES), load(Y, i, j + 3 * LANES)
    # Two cells at a time, so that the sums do not wait for each other. A zero may end the list.
    places[which, lengths[which]], values[which, lengths[which]] = 0, 0
    for pair in range((lengths[which] + 1) >> 1):
        cells = places[which, 2 * pair], places[which, 2 * pair + 1]
        weights = values[which, 2 * pair], values[which, 2 * pair + 1]
        a += _mix(rows, cells, weights, 0)
        b += _mix(rows, cells, weights, LANES)
        c += _mix(rows, cells, weights, 2 * LANES)
        d += _mix(rows, cells, weights, 3 * LANES)
    store(Y, i, j, a)
    store(Y, i, j + LANES, b)
    store(Y, i, j + 2 * LANES, c)
    store(Y, i, j + 3 * LANES, d)


@vector_helper
def _mix(rows: np.ndarray, which: tuple, weights: tuple, j: int) -> Any:
    return load(rows, which[0], j) * weights[0] + load(rows, which[1], j) * weights[1]
