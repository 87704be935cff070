"""From features to tag scores in one kernel, a few sequences at a time so that all stays cached."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.compiled import vector_helper, vector_kernel
from ..kernels.matmul import GROUP_SIZE, convolve_rows
from ..kernels.products import COLUMNS, DEPTH, INSTRUCTION, LEVELS, pack
from ..kernels.simd import LANES, add_lanes, allocate, exp, larger, load, splat, store, top_lane
from ..layers.traits import AVERAGE, CONVOLUTION, HEAD

_ZERO, _ROW_TYPE = INSTRUCTION.zero, INSTRUCTION.row_type


class Step(NamedTuple):
    kind: int
    W: np.ndarray
    b: np.ndarray
    dilation: int = 0


class IntegerNetwork:
    """A projection, the blocks of a DilatedCNN whose width is a multiple of 32, and a head."""

    def __init__(self, steps: Sequence[Step]) -> None:
        padded = [np.pad(steps[0].W, ((0, -len(steps[0].W) % LANES), (0, 0)))]
        parts = [pack(W.reshape(-1, *W.shape[-2:])) for W in padded + [s.W for s in steps[1:]]]
        self.packed = allocate((sum(part.size for part in parts),), np.int32)
        np.concatenate(parts, axis=None, out=self.packed)
        widest = max(map(len, parts)) * COLUMNS
        self.biases = np.array([np.pad(b, (0, widest - len(b))) for _, _, b, _ in steps])
        self.plan = np.array([(s.kind, *p.shape[:3]) for s, p in zip(steps, parts, strict=True)])
        self.shifts = np.array([(-step.dilation, 0, step.dilation) for step in steps])
        self.n_in, self.n_out = len(steps[0].W), len(steps[-1].b)

    def __call__(self, features: Sequence[np.ndarray], offsets: np.ndarray) -> np.ndarray:
        """Read the features as if they lay side by side."""
        n_rows, widths = zip(*[part.shape for part in features], strict=True)
        if {*n_rows} != {int(offsets[-1])} or sum(widths) != self.n_in:
            raise ValueError(
                f"Cannot apply weights for {self.n_in} inputs and {offsets[-1]} characters to "
                f"features of the shapes {[part.shape for part in features]}."
            )
        # numba indexes a tuple only if its arrays are alike.
        alike = [X.astype(np.float32, "C", copy=not X.flags.writeable) for X in features]
        inputs = _join(tuple(alike), self.n_in + -self.n_in % LANES)
        scores = _run(inputs, offsets, self.plan, self.packed, self.biases, self.shifts)
        return scores[:, : self.n_out]


@vector_kernel
def _join(features: tuple[np.ndarray, ...], width: int) -> np.ndarray:
    """Return the quantized rows. Joining the floats first would take four times the memory."""
    row = allocate((1, width), np.float32)
    row[:] = 0
    cells = allocate((len(features[0]), width // DEPTH + LANES), np.float32)
    rows: np.ndarray = cells.view(_ROW_TYPE)
    for i in range(len(cells)):
        _copy_side_by_side(features, i, row)
        _quantize(row, 0, False, rows, cells, i)
    return cells


@vector_kernel
def _run(
    inputs: np.ndarray,
    offsets: np.ndarray,
    plan: np.ndarray,
    packed: np.ndarray,
    biases: np.ndarray,
    shifts: np.ndarray,
) -> np.ndarray:
    size, width = min(len(inputs), GROUP_SIZE), plan[0, 1] * COLUMNS
    sequences = np.empty(len(inputs), np.int64)
    for sequence in range(len(offsets) - 1):
        size = max(size, offsets[sequence + 1] - offsets[sequence])
        for i in range(offsets[sequence], offsets[sequence + 1]):
            sequences[i] = sequence
    X, gates = allocate((size, width), np.float32), allocate((size, 2 * width), np.float32)
    cells = allocate((size, width // DEPTH + LANES), np.float32)
    scores = allocate((len(inputs), plan[-1, 1] * COLUMNS), np.float32)
    rows: np.ndarray = cells.view(_ROW_TYPE)
    low = 0
    while low < len(offsets) - 1:
        start, high = offsets[low], low + 1
        while high < len(offsets) - 1 and offsets[high + 1] - start <= GROUP_SIZE:
            high += 1
        end, at = offsets[high], 0
        for step in range(len(plan)):
            kind, shape = plan[step, 0], (plan[step, 1], plan[step, 2], plan[step, 3], COLUMNS)
            W = packed[at : at + shape[0] * shape[1] * shape[2] * COLUMNS].reshape(shape)
            for i in range(end - start if step else 0):
                _quantize(X, i, True, rows, cells, i)
            source = cells if step else inputs[start:]
            layout = np.int64(source.ctypes.data), source.strides[0], 4
            out = scores[start:] if kind == HEAD else gates if kind == AVERAGE else X
            taps, adds = shifts[step, : shape[1]], kind == CONVOLUTION
            Y, at = out[: end - start], at + W.size
            convolve_rows(layout, W, biases[step], taps, sequences[start:end], Y, adds)
            if kind == AVERAGE:
                for sequence in range(low, high):
                    _average(X, gates, offsets[sequence] - start, offsets[sequence + 1] - start)
        low = high
    return scores


@vector_helper
def _copy_side_by_side(features: tuple[np.ndarray, ...], i: int, row: np.ndarray) -> None:
    column = 0
    for k in range(len(features)):
        X = features[k]
        for j in range(0, X.shape[1] & -LANES, LANES):
            store(row, 0, column + j, load(X, i, j))
        for j in range(X.shape[1] & -LANES, X.shape[1]):
            row[0, column + j] = X[i, j]
        column += X.shape[1]


@vector_helper
def _quantize(
    X: np.ndarray, i: int, normalizes: bool, rows: np.ndarray, cells: np.ndarray, target: int
) -> None:
    """The row's scale goes in the cell after it. Normalising the row changes only that."""
    width = X.shape[1]
    squares = tops = splat(np.float32(1e-30))
    for j in range(0, width, LANES):
        square = load(X, i, j) * load(X, i, j)
        squares, tops = squares + square, larger(tops, square)
    step = np.sqrt(top_lane(tops)) / np.float32(LEVELS)
    mean = add_lanes(squares) / np.float32(width) + np.float32(1e-5)
    cells[target, width // DEPTH] = step / np.sqrt(mean) if normalizes else step
    for j in range(0, width, LANES):
        store(rows, target, j, load(X, i, j) * (np.float32(1) / step) + _ZERO)


@vector_helper
def _average(X: np.ndarray, gates: np.ndarray, first: int, last: int) -> None:
    """Add a sequence's gated averages to X. Each average takes the place of its value."""
    width, one = X.shape[1], splat(np.float32(1))
    for k in range(last - first):
        for j in range(0, width, LANES):
            i, back = (first + k, -1) if 2 * j < width else (last - 1 - k, 1)
            gate = one / (exp(load(gates, i, j) * -1) + 1)
            state = load(gates, i + back, width + j) if k else splat(np.float32(0))
            state += gate * (load(gates, i, width + j) - state)
            store(gates, i, width + j, state)
            store(X, i, j, load(X, i, j) + state)
