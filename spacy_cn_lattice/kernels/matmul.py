"""Matrix products and convolutions whose result for a row does not depend on the other rows.

BLAS picks its order of summation by the size of the matrix, so the last bits of a text's scores
would depend on its batch. It also starts threads, and needs a copy of the input for each tap of a
convolution. This kernel sums each output in one fixed order and reads the rows where they lie.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .compiled import kernel
from .simd import CPU_FEATURES

# A tile of outputs stays in the vector registers. AVX-512 has four times the room of AVX2.
_ROWS, _COLUMNS = (8, 32) if "+avx512f" in CPU_FEATURES else (6, 16)

# From this many rows on, it pays to copy the weights to the start of a cache line.
_MIN_ROWS_TO_ALIGN = 128

_NO_SHIFT = np.zeros(1, np.int64)
_NO_SEQUENCES = np.zeros(0, np.int64)


def matmul(X: np.ndarray, W: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
    """Return `X @ W + b` in float32. `X` may be a transposed view."""
    return convolve(X, W[None], b, _NO_SHIFT, _NO_SEQUENCES)


def convolve(
    X: np.ndarray, W: np.ndarray, b: np.ndarray | None, shifts: np.ndarray, sequences: np.ndarray
) -> np.ndarray:
    """Return `Y[i] = b + sum(X[i + shifts[tap]] @ W[tap])`, over the rows of `i`'s own sequence.

    X is (n_rows, n_in), W is (n_taps, n_in, n_out), and `sequences` numbers each row's sequence.
    """
    X, W = np.asarray(X, np.float32), np.ascontiguousarray(W, np.float32)
    n_taps, n_in, n_out = W.shape
    b = np.zeros(n_out, np.float32) if b is None else np.ascontiguousarray(b, np.float32)
    # The kernel works on raw addresses, so nothing else would catch a mismatch.
    if (X.shape[1], len(shifts), len(b)) != (n_in, n_taps, n_out):
        raise ValueError(f"Cannot apply weights {W.shape} and bias {b.shape} to input {X.shape}.")
    if spare := -n_out % _COLUMNS:
        wider = np.zeros((n_taps, n_in, n_out + spare), np.float32)
        wider[..., :n_out] = W
        b = np.concatenate([b, np.zeros(spare, np.float32)])
        return convolve(X, wider, b, shifts, sequences)[:, :n_out].copy()
    # A row of zeros stands in for a missing neighbour, and has the stride of a contiguous row.
    if not X.flags.c_contiguous and (len(sequences) or not X.flags.f_contiguous):
        X = X.copy()
    Y = np.empty((len(X), n_out), np.float32)
    _convolve(X.ravel(order="K"), X.strides[0], X.strides[1], W, b, shifts, sequences, Y, False)
    return Y


def add_rectified(
    Y: np.ndarray,
    X: np.ndarray,
    W: np.ndarray,
    b: np.ndarray,
    shifts: np.ndarray,
    sequences: np.ndarray,
) -> None:
    """`Y += relu(convolve(X, ...))` with no array in between. All are contiguous float32."""
    if Y.shape[1] % _COLUMNS or W.shape != (len(shifts), X.shape[1], len(b)) or X.shape != Y.shape:
        Y += np.maximum(convolve(X, W, b, shifts, sequences), 0)
    else:
        _convolve(X.ravel(), X.strides[0], X.strides[1], W, b, shifts, sequences, Y, True)


@kernel
def _convolve(
    X: np.ndarray,
    row_stride: int,
    column_stride: int,
    W: np.ndarray,
    b: np.ndarray,
    shifts: np.ndarray,
    sequences: np.ndarray,
    Y: np.ndarray,
    adds_rectified: bool,
) -> int:
    n_rows, n_out = Y.shape
    n_taps, n_in, _ = W.shape
    if n_out % _COLUMNS or W.shape[2] != n_out:
        raise ValueError("The weights do not fill whole tiles of the output.")
    if n_rows >= _MIN_ROWS_TO_ALIGN and W.ctypes.data % 64:
        source, room = W.reshape(-1), np.empty(W.size + 16, np.float32)
        aligned = room[-np.int64(room.ctypes.data) % 64 // 4 :][: W.size]
        for k in range(W.size):
            aligned[k] = source[k]
        W = aligned.reshape(W.shape)
    zeros, discarded = np.zeros(n_in, np.float32), np.zeros(n_out, np.float32)
    # For each row of a tile, the address that each tap reads and, last, the address to write.
    addresses = np.empty((n_taps + 1, _ROWS), np.int64)
    for first in range(0, n_rows, _ROWS):
        for row in range(_ROWS):
            i = min(first + row, n_rows - 1)
            for tap in range(n_taps):
                j = i + shifts[tap]
                if j == i or (0 <= j < len(sequences) and sequences[j] == sequences[i]):
                    addresses[tap, row] = np.int64(X.ctypes.data) + j * row_stride
                else:
                    addresses[tap, row] = zeros.ctypes.data
            addresses[n_taps, row] = np.int64(Y.ctypes.data) + i * n_out * 4
            if first + row >= n_rows:
                addresses[n_taps, row] = discarded.ctypes.data
        for column in range(0, n_out, _COLUMNS):
            _tile(addresses, W, b, column, column_stride, adds_rectified)  # type: ignore[call-arg]
    # numba frees an array after its last mention, and taking its address does not count.
    return len(zeros) + len(discarded)


@intrinsic
def _tile(
    typing_context: Any, addresses: Any, W: Any, b: Any, column: Any, stride: Any, adds: Any
) -> Any:
    """Compute _ROWS by _COLUMNS outputs. numba has no vector type, so this writes LLVM's."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        addresses, W, b = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], args[:3], strict=True)
        )
        column, stride, adds = args[3:]
        n_taps, n_in, n_out = cgutils.unpack_tuple(builder, W.shape)
        number, scalar = ir.IntType(64), ir.FloatType()
        vector = ir.VectorType(scalar, _COLUMNS)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{_COLUMNS}f32"
        )

        def get_address(tap: Any, row: int) -> Any:
            index = builder.add(builder.mul(tap, number(_ROWS)), number(row))
            return builder.load(builder.gep(addresses.data, [index]))

        def vector_at(floats: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(floats, [index]), vector.as_pointer())

        def broadcast(address: Any) -> Any:
            value = builder.load(builder.inttoptr(address, scalar.as_pointer()))
            single = builder.insert_element(vector(ir.Undefined), value, number(0))
            lanes = ir.VectorType(ir.IntType(32), _COLUMNS)(None)
            return builder.shuffle_vector(single, single, lanes)

        bias = builder.load(vector_at(b.data, column), align=4)
        sums = [cgutils.alloca_once_value(builder, bias) for _ in range(_ROWS)]
        with cgutils.for_range(builder, n_taps) as tap:
            sources = [get_address(tap.index, row) for row in range(_ROWS)]
            with cgutils.for_range(builder, n_in) as k:
                line = builder.mul(builder.add(builder.mul(tap.index, n_in), k.index), n_out)
                weights = builder.load(vector_at(W.data, builder.add(line, column)), align=4)
                for source, total in zip(sources, sums, strict=True):
                    x = broadcast(builder.add(source, builder.mul(k.index, stride)))
                    updated = builder.call(multiply_add, [x, weights, builder.load(total)])
                    builder.store(updated, total)
        for row, total in enumerate(sums):
            start = builder.inttoptr(get_address(n_taps, row), scalar.as_pointer())
            target, value, zero = vector_at(start, column), builder.load(total), vector(None)
            with builder.if_else(adds) as (adding, replacing):
                with adding:
                    rectified = builder.select(builder.fcmp_ordered(">", value, zero), value, zero)
                    old = builder.load(target, align=4)
                    builder.store(builder.fadd(old, rectified), target, align=4)
                with replacing:
                    builder.store(value, target, align=4)

    return types.void(addresses, W, b, types.int64, types.int64, types.boolean), generate
