"""Raw text as one array of units: dictionary words, single characters and punctuation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from ..corpus.segmenting import BatchJieba
from ..lexicon.dictionaries import Dictionary, read_dictionary
from ..lexicon.normalize import build_normalizer, decode, encode
from ..textio.sentences import SENTENCE_ENDS

# Dictionary tags of words that are no part of a name: particles, prepositions and so on.
_FUNCTION_TAGS = frozenset(["u", "uj", "ul", "uz", "ug", "ud", "uv", "p", "c", "y", "r"])
_NAME_MARKS = frozenset("·•・+&")
_SENTENCE_END = re.compile(f"[{SENTENCE_ENDS}；;\n]")
_MAX_SENTENCE = 120
# Whole lines are segmented together, as far as their matches take little memory.
_BLOCK = re.compile(r".{0,100000}\n|.{1,100000}", re.DOTALL)


@dataclass(frozen=True)
class Units:
    """Texts are joined by line breaks. Words are normalised, and `text` is as written."""

    text: str
    normalized: str
    offsets: np.ndarray  # (n_units + 1,) in characters
    ids: np.ndarray  # (n_units,) into `words`
    words: list[str]
    tags: list[str]  # each word's dictionary tag; "w" for punctuation, and "" if it has none

    def find(self, words: Iterable[str]) -> np.ndarray:
        """Tell for each unit whether it is one of the words."""
        wanted = set(words)
        return np.array([word in wanted for word in self.words])[self.ids]

    def find_tagged(self, tags: Iterable[str]) -> np.ndarray:
        return np.isin(self.tags, list(tags))[self.ids]

    def find_function_words(self) -> np.ndarray:
        return self.find_tagged(_FUNCTION_TAGS)

    def get_text(self, first: int, end: int) -> str:
        first, end = max(first, 0), min(end, len(self.ids))
        return self.text[self.offsets[first] : self.offsets[end]]

    def get_sentence(self, first: int, end: int) -> str:
        start, stop = self.offsets[first], self.offsets[end]
        before = _SENTENCE_END.split(self.text[max(0, start - _MAX_SENTENCE) : start])[-1]
        mark = _SENTENCE_END.search(self.text, stop, limit := stop + _MAX_SENTENCE)
        return " ".join((before + self.text[start : mark.end() if mark else limit]).split())


def normalize_words(words: list[str]) -> list[str]:
    return build_normalizer().normalize_words(words)


def cut_units(texts: Iterable[str], names: Sequence[str] = ()) -> Units:
    """A name starts and ends between units, except inside a longer word if it also stands alone."""
    text = "\n".join(["", *texts, ""])
    codes = encode(text)
    normalized = decode(np.where(codes == ord("\n"), codes, build_normalizer()(codes)))
    ids: dict[str, int] = {}
    found = np.array([ids.setdefault(word, len(ids)) for word in _cut(normalized, names)])
    offsets = np.append(0, np.array([len(word) for word in ids])[found].cumsum())
    return Units(text, normalized, offsets, found, list(ids), [get_tag(word) for word in ids])


def _cut(text: str, names: Sequence[str]) -> Iterator[str]:
    blocks = (_load_tokenizer().find_starts(match[0]) for match in _BLOCK.finditer(text))
    is_edge = np.concatenate([*blocks, [True]])
    cuts = []
    for name in normalize_words(list(names)):
        spans = [match.span() for match in re.finditer(re.escape(name), text)]
        apart = [(a, b) for a, b in spans if is_edge[a + 1 : b].any() or is_edge[[a, b]].all()]
        cuts += [edge for span in apart or spans for edge in span]
    is_edge[cuts] = True
    return (text[start:end] for start, end in pairwise(np.flatnonzero(is_edge).tolist()))


def get_tag(word: str) -> str:
    if word in _NAME_MARKS or any(map(str.isalnum, word)):
        return _load_tags().get(word) or ("m" if word.isdecimal() else "")
    return "w"


@cache
def _read_jieba() -> Dictionary:
    return read_dictionary("jieba")


@cache
def _load_tags() -> dict[str, str]:
    return dict(zip(_read_jieba().words, _read_jieba().tags, strict=True))


@cache
def _load_tokenizer() -> BatchJieba:
    return BatchJieba(_read_jieba())
