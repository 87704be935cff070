"""A block that carries context further than convolutions reach, at the cost of one of them."""

from collections.abc import Callable

import numpy as np
from thinc.api import Model

from ...kernels.compiled import kernel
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
        attrs={"traits": Traits(check=_check, step=AVERAGE), "dropout_rate": 0.0},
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
    width = X.shape[1]
    normalized, factors = normalize(X)
    projected, backprop_linear = apply_linear(model, normalized)
    # tanh gives the sigmoid without overflow.
    gates = np.tanh(0.5 * projected[:, :width])
    gates += 1
    gates *= 0.5
    H = _average(gates, projected, sequences)
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)

    def backprop(dY: np.ndarray) -> np.ndarray:
        d_projected = _backprop_average(dropout(dY.copy()), H, gates, projected, sequences)
        dX = backprop_normalize(backprop_linear(d_projected), normalized, factors)
        dX += dY
        return dX

    return X + (dropout(H.copy()) if dropout.rate else H), backprop


@kernel
def _average(gates: np.ndarray, projected: np.ndarray, sequences: np.ndarray) -> np.ndarray:
    n_rows, width = gates.shape
    H = np.empty_like(gates)
    for low, high, step in ((0, width // 2, 1), (width // 2, width, -1)):
        state = np.zeros(high - low, np.float32)
        for k in range(n_rows):
            i = k if step == 1 else n_rows - 1 - k
            if k and sequences[i] != sequences[i - step]:
                state[:] = 0
            gate, value, h = gates[i, low:high], projected[i, width + low :], H[i, low:high]
            for j in range(len(state)):
                h[j] = state[j] = state[j] + gate[j] * (value[j] - state[j])
    return H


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
