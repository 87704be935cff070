"""SoftLexicon (Ma et al., ACL 2020): each character pools the words that it begins, continues,
ends, or is.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ..compiled import kernel
from ..lexicon.lattice import Lattice, count_words, list_members, mark_best_path
from .embed import EMBEDDING_SCALE
from .matmul import matmul
from .ops import (
    add_gradient,
    add_weighted,
    backprop_sum_rows,
    draw_weights,
    drop_ids,
    get_gradient,
    get_weights,
    set_weights,
    sum_rows,
)
from .types import Feature

N_SETS = 4
_N_LENGTHS, _N_COUNT_BUCKETS = 8, 12
# The logarithm of the size of the corpus behind jieba's counts.
_LOG_TOTAL = 18.0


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

    A word's vector sums embeddings of what the dictionaries say of it, of its length, of whether
    the likeliest segmentation uses it, and of its pretrained vector, so a word that training never
    saw still counts. One matched `min_count` times in training also has an embedding of its own.
    In training, `id_dropout` hides that embedding and `word_dropout` hides the whole match.
    """
    return Model(
        "softlexicon",
        _forward,
        init=_init,
        dims={"width": width},
        params={"E": None, "none": None, "V": None},
        attrs={
            "pooling": pooling,
            "min_count": min_count,
            "n_spare_rows": n_spare_rows,
            "id_dropout": id_dropout,
            "word_dropout": word_dropout,
            "counts": None,  # by word: its count in training
            "rows": None,  # by word: its own row of E, or -1
            "first_rows": None,  # where each of a word's other properties starts in E
        },
    )


def _init(model: Feature, X: Lattice, Y: None = None) -> None:
    lexicon, attrs, width = X.lexicon, model.attrs, model.get_dim("width")
    sizes = [lexicon.tags.max() + 1, lexicon.sources.max() + 1, _N_COUNT_BUCKETS, 2 * _N_LENGTHS]
    *first_rows, n_shared = np.cumsum([0, *sizes])
    is_known = np.bincount(X.matches.words, minlength=len(lexicon.tags)) >= attrs["min_count"]
    n_rows, n_spare = n_shared + is_known.sum(), attrs["n_spare_rows"]
    spare = n_rows + np.arange(len(is_known)) % n_spare if n_spare else -1
    rows = np.where(is_known, n_shared + is_known.cumsum() - 1, spare)
    rows[-1] = -1
    attrs["rows"], attrs["first_rows"] = rows.astype(np.int32), np.array(first_rows)
    attrs["counts"] = count_words(X).astype(np.int32)

    # Rows start at zero, so that a tag or a word that training never shows adds no noise.
    E = np.zeros((n_rows + n_spare, width))
    E[first_rows[2] : n_shared] = draw_weights(sum(sizes[2:]), width, scale=EMBEDDING_SCALE)
    set_weights(model, "E", E)
    set_weights(model, "none", np.zeros((N_SETS, width)))
    set_weights(model, "V", draw_weights(lexicon.vectors.shape[1], width, scale=0.01))


def _forward(model: Feature, lattice: Lattice, is_train: bool) -> tuple[np.ndarray, Callable]:
    attrs, width, n_chars = model.attrs, model.get_dim("width"), len(lattice.codes)
    if is_train and attrs["word_dropout"]:
        lattice = _drop_words(lattice, attrs["word_dropout"])
    starts, ends, words = lattice.matches
    ids = _describe_words(model, lattice)
    if is_train:
        ids[-1] = drop_ids(ids[-1], attrs["id_dropout"])
    vectors = sum_rows(get_weights(model, "E"), ids)
    V = get_weights(model, "V")
    if len(V):
        pretrained = lattice.get_vectors()
        vectors += matmul(pretrained, V)
    vectors = np.concatenate([vectors, get_weights(model, "none")])
    counts = attrs["counts"][words] if attrs["pooling"] == "count" else None
    sets, members, weights = build_word_sets(starts, ends, counts, n_chars)
    Y = np.zeros((n_chars * N_SETS, width), np.float32)
    add_weighted(Y, sets, vectors, members, weights)

    def backprop(dY: np.ndarray) -> None:
        d_vectors = np.zeros_like(vectors)
        add_weighted(d_vectors, members, dY.reshape(-1, width), sets, weights)
        d_words = d_vectors[:-N_SETS]
        add_gradient(model, "none", d_vectors[-N_SETS:])
        backprop_sum_rows(get_gradient(model, "E"), d_words, ids)
        if len(V):
            add_gradient(model, "V", matmul(pretrained.T, d_words))

    return Y.reshape(n_chars, N_SETS * width), backprop


def _drop_words(lattice: Lattice, rate: float) -> Lattice:
    starts, ends, _ = lattice.matches
    keep = (np.random.random(len(starts)) >= rate) | (ends - starts == 1)
    return lattice._replace(matches=lattice.matches.select(keep), added=())


def _describe_words(model: Feature, lattice: Lattice) -> np.ndarray:
    """Return the rows of E to sum, one column for each match; the last row is its identity."""
    lexicon, (starts, ends, words) = lattice.lexicon, lattice.matches
    log_counts = np.log1p(lexicon.counts[words])
    is_best = mark_best_path(starts, ends, _LOG_TOTAL - log_counts, _LOG_TOTAL + 1, lattice.offsets)
    ids = np.empty((5, len(words)), np.int64)
    ids[0] = lexicon.tags[words]
    ids[1] = lexicon.sources[words]
    ids[2] = np.minimum(np.ceil(log_counts), _N_COUNT_BUCKETS - 1)
    ids[3] = 2 * (np.minimum(ends - starts, _N_LENGTHS) - 1) + is_best
    ids[:4] += model.attrs["first_rows"][:, None]
    ids[4] = model.attrs["rows"][words]
    return ids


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
