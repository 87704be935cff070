"""A text with each name replaced by its label and the number of its entity, as [PER1]."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from ..lexicon.normalize import build_normalizer, decode, encode
from ..lexicon.trie import SEPARATOR, Trie
from .definitions import ROLE
from .entities import Entity

_INSIDE_WORD = re.compile("(?<=[A-Za-z])[A-Za-z]")
# White space, unseen marks and dashes. With the dots, they only divide a name or a number.
_DIVIDERS, _DOTS = {"Cc", "Cf", "Zs", "Zl", "Zp", "Mn", "Pd"}, "·•‧∙・"


def mask_entities(text: str, entities: Sequence[Entity]) -> str:
    """Replace each mention, and each other place that has a name of two or more characters.

    A span inside another goes with it. Two that cross are both replaced.
    """
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}  # each with its mask
    spans = []
    is_mentioned = bytearray(len(text))
    for entity in entities:
        counts[entity.label] += 1
        mask = f"[{entity.label}{counts[entity.label]}]"
        for start, end, *_ in entity.mentions:
            spans.append((start, end, mask))
            names.setdefault(text[start:end], mask)
            is_mentioned[start:end] = b"\1" * (end - start)
        for alias in entity.aliases:
            if not ROLE.fullmatch(alias):
                names.setdefault(alias, mask)
    spans += [span for span in _find_names(text, names) if is_mentioned.find(0, *span[:2]) >= 0]
    parts, reached = [], 0
    for start, end, mask in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > reached:
            parts += [text[reached:start], mask]
            reached = end
    return "".join([*parts, text[reached:]])


def _find_names(text: str, names: dict[str, str]) -> Iterator[tuple[int, int, str]]:
    """Find the names through any dividers, and in any width, case or script."""
    keys = {decode(_fold(name)[0]): mask for name, mask in reversed(names.items())}
    if not (keys := {key: mask for key, mask in keys.items() if len(key) > 1}):
        return
    codes, places = _fold(text)
    trie, masks = Trie.build(SEPARATOR.join([*keys, ""])), list(keys.values())
    found = trie.match(codes, np.array([0, len(codes)]))
    starts, ends = places[found.starts].tolist(), (places[found.ends - 1] + 1).tolist()
    for start, end, i in zip(starts, ends, found.words.tolist(), strict=True):
        # The "ai" in "email" is not the name AI.
        is_in_word = _INSIDE_WORD.match(text, start) or _INSIDE_WORD.match(text, end)
        if not is_in_word or text[start:end] in names:
            yield start, end, masks[i]


def _fold(text: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the folded characters that are no dividers, and where each is in the text."""
    codes = build_normalizer()(encode(text))
    places = np.flatnonzero(~_mark_dividers().take(codes, mode="clip"))
    return codes[places], places


@cache
def _mark_dividers() -> np.ndarray:
    chars = map(chr, range(0x10000))
    return np.array([unicodedata.category(char) in _DIVIDERS or char in _DOTS for char in chars])
