"""The lexicon that a model saves: its words, and what is known of each word and character."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.compiled import check_array
from .dictionaries import MAX_WORD_LENGTH
from .normalize import Normalizer, encode
from .segmenter import Segmenter
from .trie import SEPARATOR, Trie
from .vectors import Reduction

# The kinds of a name are the bits of one number, which leaves some for the patterns.
N_NAME_KINDS = 48


def _empty(*shape: int, dtype: type = np.int32) -> Any:
    return field(default_factory=lambda: np.zeros(shape, dtype))


@dataclass(eq=False, repr=False)
class Lexicon:
    """Never changed once built. Each array over words has one more entry, at -1, for the words
    that are added after training.
    """

    folds: np.ndarray = _empty(2, 0)  # the normaliser's pairs
    words: str = ""  # normalised and sorted, each ending with the trie's separator
    tags: np.ndarray = _empty(1)  # the dictionary's tag, as a number; 0 for none
    sources: np.ndarray = _empty(1)  # the set of dictionaries that list the word, as a number
    counts: np.ndarray = _empty(1, dtype=np.float32)  # the dictionaries' count; 0 for none
    vector_rows: np.ndarray = _empty(1)
    vectors: np.ndarray = _empty(1, 0, dtype=np.float32)  # reduced; row 0 is zero
    vector_mean: np.ndarray = _empty(0, dtype=np.float32)
    vector_basis: np.ndarray = _empty(0, 0, dtype=np.float32)
    char_rows: np.ndarray = _empty(1)  # by code point; the last entry stands for all beyond
    char_profiles: np.ndarray = _empty(1, 0, dtype=np.float32)  # row 0 is zero
    segmenter: dict[str, Any] = field(default_factory=dict)  # empty unless the model needs one
    names: str = ""  # as `words`, with a trie of their own; empty unless the model reads them
    name_kinds: np.ndarray = _empty(0, dtype=np.int64)

    def __post_init__(self) -> None:
        self._check()
        self.normalizer = Normalizer(self.folds)
        self.log_counts = np.log1p(self.counts)
        self.reduction = Reduction(self.vector_mean, self.vector_basis)
        self.segment = Segmenter(**self.segmenter) if self.segmenter else None

    # These are built on first use, when the memory that loading took is free again.
    @cached_property
    def trie(self) -> Trie:
        return Trie.build(self.words)

    @cached_property
    def name_trie(self) -> Trie:
        return Trie.build(self.names)

    def _check(self) -> None:
        by_word, by_name = (_count_words(self.words) + 1,), (_count_words(self.names),)
        check_array("name_kinds", self.name_kinds, np.int64, by_name, low=0, below=2**N_NAME_KINDS)
        check_array("tags", self.tags, np.int32, by_word, low=0)
        check_array("sources", self.sources, np.int32, by_word, low=0)
        check_array("counts", self.counts, np.float32, by_word, low=0)
        check_array("vectors", self.vectors, np.float32, (None, None))
        n_vectors, width = self.vectors.shape
        check_array("vector_rows", self.vector_rows, np.int32, by_word, low=0, below=n_vectors)
        check_array("vector_mean", self.vector_mean, np.float32, (None,))
        check_array("vector_basis", self.vector_basis, np.float32, (len(self.vector_mean), width))
        check_array("char_profiles", self.char_profiles, np.float32, (None, None))
        n_chars = len(self.char_profiles)
        check_array("char_rows", self.char_rows, np.int32, (None,), low=0, below=n_chars)

    def __contains__(self, word: str) -> bool:
        """Tell whether a normalised word is listed."""
        return self.has_word(word) or self.has_name(word)

    def has_word(self, word: str) -> bool:
        return _holds(self.trie, word)

    def has_name(self, word: str) -> bool:
        return _holds(self.name_trie, word)

    def to_dict(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def __reduce__(self) -> tuple[Any, ...]:
        # The trie is quicker to build than to send to a worker.
        return Lexicon, tuple(self.to_dict().values())

    def __deepcopy__(self, memo: dict[int, Any]) -> "Lexicon":
        return self


def _holds(trie: Trie, word: str) -> bool:
    starts, ends, _ = trie.match(encode(word).copy(), np.array([0, len(word)]))
    return bool((ends - starts == len(word)).any())


def _count_words(words: str) -> int:
    lengths = np.diff(np.flatnonzero(encode(words) == ord(SEPARATOR)), prepend=-1) - 1
    check_array("the words' lengths", lengths, np.int64, (None,), below=MAX_WORD_LENGTH + 1)
    return len(lengths)
