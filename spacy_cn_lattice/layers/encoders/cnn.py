"""The convolutional encoder."""

from collections.abc import Callable, Sequence

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...kernels.compiled import kernel
from ..linear import apply_convolution
from ..ops import Dropout, Param, Params, backprop_normalize, normalize, survives
from ..settings import Setting
from ..traits import BLOCKS, CONVOLUTION, Traits
from ..types import Encoder, Rows
from .context import GatedAverage


@registry.architectures("spacy-cn-lattice.DilatedCNN.v1")
def DilatedCNN(
    *,
    width: int = 96,
    dilations: Sequence[int] = (1, 2, 4, 8, 1),
    context_after: Sequence[int] = (2,),
) -> Encoder:
    """Residual convolutions, one for each dilation.

    For each number in `context_after`, a gated running average follows that many convolutions.
    """
    blocks = []
    for depth, dilation in enumerate(dilations, 1):
        blocks.append(_Block(width, dilation))
        if depth in context_after:
            blocks.append(GatedAverage(width))
    dims: dict[str, int | None] = {"nI": width, "nO": width}
    attrs = {"traits": Traits(step=BLOCKS, takes_threads=True)}
    return Model("dilated_cnn", _forward, init=_init, dims=dims, attrs=attrs, layers=blocks)


def _Block(width: int, dilation: int) -> Model:
    """X + dropout(relu(convolve(normalize(X))))"""
    shifts = Setting(np.array([-dilation, 0, dilation]), fixed_by="dilations")
    params = Params(W=Param((3, width, width), 0.5 * (3 * width) ** -0.5), b=Param((width,)))
    traits = Traits(check=params.check, step=CONVOLUTION, takes_threads=True)
    return Model(
        "residual_convolution",
        _forward_block,
        init=params.init,
        dims={"nO": width},
        params=dict.fromkeys(params),
        attrs={"traits": traits, "shifts": shifts, "dropout_rate": 0.0},
    )


def _init(model: Encoder, X: Rows | None = None, Y: None = None) -> None:
    for block in model.layers:
        block.initialize()


def _forward(model: Encoder, rows: Rows, is_train: bool) -> tuple[Rows, Callable]:
    X, offsets = rows.data, rows.offsets
    sequences = np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])
    callbacks = []
    for block in model.layers:
        X, backprop_block = block((X, sequences), is_train)
        # A callback holds its block's arrays, which would push the next block's out of the cache.
        callbacks.append(backprop_block if is_train else _refuse_backprop)
    Y, factors = normalize(X)

    def backprop(d_rows: Rows) -> Rows:
        dX = np.zeros_like(Y)
        backprop_normalize(dX, d_rows.data, Y, factors)
        # Each block adds to its input, so it adds to the gradient too, in place.
        for backprop_block in reversed(callbacks):
            backprop_block(dX)
        return Rows(dX, offsets)

    return Rows(Y, offsets), backprop


def _refuse_backprop(dY: np.ndarray) -> None:
    raise ValueError("DilatedCNN has a gradient only after a pass with is_train=True.")


def _forward_block(
    model: Model, inputs: tuple[np.ndarray, np.ndarray], is_train: bool
) -> tuple[np.ndarray, Callable]:
    X, sequences = inputs
    normalized, factors = normalize(X)
    shifts = model.attrs["shifts"].value
    H, backprop_convolution = apply_convolution(model, normalized, shifts, sequences)
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)
    is_open = np.empty(H.size, bool)
    _finish_block(H.reshape(-1), X.reshape(-1), is_open, dropout.rate, dropout.seed)

    def backprop(dY: np.ndarray) -> None:
        dH = np.empty_like(dY)
        _backprop_relu(dH.reshape(-1), dY.reshape(-1), is_open, 1 / (1 - dropout.rate))
        backprop_normalize(dY, backprop_convolution(dH), normalized, factors)

    return H, backprop


@kernel
def _finish_block(
    H: np.ndarray, X: np.ndarray, is_open: np.ndarray, rate: float, seed: int
) -> None:
    """Turn H into X + dropout(relu(H))."""
    scale = np.float32(1 / (1 - rate))
    for i in range(len(X)):
        is_open[i] = passes = (H[i] > 0) & survives(i, rate, seed)
        H[i] = X[i] + (H[i] * scale if passes else np.float32(0))


@kernel
def _backprop_relu(dH: np.ndarray, dY: np.ndarray, is_open: np.ndarray, scale: float) -> None:
    for i in range(len(dY)):
        dH[i] = dY[i] * (np.float32(scale) if is_open[i] else np.float32(0))
