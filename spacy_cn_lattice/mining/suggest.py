"""Choosing, from a stream of texts, those that are most worth labelling.

A text is a set of bigrams, each with the model's doubt about its first character. A bigram's
weight grows with the doubt about it in the whole stream, and falls each time that it is in a text
that is labelled or chosen. The next text is the one with the most weighted doubt for its length.
"""

import heapq
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from math import isnan
from typing import Any, NamedTuple, TypeVar

import numpy as np
from spacy.language import Language

from ..lexicon.normalize import encode
from ..pipeline.docs import read_group
from ..pipeline.runner import (
    get_docless_finder,
    get_our_components,
    run_finder,
    run_pipeline,
    with_settings,
)
from ..textio.batches import batch_by_size
from ..textio.lines import replace_surrogates
from ..textio.sentences import SENTENCE_ENDS
from ..types import Mention, ScoredMention

T = TypeVar("T")

# Bigrams are hashed, so that their tables are as large for any input.
_HASH_BITS = 21
# How much is read between two prunings, and how much at least survives one.
_BATCH_CHARS, _KEPT_CHARS = 200_000, 100_000
# Opening a text costs its labeller as much as reading this many characters.
_TEXT_COST = 10
# A model is sometimes wrong where it is sure, and where it sees nothing.
_SURE_DOUBT, _BLANK_DOUBT = 0.05, 0.001
# The best text may wait for one that is nearly as good, which bounds the work of finding it.
_NEARLY = 0.97
_CANDIDATES_KEY = "cn_lattice_suggest"
_SENTENCE = re.compile(rf"[^{SENTENCE_ENDS}\r\n]+")
_NOT_WORD = re.compile(r"[\W_]+")


class _Entry(NamedTuple):
    item: tuple[str, Any]
    cost: int  # of labelling it, in characters
    key: int  # the same for copies of a text
    bigrams: np.ndarray  # each once
    doubts: np.ndarray  # one for each bigram


def choose_texts(
    nlp: Language, items: Iterable[tuple[str, T]], top: int, known: Iterable[str] = ()
) -> tuple[list[tuple[str, T]], Counter[str]]:
    """Choose from (text, anything) pairs, best first, but none whose sentences are all `known`.

    Also count the "texts" read, the "known" among them, and "scored" and "unscored" mentions.
    """
    counts: Counter[str] = Counter()
    sentences: set[int] = set()
    n_seen, total_doubt = np.zeros(2**_HASH_BITS, np.float32), np.zeros(2**_HASH_BITS)
    for text in known:
        sentences.update(_hash_sentences(text))
        n_seen[_hash_bigrams([text])] += 1

    def read_new() -> Iterator[tuple[tuple[str, T], int]]:
        for item in items:
            hashes = _hash_sentences(item[0])
            counts["texts"] += bool(hashes)
            if not sentences.issuperset(hashes):
                yield item, hash(hashes)
            elif hashes:
                counts["known"] += 1

    entries: dict[int, _Entry] = {}
    n_waiting = n_kept = 0
    for batch in batch_by_size(read_new(), lambda new: len(new[0][0]) + _TEXT_COST, _BATCH_CHARS):
        # Waiting for as much as was kept makes the time linear, however many texts are wanted.
        if n_waiting >= n_kept and entries:
            kept = _choose(list(entries.values()), total_doubt, n_seen, top, _KEPT_CHARS)
            entries = {entry.key: entry for entry in kept}
            n_waiting, n_kept = 0, sum(entry.cost for entry in kept)
        texts = [item[0] for item, _ in batch]
        bounds, bigrams, doubts = _spread_doubt(texts, _find_candidates(nlp, texts), counts)
        np.add.at(total_doubt, bigrams, doubts.astype(float))
        for (item, key), start, end in zip(batch, bounds, bounds[1:], strict=False):
            if key not in entries:
                # A slice would keep its whole batch's array alive.
                own = bigrams[start:end].copy(), doubts[start:end].copy()
                entries[key] = _Entry(item, len(item[0]) + _TEXT_COST, key, *own)
        n_waiting += _BATCH_CHARS
    best = _choose(list(entries.values()), total_doubt, n_seen, top)
    return [entry.item for entry in best], counts


def _hash_sentences(text: str) -> tuple[int, ...]:
    """Copies may differ in spacing, punctuation, width and case."""
    sentences = _SENTENCE.findall(unicodedata.normalize("NFKC", text).casefold())
    return tuple(map(hash, filter(None, (_NOT_WORD.sub("", part) for part in sentences))))


def _hash_bigrams(texts: Sequence[str]) -> np.ndarray:
    """Return one for each character. A text's last is paired with nothing."""
    codes = encode("".join(texts)).astype(np.uint64)
    following = np.roll(codes, -1)
    following[np.cumsum([len(text) for text in texts if text], dtype=np.int64) - 1] = 0
    mixed = (codes << np.uint64(21) | following) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(64 - _HASH_BITS)).astype(np.int32)


def _find_candidates(nlp: Language, texts: list[str]) -> list[list[ScoredMention]]:
    """Our recognizers also tell what they nearly found. Of other pipelines, take the mentions."""
    if docless := get_docless_finder(nlp, candidates=True):
        return list(run_finder(docless, texts, nlp.max_length))
    keys = {
        name: pipe.candidates_key or f"{_CANDIDATES_KEY}_{name}"
        for name, pipe in get_our_components(nlp).items()
        if hasattr(pipe, "candidates_key")
    }
    view = with_settings(nlp, {name: {"candidates_key": key} for name, key in keys.items()})
    # The zone forgets each new string, but characters are few, and slow to make again.
    for char in set(replace_surrogates("".join(texts))):
        nlp.vocab[char]
    find = partial(_read_candidates, view, list(keys.values()))
    with nlp.memory_zone():
        return list(run_finder(find, texts, nlp.max_length) if keys else run_pipeline(nlp, texts))


def _read_candidates(
    nlp: Language, keys: Sequence[str], texts: Sequence[str]
) -> Iterator[list[ScoredMention]]:
    """The mean of several recognizers' scores is in doubt wherever they disagree."""
    for doc in nlp.pipe(texts):
        scores: dict[Mention, float] = defaultdict(float)
        for key in keys:
            for mention, score in read_group(doc, key, "suggest").items():
                scores[mention] += score / len(keys)
        yield [ScoredMention(*mention, score) for mention, score in scores.items()]


def _spread_doubt(
    texts: Sequence[str], found: Sequence[list[ScoredMention]], counts: Counter[str]
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Return each text's bigrams and their doubts, end to end, and where each text's start."""
    lengths = [len(text) for text in texts]
    steps = np.zeros(sum(lengths) + 1)
    for offset, mentions in zip(np.cumsum([0, *lengths]).tolist(), found, strict=False):
        for mention in mentions:
            counts["unscored" if isnan(mention.score) else "scored"] += 1
            p = 0.5 if isnan(mention.score) else min(mention.score, 1.0)
            doubt = p * (1 - p + _SURE_DOUBT) / max(mention.end - mention.start, 1)
            steps[offset + mention.start] += doubt
            steps[offset + mention.end] -= doubt
    owners = np.arange(len(texts) + 1) << _HASH_BITS
    # What a text says twice teaches no more than once.
    keys, places = np.unique(
        owners[:-1].repeat(lengths) | _hash_bigrams(texts), return_inverse=True
    )
    doubts = np.zeros(len(keys), np.float32)
    np.maximum.at(doubts, places, (steps.cumsum()[:-1] + _BLANK_DOUBT).astype(np.float32))
    return keys.searchsorted(owners).tolist(), (keys % 2**_HASH_BITS).astype(np.int32), doubts


def _choose(
    entries: list[_Entry], total_doubt: np.ndarray, n_seen: np.ndarray, top: int, n_chars: int = 0
) -> list[_Entry]:
    """Take the best left, until both sizes are met. Worth only falls, so few need a new look."""
    if not entries:
        return []
    # Tables of only the bigrams that are here stay in the cache.
    hashes, places = np.unique(np.concatenate([e.bigrams for e in entries]), return_inverse=True)
    weights, n_seen = np.log2(2 + 10 * total_doubt[hashes], dtype=np.float32), n_seen[hashes] + 1
    values, bounds = weights / n_seen**2, np.cumsum([0, *(len(e.bigrams) for e in entries)])
    doubts = np.concatenate([entry.doubts for entry in entries])
    worths = np.add.reduceat(doubts * values[places], bounds[:-1]) / [e.cost for e in entries]
    heap = [(-worth, i) for i, worth in enumerate(worths.tolist())]
    heapq.heapify(heap)
    taken: list[_Entry] = []
    while heap and (len(taken) < top or n_chars > 0):
        _, i = heapq.heappop(heap)
        own = places[bounds[i] : bounds[i + 1]]
        worth = float(entries[i].doubts @ values[own]) / entries[i].cost
        if heap and worth < _NEARLY * -heap[0][0]:
            heapq.heappush(heap, (-worth, i))
        else:
            taken.append(entries[i])
            n_chars -= entries[i].cost
            n_seen[own] += 1
            values[own] = weights[own] / n_seen[own] ** 2
    return taken
