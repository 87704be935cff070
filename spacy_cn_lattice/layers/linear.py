"""The affine maps, with their gradients, for a layer that has the parameters `W` and `b`."""

from collections.abc import Callable
from functools import partial

import numpy as np
from thinc.api import Model

from ..kernels.matmul import convolve, matmul
from ..kernels.sparse import Floors, backprop_convolve
from .ops import add_gradient, get_weights
from .passes import PASS

Backprop = Callable[[np.ndarray], np.ndarray]
_NO_SHIFT = np.zeros(1, np.int64)


def apply_linear(
    model: Model, X: np.ndarray, *, is_uneven: bool = False
) -> tuple[np.ndarray, Backprop]:
    """W is (n_in, n_out). `is_uneven` says that most cells of the gradient will be tiny."""
    W = get_weights(model, "W")

    def backprop(dY: np.ndarray) -> np.ndarray:
        if is_uneven and all(PASS.floors):
            return _backprop_sparse(model, X, W, _NO_SHIFT, np.zeros(len(X), np.int64), dY)
        add_gradient(model, "W", matmul(X.T, dY))
        add_gradient(model, "b", dY.sum(axis=0))
        return matmul(dY, W.T)

    return matmul(X, W, get_weights(model, "b")), backprop


def apply_convolution(
    model: Model, X: np.ndarray, shifts: np.ndarray, sequences: np.ndarray
) -> tuple[np.ndarray, Backprop]:
    """W is (n_taps, n_in, n_out); `matmul.convolve` describes the rest."""
    W = get_weights(model, "W")
    backprop = partial(_backprop_sparse, model, X, W, shifts, sequences)
    return convolve(X, W, get_weights(model, "b"), shifts, sequences), backprop


def _backprop_sparse(
    model: Model,
    X: np.ndarray,
    W: np.ndarray,
    shifts: np.ndarray,
    sequences: np.ndarray,
    dY: np.ndarray,
) -> np.ndarray:
    floors = Floors(*PASS.floors, PASS.random.randint(2**31)) if any(PASS.floors) else Floors()
    taps = W.reshape(len(shifts), *W.shape[-2:])
    dX, dW, db = backprop_convolve(dY, X, taps, shifts, sequences, floors)
    add_gradient(model, "W", dW.reshape(W.shape))
    add_gradient(model, "b", db)
    return dX
