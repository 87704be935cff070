"""Labels for raw text, from a list of names or a teacher, and the score that a list sets."""

import warnings
from collections.abc import Collection, Iterable, Sequence

from spacy.language import Language
from tqdm import tqdm

from ..corpus.splits import list_copies
from ..errors import InputError
from ..evaluation.evaluation import Evaluation, score
from ..evaluation.kept import find_unmarked, leave_out
from ..lexicon.wordlists import Entry
from ..mining.weak import NO_MATCH, annotate, gather_names, label_matches
from ..pipeline.runner import run_pipeline
from ..types import UNSCORED, Record, ScoredMention, split_outermost


def label_texts(texts: Iterable[str], entries: Iterable[Entry], *, complete: bool) -> list[Record]:
    """Unless the list is `complete`, what it does not settle is left unknown."""
    names = gather_names(entries)
    if unsettled := [name for name, label in names.items() if label is None]:
        warnings.warn(
            f"{len(unsettled):,} names have no label or several, and are left unknown: "
            f"{', '.join(unsettled[:5])}",
            stacklevel=2,
        )
    records = list((label_matches if complete else annotate)(list(texts), names))
    if complete and not any(record.mentions for record in records):
        raise InputError(NO_MATCH)
    return records


def keep_labels(records: Iterable[Record], labels: Collection[str]) -> list[Record]:
    """Keep the spans that are outermost among those with these labels."""
    return [
        Record(r.text, split_outermost(m for m in r.spans if m.label in labels)[0], r.unknown)
        for r in records
    ]


def score_names(names: dict[str, Entry], gold: Sequence[Record]) -> Evaluation:
    """Score a search for the names, which are listed under their normalised forms."""
    matched = label_matches([r.text for r in gold], {key: e.label for key, e in names.items()})
    return score(gold, ([ScoredMention(*m, UNSCORED) for m in r.mentions] for r in matched))


def label_for_student(
    teacher: Language, texts: Iterable[str], gold: Sequence[Record], held_out: Iterable[Record]
) -> list[Record]:
    """Label each text once, unless it is in the gold or is held out."""
    known = list_copies((*gold, *held_out))
    new = [text for text in dict.fromkeys(texts) if text.strip() not in known]
    found = run_pipeline(teacher, tqdm(new, "Labelling", disable=None))
    # The gold does not mark what the teacher kept from a base, so the rest must not either.
    marked = leave_out(found, find_unmarked(teacher, gold))
    return [
        Record.from_spans(t, [m.mention for m in ms]) for t, ms in zip(new, marked, strict=True)
    ]
