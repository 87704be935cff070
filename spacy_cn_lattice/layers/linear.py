"""The affine maps, with their gradients, for a layer that has the parameters `W` and `b`."""

from collections.abc import Callable

import numpy as np
from thinc.api import Model

from ..kernels.matmul import convolve, matmul
from .ops import add_gradient, get_gradient, get_weights

Backprop = Callable[[np.ndarray], np.ndarray]


def apply_linear(model: Model, X: np.ndarray) -> tuple[np.ndarray, Backprop]:
    """W is (n_in, n_out)."""
    W = get_weights(model, "W")

    def backprop(dY: np.ndarray) -> np.ndarray:
        add_gradient(model, "W", matmul(X.T, dY))
        add_gradient(model, "b", dY.sum(axis=0))
        return matmul(dY, W.T)

    return matmul(X, W, get_weights(model, "b")), backprop


def apply_convolution(
    model: Model, X: np.ndarray, shifts: np.ndarray, sequences: np.ndarray
) -> tuple[np.ndarray, Backprop]:
    """W is (n_taps, n_in, n_out); `matmul.convolve` describes the rest."""
    W = get_weights(model, "W")

    def backprop(dY: np.ndarray) -> np.ndarray:
        dW = get_gradient(model, "W")
        for tap, shift in enumerate(shifts):
            if (n_pairs := len(X) - abs(shift)) <= 0:
                continue
            inputs = slice(shift, None) if shift >= 0 else slice(n_pairs)
            outputs = slice(n_pairs) if shift >= 0 else slice(-shift, None)
            read = X[inputs]
            if shift:
                read = read.copy()
                read[sequences[inputs] != sequences[outputs]] = 0
            dW[tap] += matmul(read.T, dY[outputs])
        add_gradient(model, "b", dY.sum(axis=0))
        return convolve(dY, W.transpose(0, 2, 1), None, -shifts, sequences)

    return convolve(X, W, get_weights(model, "b"), shifts, sequences), backprop
