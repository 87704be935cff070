"""Scoring a pipeline that kept labels from its base, on data that does not mark them."""

from collections.abc import Iterable, Sequence

from spacy.language import Language
from spacy.training import Example

from ..corpus.examples import make_example
from ..pipeline.runner import run_pipeline
from ..types import Record, ScoredMention, list_labels

# The key in a pipeline's meta for the labels that it has from its base, and not from its corpus.
KEPT = "kept_labels"


def find_unmarked(nlp: Language, records: Iterable[Record]) -> set[str]:
    """Return the kept labels that the records never use, and so cannot judge."""
    return set(nlp.meta.get(KEPT, ())) - list_labels(records)


def leave_out(
    predictions: Iterable[Iterable[ScoredMention]], labels: set[str]
) -> list[list[ScoredMention]]:
    return [[m for m in mentions if m.label not in labels] for mentions in predictions]


def find_marked(nlp: Language, records: Sequence[Record]) -> list[list[ScoredMention]]:
    """Return each record's predictions, less those that the records cannot judge."""
    found = run_pipeline(nlp, (record.text for record in records))
    return leave_out(found, find_unmarked(nlp, records))


def excuse_kept(nlp: Language, data: Iterable[Record]) -> list[Example]:
    """Make examples in which a prediction is not judged, if the data does not mark its label.

    On a gold mention it has to be. That is fair to a flat model, and a nested one skips the text.
    """
    records = [record for record in data if record.text]
    unmarked, examples = find_unmarked(nlp, records), []
    nests = any(getattr(pipe, "nests", False) for _, pipe in nlp.pipeline)
    predictions = run_pipeline(nlp, (record.text if unmarked else "" for record in records))
    for record, found in zip(records, predictions, strict=True):
        ranges = [(m.start, m.end) for m in found if m.label in unmarked]
        if not (nests and any(a < m.end and m.start < b for a, b in ranges for m in record.spans)):
            gold = [*record.mentions, *record.overlapping]
            examples.append(make_example(nlp, record.text, gold, unknown=record.unknown + ranges))
    return examples
