"""From features to tag scores, a few sequences at a time so that all stays cached."""

import threading
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ..kernels.compiled import lean_kernel, vector_helper
from ..kernels.integers import ADDED, BLOCK, MIXED, WRITTEN, Room, multiply, pack
from ..kernels.products import COLUMNS, ROWS
from ..kernels.simd import LANES, add_lanes, allocate, larger, load, splat, sqrt, store
from ..layers.encoders.context import add_averages
from ..layers.ops import BLANK
from ..layers.traits import AVERAGE, CONVOLUTION, HEAD

# Sequences go through the layers together, up to about so many characters.
_GROUP_SIZE = 192
# A thread keeps its room between calls, up to so many characters.
_KEPT_SIZE = 1024
# Winograd's form of a convolution gives two outputs from four inputs with four products, not six.
# Each is of the sum or the difference of two of those inputs, and a mixture of the three taps.
_MIXTURES = np.array([(2, 0, 0), (1, 1, 1), (1, -1, 1), (0, 0, 2)], np.float32) / 2


class Step(NamedTuple):
    kind: int
    W: np.ndarray
    b: np.ndarray
    dilation: int = 0


class _Room(NamedTuple):
    X: np.ndarray  # what the layers add to
    normalized: np.ndarray  # a group's rows, after one of zeros
    gates: np.ndarray
    terms: np.ndarray  # the four products of a tile of pairs


def _make_room(n_rows: int, width: int) -> _Room:
    size = n_rows + ROWS
    shapes = (size, width), (size, width), (size, 2 * width), (BLOCK, width)
    room = _Room(*(allocate(shape, np.float32) for shape in shapes))
    room.X[:] = room.normalized[0] = 0
    return room


class _Kept(threading.local):
    def __init__(self, width: int) -> None:
        self.room, self.block = _make_room(_KEPT_SIZE, width), Room.make()


class IntegerNetwork:
    """A projection, the blocks of a DilatedCNN whose width is a multiple of 32, and a head."""

    def __init__(self, widths: Sequence[int], steps: Sequence[Step]) -> None:
        """`widths` are those of the features, which the projection reads side by side."""
        (_, W, b, _), *steps = steps
        self.widths, self.bias, self.n_out = list(widths), b, len(steps[-1].b)
        parts = [pack(W[start:end], b) for start, end in pairwise(accumulate(widths, initial=0))]
        self.lines = list(accumulate(map(len, parts), initial=0))
        for kind, W, b, _ in steps:
            if kind == CONVOLUTION:
                # The second product is a part of both outputs.
                W, b = np.hstack(np.einsum("tk,kio->tio", _MIXTURES, W)), np.kron([0, 1, 0, 0], b)
            parts.append(pack(W, b))
        self.packed = allocate((sum(map(len, parts)), COLUMNS), np.int32)
        np.concatenate(parts, out=self.packed)
        self.plan = np.array([(step.kind, step.dilation) for step in steps])
        self._kept = _Kept(len(self.bias))

    def project(self, X: np.ndarray, n_rows: int, number: int, feature: np.ndarray) -> None:
        """Add a feature's share of the projection to X, which has ROWS rows to spare."""
        if feature.shape != (n_rows, width := self.widths[number]):
            raise ValueError(
                f"Cannot apply weights for {width} inputs and {n_rows} characters to a feature of "
                f"the shape {feature.shape}."
            )
        if feature.base is BLANK:
            return
        if width % LANES:
            feature = np.pad(feature, ((0, 0), (0, -width % LANES)))
        # numba would compile the kernel again for an array that is read-only.
        feature = feature.astype(np.float32, "C", copy=not feature.flags.writeable)
        job = ADDED, self.lines[number], 0, 0, n_rows
        multiply(feature, X, self.packed, *self._kept.block, job)

    def get_room(self, n_rows: int) -> _Room:
        """Its X is for the projection of so many rows. It lasts until the thread's next call."""
        return self._kept.room if n_rows <= _KEPT_SIZE else _make_room(n_rows, len(self.bias))

    def finish(self, room: _Room, offsets: np.ndarray) -> np.ndarray:
        """Return the scores, given the projection."""
        n_rows = offsets.item(-1)
        scores = np.empty((n_rows + ROWS, self.n_out + -self.n_out % COLUMNS), np.float32)
        _run(*room, *self._kept.block, offsets, self.plan, self.packed, self.lines[-1], scores)
        return scores[:n_rows, : self.n_out]


@lean_kernel
def _run(
    X: np.ndarray,
    normalized: np.ndarray,
    gates: np.ndarray,
    terms: np.ndarray,
    levels: np.ndarray,
    squares: np.ndarray,
    scales: np.ndarray,
    mixes: np.ndarray,
    offsets: np.ndarray,
    plan: np.ndarray,
    packed: np.ndarray,
    first_line: int,
    scores: np.ndarray,
) -> None:
    high = 0
    while high < len(offsets) - 1:
        low, start, line = high, offsets[high], first_line
        high += 1
        while high < len(offsets) - 1 and offsets[high + 1] - start <= _GROUP_SIZE:
            high += 1
        n_rows = offsets[high] - start
        for step in range(len(plan)):
            _normalize(X, start, n_rows, normalized, squares)
            kind, dilation = plan[step, 0], plan[step, 1]
            mode, n = (MIXED, BLOCK) if kind == CONVOLUTION else (WRITTEN, n_rows)
            Y = terms if kind == CONVOLUTION else gates if kind == AVERAGE else scores
            job: tuple = np.int64(mode), line, np.int64(1), start if kind == HEAD else 0, n
            sequence, i = low, start
            while sequence < high:
                if kind == CONVOLUTION:
                    sequence, i = _pick_pairs(offsets, start, high, sequence, i, dilation, mixes)
                line = multiply(normalized, Y, packed, levels, squares, scales, mixes, job)
                if kind != CONVOLUTION:
                    break
                _add_outputs(X, start, mixes, terms)
            for sequence in range(low, high if kind == AVERAGE else low):
                first, last = offsets[sequence] - start, offsets[sequence + 1] - start
                add_averages(X, start, gates, first, last)


@vector_helper
def _normalize(
    X: np.ndarray, start: int, n_rows: int, normalized: np.ndarray, squares: np.ndarray
) -> None:
    for first in range(0, n_rows, LANES):
        n, at = min(n_rows - first, LANES), start + first
        for i in range(n):
            total = splat(np.float32(0))
            for j in range(0, X.shape[1], LANES):
                total += load(X, at + i, j) * load(X, at + i, j)
            store(squares, i, 0, total)
        roots = sqrt(add_lanes(squares, 0) * (1 / X.shape[1]) + 1e-5)
        store(squares, 0, 0, splat(np.float32(1)) / roots)
        for i in range(n):
            factor = squares[0, i]
            for j in range(0, X.shape[1], LANES):
                store(normalized, first + i + 1, j, load(X, at + i, j) * factor)


@vector_helper
def _pick_pairs(
    offsets: np.ndarray,
    start: int,
    high: int,
    sequence: int,
    i: int,
    dilation: int,
    mixes: np.ndarray,
) -> tuple[int, int]:
    """List the inputs for a tile of pairs, `i` and `i + dilation`. Return where the next starts."""
    for row in range(ROWS):
        a = b = c = d = 0
        if sequence < high:
            first, last, b = offsets[sequence], offsets[sequence + 1], i - start + 1
            a = b - dilation if i - dilation >= first else 0
            c = b + dilation if i + dilation < last else 0
            d = c + dilation if i + 2 * dilation < last else 0
            i += 1 if np.uint32(i + 1 - first) % np.uint32(dilation) else 1 + dilation
            if i >= last:
                sequence, i = sequence + 1, last
        for k, mix in enumerate(((a, c, -1), (b, c, 1), (c, b, -1), (b, d, -1))):
            mixes[k * ROWS + row, 0], mixes[k * ROWS + row, 1], mixes[k * ROWS + row, 2] = mix
    return sequence, i


@vector_helper
def _add_outputs(X: np.ndarray, start: int, mixes: np.ndarray, terms: np.ndarray) -> None:
    for i in range(ROWS):
        first, second = start + mixes[ROWS + i, 0] - 1, start + mixes[ROWS + i, 1] - 1
        for j in range(0, X.shape[1] if first >= start else 0, LANES):
            a, b = load(terms, ROWS + i, j), load(terms, 2 * ROWS + i, j)
            store(X, first, j, load(X, first, j) + larger(a + b + load(terms, i, j), 0))
            if second >= start:
                output = a - b - load(terms, 3 * ROWS + i, j)
                store(X, second, j, load(X, second, j) + larger(output, 0))
