"""Running a torch function on the parameters of a Thinc layer, and on its flat rows.

Thinc's own wrapper leaves the weights inside a torch module, where its averaging and its dropout
rate do not reach, and saves them by pickle. Here they stay in the layer like any others.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from thinc.api import Model, get_torch_default_device

from ...errors import InputError, describe_missing_extra
from ..ops import add_gradient, get_weights
from ..traits import RunHints, Traits

if TYPE_CHECKING:
    import torch
else:
    from thinc.compat import torch

Weights = dict[str, "torch.Tensor"]
# Each call has a high fixed cost, which large groups spread.
TORCH_HINTS = RunHints(group_size=8192, requirements=frozenset({"torch>=2.3"}))
# Sequences up to this long share a block. Above it, each block's are within a factor of two.
_SHORT = 12

if torch is not None and hasattr(os, "register_at_fork"):
    # A forked worker would wait for ever on the threads of its parent's pool.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def TorchLayer(
    name: str,
    forward: Callable,
    init: Callable,
    *,
    params: Sequence[str],
    traits: Traits,
    attrs: dict[str, Any] | None = None,
    **options: Any,
) -> Model:
    if torch is None:
        raise InputError(describe_missing_extra(f"This model's {name}", "torch"))
    hints = TORCH_HINTS._replace(window=traits.hints.window)
    attrs = {**(attrs or {}), "traits": replace(traits, hints=hints)}
    return Model(name, forward, init=init, params=dict.fromkeys(params), attrs=attrs, **options)


def load_weights(model: Model, names: Sequence[str]) -> Weights:
    """The device is the one that `spacy.require_gpu` chose. On a CPU, no copy."""
    device = get_torch_default_device()
    return {name: torch.as_tensor(get_weights(model, name), device=device) for name in names}


def apply_torch(
    model: Model,
    function: Callable[..., torch.Tensor],
    *arrays: np.ndarray,
    is_train: bool,
    names: Sequence[str] | None = None,
) -> tuple[np.ndarray, Callable[[np.ndarray], list[np.ndarray]]]:
    """Return `function(weights, *arrays)`, and a callback that returns each array's gradient."""
    weights = load_weights(model, model.param_names if names is None else names)
    inputs = [torch.as_tensor(array, device=get_torch_default_device()) for array in arrays]
    leaves = [*inputs, *weights.values()]
    for leaf in leaves:
        leaf.requires_grad_(is_train)
    with torch.set_grad_enabled(is_train), _flushing_subnormals():
        Y = function(weights, *inputs)

    def backprop(dY: np.ndarray) -> list[np.ndarray]:
        with _flushing_subnormals():
            found = torch.autograd.grad(Y, leaves, place(dY, Y), materialize_grads=True)
        gradients = [to_numpy(gradient) for gradient in found]
        for name, gradient in zip(weights, gradients[len(inputs) :], strict=True):
            add_gradient(model, name, gradient)
        return gradients[: len(inputs)]

    return to_numpy(Y), backprop


@contextmanager
def _flushing_subnormals() -> Iterator[None]:
    """Saturated gates make subnormal numbers, which can slow an Intel CPU's step fivefold."""
    was_flushing = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


def place(array: np.ndarray, beside: torch.Tensor) -> torch.Tensor:
    return torch.as_tensor(array, device=beside.device)


def take(X: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
    return X.index_select(0, place(rows, X))


def to_numpy(X: torch.Tensor) -> np.ndarray:
    return X.contiguous().numpy(force=True)


class Padding:
    """A block is (n_steps, n_sequences, width). Its sequences all start at step 0, also when they
    are reversed, so a recurrent layer reads padding only after everything that counts.
    """

    def __init__(self, offsets: np.ndarray, *, reverse: bool = False) -> None:
        lengths = np.diff(offsets)
        classes = np.ceil(np.log2(np.maximum(lengths / _SHORT, 1)))
        reads = []
        self.masks: list[np.ndarray] = []  # for each block, true where it is not padding
        for members in (np.flatnonzero(classes == each) for each in np.unique(classes)):
            steps = np.arange(lengths[members].max())[:, None]
            self.masks.append(steps < lengths[members])
            steps = np.minimum(steps, lengths[members] - 1)
            rows = offsets[members + 1] - 1 - steps if reverse else offsets[members] + steps
            reads.append(rows.ravel())
        self._reads = np.concatenate(reads)
        real = np.flatnonzero(np.concatenate([mask.ravel() for mask in self.masks]))
        self._writes = real[np.argsort(self._reads[real])]

    def pad(self, X: torch.Tensor) -> Iterator[torch.Tensor]:
        blocks = take(X, self._reads).split([mask.size for mask in self.masks])
        for block, mask in zip(blocks, self.masks, strict=True):
            yield block.view(*mask.shape, -1)

    def unpad(self, blocks: Sequence[torch.Tensor]) -> torch.Tensor:
        return take(torch.cat([block.flatten(0, 1) for block in blocks]), self._writes)
