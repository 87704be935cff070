"""The encoder that turns characters into words (Lample et al., NAACL 2016).

Its decoder lets any head read the words' rows, while mentions stay in characters.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...lexicon.lattice import Lattice, Words
from ...lexicon.table import Lexicon
from ...types import MAY_END, MAY_GO_ON, MAY_START, MentionArrays
from ..features.embed import Embed, get_chars
from ..ops import Param, Params
from ..traits import Sizes, Traits
from ..types import Decoder, Encoder, Frame, ModelInput, Rows, Target
from .bridge import Padding, TorchLayer, Weights, apply_torch, place, take, torch
from .lstm import DIRECTIONS, check_even, describe_lstms, name_lstms, run_lstm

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
    chars, offsets = _list_chars(words)

    def encode(weights: Weights, X: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
        X = take(X, chars)
        forward = take(run_lstm(weights, "forward", X, Padding(offsets)), offsets[1:] - 1)
        backward = run_lstm(weights, "backward", X, Padding(offsets, reverse=True))
        vectors = own + place(lattice.get_word_vectors(words), X) @ weights["V"]
        return torch.cat([forward, take(backward, offsets[:-1]), vectors], dim=1)

    Y, backprop_torch = apply_torch(model, encode, rows.data, own, is_train=is_train)

    def backprop(d_rows: Rows) -> Rows:
        dX, d_own = backprop_torch(d_rows.data)
        backprop_own(d_own)
        return Rows(dX, rows.offsets)

    return Rows(Y, words.offsets), backprop


class WordDecoder(Decoder):
    def __init__(self, inner: Decoder) -> None:
        self.inner, self.takes_unknown = inner, inner.takes_unknown
        self.nests = inner.nests

    def prepare(self, lattice: Lattice, target: Target) -> Lattice:
        """Cut the words that a mention or an unknown range starts or ends in, so none is lost."""
        edges = lattice.edges.copy()
        edges[target.mentions[:, :2]] = edges[target.unknown] = True
        return lattice._replace(edges=edges)

    def loss(self, output: Any, frame: Frame, target: Target) -> tuple[float, Any]:
        words, by_word = _frame_words(frame)
        mentions = target.mentions.copy()
        mentions[:, :2] = words.starts.searchsorted(mentions[:, :2])
        unknown = words.starts.searchsorted(target.unknown)
        return self.inner.loss(output, by_word, Target(mentions, unknown, target.n_labels))

    def search(
        self, output: Any, frame: Frame, temperature: float, min_score: float | None
    ) -> tuple[MentionArrays, MentionArrays]:
        words, by_word = _frame_words(frame)
        found = self.inner.search(output, by_word, temperature, min_score)
        return _to_chars(found[0], words), _to_chars(found[1], words)

    def add_labels(self, head: Model, n_new: int) -> None:
        self.inner.add_labels(head, n_new)

    def remove_label(self, head: Model, label: int) -> None:
        self.inner.remove_label(head, label)


def _frame_words(frame: Frame) -> tuple[Words, Frame]:
    assert frame.lattice is not None
    words, roles = frame.lattice.get_words(), frame.roles
    starts, lasts = words.starts, words.ends - 1
    n_stops = np.append(0, np.cumsum(roles & MAY_GO_ON == 0))
    goes_on = n_stops[np.append(starts, len(roles))[1:]] == n_stops[lasts]
    word_roles = roles[starts] & MAY_START | roles[lasts] & MAY_END | goes_on * MAY_GO_ON
    return words, Frame(np.where(n_stops[starts] == n_stops[lasts], word_roles, 0), words.offsets)


def _to_chars(found: MentionArrays, words: Words) -> MentionArrays:
    starts, ends, labels = found.rows.T
    rows = np.column_stack([words.starts[starts], words.ends[ends - 1], labels])
    return MentionArrays(rows, found.scores)
