"""SoftLexicon (Ma et al., ACL 2020): each character pools the words that it begins, continues,
ends, or is.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ..compiled import check_array, kernel
from ..lexicon.lattice import count_words, list_members
from .ops import add_gradient, add_weighted, check_params, get_weights, set_weights
from .settings import Setting
from .traits import Sizes, Traits
from .types import Feature, ModelInput
from .words import check_words, embed_words, get_word_attrs, init_words

N_SETS = 4


class WordSets(NamedTuple):
    """One entry for each member of each set. Members past the matches are the four NONE entries."""

    sets: np.ndarray
    members: np.ndarray
    weights: np.ndarray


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
    sets, members, weights = build_word_sets(starts, ends, counts, n_chars)
    Y = np.zeros((n_chars * N_SETS, width), np.float32)
    add_weighted(Y, sets, vectors, members, weights)

    def backprop(dY: np.ndarray) -> None:
        d_vectors = np.zeros_like(vectors)
        add_weighted(d_vectors, members, dY.reshape(-1, width), sets, weights)
        add_gradient(model, "none", d_vectors[-N_SETS:])
        backprop_words(d_vectors[:-N_SETS])

    return Y.reshape(n_chars, N_SETS * width), backprop


def build_word_sets(
    starts: np.ndarray, ends: np.ndarray, counts: np.ndarray | None, n_chars: int
) -> WordSets:
    """Weigh each member by 4 x its count / the total over its character's four sets.

    Every count is raised by one, so a word unseen in training weighs as much as NONE, not nothing.
    With no counts, each set is a plain mean.
    """
    sets, members = list_members(starts, ends)
    by_count = counts is not None
    counts = np.zeros(len(starts), np.int32) if counts is None else counts
    return WordSets(*_weigh(sets, members, counts, by_count, n_chars))


@kernel
def _weigh(
    sets: np.ndarray, members: np.ndarray, counts: np.ndarray, by_count: bool, n_chars: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n = len(sets)
    size = n + N_SETS * n_chars
    all_sets, all_members = np.empty(size, np.int64), np.empty(size, np.int64)
    weights, totals = np.empty(size, np.float32), np.zeros(N_SETS * n_chars)
    for k in range(n):
        all_sets[k], all_members[k], weights[k] = sets[k], members[k], counts[members[k]] + 1
        totals[sets[k]] += weights[k]
    for empty in range(len(totals)):
        if totals[empty] == 0:
            all_sets[n], all_members[n] = empty, len(counts) + empty % N_SETS
            weights[n] = totals[empty] = 1
            n += 1
    if by_count:
        for i in range(0, len(totals), N_SETS):
            mean = (totals[i] + totals[i + 1] + totals[i + 2] + totals[i + 3]) / N_SETS
            totals[i] = totals[i + 1] = totals[i + 2] = totals[i + 3] = mean
    for k in range(n):
        weights[k] /= totals[all_sets[k]]
    return all_sets[:n], all_members[:n], weights[:n]
