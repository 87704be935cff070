"""Matrix products and convolutions whose result for a row does not depend on the other rows.

BLAS picks its order of summation by the size of the matrix, so the last bits of a text's scores
would depend on its batch. It also starts threads, and needs a copy of the input for each tap of a
convolution. This kernel sums each output in one fixed order and reads the rows where they lie.
"""

import numpy as np

from .compiled import vector_kernel
from .products import COLUMNS, ROWS, multiply_tile
from .simd import allocate

# So many rows stay in the cache while all the columns pass. It is a multiple of ROWS.
GROUP_SIZE = 192
# From this many rows on, it pays to copy each tile's weights together.
_MIN_ROWS_TO_COPY = 128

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
    if spare := -n_out % COLUMNS:
        wider = np.zeros((n_taps, n_in, n_out + spare), np.float32)
        wider[..., :n_out] = W
        b = np.concatenate([b, np.zeros(spare, np.float32)])
        return convolve(X, wider, b, shifts, sequences)[:, :n_out].copy()
    # A row of zeros stands in for a missing neighbour, and has the stride of a contiguous row.
    if not X.flags.c_contiguous and (len(sequences) or not X.flags.f_contiguous):
        X = X.copy()
    Y = np.empty((len(X), n_out), np.float32)
    _convolve(X.ravel(order="K"), X.strides[0], X.strides[1], W, b, shifts, sequences, Y)
    return Y


@vector_kernel
def _convolve(
    X: np.ndarray,
    row_stride: int,
    cell_stride: int,
    W: np.ndarray,
    b: np.ndarray,
    shifts: np.ndarray,
    sequences: np.ndarray,
    Y: np.ndarray,
) -> None:
    (n_taps, n_in, n_out), layout = W.shape, (np.int64(X.ctypes.data), row_stride, cell_stride)
    if len(Y) < _MIN_ROWS_TO_COPY:
        convolve_rows(layout, W.reshape(1, n_taps, n_in, n_out), b, shifts, sequences, Y)
        return
    blocks = allocate((n_out // COLUMNS, n_taps, n_in, COLUMNS), np.float32)
    for tap in range(n_taps):
        for k in range(n_in):
            for block in range(len(blocks)):
                for j in range(COLUMNS):
                    blocks[block, tap, k, j] = W[tap, k, np.uint64(block * COLUMNS + j)]
    convolve_rows(layout, blocks, b, shifts, sequences, Y)


@vector_kernel
def convolve_rows(
    layout: tuple[np.int64, int, int],
    W: np.ndarray,
    b: np.ndarray,
    shifts: np.ndarray,
    sequences: np.ndarray,
    Y: np.ndarray,
) -> int:
    """The convolution itself. `multiply_tile` describes W.

    layout: the address of the input, the bytes between its rows, and those between their cells.
    """
    address, row_stride, cell_stride = layout
    zeros, sources = np.zeros(W.shape[2], np.float32), np.empty((len(shifts), GROUP_SIZE), np.int64)
    for first in range(0, len(Y), GROUP_SIZE):
        n_rows = min(len(Y) - first, GROUP_SIZE)
        for tap in range(len(shifts)):
            # A tile that overhangs the last row reads it again.
            for place in range(n_rows + -n_rows % ROWS):
                i = first + min(place, n_rows - 1)
                j = i + shifts[tap]
                if j == i or (0 <= j < len(sequences) and sequences[j] == sequences[i]):
                    sources[tap, place] = address + j * row_stride
                else:
                    sources[tap, place] = zeros.ctypes.data
        for column in range(0, len(W) * W.shape[3], COLUMNS):
            for place in range(0, n_rows, ROWS):
                multiply_tile(Y, (first + place, column, place, cell_stride), sources, W, b)
    # numba frees an array after its last mention, and taking its address does not count.
    return len(zeros)
