"""SoftLexicon (Ma et al., ACL 2020): each character pools the words that it begins, continues,
ends, or is.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...kernels.compiled import check_array, kernel
from ...lexicon.lattice import count_words
from ..ops import add_gradient, check_params, get_weights, set_weights
from ..settings import Setting
from ..traits import Sizes, Traits
from ..types import Feature, ModelInput
from .words import check_words, embed_words, get_word_attrs, init_words

N_SETS = 4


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

    `layers.words` describes a word's vector and the other arguments.
    """
    return Model(
        "softlexicon",
        _forward,
        init=_init,
        dims={"width": width},
        params={"E": None, "none": None, "V": None},
        attrs={
            **get_word_attrs(min_count, n_spare_rows, id_dropout, word_dropout),
            "traits": Traits(reads_lexicon=True, check=_check, width=N_SETS * width),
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
    vectors = np.concatenate([vectors, get_weights(model, "none")])
    counts = attrs["counts"][words] if attrs["pooling"].value == "count" else None
    sets = weigh_sets(starts, ends, counts, n_chars)
    Y = np.zeros((n_chars * N_SETS, width), np.float32)
    pool(Y, vectors, starts, ends, *sets, False)

    def backprop(dY: np.ndarray) -> None:
        d_vectors = np.zeros_like(vectors)
        pool(dY.reshape(-1, width), d_vectors, starts, ends, *sets, True)
        add_gradient(model, "none", d_vectors[-N_SETS:])
        backprop_words(d_vectors[:-N_SETS])

    return Y.reshape(n_chars, N_SETS * width), backprop


def weigh_sets(
    starts: np.ndarray, ends: np.ndarray, counts: np.ndarray | None, n_chars: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each match's weight, what each set divides by, and which sets hold only NONE.

    A member weighs 4 x its count / the total over its character's four sets. Every count is raised
    by one, so a word unseen in training weighs as much as NONE, not nothing. With no counts, each
    set is a plain mean. The members are never listed: long words that nest have a great many.
    """
    weights = (
        np.ones(len(starts), np.float32) if counts is None else (counts + 1).astype(np.float32)
    )
    totals = _total_sets(starts, ends, weights, n_chars)
    is_empty = totals == 0
    totals[is_empty] = 1
    if counts is not None:
        totals = totals.reshape(-1, N_SETS).mean(axis=1).repeat(N_SETS)
    return weights, totals, is_empty


@kernel
def _find_set(i: int, start: int, end: int) -> int:
    return N_SETS * i + 2 * (i == end - 1) + ((i == start) == (i == end - 1))


@kernel
def _total_sets(
    starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, n_chars: int
) -> np.ndarray:
    totals = np.zeros(N_SETS * n_chars)
    for match in range(len(starts)):
        for i in range(starts[match], ends[match]):
            totals[_find_set(i, starts[match], ends[match])] += weights[match]
    return totals


@kernel
def pool(
    sets: np.ndarray,
    vectors: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    is_empty: np.ndarray,
    is_backward: bool,
) -> None:
    """Add the members' vectors to their sets, or the reverse. The last four vectors are NONE's."""
    if (len(sets), len(vectors), sets.shape[1]) != (
        len(totals),
        len(starts) + N_SETS,
        vectors.shape[1],
    ):
        raise ValueError("The words' vectors do not fit their sets.")
    for match in range(len(starts)):
        for i in range(starts[match], ends[match]):
            k = _find_set(i, starts[match], ends[match])
            _add(sets[k], vectors[match], np.float32(weights[match] / totals[k]), is_backward)
    for k in range(len(totals)):
        if is_empty[k]:
            _add(sets[k], vectors[len(starts) + k % N_SETS], np.float32(1 / totals[k]), is_backward)


@kernel
def _add(total: np.ndarray, member: np.ndarray, weight: np.float32, is_backward: bool) -> None:
    target, source = (member, total) if is_backward else (total, member)
    for j in range(len(target)):
        target[j] += weight * source[j]
