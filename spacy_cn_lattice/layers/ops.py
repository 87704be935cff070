"""Compiled row operations that the layers share, and the handling of their parameters."""

from typing import Any, NamedTuple

import numpy as np
import srsly
from thinc.api import Model

from ..errors import InputError
from ..kernels.compiled import check_array, kernel, lean_kernel, vector_helper, vector_kernel
from ..kernels.simd import LANES, load, prefetch, splat, store
from .passes import PASS

BLANK = bytes(4)
_NO_VALUES, _NO_ROWS = np.frombuffer(b"", np.int8).reshape(0, 0), np.zeros(0, np.int64)


def set_weights(model: Model, name: str, value: np.ndarray) -> None:
    """Set a parameter, whose shape may differ from its last one."""
    model.set_param(name, np.ascontiguousarray(value, np.float32))  # type: ignore[arg-type]
    if model.has_grad(name):
        model.set_grad(name, np.zeros(value.shape, np.float32))  # type: ignore[arg-type]


def get_weights(model: Model, name: str) -> np.ndarray:
    return model.get_param(name)  # type: ignore[return-value]


def unpack(value: bytes | dict[str, Any]) -> dict[str, Any]:
    """Return what was saved as msgpack. A large part may come unpacked, which saves a copy."""
    return value if isinstance(value, dict) else srsly.msgpack_loads(value)


def check_params(model: Model, **shapes: tuple[int | None, ...]) -> None:
    for name, shape in shapes.items():
        check_array(f"{model.name}'s {name}", model.maybe_get_param(name), np.float32, shape)


def get_gradient(model: Model, name: str) -> np.ndarray:
    """Return a parameter's gradient, to be added to in place; a copy of a table would be slow."""
    shape = model.get_param(name).shape
    if not model.has_grad(name) or model.get_grad(name).shape != shape:
        model.set_grad(name, np.zeros(shape, np.float32))  # type: ignore[arg-type]
    return model.get_grad(name)  # type: ignore[return-value]


def add_gradient(model: Model, name: str, value: np.ndarray) -> None:
    PASS.write(_add_gradient, model, name, value)


def _add_gradient(model: Model, name: str, value: np.ndarray) -> None:
    gradient = get_gradient(model, name)
    gradient += value


def get_blank(n_rows: int, width: int) -> np.ndarray:
    """Return read-only zeros that take no memory. The integer engine skips such a feature."""
    return np.ndarray((n_rows, width), np.float32, BLANK, 0, (0, 0))


def draw_weights(*shape: int, scale: float) -> np.ndarray:
    return np.random.normal(0.0, scale, shape)


class Param(NamedTuple):
    """A parameter's shape, and the normal distribution that it starts from."""

    shape: tuple[int, ...]
    scale: float = 0.0
    mean: float | np.ndarray = 0.0


class Params(dict[str, Param]):
    """A layer's parameters, described once for its `init` and for its `check`."""

    def init(self, model: Model, X: Any = None, Y: Any = None) -> None:
        for name, (shape, scale, mean) in self.items():
            noise = draw_weights(*shape, scale=scale) if scale else np.zeros(shape)
            set_weights(model, name, mean + noise)

    def check(self, model: Model, sizes: Any = None) -> None:
        check_params(model, **{name: param.shape for name, param in self.items()})


@vector_helper
def add_row(Y: np.ndarray, target: int, X: np.ndarray, source: int, weight: float) -> None:
    """`Y[target] += weight * X[source]`, in vectors as far as the rows fill them."""
    if not (0 <= target < len(Y) and 0 <= source < len(X) and X.shape[1] == Y.shape[1]):
        raise IndexError("A table is too short for its ids, or has another width.")
    whole = X.shape[1] & -LANES if X.strides[1] == X.itemsize and Y.strides[1] == 4 else 0
    for j in range(0, whole, LANES):
        store(Y, target, j, load(Y, target, j) + load(X, source, j) * weight)
    for j in range(whole, X.shape[1]):
        Y[target, j] += np.float32(weight) * np.float32(X[source, j])


def sum_rows(
    table: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray = _NO_VALUES,
    rows: np.ndarray = _NO_ROWS,
    step: float = 1.0,
) -> np.ndarray:
    """Sum the table's rows `ids[:, i]` into row `i` of the result. An id of -1 adds nothing.

    Given a second table, of small integers, also add `step * values[rows[i]]`.
    """
    sums = np.empty((ids.shape[1], table.shape[1]), np.float32)
    if not _sum_rows(sums, np.ascontiguousarray(table), ids, values, rows, step):
        raise IndexError("A table is too short for its ids, or has another width.")
    return sums


@lean_kernel
def _sum_rows(
    sums: np.ndarray,
    table: np.ndarray,
    ids: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    step: float,
) -> bool:
    (n_rows, width), fits = sums.shape, not len(rows) or values.shape[1] == sums.shape[1]
    for i in range(len(rows)):
        prefetch(values, (rows[i], 0))
        prefetch(values, (rows[i], width - 1))
        fits &= rows[i] < len(values)
    for k in range(len(ids)):
        for i in range(n_rows):
            fits &= ids[k, i] < len(table)
    # An item's own row comes last. The others are few, and stay in the cache.
    for j in range(0, width + LANES, LANES):
        for i in range(n_rows if len(ids) else 0):
            prefetch(table, (ids[len(ids) - 1, i], j))
    for i in range(n_rows if fits else 0):
        row = rows[i] if i < len(rows) else -1
        for j in range(0, width & -LANES, LANES):
            vector = splat(np.float32(0))
            for k in range(len(ids)):
                if ids[k, i] >= 0:
                    vector += load(table, ids[k, i], j)
            store(sums, i, j, vector + load(values, row, j) * step if row >= 0 else vector)
        for j in range(width & -LANES, width):
            total = np.float32(0)
            for k in range(len(ids)):
                if ids[k, i] >= 0:
                    total += table[ids[k, i], j]
            sums[i, j] = total + np.float32(step) * values[row, j] if row >= 0 else total
    return fits


@vector_kernel
def backprop_sum_rows(d_table: np.ndarray, d_sums: np.ndarray, ids: np.ndarray) -> None:
    for i in range(ids.shape[1]):
        for k in range(len(ids)):
            if ids[k, i] >= 0:
                add_row(d_table, ids[k, i], d_sums, i, 1.0)


@lean_kernel
def add_weighted(
    Y: np.ndarray, targets: np.ndarray, X: np.ndarray, sources: np.ndarray, weights: np.ndarray
) -> None:
    """`Y[targets] += weights * X[sources]`. With the two pairs swapped it is its own gradient."""
    for k in range(len(targets)):
        add_row(Y, targets[k], X, sources[k], weights[k])


class Dropout:
    """One dropout mask, applied in place. It is a hash of each position, so it is never stored."""

    def __init__(self, rate: float) -> None:
        if not 0 <= rate < 1:
            raise InputError(f"A dropout rate is from 0 to below 1, not {rate}.")
        self.rate = float(rate)
        self.seed = PASS.random.randint(2**31) if rate else 0

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if self.rate:
            _drop(X.reshape(-1), self.rate, self.seed)
        return X


@kernel
def _drop(values: np.ndarray, rate: float, seed: int) -> None:
    scale = np.float32(1 / (1 - rate))
    for i in range(len(values)):
        values[i] = values[i] * scale if survives(i, rate, seed) else np.float32(0)


@vector_helper
def survives(i: int, rate: float, seed: int) -> np.bool_:
    """Tell whether a dropout mask keeps the value at a position."""
    bits = np.uint32(np.uint32(i + seed) * np.uint32(0x9E3779B1))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(15))) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return bits >= np.uint32(rate * 0xFFFFFFFF)


@kernel
def normalize(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scale each row to a root mean square of 1, and return the factors too."""
    n_rows, width = X.shape
    Y, factors = np.empty_like(X), np.empty(n_rows, np.float32)
    for i in range(n_rows):
        total = np.float32(0)
        for j in range(width):
            total += X[i, j] * X[i, j]
        factors[i] = factor = np.float32(1 / np.sqrt(total / width + 1e-5))
        for j in range(width):
            Y[i, j] = X[i, j] * factor
    return Y, factors


@kernel
def backprop_normalize(dX: np.ndarray, dY: np.ndarray, Y: np.ndarray, factors: np.ndarray) -> None:
    """Add the input's gradient to `dX`."""
    n_rows, width = Y.shape
    for i in range(n_rows):
        total = np.float32(0)
        for j in range(width):
            total += dY[i, j] * Y[i, j]
        mean, factor = np.float32(total / width), factors[i]
        for j in range(width):
            dX[i, j] += (dY[i, j] - Y[i, j] * mean) * factor
