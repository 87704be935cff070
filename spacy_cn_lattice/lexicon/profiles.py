"""What the lexicon says about each character, so that one rare in training is still familiar.

A profile holds how often the character begins, continues, ends or is a word of each common tag:
王 begins many personal names, and 县 ends many places. Pretrained vectors are appended.
"""

import numpy as np

from .normalize import encode
from .vectors import Reduction, Vectors

N_TAGS = 12
N_USES = 4 * N_TAGS  # the columns before the pretrained vector, if the lexicon has any words
CHAR_VECTOR_WIDTH = 64


def build_profiles(
    words: list[str],
    tags: np.ndarray,
    counts: np.ndarray,
    vector_rows: np.ndarray,
    word_vectors: np.ndarray,
    char_vectors: Vectors | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each code point's row, and the table of profiles, whose row 0 is zero."""
    codes = encode("".join(words))
    given = encode("".join(char_vectors.words) if char_vectors else "")
    chars = np.union1d(codes, given)
    char_rows = np.zeros(chars.max(initial=0) + 2, np.int32)
    char_rows[chars] = np.arange(1, len(chars) + 1)
    n_rows = len(chars) + 1

    # One entry for each character of each word.
    lengths = np.array([len(word) for word in words], np.int64)
    owners = np.repeat(np.arange(len(words)), lengths)
    is_first = np.diff(owners, prepend=-1) > 0
    is_last = np.diff(owners, append=len(words)) > 0
    positions = 2 * is_last + (is_first == is_last)  # B, M, E, S
    rows = char_rows[codes]

    parts = [np.zeros((n_rows, 0))]
    if words:
        ranks = np.argsort(np.argsort(-np.bincount(tags), kind="stable"))
        columns = np.minimum(ranks[tags[owners]], N_TAGS - 1) * 4 + positions
        weights = 1 + np.log1p(counts[owners])
        uses = np.bincount(rows * N_USES + columns, weights, n_rows * N_USES)
        uses = uses.reshape(n_rows, -1)
        parts.append(3 * np.sqrt(uses / (uses.sum(axis=1, keepdims=True) + 10)))
    table = np.zeros((n_rows, 0), np.float32)
    if char_vectors:
        table = np.zeros((n_rows, char_vectors.table.shape[1]), np.float32)
        table[char_rows[given]] = char_vectors.table
    elif word_vectors.shape[1]:
        # A character takes the mean vector of the words that it occurs in, short ones first.
        sources, weights = vector_rows[owners], 1.0 / lengths[owners] ** 2
        sums = [np.bincount(rows, column[sources] * weights, n_rows) for column in word_vectors.T]
        table = np.stack(sums, axis=1)
    if table.any():
        parts.append(0.5 * Reduction.fit(table[table.any(axis=1)], CHAR_VECTOR_WIDTH)(table))
    return char_rows, np.hstack(parts).astype(np.float32)
