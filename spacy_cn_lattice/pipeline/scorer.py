"""Precision, recall and F1 by exact character offsets. spaCy's own scorer compares tokens."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from spacy.training import Example
from spacy.util import registry

from ..corpus.examples import get_mentions
from ..types import Counts, Mention, Record, ScoredMention, find_overlaps
from .gold import read_gold

# Data does not label a kind if it leaves this many of them unmarked for each one that it marks.
_UNMARKED_RATIO = 5


class Tally(NamedTuple):
    micro: Counts
    per_label: dict[str, Counts]
    per_text: list[Counts]

    def scores(self) -> dict[str, Any]:
        """Return the figures under spaCy's keys."""
        per_type = {label: counts.prf() for label, counts in self.per_label.items()}
        return {f"ents_{k}": v for k, v in self.micro.prf().items()} | {"ents_per_type": per_type}


def count_matches(records: Iterable[Record], predictions: Iterable[Iterable[Mention]]) -> Tally:
    """Compare each record's spans, nested too, with the predictions that it can judge."""
    gathered: list[list[Mention]] = [[] for _ in Counts._fields]
    per_text = []
    for record, mentions in zip(records, predictions, strict=True):
        found, gold = {m for m in mentions if record.judges(m.start, m.end)}, set(record.spans)
        groups = found & gold, found, gold
        per_text.append(Counts(*map(len, groups)))
        for so_far, group in zip(gathered, groups, strict=True):
            so_far += group
    by_label = [Counter(mention.label for mention in group) for group in gathered]
    per_label = {x: Counts(*(c[x] for c in by_label)) for x in sorted(set().union(*by_label))}
    return Tally(Counts(*(counter.total() for counter in by_label)), per_label, per_text)


def find_unlabelled(
    labels: Collection[str],
    records: Iterable[Record],
    predictions: Iterable[Iterable[Mention | ScoredMention]],
) -> set[str]:
    """Return those of a base's labels that the records lack, or have only as leftover marks."""
    marked, unmarked = Counter[str](), Counter[str]()
    for record, found in zip(records, predictions, strict=True) if labels else ():
        marked.update(span.label for span in record.spans)
        overlaps = find_overlaps(record.spans)
        unmarked.update(m.label for m in found if record.judges(*m[:2]) and not overlaps(*m[:2]))
    return {label for label in labels if unmarked[label] >= _UNMARKED_RATIO * marked[label]}


@dataclass
class MentionScorer:
    kept_labels: list[str]

    def __call__(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        return score_mentions(examples, **{"kept_labels": self.kept_labels, **kwargs})


@registry.scorers("spacy-cn-lattice.MentionScorer.v1")
def make_scorer(*, kept_labels: Sequence[str] = ()) -> Callable[..., dict[str, Any]]:
    """kept_labels: those that came from a base. One is scored only on data that marks it."""
    return MentionScorer(list(kept_labels))


def score_mentions(
    examples: Iterable[Example],
    *,
    spans_key: str | None = None,
    nested: bool = False,
    kept_labels: Collection[str] = (),
    **kwargs: Any,
) -> dict[str, Any]:
    """Score `doc.ents`, or the span group `spans_key`, against the reference's entities.

    With `nested`, the inner spans of the reference count too.
    """
    examples = list(examples)
    golds = [read_gold(example, nested=nested) for example in examples]
    docs = (example.predicted for example in examples)
    groups = (doc.ents if spans_key is None else doc.spans.get(spans_key, ()) for doc in docs)
    found = list(map(get_mentions, groups))
    unmarked = find_unlabelled(kept_labels, golds, found)
    tally = count_matches(
        (gold.without(unmarked) for gold in golds),
        ([m for m in mentions if m.label not in unmarked] for mentions in found),
    )
    return tally.scores() if tally.per_label else dict.fromkeys(tally.scores())
