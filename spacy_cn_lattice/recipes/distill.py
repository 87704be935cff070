"""A student's lessons: raw text with a teacher's labels."""

from collections.abc import Iterable, Sequence

from spacy.language import Language
from tqdm import tqdm

from ..evaluation.kept import find_unmarked, leave_out
from ..pipeline.runner import run_pipeline
from ..types import Record


def label_for_student(
    teacher: Language, texts: Iterable[str], gold: Sequence[Record], held_out: Iterable[Record]
) -> list[Record]:
    """Label each text once, unless it is in the gold or is held out."""
    known = {record.text.strip() for record in (*gold, *held_out)}
    new = [text for text in dict.fromkeys(texts) if text.strip() not in known]
    found = run_pipeline(teacher, tqdm(new, "Labelling", disable=None))
    # The gold does not mark what the teacher kept from a base, so the rest must not either.
    marked = leave_out(found, find_unmarked(teacher, gold))
    return [
        Record.from_spans(t, [m.mention for m in ms]) for t, ms in zip(new, marked, strict=True)
    ]
