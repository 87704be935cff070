"""SoftLexicon (Ma et al., ACL 2020): each character pools the words that it begins, continues,
ends, or is.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...kernels.compiled import check_array, lean_kernel
from ...lexicon.lattice import count_words, find_place
from ..ops import add_gradient, add_row, check_params, get_weights, set_weights
from ..settings import Setting
from ..traits import Sizes, Traits
from ..types import Feature, ModelInput
from .words import check_words, embed_words, get_word_attrs, init_words

N_SETS = 4
_NO_COUNTS = np.zeros(0, np.int32)


@registry.architectures("spacy-cn-lattice.SoftLexicon.v1")
def SoftLexicon(
    *,
    width: int = 32,
    pooling: Literal["count", "mean"] = "count",
    min_count: int = 2,
    n_spare_rows: int = 0,
    id_dropout: float = 0.3,
    word_dropout: float = 0.1,
) -> Feature:
    """Output the B, M, E and S vectors of each character, each `width` wide.

    `features.words` describes a word's vector and the other arguments.
    """
    return Model(
        "softlexicon",
        _forward,
        init=_init,
        dims={"width": width},
        params={"E": None, "none": None, "V": None},
        attrs={
            **get_word_attrs(min_count, n_spare_rows, id_dropout, word_dropout),
            "traits": Traits(
                reads_lexicon=True,
                check=_check,
                width=N_SETS * width,
                table="words",
                takes_threads=True,
            ),
            "pooling": Setting(pooling, fixed_by="pooling"),
            "counts": None,  # by word: its count in training
        },
    )


def _init(model: Feature, X: ModelInput, Y: None = None) -> None:
    init_words(model, X.lattice, model.get_dim("width"))
    model.attrs["counts"] = count_words(X.lattice).astype(np.int32)
    set_weights(model, "none", np.zeros((N_SETS, model.get_dim("width"))))


def _check(model: Feature, sizes: Sizes) -> None:
    check_words(model, sizes.lexicon, model.get_dim("width"))
    check_params(model, none=(N_SETS, model.get_dim("width")))
    shape = sizes.lexicon.tags.shape
    check_array("the words' counts", model.attrs["counts"], np.int32, shape, low=0)


def _forward(model: Feature, inputs: ModelInput, is_train: bool) -> tuple[np.ndarray, Callable]:
    attrs, width, n_chars = model.attrs, model.get_dim("width"), len(inputs.lattice.codes)
    lattice, vectors, backprop_words = embed_words(model, inputs.lattice, is_train)
    starts, ends, words = lattice.matches
    none = get_weights(model, "none").copy()  # `pool` may write, and a loaded array is read-only
    counts = attrs["counts"].take(words) if attrs["pooling"].value == "count" else _NO_COUNTS
    Y = np.zeros((n_chars * N_SETS, width), np.float32)
    pool(Y, vectors, none, starts, ends, counts, False)

    def backprop(dY: np.ndarray) -> None:
        d_vectors, d_none = np.zeros_like(vectors), np.zeros_like(none)
        pool(dY.reshape(-1, width), d_vectors, d_none, starts, ends, counts, True)
        add_gradient(model, "none", d_none)
        backprop_words(d_vectors)

    return Y.reshape(n_chars, N_SETS * width), backprop


def pool(
    sets: np.ndarray,
    vectors: np.ndarray,
    none: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    is_backward: bool,
) -> None:
    """Add the members' vectors to their sets, or the reverse. An empty set holds NONE.

    A member weighs 4 x its count / the total over its character's four sets. Every count is raised
    by one, so a word unseen in training weighs as much as NONE, not nothing. With no counts, each
    set is a plain mean. The members are never listed: long words that nest have a great many.
    """
    _pool(sets, vectors, none, starts, ends, counts, is_backward, np.zeros(len(sets)))


@lean_kernel
def _pool(
    sets: np.ndarray,
    vectors: np.ndarray,
    none: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    is_backward: bool,
    totals: np.ndarray,
) -> None:
    for match in range(len(starts)):
        weight = counts[match] + 1 if len(counts) else 1
        for i in range(starts[match], ends[match]):
            totals[N_SETS * i + find_place(i, starts[match], ends[match])] += weight
    Y, X = (none, sets) if is_backward else (sets, none)
    for first in range(0, len(sets), N_SETS):
        mean = 0.0
        for k in range(first, first + N_SETS if len(counts) else first):
            mean += (totals[k] or 1.0) / N_SETS
        for k in range(first, first + N_SETS):
            if not totals[k]:
                target, source = (k - first, k) if is_backward else (k, k - first)
                add_row(Y, target, X, source, 1 / mean if mean else 1.0)
            totals[k] = mean or totals[k]
    Y, X = (vectors, sets) if is_backward else (sets, vectors)
    for match in range(len(starts)):
        weight = counts[match] + 1 if len(counts) else 1
        for i in range(starts[match], ends[match]):
            k = N_SETS * i + find_place(i, starts[match], ends[match])
            target, source = (match, k) if is_backward else (k, match)
            add_row(Y, target, X, source, weight / totals[k])
