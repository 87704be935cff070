"""A student's training set: the gold, and raw text with a teacher's labels."""

from itertools import chain
from pathlib import Path

from tqdm import tqdm

from ..bulk.reading import read_texts
from ..corpus import read_corpus, write_corpus
from ..errors import InputError
from ..evaluation.kept import find_unmarked, leave_out
from ..pipeline.runner import load_pipeline, run_pipeline
from ..types import Record
from .layout import Run


def label_for_student(teacher: Run, raw: str) -> str:
    """Write the student's training set, and return a line that describes it."""
    gold = list(read_corpus(teacher.get_split("train")))
    known = {r.text.strip() for s in ("dev", "test") for r in read_corpus(teacher.get_split(s))}
    known |= {record.text.strip() for record in gold}
    lines = list(read_texts(raw))
    texts = [text for text in dict.fromkeys(lines) if text.strip() not in known]
    if not texts:
        raise InputError(f"Every line of {raw} is in the corpus already. Give other text.")
    nlp = load_pipeline(str(teacher.model))
    # The gold does not mark what the teacher kept from a base, so the rest must not either.
    found = run_pipeline(nlp, tqdm(texts, "Labelling", disable=None))
    labelled = (
        Record.from_spans(text, [m.mention for m in mentions])
        for text, mentions in zip(texts, leave_out(found, find_unmarked(nlp, gold)), strict=True)
    )
    write_corpus(chain(gold, labelled), teacher.distilled)
    return (
        f"Wrote {teacher.distilled}: {len(gold):,} gold texts, and {len(texts):,} that "
        f"{teacher.name} labelled. {len(lines) - len(texts):,} were repeats or in the corpus."
    )


def check_distillation(student: Run, teacher_name: str, raw: str) -> None:
    teacher = Run(student.corpus, teacher_name)
    if teacher == student:
        raise InputError(f"The student would replace {teacher.model}. Name it with --vars.run.")
    if not teacher.model.is_dir():
        raise InputError(
            f"There is no teacher at {teacher.model}. Train one, as with `spacy project run all . "
            f"--vars.corpus {student.corpus} --vars.config bert_softlexicon`, and give its run's "
            "name as --vars.teacher."
        )
    if not raw or not Path(raw).exists():
        raise InputError(f"--vars.raw is {raw!r}. Give a file or folder with a text on each line.")
