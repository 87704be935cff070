"""Describing the splits of a corpus, and finding what would mislead a model or its scores."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, count, pairwise
from operator import add
from typing import NamedTuple

from ..lexicon.dictionaries import DEFAULT_SOURCES, find_in_package, read_dictionary
from ..lexicon.normalize import build_normalizer
from ..lexicon.segmenter import load_jieba
from ..textio.sentences import CLOSERS, SENTENCE_ENDS
from ..types import Record

SplitWords = Callable[[str], Iterable[str]]

_SENTENCE = re.compile(
    rf"[^\s{SENTENCE_ENDS}][^{SENTENCE_ENDS}\r\n]*[{SENTENCE_ENDS}]*[{CLOSERS}]*"
)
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
    labels = count_labels(record for records in splits.values() for record in records)
    # A name of one character is nearly always also a plain word, so only longer ones are sought.
    lengths: dict[str, set[int]] = defaultdict(set)  # by a name's first two characters
    for name in labels:
        lengths[name[:2]].add(len(name))
    outside = Counter[str]()
    first: dict[tuple[str, str | None], Place] = {}
    for split, records in splits.items():
        for i, record in enumerate(records):
            text = record.text
            for start, end, label in record.spans:
                if (key := (text[start:end], label)) not in first:
                    first[key] = Place(split, i, text, start)
            for start, name in _list_outside(record, lengths):
                if name in labels:
                    outside[name] += 1
                    first.setdefault((name, None), Place(split, i, text, start))

    conflicts, omissions = [], []
    for name, by_label in labels.items():
        counts = Counter[str | None](dict(by_label.items()))
        if len(counts) > 1:
            conflicts.append(Conflict(name, counts, first[name, counts.most_common()[-1][0]]))
        if n_outside := outside[name]:
            omissions.append(Conflict(name, counts + Counter({None: n_outside}), first[name, None]))
    conflicts.sort(key=lambda c: max(c.counts.values()) - c.counts.total())
    omissions.sort(key=lambda c: -min(c.counts[None], c.counts.total() - c.counts[None]))
    return conflicts, omissions


def _list_outside(record: Record, lengths: Mapping[str, set[int]]) -> Iterator[tuple[int, str]]:
    """Yield each string that could be a name, and touches no entity and no unknown range."""
    text, cursor = record.text, 0
    covered = sorted([*(mention[:2] for mention in record.spans), *record.unknown])
    for gap_end, resume in [*covered, (len(text), len(text))]:
        pairs = map(add, text[cursor:gap_end], text[cursor + 1 : gap_end])
        for start in compress(count(cursor), map(lengths.__contains__, pairs)):
            for length in lengths[text[start : start + 2]]:
                if start + length <= gap_end:
                    yield start, text[start : start + length]
        cursor = max(cursor, resume)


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
        unseen = None
        if train := trains.get(name):
            unseen = Counter({k: n for k, n in names.items() if k not in labels_by_name[train]})
        described[name] = SplitStats(
            text_lengths=[len(record.text) for record in records],
            sentence_lengths=[len(s) for r in records for s in _SENTENCE.findall(r.text)],
            entity_lengths=[end - start for r in records for start, end, _ in r.spans],
            labels=Counter(mention.label for record in records for mention in record.spans),
            names=names,
            train=train,
            unseen=unseen,
            in_lexicon=Counter({key: n for key, n in names.items() if key in known}),
            cut=Counter(cut for record in records for cut in _find_cuts(record, segment)),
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
    [words] = normalize([" ".join(" ".join(read_dictionary(s).words) for s in DEFAULT_SOURCES)])
    known = set(keys).intersection(words.split())
    return {name for name, key in zip(names, keys, strict=True) if key in known}


def load_default_segmenter() -> SplitWords:
    """Return jieba's default segmenter: pkuseg's would need a download."""
    return load_jieba(find_in_package("jieba", "dict.txt").read_bytes()).cut


def _find_cuts(record: Record, segment: SplitWords) -> Iterator[Cut]:
    """Only the clauses in which an entity starts or ends are segmented, since that is slow."""
    if not record.mentions:
        return
    text, spans = record.text, record.spans
    places = sorted(place for span in spans for place in span[:2])
    edges = [0]
    for clause in _CLAUSE.findall(text):
        start = edges[-1]
        if bisect_right(places, start) < bisect_left(places, start + len(clause)):
            edges[-1:] = accumulate(map(len, segment(clause)), initial=start)
        else:
            edges.append(start + len(clause))
    for start, end, _ in spans:
        first, last = bisect_right(edges, start) - 1, bisect_left(edges, end)
        if (edges[first], edges[last]) != (start, end):
            yield Cut(
                text[start:end], tuple(text[i:j] for i, j in pairwise(edges[first : last + 1]))
            )
