"""A training set that also teaches the labels which only the base knows, by its own predictions."""

import heapq
import random
import warnings
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, filterfalse
from pathlib import Path

import numpy as np

from ..corpus.splits import list_copies
from ..errors import InputError
from ..lexicon.dictionaries import read_dictionary
from ..pipeline.runner import run_pipeline
from ..textio.batches import batch_by_size
from ..textio.texts import Texts, read_texts
from ..types import Mention, Record, find_overlaps
from .base import Base

# The least extra text, in characters. A smaller corpus than half of it is repeated, to keep a say.
EXTRA_CHARS = 40_000
_MAX_LENGTH = 1000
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


class Rehearsal:
    """The texts to rehearse on: the user's, or else some that the base learnt from, and babble."""

    def __init__(self, source: Texts | None = None) -> None:
        if isinstance(source, str | Path) and not Path(source).exists():
            raise InputError(
                f"`rehearse` is {str(source)!r}. Give a file or folder with a text on each line."
            )
        self.source = source
        # The corpora that the base learnt from, if they are at hand.
        self.earlier: Sequence[Iterable[Record]] = ()

    def teach(
        self,
        base: Base,
        gold: Sequence[Record],
        unseen: Iterable[Record],
        labels: set[str],
        kept: set[str],
    ) -> list[Record]:
        """Return the gold with the kept labels added, and other text with all the base's labels.

        The gold alone would not do: its text may never show a kept label. None of `unseen` is used.
        """
        n_chars = max(sum(len(record.text) for record in gold), 1)
        n_extra = max(EXTRA_CHARS, n_chars // 2)
        known = list_copies(chain(gold, unseen))
        if self.source is not None:
            real = _choose(read_texts(self.source), n_extra, known, gold, base)
        else:
            # The base may know more than its corpora show, so they fill only half.
            earlier = (record.text for record in chain(*self.earlier))
            real = _choose(earlier, n_extra // 2, known, gold, base)
        texts = next(batch_by_size(chain(real, _babble()), len, n_extra))
        found = _predict(base, [record.text for record in gold], kept)
        _warn_of_synonyms(gold, found)
        pairs = zip(gold, found, strict=True)
        completed = [_complete(*pair, nests=base.ner.nests) for pair in pairs]
        taught = (kept | labels).intersection(base.ner.labels)
        extra = map(Record.from_spans, texts, _predict(base, texts, taught))
        return [*completed * max(1, round(EXTRA_CHARS / 2 / n_chars)), *extra]


def _predict(base: Base, texts: Sequence[str], labels: set[str]) -> list[list[Mention]]:
    """A base that reads another tokenizer's words, or a ruler, may include whitespace."""
    return [
        [
            m.mention
            for m in found
            if m.label in labels and not (text[m.start].isspace() or text[m.end - 1].isspace())
        ]
        for text, found in zip(texts, run_pipeline(base.nlp, texts), strict=True)
    ]


def _complete(record: Record, found: list[Mention], *, nests: bool) -> Record:
    """Add the predictions that the gold leaves room for."""

    def nest(m: Mention, other: Mention) -> bool:
        return nests and (m.start - other.start) * (m.end - other.end) <= 0 and m[:2] != other[:2]

    overlaps = find_overlaps(gold := [*record.mentions, *record.overlapping])
    added = [m for m in found if all(nest(m, other) for other in overlaps(m.start, m.end))]
    return Record.from_spans(record.text, gold + added)._replace(unknown=record.unknown)


def _warn_of_synonyms(gold: Sequence[Record], found: Sequence[list[Mention]]) -> None:
    totals, pairs = Counter[str](), Counter[tuple[str, str]]()
    for record, mentions in zip(gold, found, strict=True):
        marked = {m[:2]: m.label for m in record.spans}
        totals.update(m.label for m in [*mentions, *record.spans])
        pairs.update((m.label, marked[m[:2]]) for m in mentions if m[:2] in marked)
    for (old, new), count in sorted(pairs.items()):
        if old != new and count >= 5 and count > max(totals[old], totals[new]) / 2:
            warnings.warn(
                f"Most of what the base calls {old}, the corpus calls {new}, so the two will "
                f'compete. If they mean the same, rename {new} to {old}, or add `drop="{old}"`.',
                stacklevel=2,
            )


def _choose(
    texts: Iterable[str], n_chars: int, known: set[str], gold: Sequence[Record], base: Base
) -> list[str]:
    """Draw texts that are not in the corpus. The base would teach that a name with a new label is
    no entity, so a text with one that we know of is left out too.
    """
    old = base.ner.labels
    names = {r.text[m.start : m.end] for r in gold for m in r.spans if m.label not in old}
    lengths = {len(name) for name in names if len(name) > 1}

    def has_name(text: str) -> bool:
        return any(text[i : i + n] in names for n in lengths for i in range(len(text) - n + 1))

    others = (text[:_MAX_LENGTH] for text in texts if text.strip() and text.strip() not in known)
    drawn = heapq.nsmallest(n_chars // 5, others, key=lambda text: zlib.crc32(text.encode()))
    return next(batch_by_size(filterfalse(has_name, dict.fromkeys(drawn)), len, n_chars), [])


def _babble() -> Iterator[str]:
    """Make up sentences of dictionary words, rich in names, without end and alike each time."""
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
