"""The LSTM and BiLSTM encoders."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from spacy.util import registry

from ...errors import InputError
from ..encoders.chain import Chain
from ..ops import Param, Params
from ..settings import Setting
from ..traits import Traits
from ..types import Encoder, Rows
from .bridge import Padding, TorchLayer, Weights, apply_torch, torch

DIRECTIONS = ("forward", "backward")


@registry.architectures("spacy-cn-lattice.LSTM.v1")
def LSTM(*, width: int = 200, input_width: int = 128, depth: int = 1) -> Encoder:
    """Read from left to right, in `depth` layers."""
    return _stack("lstm", DIRECTIONS[:1], width, input_width, depth)


@registry.architectures("spacy-cn-lattice.BiLSTM.v1")
def BiLSTM(*, width: int = 200, input_width: int = 128, depth: int = 1) -> Encoder:
    """Read both ways, in `depth` layers. Each direction has half of `width`."""
    check_even(width)
    return _stack("bilstm", DIRECTIONS, width, input_width, depth)


def check_even(width: int) -> None:
    if width % 2:
        raise InputError(f"Two directions share a width, so it must be even, not {width}.")


def name_lstms(*names: str) -> list[str]:
    """List the parameters that some LSTMs add to a layer."""
    return [f"{name}_{part}" for name in names for part in ("W", "U", "b")]


def describe_lstms(names: Sequence[str], n_in: int, width: int) -> Params:
    """The gates are in torch's order: input, forget, candidate, output."""
    W, U = Param((4 * width, n_in), n_in**-0.5), Param((4 * width, width), 0.5 * width**-0.5)
    b = Param((4 * width,), mean=np.repeat([0, 1, 0, 0], width))
    return Params(zip(name_lstms(*names), [W, U, b] * len(names), strict=True))


def run_lstm(weights: Weights, name: str, X: torch.Tensor, padding: Padding) -> torch.Tensor:
    """Return the state after each row."""
    W, U, b = (weights[key] for key in name_lstms(name))
    params, outputs = (W, U, b, torch.zeros_like(b)), []
    for block in padding.pad(X):
        state = X.new_zeros(1, block.shape[1], U.shape[1])
        # With biases, in one layer, with no dropout, one way, and with the steps first.
        options = (True, 1, 0.0, torch.is_grad_enabled(), False, False)
        outputs.append(torch.lstm(block, (state, state), params, *options)[0])
    return padding.unpad(outputs)


def _stack(name: str, directions: tuple[str, ...], width: int, n_in: int, depth: int) -> Encoder:
    if depth < 1:
        raise InputError(f"An LSTM's depth is 1 or more, not {depth}.")
    params = describe_lstms(directions, n_in, width // len(directions))
    layer = TorchLayer(
        name,
        _forward,
        params.init,
        params=list(params),
        dims={"nI": n_in, "nO": width},
        traits=Traits(check=params.check),
        attrs={"directions": Setting(directions)},
    )
    if depth == 1:
        return layer
    return Chain(first=layer, second=_stack(name, directions, width, width, depth - 1))


def _forward(model: Encoder, rows: Rows, is_train: bool) -> tuple[Rows, Callable]:
    directions = model.attrs["directions"].value
    paddings = {name: Padding(rows.offsets, reverse=name == "backward") for name in directions}

    def encode(weights: Weights, X: torch.Tensor) -> torch.Tensor:
        return torch.cat([run_lstm(weights, name, X, paddings[name]) for name in directions], dim=1)

    Y, backprop = apply_torch(model, encode, rows.data, is_train=is_train)
    return Rows(Y, rows.offsets), lambda d_rows: Rows(backprop(d_rows.data)[0], rows.offsets)
