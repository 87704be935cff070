"""Precision, recall and F1 by exact character offsets. spaCy's own scorer compares tokens."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example

from ..examples import get_mentions
from .gold import Gold, read_gold


def is_judged(gold: Gold, start: int, end: int) -> bool:
    """A prediction that lies wholly in an unknown range is neither right nor wrong."""
    i = bisect_right(gold.unknown, start, key=lambda bounds: bounds[0])
    return i == 0 or gold.unknown[i - 1][1] < end


def score_mentions(
    examples: Iterable[Example], *, spans_key: str | None = None, **kwargs: Any
) -> dict[str, Any]:
    """Score `doc.ents`, or the span group `spans_key`, against the reference's entities."""
    by_label: dict[str, PRFScore] = defaultdict(PRFScore)
    for example in examples:
        gold, doc = read_gold(example), example.predicted
        spans = doc.ents if spans_key is None else doc.spans.get(spans_key, ())
        found = {m for m in get_mentions(spans) if is_judged(gold, m.start, m.end)}
        wanted = set(gold.mentions)
        for mention in found | wanted:
            score = by_label[mention.label]
            score.tp += mention in found and mention in wanted
            score.fp += mention not in wanted
            score.fn += mention not in found
    if not by_label:
        return dict.fromkeys(("ents_p", "ents_r", "ents_f", "ents_per_type"))
    total = sum(by_label.values(), PRFScore())
    return {
        "ents_p": total.precision,
        "ents_r": total.recall,
        "ents_f": total.fscore,
        "ents_per_type": {label: by_label[label].to_dict() for label in sorted(by_label)},
    }
