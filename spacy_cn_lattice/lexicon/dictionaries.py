"""The sources of a lexicon: the dictionaries of jieba and pkuseg, and users' word lists."""

import pickle
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..textio.lines import SURROGATE
from .wordlists import read_entries

DEFAULT_SOURCES = ("jieba", "pkuseg")

# Matching costs up to this many steps at each character.
MAX_WORD_LENGTH = 100


class Dictionary(NamedTuple):
    words: list[str]
    counts: list[int]  # 0 where the source gives none
    tags: list[str]  # "" where the source gives none


def read_dictionary(source: str | Path) -> Dictionary:
    """Read "jieba", "pkuseg", or the word list at a path."""
    if source == "jieba":
        fields = find_in_package("jieba", "dict.txt").read_text(encoding="utf-8").split()
        return Dictionary(fields[0::3], [int(count) for count in fields[1::3]], fields[2::3])
    if source == "pkuseg":
        # The installed package ships its words as a pickle; no model or user's file is one.
        lines = pickle.loads(find_in_package("spacy_pkuseg", "dicts/default.pkl").read_bytes())
        words = [word for word in lines.split() if len(word) <= MAX_WORD_LENGTH]
        return Dictionary(words, [0] * len(words), [""] * len(words))
    if not Path(source).is_file():
        raise InputError(
            f"The lexicon source {str(source)!r} is not a file. Give the path of a word list, "
            f"or one of {', '.join(DEFAULT_SOURCES)}."
        )
    entries = read_entries(source)
    for entry in entries:
        check_word(entry.word, f"{source}: ")
    return Dictionary(
        [entry.word for entry in entries],
        [entry.count or 0 for entry in entries],
        [entry.label or entry.tag or "" for entry in entries],
    )


def check_word(word: str, place: str = "") -> None:
    if not isinstance(word, str) or len(word.strip().splitlines()) != 1:
        raise InputError(f"{place}{word!r} is not a word. Give a non-empty string of one line.")
    if SURROGATE.search(word):
        raise InputError(f"{place}{word!r} holds half of a surrogate pair. Decode it again.")
    if len(word) > MAX_WORD_LENGTH:
        raise InputError(
            f"{place}The word {word[:20]!r}... has {len(word)} characters, and the limit is "
            f"{MAX_WORD_LENGTH}. Shorten it or leave it out."
        )


def find_in_package(package: str, name: str) -> Path:
    """Locate a package's file without the cost of importing the package."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise InputError(f"The default lexicon needs {package}. Run: pip install {package}")
    return Path(spec.origin).parent / name
