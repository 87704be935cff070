"""From features to tag scores in one kernel, a few sequences at a time so that all stays cached."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.products import COLUMNS, INSTRUCTION, LEVELS, ROWS, multiply_tile, pack
from ..kernels.simd import (
    LANES,
    add_lanes,
    allocate,
    exp,
    larger,
    load,
    splat,
    store,
    top_lane,
    vector_helper,
    vector_kernel,
)

PROJECTION, CONVOLUTION, AVERAGE, HEAD = range(4)
_GROUP_SIZE = 192
_ZERO = INSTRUCTION.zero


class Step(NamedTuple):
    kind: int
    W: np.ndarray
    b: np.ndarray
    dilation: int = 0


class IntegerNetwork:
    """A projection, the blocks of a DilatedCNN whose width is a multiple of 32, and a head."""

    def __init__(self, steps: Sequence[Step]) -> None:
        parts = [pack(W.reshape(-1, *W.shape[-2:]), b) for _, W, b, _ in steps]
        self.packed = np.concatenate(parts, out=allocate((sum(map(len, parts)), COLUMNS), np.int32))
        self.plan = np.array([(kind, len(b), dilation) for kind, _, b, dilation in steps])
        (self.n_in, self.width), self.n_out = steps[0].W.shape, len(steps[-1].b)
        self.margin = max(step.dilation for step in steps)

    def __call__(self, features: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        if features.shape != (offsets[-1], self.n_in):
            raise ValueError(f"Cannot apply weights for {self.n_in} inputs to {features.shape}.")
        longest = int((offsets[1:] - offsets[:-1]).max())
        # A tile may overhang the last row. What it reads there has a scale of zero.
        n_rows = max(longest, min(len(features), _GROUP_SIZE)) + ROWS
        scores = np.empty((len(features) + ROWS, self.n_out + -self.n_out % COLUMNS), np.float32)
        _run(
            features,
            offsets,
            self.plan,
            self.packed,
            allocate((n_rows, self.width), np.float32),
            allocate((n_rows, 2 * self.width), np.float32),
            allocate((n_rows + 2 * self.margin, self.n_in), INSTRUCTION.row_type),
            allocate((n_rows + 2 * self.margin, self.width), INSTRUCTION.row_type),
            np.empty((4, n_rows), np.float32),
            scores,
        )
        return scores[: len(features), : self.n_out]


@vector_kernel
def _run(
    features: np.ndarray,
    offsets: np.ndarray,
    plan: np.ndarray,
    packed: np.ndarray,
    X: np.ndarray,
    gates: np.ndarray,
    wide_rows: np.ndarray,
    narrow_rows: np.ndarray,
    scales: np.ndarray,
    scores: np.ndarray,
) -> None:
    margin, low = (len(wide_rows) - len(X)) >> 1, 0
    while low < len(offsets) - 1:
        start, high = offsets[low], low + 1
        while high < len(offsets) - 1 and offsets[high + 1] - start <= _GROUP_SIZE:
            high += 1
        n_rows, line = offsets[high] - start, 0
        for step in range(len(plan)):
            kind, n_out, dilation = plan[step, 0], plan[step, 1], plan[step, 2]
            source, rows = (features[start:], wide_rows) if step == 0 else (X, narrow_rows)
            out = scores[start:] if kind == HEAD else gates if kind == AVERAGE else X
            n_taps = 3 if kind == CONVOLUTION else 1
            _quantize(source, n_rows, step > 0, rows[margin:], scales[3])
            for tap in range(n_taps):
                shift = (tap - 1) * dilation
                for sequence in range(low, high):
                    first, last = offsets[sequence] - start, offsets[sequence + 1] - start
                    for i in range(first, last):
                        scales[tap, i] = scales[3, i + shift] if first <= i + shift < last else 0
                for i in range(n_rows, n_rows + ROWS):
                    scales[tap, i] = 0
            for column in range(0, n_out, COLUMNS):
                following = line
                for i in range(0, n_rows, ROWS):
                    at, taps = (i, column, n_taps >> 1), (n_taps, margin + i - dilation, dilation)
                    following = multiply_tile(out, at, rows, scales, taps, packed, line)
                line = following
            if kind == AVERAGE:
                for sequence in range(low, high):
                    _average(X, gates, offsets[sequence] - start, offsets[sequence + 1] - start)
        low = high


@vector_helper
def _quantize(
    X: np.ndarray, n_rows: int, normalizes: bool, rows: np.ndarray, scales: np.ndarray
) -> None:
    """Normalising a row changes only its scale."""
    width = X.shape[1]
    for i in range(n_rows):
        squares = tops = splat(np.float32(1e-30))
        for j in range(0, width, LANES):
            square = load(X, i, j) * load(X, i, j)
            squares, tops = squares + square, larger(tops, square)
        step = np.sqrt(top_lane(tops)) / np.float32(LEVELS)
        mean = add_lanes(squares) / np.float32(width) + np.float32(1e-5)
        scales[i], factor = step / np.sqrt(mean) if normalizes else step, np.float32(1) / step
        for j in range(0, width, LANES):
            store(rows, i, j, load(X, i, j) * factor + _ZERO)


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
