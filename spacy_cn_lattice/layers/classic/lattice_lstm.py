"""The Lattice LSTM (Zhang and Yang, ACL 2018), for a whole batch and both directions at once.

For the character x at j, with h and c from j - 1:

    i, o, g = sigmoid, sigmoid, tanh of (x W + h U + b)
    c_j = (1 - i) c + i g                                  if no word ends at j
    c_j = (exp(i) g + sum(exp(a) c_w)) / (exp(i) + sum(exp(a)))    over the words that do
    h_j = o tanh(c_j)

For a word w of two or more characters, from b to j:

    i, f, g = sigmoid, sigmoid, tanh of (w word_W + h_b word_U + word_b)
    c_w = f c_b + i g
    a = sigmoid(x link_W + c_w link_U + link_b)

The first axis of each parameter is the direction. Backward, the lattice is mirrored.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from spacy.util import registry

from ..features.words import check_words, embed_words, get_word_attrs, init_words
from ..ops import Dropout, Param, Params
from ..traits import Sizes, Traits
from ..types import Encoder, Rows
from .bridge import TorchLayer, Weights, apply_torch, place, take, torch
from .lstm import check_even

PARAMS = [f"{cell}{part}" for cell in ("", "word_", "link_") for part in ("W", "U", "b")]


class Timetable(NamedTuple):
    """The order of the work. Sequences are ranked longest first, so each step's are a prefix.

    Both directions take a step together, and the one with fewer words there is padded with
    copies of word 0 that are delivered to a spare row.
    """

    chars: np.ndarray  # (2, n_chars) the character that each direction reads, step after step
    n_chars: list[int]  # by step
    words: np.ndarray  # (2, n_slots) in the order of the steps where they start, then end
    last_chars: np.ndarray  # (2, n_slots)
    ranks: np.ndarray  # (2, n_slots) the word's sequence, or -1 for padding
    n_words: list[int]  # by step: the slots that start there
    routes: list[list[tuple[int, int]]]  # by step: (the step where some of those end, how many)


@registry.architectures("spacy-cn-lattice.LatticeLSTM.v1")
def LatticeLSTM(
    *,
    width: int = 200,
    input_width: int = 128,
    word_width: int = 50,
    min_count: int = 2,
    id_dropout: float = 0.3,
    word_dropout: float = 0.1,
) -> Encoder:
    """Each direction has half of `width`. `features.words` describes the last three arguments."""
    check_even(width)
    params, half = Params(), width // 2
    cells = {"": (input_width, 3), "word_": (word_width, 3), "link_": (input_width, 1)}
    for cell, (n_in, n) in cells.items():
        params[f"{cell}W"] = Param((2, n_in, n * half), n_in**-0.5)
        params[f"{cell}U"] = Param((2, half, n * half), 0.5 * half**-0.5)
        params[f"{cell}b"] = Param((2, 1, n * half))
    return TorchLayer(
        "lattice_lstm",
        _forward,
        partial(_init, params),
        params=["E", "V", *PARAMS],
        traits=Traits(reads_lexicon=True, check=partial(_check, params), table="words"),
        dims={"nI": input_width, "nO": width, "word_width": word_width},
        attrs={**get_word_attrs(min_count, 0, id_dropout, word_dropout), "dropout_rate": 0.0},
    )


def _init(params: Params, model: Encoder, X: Rows, Y: None = None) -> None:
    init_words(model, X.get_lattice(), model.get_dim("word_width"))
    params.init(model)


def _check(params: Params, model: Encoder, sizes: Sizes) -> None:
    check_words(model, sizes.lexicon, model.get_dim("word_width"))
    params.check(model)


def _forward(model: Encoder, rows: Rows, is_train: bool) -> tuple[Rows, Callable]:
    lattice, vectors, backprop_words = embed_words(model, rows.get_lattice(), is_train)
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)
    starts, ends, _ = lattice.matches
    function = partial(run_lattice, table=make_timetable(rows.offsets, starts, ends))
    Y, backprop_torch = apply_torch(
        model, function, rows.data, dropout(vectors), is_train=is_train, names=PARAMS
    )

    def backprop(d_rows: Rows) -> Rows:
        dX, d_vectors = backprop_torch(d_rows.data)
        backprop_words(dropout(d_vectors))
        return Rows(dX, rows.offsets)

    return Rows(Y, rows.offsets), backprop


def make_timetable(offsets: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Timetable:
    lengths = np.diff(offsets)
    sequences = np.arange(len(lengths)).repeat(lengths)
    ranks = np.argsort(np.argsort(-lengths, kind="stable"))[sequences]
    places, n_steps = np.arange(len(sequences)), lengths.max()
    steps = np.stack([places - offsets[sequences], offsets[sequences + 1] - 1 - places])
    chars = np.argsort(steps * len(lengths) + ranks)

    words = np.flatnonzero(ends - starts > 1)
    firsts = np.stack([starts[words], ends[words] - 1])
    lasts = firsts[::-1]
    keys = np.take_along_axis(steps, firsts, 1) * n_steps + np.take_along_axis(steps, lasts, 1)
    legs = np.unique(keys)
    legs_of = legs.searchsorted(keys)
    sizes = np.maximum(*(np.bincount(each, minlength=len(legs)) for each in legs_of))
    slots = np.zeros((3, 2, sizes.sum()), np.int64)
    slots[2] = -1
    for direction, each in enumerate(legs_of):
        order = np.argsort(each, kind="stable")
        leg = each[order]
        targets = (sizes.cumsum() - sizes)[leg] + np.arange(len(leg)) - leg.searchsorted(leg)
        last = lasts[direction, order]
        slots[:, direction, targets] = words[order], last, ranks[last]
    routes: list[list[tuple[int, int]]] = [[] for _ in range(n_steps)]
    for key, size in zip(legs.tolist(), sizes.tolist(), strict=True):
        routes[key // n_steps].append((key % n_steps, size))
    n_words = [sum(size for _, size in route) for route in routes]
    return Timetable(
        chars, np.bincount(steps[0]).tolist(), slots[0], slots[1], slots[2], n_words, routes
    )


def run_lattice(
    weights: Weights, X: torch.Tensor, vectors: torch.Tensor, *, table: Timetable
) -> torch.Tensor:
    """Return both directions' h for each character. `vectors` has a row for each match."""

    def project(cell: str, source: torch.Tensor, rows: np.ndarray, sizes: list[int]) -> tuple:
        inputs = take(source, rows.ravel()).view(*rows.shape, source.shape[1])
        return torch.baddbmm(weights[f"{cell}b"], inputs, weights[f"{cell}W"]).split(sizes, dim=1)

    U, word_U, link_U = weights["U"], weights["word_U"], weights["link_U"]
    width = U.shape[1]
    char_inputs = project("", X, table.chars, table.n_chars)
    word_inputs = project("word_", vectors, table.words, table.n_words)
    link_inputs = project("link_", X, table.last_chars, table.n_words)
    word_ranks = np.split(table.ranks, np.cumsum(table.n_words)[:-1], axis=1)
    # By step: what the words that end there add to c's numerator and denominator, and for whom.
    arrivals: dict[int, list[tuple[torch.Tensor, np.ndarray]]] = defaultdict(list)
    h = c = X.new_zeros(2, table.n_chars[0], width)
    outputs = []
    for step, n in enumerate(table.n_chars):
        if n < h.shape[1]:
            h, c = h[:, :n], c[:, :n]
        i, o, g = _open_gates(char_inputs[step], h, U)
        c = torch.lerp(c, g, i)
        if step in arrivals:
            c = _merge_words(c, i, g, arrivals.pop(step))
        h = o * c.tanh()
        outputs.append(h)
        if route := table.routes[step]:
            ranks = word_ranks[step]
            rows = place((np.maximum(ranks, 0) + np.array([[0], [n]])).ravel(), X)
            h_b, c_b = (s.view(-1, width).index_select(0, rows).view(2, -1, width) for s in (h, c))
            i, f, g = _open_gates(word_inputs[step], h_b, word_U)
            cells = torch.addcmul(f * c_b, i, g)
            shares = torch.baddbmm(link_inputs[step], cells, link_U).sigmoid().exp()
            parts = torch.cat([shares * cells, shares], dim=2).split([k for _, k in route], dim=1)
            first = 0
            for (end, size), part in zip(route, parts, strict=True):
                arrivals[end].append((part, ranks[:, first : first + size]))
                first += size
    by_direction = zip(torch.cat(outputs, dim=1), np.argsort(table.chars), strict=True)
    return torch.cat([take(states, rows) for states, rows in by_direction], dim=1)


def _open_gates(inputs: torch.Tensor, h: torch.Tensor, U: torch.Tensor) -> tuple[torch.Tensor, ...]:
    first, second, candidate = torch.baddbmm(inputs, h, U).chunk(3, dim=2)
    return first.sigmoid(), second.sigmoid(), candidate.contiguous().tanh()


def _merge_words(
    c: torch.Tensor, i: torch.Tensor, g: torch.Tensor, words: list[tuple[torch.Tensor, np.ndarray]]
) -> torch.Tensor:
    """Replace `c` by the mix of `g` and the word cells, in the sequences where any word ends."""
    _, n, width = c.shape
    ranks = np.concatenate([ranks for _, ranks in words], axis=1)
    # A matrix of ones and zeros sums each sequence's words, and leaves out the padding.
    owns = ranks[:, None, :] == np.arange(n)[:, None]
    parts = torch.cat([part for part, _ in words], dim=1)
    cells, shares = torch.bmm(place(owns, c).to(c.dtype), parts).split(width, dim=2)
    share = i.exp()
    mixed = torch.addcmul(cells, share, g) / (shares + share)
    return torch.where(place(owns.any(axis=2, keepdims=True), c), mixed, c)
