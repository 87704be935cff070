"""The vector of each word in the lattice, for SoftLexicon and the Lattice LSTM.

It sums embeddings of what the dictionaries say of the word, of its length, of whether the likeliest
segmentation uses it, and of its pretrained vector, so a word that training never saw still counts.
One matched `min_count` times in training also has an embedding of its own. In training,
`id_dropout` hides that embedding and `word_dropout` hides the whole match.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from thinc.api import Model

from ...kernels.compiled import check_array, lean_kernel
from ...kernels.matmul import matmul
from ...lexicon.lattice import Lattice, mark_best_path
from ...lexicon.table import Lexicon
from ..ops import add_gradient, check_params, draw_weights, get_weights, set_weights
from ..passes import PASS
from ..pretrained.fixed import get_fixed, look_up
from ..settings import Setting
from .embed import EMBEDDING_SCALE

N_LENGTHS, N_COUNT_BUCKETS = 8, 12
# The logarithm of the size of the corpus behind jieba's counts.
LOG_TOTAL = 18.0


def get_word_attrs(
    min_count: int, n_spare_rows: int, id_dropout: float, word_dropout: float
) -> dict[str, Any]:
    """Return the attributes of a layer that embeds words. It also has parameters `E` and `V`."""
    return {
        "min_count": Setting(min_count),
        "n_spare_rows": Setting(n_spare_rows, fixed_by="n_spare_rows"),
        "id_dropout": Setting(id_dropout),
        "word_dropout": Setting(word_dropout),
        "rows": None,  # by word: its own row of E, or -1
        "first_rows": None,  # where each of a word's other properties starts in E
    }


def init_words(model: Model, lattice: Lattice, width: int) -> None:
    lexicon, attrs = lattice.lexicon, model.attrs
    *first_rows, n_shared = lay_out_rows(lexicon)
    counts = np.bincount(lattice.matches.words, minlength=len(lexicon.tags))
    is_known = counts >= attrs["min_count"].value
    n_rows, n_spare = n_shared + is_known.sum(), attrs["n_spare_rows"].value
    spare = n_rows + np.arange(len(is_known)) % n_spare if n_spare else -1
    rows = np.where(is_known, n_shared + is_known.cumsum() - 1, spare)
    rows[-1] = -1
    attrs["rows"], attrs["first_rows"] = rows.astype(np.int32), np.array(first_rows)

    # Rows start at zero, so that a tag or a word that training never shows adds no noise.
    E = np.zeros((n_rows + n_spare, width))
    drawn = E[first_rows[2] : n_shared]
    drawn[:] = draw_weights(*drawn.shape, scale=EMBEDDING_SCALE)
    set_weights(model, "E", E)
    set_weights(model, "V", draw_weights(lexicon.vectors.shape[1], width, scale=0.01))


def lay_out_rows(lexicon: Lexicon) -> list[int]:
    """Return where the rows of tags, sources, counts and lengths start, and where they end."""
    sizes = [lexicon.tags.max() + 1, lexicon.sources.max() + 1, N_COUNT_BUCKETS, 2 * N_LENGTHS]
    return np.cumsum([0, *sizes]).tolist()


def check_words(model: Model, lexicon: Lexicon, width: int) -> None:
    check_params(model, E=(None, width), V=(lexicon.vectors.shape[1], width))
    attrs, shape, n_rows = model.attrs, lexicon.tags.shape, len(get_weights(model, "E"))
    check_array("the words' rows", attrs["rows"], np.int32, shape, low=-1, below=n_rows)
    *first_rows, n_shared = lay_out_rows(lexicon)
    is_laid_out = attrs["first_rows"].dtype.kind == "i" and list(attrs["first_rows"]) == first_rows
    if not is_laid_out or n_rows < n_shared + attrs["n_spare_rows"].value:
        raise ValueError(f"{model.name}'s table does not fit the lexicon")
    if fixed := get_fixed(model):
        fixed.check(model.name, width)
        n_rows = len(fixed.values)
        check_array("the pretrained rows", fixed.index, np.int32, shape, low=-1, below=n_rows)


def embed_words(
    model: Model, lattice: Lattice, is_train: bool
) -> tuple[Lattice, np.ndarray, Callable[[np.ndarray], None]]:
    """Return the lattice less any dropped words, a vector for each match, and their backprop."""
    attrs = model.attrs
    if is_train and attrs["word_dropout"].value:
        lattice = _drop_words(lattice, attrs["word_dropout"].value)
    lexicon, fixed, rows = lattice.lexicon, get_fixed(model), attrs["rows"]
    if len(rows) != len(lexicon.tags):
        raise ValueError("The words' table is for another lexicon.")
    n_chars, n_matches = len(lattice.codes), len(lattice.matches.words)
    ids, room = np.empty((6, n_matches), np.int64), np.empty((2, max(n_chars + 1, n_matches)))
    by_word = (
        lexicon.log_counts,
        lexicon.tags,
        lexicon.sources,
        rows,
        fixed.index if fixed else rows,
    )
    _describe_words(ids, *lattice.matches, n_chars, *by_word, attrs["first_rows"], room)
    vectors, backprop_tables = look_up(model, ids[:5], ids[5] if fixed else None, is_train)
    V = get_weights(model, "V")
    if len(V):
        pretrained = lattice.get_vectors()
        vectors += matmul(pretrained, V)

    def backprop(d_vectors: np.ndarray) -> None:
        backprop_tables(d_vectors)
        if len(V):
            add_gradient(model, "V", matmul(pretrained.T, d_vectors))

    return lattice, vectors, backprop


def _drop_words(lattice: Lattice, rate: float) -> Lattice:
    starts, ends, _ = lattice.matches
    keep = (PASS.random.random(len(starts)) >= rate) | (ends - starts == 1)
    return lattice._replace(matches=lattice.matches.select(keep), added=())


@lean_kernel
def _describe_words(
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
    n_chars: int,
    log_counts: np.ndarray,
    tags: np.ndarray,
    sources: np.ndarray,
    rows: np.ndarray,
    fixed_rows: np.ndarray,
    first_rows: np.ndarray,
    room: np.ndarray,
) -> None:
    """Give each match five rows of E to sum, the last for its identity, and its pretrained row."""
    costs, is_best = room[1], ids[3]
    # The loop that waits for memory has no branch, so that it waits for many words at once.
    for k in range(len(words)):
        word = words[k]
        ids[0, k], ids[1, k] = first_rows[0] + tags[word], first_rows[1] + sources[word]
        ids[2, k] = first_rows[2] + min(math.ceil(log_counts[word]), N_COUNT_BUCKETS - 1)
        ids[4, k], ids[5, k] = rows[word], fixed_rows[word]
        costs[k] = np.float32(LOG_TOTAL) - log_counts[word]
    mark_best_path(starts, ends, costs, LOG_TOTAL + 1, n_chars, room[0], is_best)
    for k in range(len(words)):
        ids[3, k] = first_rows[3] + 2 * (min(ends[k] - starts[k], N_LENGTHS) - 1) + is_best[k]
