"""Finding the strings that a corpus labels in more than one way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..types import Record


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
    finder = _NameFinder(labels)
    outside = Counter[str]()
    first: dict[tuple[str, str | None], Place] = {}
    for split, records in splits.items():
        for i, record in enumerate(records):
            text = record.text
            for start, end, label in record.spans:
                first.setdefault((text[start:end], label), Place(split, i, text, start))
            for start, name in finder.find_outside(record):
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


class _NameFinder:
    """Finds names of two characters or more; one character is nearly always also a plain word."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name for name in names if len(name) > 1}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for name in self._names:
            self._lengths[name[:2]].add(len(name))

    def find_outside(self, record: Record) -> Iterator[tuple[int, str]]:
        """Yield the start and name of each match that touches no entity and no unknown range."""
        text = record.text
        covered = sorted([*(mention[:2] for mention in record.spans), *record.unknown])
        cursor = 0
        for gap_end, resume in [*covered, (len(text), len(text))]:
            for start in range(cursor, gap_end - 1):
                for length in self._lengths.get(text[start : start + 2], ()):
                    name = text[start : start + length]
                    if start + length <= gap_end and name in self._names:
                        yield start, name
            cursor = max(cursor, resume)
