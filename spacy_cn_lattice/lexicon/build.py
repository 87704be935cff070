"""Merging dictionaries and vectors into a Lexicon."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import InputError
from .dictionaries import DEFAULT_SOURCES, MAX_WORD_LENGTH, Dictionary, read_dictionary
from .normalize import build_normalizer
from .profiles import build_profiles
from .table import Lexicon
from .trie import SEPARATOR
from .vectors import Reduction, Vectors, read_vectors

Source = str | Path
VECTOR_WIDTH = 128


def build_lexicon(
    sources: Sequence[Source] = DEFAULT_SOURCES,
    vectors: Source | None = None,
    char_vectors: Source | None = None,
) -> Lexicon:
    """The words of `vectors` join the lexicon. Of two tags for a word, the later source's wins."""
    if tuple(sources) == DEFAULT_SOURCES and not vectors and not char_vectors:
        return _build_default()
    return _merge(
        [read_dictionary(source) for source in sources],
        _normalize(read_vectors(vectors)) if vectors else None,
        _read_char_vectors(char_vectors) if char_vectors else None,
    )


@lru_cache(maxsize=1)
def _build_default() -> Lexicon:
    return _merge([read_dictionary(source) for source in DEFAULT_SOURCES], None, None)


def _normalize(vectors: Vectors) -> Vectors:
    """Keep one row for each normalised word: its own if it has one, else its first variant's."""
    rows: dict[str, int] = {}
    keys = build_normalizer().normalize_words(vectors.words)
    for key, word, row in zip(keys, vectors.words, vectors.rows.tolist(), strict=True):
        if key.strip() and len(key) <= MAX_WORD_LENGTH and (key == word or key not in rows):
            rows[key] = row
    return Vectors(list(rows), np.array(list(rows.values()), np.int64), vectors.table)


def _read_char_vectors(source: Source) -> Vectors:
    vectors = _normalize(read_vectors(source))
    single = [i for i, word in enumerate(vectors.words) if len(word) == 1]
    if not single:
        raise InputError(f"{source} has no vector for a single character. Use it as `vectors`.")
    table = vectors.table[vectors.rows[single]]
    return Vectors([vectors.words[i] for i in single], np.arange(len(single)), table)


def _merge(
    dictionaries: list[Dictionary], vectors: Vectors | None, char_vectors: Vectors | None
) -> Lexicon:
    normalizer = build_normalizer()
    word_lists = [normalizer.normalize_words(dictionary.words) for dictionary in dictionaries]
    if vectors:
        word_lists.append(vectors.words)
    words = sorted({word for word_list in word_lists for word in word_list})
    index = {word: i for i, word in enumerate(words)}
    ids = [np.array([index[word] for word in word_list], np.int64) for word_list in word_lists]

    size = len(words) + 1
    sources = np.zeros(size, np.int64)
    for listed in ids:
        sources *= 2
        sources[listed] |= 1
        sources = np.unique(sources, return_inverse=True)[1]

    tag_names = sorted({"", *(tag for entry in dictionaries for tag in entry.tags)})
    tag_ids = {tag: i for i, tag in enumerate(tag_names)}
    tags, counts = np.zeros(size, np.int32), np.zeros(size, np.float32)
    for dictionary, listed in zip(dictionaries, ids, strict=False):
        own_counts = np.array(dictionary.counts, np.float32)
        own_tags = np.array([tag_ids[tag] for tag in dictionary.tags], np.int32)
        np.maximum.at(counts, listed, own_counts)
        # Where variants fold into one word, the commonest gives the tag.
        order = np.argsort(own_counts, kind="stable")
        order = order[own_tags[order] > 0]
        tags[listed[order]] = own_tags[order]

    vector_rows, table = np.zeros(size, np.int32), np.zeros((1, 0), np.float32)
    reduction = Reduction(np.zeros(0, np.float32), np.zeros((0, 0), np.float32))
    if vectors:
        reduction = Reduction.fit(vectors.table, VECTOR_WIDTH)
        table = np.pad(reduction(vectors.table), ((1, 0), (0, 0)))
        vector_rows[ids[-1]] = vectors.rows + 1

    char_rows, profiles = build_profiles(words, tags, counts, vector_rows, table, char_vectors)
    return Lexicon(
        folds=normalizer.pairs,
        words="".join(word + SEPARATOR for word in words),
        tags=tags,
        sources=sources.astype(np.int32),
        counts=counts,
        vector_rows=vector_rows,
        vectors=table,
        vector_mean=reduction.mean,
        vector_basis=reduction.basis,
        char_rows=char_rows,
        char_profiles=profiles,
    )
