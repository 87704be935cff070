"""The encoder that turns characters into words (Lample et al., NAACL 2016)."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from spacy.util import registry

from ...lexicon.lattice import Lattice, Words
from ...lexicon.table import Lexicon
from ..features.embed import Embed, get_chars
from ..ops import Param, Params
from ..traits import Sizes, Traits
from ..types import Encoder, ModelInput, Rows
from .bridge import TorchLayer, Weights, apply_torch, place, take, torch
from .lstm import DIRECTIONS, check_even, describe_lstms, name_lstms, run_lstm
from .padding import Padding
from .word_level import WordDecoder

_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)


@registry.architectures("spacy-cn-lattice.WordCharLSTM.v1")
def WordCharLSTM(
    *,
    char_width: int = 64,
    word_width: int = 64,
    input_width: int = 64,
    min_count: int = 2,
    id_dropout: float = 0.3,
) -> Encoder:
    """Output a row for each of the segmenter's words; the parts after this one tag words.

    A row joins the last states of a BiLSTM over the word's characters, `char_width` in all, to the
    word's vector. That is its pretrained vector, projected to `word_width`, plus an embedding of
    its own if it was seen `min_count` times, which `id_dropout` hides in training.
    """
    check_even(char_width)
    return TorchLayer(
        "word_char_lstm",
        _forward,
        _init,
        params=[*name_lstms(*DIRECTIONS), "V"],
        traits=Traits(reads_segmenter=True, wrap_decoder=WordDecoder, check=_check),
        dims={"nI": input_width, "nO": char_width + word_width},
        layers=[Embed("word_embed", _hash_words, word_width, min_count, 0, id_dropout)],
    )


def _list_chars(words: Words) -> tuple[np.ndarray, np.ndarray]:
    """Return the characters of all the words, and where each word starts among them."""
    lengths = words.ends - words.starts
    offsets = np.append(0, lengths.cumsum())
    return np.arange(offsets[-1]) + (words.starts - offsets[:-1]).repeat(lengths), offsets


def _hash_words(lattice: Lattice) -> np.ndarray:
    chars, offsets = _list_chars(lattice.get_words())
    powers = (np.arange(len(chars)) - offsets[:-1].repeat(np.diff(offsets)) + 1).astype(np.uint64)
    terms = (get_chars(lattice)[chars] + 1).astype(np.uint64) * _HASH_BASE**powers
    return (np.add.reduceat(terms, offsets[:-1]) >> np.uint64(2)).astype(np.int64)


def _describe(model: Encoder, lexicon: Lexicon) -> Params:
    word_width = model.layers[0].get_dim("nO")
    lstms = describe_lstms(DIRECTIONS, model.get_dim("nI"), (model.get_dim("nO") - word_width) // 2)
    return Params(lstms, V=Param((lexicon.vectors.shape[1], word_width), 0.01))


def _init(model: Encoder, X: Rows, Y: None = None) -> None:
    model.layers[0].initialize(X=ModelInput(lattice := X.get_lattice()))
    _describe(model, lattice.lexicon).init(model)


def _check(model: Encoder, sizes: Sizes) -> None:
    _describe(model, sizes.lexicon).check(model)


def _forward(model: Encoder, rows: Rows, is_train: bool) -> tuple[Rows, Callable]:
    lattice = rows.get_lattice()
    words = lattice.get_words()
    own, backprop_own = model.layers[0](ModelInput(lattice), is_train)
    function = partial(_encode, words=words, pretrained=lattice.get_word_vectors(words))
    Y, backprop_torch = apply_torch(model, function, rows.data, own, is_train=is_train)

    def backprop(d_rows: Rows) -> Rows:
        dX, d_own = backprop_torch(d_rows.data)
        backprop_own(d_own)
        return Rows(dX, rows.offsets)

    return Rows(Y, words.offsets), backprop


def _encode(
    weights: Weights, X: torch.Tensor, own: torch.Tensor, *, words: Words, pretrained: np.ndarray
) -> torch.Tensor:
    chars, offsets = _list_chars(words)
    X = take(X, chars)
    forward = run_lstm(weights, "forward", X, Padding(offsets))
    backward = run_lstm(weights, "backward", X, Padding(offsets, reverse=True))
    vectors = own + place(pretrained, X) @ weights["V"]
    return torch.cat([take(forward, offsets[1:] - 1), take(backward, offsets[:-1]), vectors], dim=1)
