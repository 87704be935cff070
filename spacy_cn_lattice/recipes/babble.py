"""Made-up sentences of dictionary words, rich in names, on which a base can show what it knows."""

import random
from collections.abc import Iterator
from functools import cache

import numpy as np

from ..lexicon.dictionaries import read_dictionary

# jieba's tags for people, places, organisations and other proper nouns.
_NAME_TAGS = ["nr", "nrt", "nrfg", "ns", "nt", "nz"]
_NAME_SHARE, _N_WORDS = 0.25, 16
# A dictionary has no numbers. Each form comes with the range of its first number.
_NUMBERS = [
    ("{}年", 1500, 2030),
    ("{}月{}日", 1, 12),
    ("{}点{}分", 1, 12),
    ("{}%", 1, 99),
    ("{}万元", 1, 999),
    ("{}", 1, 999),
]


def babble() -> Iterator[str]:
    """Yield sentences without end, the same ones each time."""
    rng, (words, bounds) = random.Random(0), _read_words()
    while True:
        drawn = bounds.searchsorted([rng.random() * bounds[-1] for _ in range(_N_WORDS)])
        yield "".join(words[i] + _draw_gap(rng) for i in drawn).rstrip("，、") + "。"


def _draw_gap(rng: random.Random) -> str:
    form, low, high = rng.choice(_NUMBERS)
    number = form.format(rng.randint(low, high), rng.randint(1, 28))
    return rng.choices(["", "，", "、", number], [85, 10, 3, 2])[0]


@cache
def _read_words() -> tuple[list[str], np.ndarray]:
    """Return the words and their cumulative chances. Rare names get more than their due."""
    words, counts, tags = read_dictionary("jieba")
    is_name = np.isin(tags, _NAME_TAGS)
    common, names = np.array(counts) * ~is_name, np.sqrt(counts) * is_name
    chances = (1 - _NAME_SHARE) * common / common.sum() + _NAME_SHARE * names / names.sum()
    return words, chances.cumsum()
