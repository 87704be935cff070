"""A student's training set: the gold, and raw text with a teacher's labels."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from ..bulk.tagger import ChunkTagger
from ..bulk.texts import read_texts
from ..bulk.types import TagSettings
from ..corpus import read_corpus, write_corpus
from ..errors import InputError
from ..types import Mention, Record
from .layout import Run

_BATCH_SIZE = 64


def label_for_student(teacher: Run, raw: str) -> str:
    """Write the student's training set, and return a line that describes it."""
    gold = list(read_corpus(teacher.get_split("train")))
    known = {r.text.strip() for s in ("dev", "test") for r in read_corpus(teacher.get_split(s))}
    known |= {record.text.strip() for record in gold}
    lines = list(read_texts(raw))
    texts = [text for text in dict.fromkeys(lines) if text.strip() not in known]
    if not texts:
        raise InputError(f"Every line of {raw} is in the corpus already. Give other text.")
    tagger = ChunkTagger.load(TagSettings(str(teacher.model)))
    write_corpus(chain(gold, _label(tagger, texts)), teacher.distilled)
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


def _label(tagger: ChunkTagger, texts: list[str]) -> Iterator[Record]:
    for start in tqdm(range(0, len(texts), _BATCH_SIZE), "Labelling", disable=None):
        batch = texts[start : start + _BATCH_SIZE]
        for text, ents in zip(batch, tagger.find_ents(batch), strict=True):
            yield Record(text, [Mention(e["start"], e["end"], e["label"]) for e in ents], [])
