"""Scoring a pipeline that kept labels from its base, on data that does not mark them."""

from collections.abc import Iterable, Sequence
from itertools import starmap

from spacy.language import Language
from spacy.training import Example

from ..corpus.examples import make_example
from ..pipeline.runner import run_pipeline
from ..pipeline.scorer import find_unlabelled
from ..types import Record, ScoredMention, find_overlaps

# The key in a pipeline's meta for the labels that it has from its base, and not from its corpus.
KEPT = "kept_labels"


def find_unmarked(
    nlp: Language, records: Sequence[Record], found: Iterable[list[ScoredMention]] | None = None
) -> set[str]:
    """Return the kept labels that the records cannot judge. `found` saves tagging them again."""
    found = run_pipeline(nlp, (record.text for record in records)) if found is None else found
    return find_unlabelled(nlp.meta.get(KEPT, ()), records, found)


def leave_out(
    predictions: Iterable[Iterable[ScoredMention]], labels: set[str]
) -> list[list[ScoredMention]]:
    return [[m for m in mentions if m.label not in labels] for mentions in predictions]


def find_marked(nlp: Language, records: Sequence[Record]) -> list[list[ScoredMention]]:
    """Return each record's predictions, less those that the records cannot judge."""
    found = list(run_pipeline(nlp, (record.text for record in records)))
    return leave_out(found, find_unmarked(nlp, records, found))


def excuse_kept(nlp: Language, data: Iterable[Record]) -> list[Example]:
    """Make examples in which a prediction is not judged, if the data does not mark its label.

    On a gold mention it has to be. That is fair to a flat model, and a nested one skips the text.
    """
    records = [record for record in data if record.text]
    nests = any(getattr(pipe, "nests", False) for _, pipe in nlp.pipeline)
    has_kept = bool(nlp.meta.get(KEPT))
    predictions = list(run_pipeline(nlp, (record.text if has_kept else "" for record in records)))
    unmarked, examples = find_unmarked(nlp, records, predictions), []
    for record, found in zip((r.without(unmarked) for r in records), predictions, strict=True):
        ranges = [(m.start, m.end) for m in found if m.label in unmarked]
        if not (nests and any(starmap(find_overlaps(record.spans), ranges))):
            gold = [*record.mentions, *record.overlapping]
            examples.append(make_example(nlp, record.text, gold, unknown=record.unknown + ranges))
    return examples
