"""Describing the splits of a corpus, and finding what would mislead a model or its scores."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..lexicon.dictionaries import DEFAULT_SOURCES, read_dictionary
from ..lexicon.normalize import build_normalizer, encode
from ..lexicon.trie import SEPARATOR, Trie
from ..textio.batches import batch_by_size
from ..textio.sentences import SENTENCE
from ..types import Record

SplitWords = Callable[[list[str]], list[list[str]]]  # each clause's words
_BATCH_CHARS = 200_000
_read_once = cache(read_dictionary)

# No word of jieba's runs across any other character.
_CLAUSE = re.compile(r"[\u4e00-\u9fd5a-zA-Z0-9+#&._%-]+|\r\n|.", re.DOTALL)


class Place(NamedTuple):
    split: str
    text_index: int
    text: str
    start: int


class Conflict(NamedTuple):
    name: str
    counts: Counter[str | None]  # by label; None is "outside every entity"
    example: Place  # of the rarest label, or of the name left outside


def count_labels(records: Iterable[Record]) -> dict[str, Counter[str]]:
    """Return how often each name has each label."""
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        for start, end, label in record.spans:
            labels[record.text[start:end]][label] += 1
    return dict(labels)


def find_conflicts(splits: Mapping[str, Sequence[Record]]) -> tuple[list[Conflict], list[Conflict]]:
    """Return the names with several labels, and the names that also stand outside every entity.

    The most evenly divided come first: a name that is labelled once, and is an ordinary word a
    thousand times, says less about the annotation than one that is labelled half the time.
    """
    labels: dict[str, dict[str | None, int]] = defaultdict(dict)
    outside = Counter[str]()
    first: dict[tuple[str, str | None], Place] = {}
    for split, records in splits.items():
        for i, record in enumerate(records):
            for start, end, label in record.spans:
                by_label = labels[name := record.text[start:end]]
                by_label[label] = by_label.get(label, 0) + 1
                if by_label[label] == 1:
                    first[name, label] = Place(split, i, record.text, start)
    # A name of one character is nearly always also a plain word, so only longer ones are sought.
    names = [name for name in labels if len(name) > 1]
    trie = Trie.build("".join(name.replace(SEPARATOR, "\0") + SEPARATOR for name in names))
    for split, records in splits.items():
        for i, start, number in _match_outside(records, trie):
            if (name := names[number]) not in outside:
                first[name, None] = Place(split, i, records[i].text, start)
            outside[name] += 1

    conflicts, omissions = [], []
    for name, by_label in labels.items():
        if len(by_label) == 1 and name not in outside:
            continue
        counts = Counter(by_label)
        if len(counts) > 1:
            conflicts.append(Conflict(name, counts, first[name, counts.most_common()[-1][0]]))
        if n_outside := outside[name]:
            omissions.append(Conflict(name, counts + Counter({None: n_outside}), first[name, None]))
    conflicts.sort(key=lambda c: max(c.counts.values()) - c.counts.total())
    omissions.sort(key=lambda c: -min(c.counts[None], c.counts.total() - c.counts[None]))
    return conflicts, omissions


def _match_outside(records: Sequence[Record], trie: Trie) -> Iterator[tuple[int, int, int]]:
    """Yield the record, start and word of each match that touches no entity or unknown range."""

    def list_gaps() -> Iterator[tuple[int, int, str]]:
        for i, (text, mentions, unknown, overlapping) in enumerate(records):
            cursor = 0
            covered = [span[:2] for span in (*mentions, *overlapping)]
            for end, resume in sorted([*covered, *unknown, (len(text), 0)]):
                yield i, cursor, text[cursor:end]
                cursor = max(cursor, resume)

    for gaps in batch_by_size(list_gaps(), lambda gap: len(gap[2]), _BATCH_CHARS):
        numbers, cursors, texts = zip(*gaps, strict=True)
        offsets = np.cumsum([0, *map(len, texts)])
        starts, _, words = trie.match(encode("".join(texts).replace(SEPARATOR, "\0")), offsets)
        within = offsets.searchsorted(starts, "right") - 1
        places = np.take(numbers, within), np.take(cursors, within) + starts - offsets[within]
        yield from zip(*(column.tolist() for column in (*places, words)), strict=True)


class Cut(NamedTuple):
    """An entity that starts or ends inside a word, so that no tagger of words can find it."""

    name: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class SplitStats:
    """Lengths are in characters. The `Counter`s of names count mentions."""

    text_lengths: list[int]
    sentence_lengths: list[int]
    entity_lengths: list[int]
    labels: Counter[str]
    names: Counter[str]
    train: str | None  # the split that `unseen` compares with; None for a training set
    unseen: Counter[str] | None
    in_lexicon: Counter[str]
    cut: Counter[Cut]
    n_texts_without_entities: int
    n_repeated_texts: int
    n_unknown_chars: int
    n_inner: int  # entities that lie inside another, or cross a longer one
    n_conflicting_names: int
    shared: dict[str, int]  # how many of this split's texts each other split also has


@dataclass(frozen=True)
class CorpusStats:
    splits: dict[str, SplitStats]
    conflicts: list[Conflict]  # one name, several labels
    omissions: list[Conflict]  # one name, labelled here and left outside there

    @property
    def labels(self) -> list[str]:
        """Every label, the commonest first."""
        total = sum((split.labels for split in self.splits.values()), Counter[str]())
        return sorted(total, key=lambda label: (-total[label], label))


def describe_corpus(
    splits: Mapping[str, Sequence[Record]],
    *,
    trains: Mapping[str, str],
    find_known: Callable[[list[str]], set[str]],
    segment: SplitWords,
) -> CorpusStats:
    """Describe each split.

    `trains` gives, by name, the training set that a split is compared with. `find_known` picks the
    names that the lexicon has.
    """
    texts = {name: Counter(record.text for record in records) for name, records in splits.items()}
    labels_by_name = {name: count_labels(records) for name, records in splits.items()}
    known = find_known([key for by_name in labels_by_name.values() for key in by_name])
    described = {}
    for name, records in splits.items():
        names = Counter({key: labels.total() for key, labels in labels_by_name[name].items()})
        spans, unseen = [span for record in records for span in record.spans], None
        if train := trains.get(name):
            unseen = Counter({k: n for k, n in names.items() if k not in labels_by_name[train]})
        described[name] = SplitStats(
            text_lengths=[len(record.text) for record in records],
            sentence_lengths=[len(s) for r in records for s in SENTENCE.findall(r.text)],
            entity_lengths=[end - start for start, end, _ in spans],
            labels=Counter(mention.label for mention in spans),
            names=names,
            train=train,
            unseen=unseen,
            in_lexicon=Counter({key: n for key, n in names.items() if key in known}),
            cut=Counter(_find_cuts(records, segment)),
            n_texts_without_entities=sum(not record.mentions for record in records),
            n_repeated_texts=len(records) - len(texts[name]),
            n_unknown_chars=sum(end - start for r in records for start, end in r.unknown),
            n_inner=sum(len(record.overlapping) for record in records),
            n_conflicting_names=sum(len(labels) > 1 for labels in labels_by_name[name].values()),
            shared={
                other: sum(n for text, n in texts[name].items() if text in texts[other])
                for other in splits
                if other != name
            },
        )
    return CorpusStats(described, *find_conflicts(splits))


def find_in_lexicon(names: list[str]) -> set[str]:
    """Return the names that are words of the default lexicon, normalised as the model does it."""
    normalize = build_normalizer().normalize_words
    keys = normalize(names)
    # The dictionaries' words hold no spaces, and are quicker to normalise as one.
    [words] = normalize([" ".join(" ".join(_read_once(s).words) for s in DEFAULT_SOURCES)])
    known = set(keys).intersection(words.split())
    return {name for name, key in zip(names, keys, strict=True) if key in known}


def load_default_segmenter() -> SplitWords:
    """Return jieba's default segmenter: pkuseg's would need a download."""
    from .segmenting import BatchJieba

    return BatchJieba(_read_once("jieba")).cut_clauses


def _find_cuts(records: Iterable[Record], segment: SplitWords) -> Iterator[Cut]:
    """Only the clauses in which an entity starts or ends are segmented, since that is slow."""
    marked = (record for record in records if record.mentions)
    for batch in batch_by_size(marked, lambda record: len(record.text), _BATCH_CHARS):
        text, spans, offset = "\0".join(record.text for record in batch), [], 0
        for record in batch:
            spans += [(offset + start, offset + end) for start, end, _ in record.spans]
            offset += len(record.text) + 1
        clauses = _CLAUSE.findall(text)
        bounds = np.cumsum([0, *map(len, clauses)])
        chosen = np.unique(bounds.searchsorted(np.setdiff1d(spans, bounds)) - 1).tolist()
        distinct = list(dict.fromkeys(clauses[i] for i in chosen))
        words = dict(zip(distinct, segment(distinct), strict=True))
        pieces = [word for clause in clauses for word in words.get(clause) or (clause,)]
        edges = list(accumulate(map(len, pieces), initial=0))
        for start, end in spans:
            first, last = bisect_right(edges, start) - 1, bisect_left(edges, end)
            if (edges[first], edges[last]) != (start, end):
                yield Cut(text[start:end], tuple(pieces[first:last]))
