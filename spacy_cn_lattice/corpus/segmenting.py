"""jieba's default segmenter for many clauses at once, with its dictionary search compiled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jieba import Tokenizer, re_han_default

from ..kernels.compiled import vector_kernel
from ..lexicon.dictionaries import Dictionary
from ..lexicon.normalize import encode
from ..lexicon.trie import SEPARATOR, Trie

_IS_ALPHANUMERIC = np.array([chr(code).isalnum() for code in range(128)])


class BatchJieba(Tokenizer):
    """jieba still divides the text and guesses new words. It asks `calc` for each best path."""

    def __init__(self, dictionary: Dictionary) -> None:
        super().__init__()
        self.initialized = True
        self.FREQ = dict(zip(dictionary.words, dictionary.counts, strict=True))
        self._trie = Trie.build(SEPARATOR.join([*dictionary.words, ""]))
        self._rarest = -np.log(sum(dictionary.counts))
        self._weights = np.log(dictionary.counts) + self._rarest
        self._lengths: list[int] = []

    def cut_clauses(self, clauses: Sequence[str]) -> list[list[str]]:
        """Each must be a run of the characters that jieba's words are made of, or have none."""
        offsets = np.cumsum([0, *map(len, clauses)])
        lengths = self._measure_words(encode("".join(clauses)), offsets).tolist()
        found = []
        for clause, start in zip(clauses, offsets.tolist(), strict=False):
            self._lengths = lengths[start : start + len(clause)]
            found.append(list(self.cut(clause)))
        return found

    def find_starts(self, text: str) -> np.ndarray:
        """Tell for each character whether a word starts there, as jieba cuts with no guessing."""
        codes, is_edge = encode(text), np.ones(len(text) + 1, bool)
        for run in re_han_default.finditer(text):
            is_edge[run.start() + 1 : run.end()] = False
        offsets = np.flatnonzero(is_edge)
        is_edge = _follow_path(self._measure_words(codes, offsets))
        # Letters and digits that are in no word join up.
        is_loose = _IS_ALPHANUMERIC.take(codes, mode="clip") & is_edge[:-1] & is_edge[1:]
        is_edge[1:-1] &= ~(is_loose[:-1] & is_loose[1:])
        return is_edge[:-1]

    def _measure_words(self, codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        starts, ends, words = self._trie.match(codes, offsets)
        return _find_paths(offsets, starts, ends, self._weights[words], self._rarest)

    def get_DAG(self, sentence: str) -> None:
        return None

    def calc(self, sentence: str, DAG: None, route: dict[int, Any]) -> None:
        start = 0
        while start < len(sentence):
            end = start + self._lengths[start]
            route[start], start = (None, end - 1), end


@vector_kernel
def _find_paths(
    offsets: np.ndarray, starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, rarest: float
) -> np.ndarray:
    """Return, for each character, the length of the first word of the likeliest path from it."""
    lengths, scores = np.ones(offsets[-1], np.int64), np.zeros(offsets[-1] + 1)
    i = len(starts) - 1
    for clause in range(len(offsets) - 1, 0, -1):
        scores[offsets[clause]] = 0.0
        for start in range(offsets[clause] - 1, offsets[clause - 1] - 1, -1):
            is_matched = i >= 0 and starts[i] == start
            scores[start] = -np.inf if is_matched else rarest + scores[start + 1]
            while i >= 0 and starts[i] == start:
                if weights[i] + scores[ends[i]] > scores[start]:
                    scores[start], lengths[start] = weights[i] + scores[ends[i]], ends[i] - start
                i -= 1
    return lengths


@vector_kernel
def _follow_path(lengths: np.ndarray) -> np.ndarray:
    is_edge, i = np.zeros(len(lengths) + 1, np.bool_), 0
    while i < len(lengths):
        is_edge[i], i = True, i + lengths[i]
    is_edge[-1] = True
    return is_edge
