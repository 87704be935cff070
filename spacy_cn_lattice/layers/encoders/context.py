"""A block that carries context further than convolutions reach, at the cost of one of them."""

from collections.abc import Callable

import numpy as np
from thinc.api import Model

from ...kernels.compiled import kernel, lean_kernel, vector_helper
from ...kernels.simd import LANES, exp, load, splat, store
from ..linear import apply_linear
from ..ops import Dropout, backprop_normalize, check_params, draw_weights, normalize, set_weights
from ..traits import AVERAGE, Sizes, Traits


def GatedAverage(width: int) -> Model:
    """Add to X a running average of values, `h = h + gate * (value - h)`.

    Each character sets its own gates and values, so it can keep the average or start it afresh.
    Half the units run forward through the sequence, and half backward.
    """
    return Model(
        "gated_average",
        _forward,
        init=_init,
        dims={"nO": width},
        params={"W": None, "b": None},
        attrs={
            "traits": Traits(check=_check, step=AVERAGE, takes_threads=True),
            "dropout_rate": 0.0,
        },
    )


def _init(model: Model, X: None = None, Y: None = None) -> None:
    width = model.get_dim("nO")
    set_weights(model, "W", draw_weights(width, 2 * width, scale=0.5 * width**-0.5))
    # The units start with memories of about 1 to 20 characters.
    set_weights(model, "b", np.append(np.random.uniform(-3, 1, width), np.zeros(width)))


def _check(model: Model, sizes: Sizes) -> None:
    width = model.get_dim("nO")
    check_params(model, W=(width, 2 * width), b=(2 * width,))


def _forward(
    model: Model, inputs: tuple[np.ndarray, np.ndarray], is_train: bool
) -> tuple[np.ndarray, Callable]:
    X, sequences = inputs
    normalized, factors = normalize(X)
    projected, backprop_linear = apply_linear(model, normalized, is_uneven=True)
    H, gates = map(np.ascontiguousarray, _average(projected, sequences))
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)

    def backprop(dY: np.ndarray) -> None:
        d_projected = _backprop_average(dropout(dY.copy()), H, gates, projected, sequences)
        backprop_normalize(dY, backprop_linear(d_projected), normalized, factors)

    return X + (dropout(H.copy()) if dropout.rate else H), backprop


def _average(projected: np.ndarray, sequences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the averages and the gates. Each direction's units are padded to whole vectors."""
    n_rows, width = len(projected), projected.shape[1] // 2
    half, wider, units = width // 2, width + -width % (2 * LANES), np.s_[:]
    if wider > width:
        units = np.r_[:half, wider // 2 : wider // 2 + width - half]
        padded = np.zeros((n_rows, 2, wider), np.float32)
        padded[..., units] = projected.reshape(n_rows, 2, width)
        projected = padded.reshape(n_rows, 2 * wider)
    H = np.zeros((n_rows, wider), np.float32)
    _average_each(H, projected, sequences)
    return H[:, units], projected[:, :wider][:, units]


@lean_kernel
def _average_each(H: np.ndarray, projected: np.ndarray, sequences: np.ndarray) -> None:
    first = 0
    for last in range(1, len(H) + 1):
        if last == len(H) or sequences[last] != sequences[first]:
            add_averages(H, 0, projected, first, last)
            first = last


@vector_helper
def add_averages(X: np.ndarray, start: int, projected: np.ndarray, first: int, last: int) -> None:
    """Add a sequence's averages to the rows of X, counted from `start`. Logits become gates."""
    width, one = X.shape[1], splat(np.float32(1))
    for j in range(0, width, LANES):
        state = splat(np.float32(0))
        for k in range(last - first):
            i = first + k if 2 * j < width else last - 1 - k
            gate = one / (exp(load(projected, i, j) * -1) + 1)
            state += gate * (load(projected, i, width + j) - state)
            store(projected, i, j, gate)
            store(X, start + i, j, load(X, start + i, j) + state)


@kernel
def _backprop_average(
    dH: np.ndarray, H: np.ndarray, gates: np.ndarray, projected: np.ndarray, sequences: np.ndarray
) -> np.ndarray:
    n_rows, width = gates.shape
    d_projected = np.empty_like(projected)
    for low, high, step in ((0, width // 2, -1), (width // 2, width, 1)):
        carried = np.zeros(high - low, np.float32)
        for k in range(n_rows):
            i = k if step == 1 else n_rows - 1 - k
            if k and sequences[i] != sequences[i - step]:
                carried[:] = 0
            gate, value, h = gates[i, low:high], projected[i, width + low :], H[i, low:high]
            d_logit, d_value = d_projected[i, low:high], d_projected[i, width + low :]
            dh = dH[i, low:high]
            for j in range(len(carried)):
                total = carried[j] + dh[j]
                d_value[j] = total * gate[j]
                # (1 - gate) * (value - the previous h) is value - h.
                d_logit[j] = total * gate[j] * (value[j] - h[j])
                carried[j] = total - total * gate[j]
    return d_projected
