"""Text as code points, and the one-to-one table that folds a character's variants together."""

import codecs
import unicodedata
from functools import cache

import numpy as np

from ..kernels.compiled import check_array

_HAN = (range(0x3400, 0xA000), range(0x20000, 0x32400))
_TABLE_SIZE = _HAN[-1].stop


def encode(text: str) -> np.ndarray:
    return np.frombuffer(codecs.utf_32_le_encode(text, "surrogatepass")[0], np.int32)


def decode(codes: np.ndarray) -> str:
    return codecs.utf_32_le_decode(codes.tobytes(), "surrogatepass", True)[0]


class Normalizer:
    """Replaces each code point in `pairs[0]` by the one below it in `pairs[1]`.

    A model saves its pairs, so a newer Unicode or OpenCC cannot change its results.
    """

    def __init__(self, pairs: np.ndarray) -> None:
        check_array("folds", pairs, np.int32, (2, None), low=1, below=0x110000)
        self.pairs = pairs
        self._shifts = np.zeros(_TABLE_SIZE + 1, np.int32)
        self._shifts[pairs[0]] = pairs[1] - pairs[0]

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        return codes + self._shifts.take(codes, mode="clip")

    def normalize_words(self, words: list[str]) -> list[str]:
        text = decode(self(encode("".join(words))))
        ends = np.cumsum([len(word) for word in words]).tolist()
        return [text[end - len(word) : end] for word, end in zip(words, ends, strict=True)]


@cache
def build_normalizer() -> Normalizer:
    """Fold width, case and whitespace, and Traditional characters into Simplified ones."""
    from opencc import OpenCC

    table = {}
    for char in map(chr, range(_TABLE_SIZE)):
        folded = " " if char.isspace() else unicodedata.normalize("NFKC", char).lower()
        if folded != char and len(folded) == 1:
            table[char] = folded
    han = [chr(code) for block in _HAN for code in block]
    for config in ("hk2s", "tw2s", "t2s"):
        # One character to a line, so that no phrase rule applies.
        converted = OpenCC(config).convert("\n".join(han)).split("\n")
        table |= {a: b for a, b in zip(han, converted, strict=True) if a != b and len(b) == 1}
    pairs = [(ord(char), ord(_follow(table, char))) for char in sorted(table)]
    return Normalizer(np.array(pairs, np.int32).T.copy())


def _follow(table: dict[str, str], char: str) -> str:
    """Return the end of a chain of replacements, or the least member of the loop it ends in."""
    chain = [char]
    while (char := table.get(char, char)) not in chain:
        chain.append(char)
    return min(chain[chain.index(char) :])
