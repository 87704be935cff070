"""A Transformer encoder that knows positions only by their distance and direction."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from spacy.util import registry

from ...errors import InputError
from ..ops import Dropout, Param, Params
from ..traits import RunHints, Traits
from ..types import Encoder, Rows
from .bridge import Padding, TorchLayer, Weights, apply_torch, place, torch

_PARTS = ("attend", "attend_b", "relative", "mix", "expand", "expand_b", "shrink")


@registry.architectures("spacy-cn-lattice.Transformer.v1")
def Transformer(
    *, width: int = 128, depth: int = 2, n_heads: int = 4, max_distance: int = 16
) -> Encoder:
    """Self-attention with a learnt key for each signed distance (Shaw et al., NAACL 2018).

    Distances beyond `max_distance` share a key. Each head also has a fixed preference for near
    characters, steep in the first and slight in the last, which a small corpus is slow to teach.
    """
    if n_heads < 1 or width % n_heads:
        raise InputError(f"The Transformer's {n_heads} heads cannot share a width of {width}.")
    scale = width**-0.5
    parts = (
        Param((width, 3 * width), 0.5 * scale),
        Param((3 * width,)),
        Param((n_heads, width // n_heads, 2 * max_distance + 1), 0.5),
        Param((width, width), 0.5 * scale),
        Param((width, 2 * width), scale),
        Param((2 * width,)),
        Param((2 * width, width), 0.25 * scale),
    )
    params = Params(
        {f"{k}{i}": v for i in range(depth) for k, v in zip(_PARTS, parts, strict=True)}
    )
    return TorchLayer(
        "transformer",
        _forward,
        params.init,
        params=list(params),
        # Attention costs the square of a length.
        traits=Traits(hints=RunHints(window=512), check=params.check),
        dims={"nI": width, "nO": width, "depth": depth, "n_heads": n_heads, "reach": max_distance},
        attrs={"dropout_rate": 0.0},
    )


def _forward(model: Encoder, rows: Rows, is_train: bool) -> tuple[Rows, Callable]:
    rate = model.attrs["dropout_rate"] if is_train else 0.0
    function = partial(_encode, padding=Padding(rows.offsets), rate=rate)
    Y, backprop = apply_torch(model, function, rows.data, is_train=is_train)
    return Rows(Y, rows.offsets), lambda d_rows: Rows(backprop(d_rows.data)[0], rows.offsets)


def _encode(weights: Weights, X: torch.Tensor, *, padding: Padding, rate: float) -> torch.Tensor:
    def normalize(X: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.layer_norm(X, X.shape[1:])

    def drop(X: torch.Tensor) -> torch.Tensor:
        # torch's own dropout would not repeat its draw for the adversarial pass.
        return X * place(Dropout(rate)(np.ones(X.shape, np.float32)), X) if rate else X

    for i in range(len(weights) // len(_PARTS)):
        attend, attend_b, relative, mix, expand, expand_b, shrink = (
            weights[f"{part}{i}"] for part in _PARTS
        )
        blocks = zip(padding.pad(attend_b.addmm(normalize(X), attend)), padding.masks, strict=True)
        X = X + drop(padding.unpad([_attend(*block, relative) for block in blocks]) @ mix)
        X = X + drop(expand_b.addmm(normalize(X), expand).relu() @ shrink)
    return normalize(X)


def _attend(block: torch.Tensor, mask: np.ndarray, relative: torch.Tensor) -> torch.Tensor:
    (n_steps, n), (n_heads, size, n_keys) = mask.shape, relative.shape
    Q, K, V = block.view(n_steps, n, 3, n_heads, size).permute(2, 1, 3, 0, 4).contiguous()
    Q = Q * size**-0.5
    distances = np.arange(n_steps) - np.arange(n_steps)[:, None]
    keys = place(np.clip(distances + n_keys // 2, 0, n_keys - 1), block)
    slopes = np.geomspace(1, 1 / 16, n_heads, dtype=np.float32)[:, None, None]
    penalties = slopes * np.abs(distances, dtype=np.float32)
    penalties = penalties + np.where(mask.T, 0, np.inf).astype(np.float32)[:, None, None]
    scores = Q @ K.mT + (Q @ relative).gather(3, keys.expand(n, n_heads, -1, -1))
    scores = scores - place(penalties, block)
    # These weights would be slow subnormal numbers, which the bridge flushes in one thread only.
    is_faint = scores < scores.detach().amax(dim=3, keepdim=True) - 25
    attention = scores.masked_fill(is_faint, -np.inf).softmax(dim=3)
    return (attention @ V).permute(2, 0, 1, 3).flatten(2)
