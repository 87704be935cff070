"""A training set that also teaches the labels which only the base knows, by its own predictions."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from wasabi import msg

from ..bulk.reading import read_texts
from ..corpus import read_corpus
from ..corpus.splits import SPLITS
from ..pipeline.runner import run_pipeline
from ..types import Mention, Record
from .babble import babble
from .base import Base
from .credits import list_corpora
from .layout import Run

# The least extra text, in characters. A smaller corpus than half of it is repeated, to keep a say.
EXTRA_CHARS = 40_000
_MAX_LENGTH = 1000


def rehearse(
    run: Run, base: Base, gold: Sequence[Record], labels: set[str], kept: set[str], raw: str | None
) -> list[Record]:
    """Return the gold with the kept labels added, and other text with all of the base's labels.

    The gold alone would not do: its text may never show a kept label.
    """
    n_chars = max(sum(len(record.text) for record in gold), 1)
    n_extra = max(EXTRA_CHARS, n_chars // 2)
    if raw:
        real = _choose(read_texts(raw), n_extra, run, gold, base)
    else:
        paths = [Run(name, "").get_split("train") for name in list_corpora(base.nlp.meta)]
        earlier = (r.text for path in filter(Path.is_file, paths) for r in read_corpus(path))
        # The base may know more than its corpora show, so they fill only half.
        real = _choose(earlier, n_extra // 2, run, gold, base)
    texts = _take(chain(real, babble()), n_extra)
    counts = {raw or "the base's corpus": len(real), "dictionary words": len(texts) - len(real)}
    sources = " and ".join(f"{n:,} texts from {name}" for name, n in counts.items() if n)
    print(f"Rehearsing them on the corpus, and on {sources}.")
    found = _predict(base, [record.text for record in gold], kept)
    _warn_of_synonyms(gold, found)
    completed = [_complete(*pair, nests=base.ner.nests) for pair in zip(gold, found, strict=True)]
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

    def fits(m: Mention, other: Mention) -> bool:
        is_apart = m.end <= other.start or other.end <= m.start
        is_nested = (m.start - other.start) * (m.end - other.end) <= 0 and m[:2] != other[:2]
        return is_apart or (nests and is_nested)

    gold = [*record.mentions, *record.overlapping]
    added = [m for m in found if all(fits(m, other) for other in gold)]
    return Record.from_spans(record.text, gold + added)._replace(unknown=record.unknown)


def _warn_of_synonyms(gold: Sequence[Record], found: Sequence[list[Mention]]) -> None:
    totals, pairs = Counter[str](), Counter[tuple[str, str]]()
    for record, mentions in zip(gold, found, strict=True):
        marked = {m[:2]: m.label for m in record.spans}
        totals.update(m.label for m in [*mentions, *record.spans])
        pairs.update((m.label, marked[m[:2]]) for m in mentions if m[:2] in marked)
    for (old, new), count in sorted(pairs.items()):
        if count >= 5 and count > max(totals[old], totals[new]) / 2:
            msg.warn(
                f"Most of what the base calls {old}, the corpus calls {new}, so the two will "
                f"compete. If they mean the same, rename {new} to {old}, or add --vars.drop {old}."
            )


def _choose(
    texts: Iterable[str], n_chars: int, run: Run, gold: Sequence[Record], base: Base
) -> list[str]:
    """Draw texts that are not in the corpus. The base would teach that a name with a new label is
    no entity, so a text with one that we know of is left out too.
    """
    known = {r.text.strip() for split in SPLITS for r in _read_split(run, split)}
    old = base.ner.labels
    names = {r.text[m.start : m.end] for r in gold for m in r.spans if m.label not in old}
    lengths = {len(name) for name in names if len(name) > 1}

    def has_name(text: str) -> bool:
        return any(text[i : i + n] in names for n in lengths for i in range(len(text) - n + 1))

    others = (text[:_MAX_LENGTH] for text in texts if text.strip() and text.strip() not in known)
    drawn = heapq.nsmallest(n_chars // 5, others, key=lambda text: zlib.crc32(text.encode()))
    return _take((text for text in dict.fromkeys(drawn) if not has_name(text)), n_chars)


def _read_split(run: Run, split: str) -> Iterator[Record]:
    if (path := run.get_split(split)).is_file():
        yield from read_corpus(path)


def _take(texts: Iterable[str], n_chars: int) -> list[str]:
    taken = []
    for text in texts:
        taken.append(text)
        if (n_chars := n_chars - len(text)) <= 0:
            break
    return taken
