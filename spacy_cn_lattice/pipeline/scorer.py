"""Precision, recall and F1 by exact character offsets. spaCy's own scorer compares tokens."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from spacy.training import Example

from ..corpus.examples import get_mentions
from ..types import Counts
from .gold import read_gold


def score_mentions(
    examples: Iterable[Example],
    *,
    spans_key: str | None = None,
    nested: bool = False,
    **kwargs: Any,
) -> dict[str, Any]:
    """Score `doc.ents`, or the span group `spans_key`, against the reference's entities.

    With `nested`, the inner spans of the reference count too.
    """
    by_label: list[Counter[str]] = [Counter() for _ in Counts._fields]
    for example in examples:
        gold, doc = read_gold(example, nested=nested), example.predicted
        spans = doc.ents if spans_key is None else doc.spans.get(spans_key, ())
        found = {m for m in get_mentions(spans) if gold.judges(m.start, m.end)}
        wanted = set(gold.spans)
        for counter, mentions in zip(by_label, (found & wanted, found, wanted), strict=True):
            counter.update(mention.label for mention in mentions)
    if not (labels := sorted(set().union(*by_label))):
        return dict.fromkeys(("ents_p", "ents_r", "ents_f", "ents_per_type"))
    total = Counts(*(counter.total() for counter in by_label))
    per_type = {label: Counts(*(counter[label] for counter in by_label)).prf() for label in labels}
    return {"ents_p": total.p, "ents_r": total.r, "ents_f": total.f, "ents_per_type": per_type}
