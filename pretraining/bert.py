"""BERT's states after its first eight layers, one for each character, twice as fast as float32.

The products are in int8. torch's own dynamic quantisation loses 16% of the states' variance,
because a few columns of BERT's activations are huge. Moving part of each column's scale into the
weights (Xiao et al., ICML 2023) and giving each row a scale of its own loses 0.5%.
"""

from collections.abc import Sequence

import numba
import numpy as np
import torch
import transformers

from spacy_cn_lattice.layers.bert.wordpieces import find_ids
from spacy_cn_lattice.lexicon.normalize import build_normalizer

NAME, DEPTH = "google-bert/bert-base-chinese", 8
_GROUP_SIZE = 768

f32 = np.float32
jit = numba.njit(fastmath=True, error_model="numpy")
Array = np.ndarray


class Bert:
    @torch.no_grad()
    def __init__(self, sample: Sequence[str], name: str = NAME, depth: int = DEPTH) -> None:
        """The sample sets the columns' scales. `exact` keeps its states in float32."""
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.module = transformers.AutoModel.from_pretrained(name, num_hidden_layers=depth).eval()
        self.ids: dict[str, int] = {}
        tops: dict[torch.nn.Module, torch.Tensor] = {}

        def note(linear: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
            tops[linear] = inputs[0][0].abs().amax(0).maximum(tops.get(linear, torch.zeros(1)))

        linears = [m for m in self.module.encoder.modules() if isinstance(m, torch.nn.Linear)]
        hooks = [linear.register_forward_pre_hook(note) for linear in linears]
        outputs = (self.module(torch.tensor([ids])) for ids in self._encode(sample))
        self.exact = np.concatenate([out.last_hidden_state[0, 1:-1].numpy() for out in outputs])
        for hook in hooks:
            hook.remove()
        self.layers = [_Layer(layer, tops) for layer in self.module.encoder.layer]

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> Array:
        """Return the states of all the characters. A text must fit in BERT's window."""
        rows, states = self._encode(texts), {}
        order = sorted(range(len(rows)), key=lambda i: -len(rows[i]))
        while order:
            length = len(rows[order[0]])
            size = max(1, _GROUP_SIZE // length)
            group, order = order[:size], order[size:]
            ids = torch.tensor([rows[i] + [0] * (length - len(rows[i])) for i in group])
            X = self.module.embeddings(ids).flatten(0, 1).numpy()
            for layer in self.layers:
                layer(X, ids > 0)
            for i, state in zip(group, X.reshape(len(group), length, -1), strict=True):
                states[i] = state[1 : len(rows[i]) - 1]
        return np.concatenate([states[i] for i in range(len(rows))])

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        texts = build_normalizer().normalize_words(list(texts))
        self.ids |= find_ids(self.tokenizer, set().union(*texts) - self.ids.keys())
        first, last = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        return [[first, *(self.ids[char] for char in text), last] for text in texts]


class _Product:
    """Linear layers that share an input. A call returns the integer sums, and their scales."""

    def __init__(self, tops: dict, *linears: torch.nn.Linear) -> None:
        W = torch.cat([linear.weight for linear in linears])
        moved = (tops[linears[0]].clamp(min=1e-2) / W.abs().amax(0)).sqrt()
        W = W * moved
        columns = W.abs().amax(1) / 127
        self.W = (W / columns[:, None]).round().to(torch.int8).T
        self.smooth, self.columns = (1 / moved).numpy(), columns.numpy()
        self.b = torch.cat([linear.bias for linear in linears]).numpy()

    def __call__(self, Q: Array, scales: Array) -> tuple[Array, Array, Array, Array]:
        return torch._int_mm(torch.from_numpy(Q), self.W).numpy(), scales, self.columns, self.b


class _Layer:
    def __init__(self, layer: torch.nn.Module, tops: dict) -> None:
        heads, outputs = layer.attention.self, (layer.attention.output, layer.output)
        self.n_heads = heads.num_attention_heads
        self.attend = _Product(tops, heads.query, heads.key, heads.value)
        self.expand = _Product(tops, layer.intermediate.dense)
        self.mix, self.shrink = (_Product(tops, output.dense) for output in outputs)
        self.norms = [[p.detach().numpy() for p in out.LayerNorm.parameters()] for out in outputs]

    def __call__(self, X: Array, is_real: torch.Tensor) -> None:
        """Update X, the flattened rows of a padded batch, in place."""
        projected = torch.from_numpy(_restore(*self.attend(*_quantize(X, self.attend.smooth))))
        Q, K, V = projected.view(*is_real.shape, 3, self.n_heads, -1).permute(2, 0, 3, 1, 4)
        mask = None if is_real.all() else is_real[:, None, None]
        attended = torch.nn.functional.scaled_dot_product_attention(Q, K, V, mask)
        A = attended.transpose(1, 2).reshape(X.shape).numpy()
        _add_and_normalize(X, *self.mix(*_quantize(A, self.mix.smooth)), *self.norms[0])
        hidden = _activate(*self.expand(*_quantize(X, self.expand.smooth)), self.shrink.smooth)
        _add_and_normalize(X, *self.shrink(*hidden), *self.norms[1])


@jit
def _quantize_row(row: Array, out: Array) -> float:
    # Without their signs, floats sort as their bits do, and a maximum of integers vectorises.
    top, bits = np.int32(1), row.view(np.int32)
    for j in range(len(row)):
        top = max(top, np.int32(bits[j] & 0x7FFFFFFF))
    scale = max(np.array([top], np.int32).view(f32)[0], f32(1e-8)) / f32(127)
    inverse = f32(1) / scale
    for j in range(len(row)):
        out[j] = np.int8(np.int32(np.rint(row[j] * inverse)))
    return scale


@jit
def _quantize(X: Array, smooth: Array) -> tuple[Array, Array]:
    Q, scales, row = np.empty(X.shape, np.int8), np.empty(len(X), f32), np.empty(X.shape[1], f32)
    for i in range(len(X)):
        for j in range(len(row)):
            row[j] = X[i, j] * smooth[j]
        scales[i] = _quantize_row(row, Q[i])
    return Q, scales


@jit
def _restore(Y: Array, scales: Array, columns: Array, b: Array) -> Array:
    restored = np.empty(Y.shape, f32)
    for i in range(len(Y)):
        scale = scales[i]
        for j in range(Y.shape[1]):
            restored[i, j] = f32(Y[i, j]) * scale * columns[j] + b[j]
    return restored


@jit
def _activate(
    Y: Array, scales: Array, columns: Array, b: Array, smooth: Array
) -> tuple[Array, Array]:
    """Restore, apply GELU and quantise again, a row at a time."""
    Q, new, row = np.empty(Y.shape, np.int8), np.empty(len(Y), f32), np.empty(Y.shape[1], f32)
    for i in range(len(Y)):
        scale = scales[i]
        for j in range(len(row)):
            x = f32(Y[i, j]) * scale * columns[j] + b[j]
            # erf, by formula 7.1.27 of Abramowitz and Stegun.
            a = abs(x) * f32(0.70710678)
            d = f32(0.230389) + a * (f32(0.000972) + a * f32(0.078108))
            d = f32(1) + a * (f32(0.278393) + a * d)
            d *= d
            row[j] = f32(0.5) * (x + abs(x) * (f32(1) - f32(1) / (d * d))) * smooth[j]
        new[i] = _quantize_row(row, Q[i])
    return Q, new


@jit
def _add_and_normalize(
    X: Array, Y: Array, scales: Array, columns: Array, b: Array, gain: Array, bias: Array
) -> None:
    width = X.shape[1]
    for i in range(len(X)):
        scale, total, squares, row = scales[i], f32(0), f32(0), X[i]
        for j in range(width):
            row[j] = value = row[j] + f32(Y[i, j]) * scale * columns[j] + b[j]
            total += value
            squares += value * value
        mean = f32(total / width)
        factor = f32(1 / np.sqrt(squares / width - mean * mean + 1e-12))
        for j in range(width):
            row[j] = (row[j] - mean) * factor * gain[j] + bias[j]
