"""The texts that are most worth labelling next, marked with what the model finds in them."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import isnan
from pathlib import Path

from spacy.language import Language
from tqdm import tqdm

from ..corpus import AnyCorpus, Corpus, read_corpus
from ..corpus.readers.structured.tools import list_task_texts
from ..corpus.source import SourceFile
from ..corpus.writing import TOOLS, Task, choose_format
from ..errors import InputError
from ..mining.suggest import choose_texts
from ..pipeline.runner import load_pipeline, run_pipeline
from ..textio.files import check_outputs, replacing
from ..textio.jsonlines import JsonObject
from ..textio.texts import Texts, read_texts
from ..types import Record


def suggest(
    nlp: Language | str | Path,
    texts: Texts,
    *,
    top: int = 100,
    exclude: AnyCorpus | None = None,
    output: str | Path | None = None,
    to: str | None = None,
) -> list[Record]:
    """Return the `top` texts, best first, leaving out those in the corpus `exclude`.

    output: also write them there, as tasks for doccano (.jsonl) or Label Studio (.json).
    """
    known = read_corpus(exclude) if exclude else None
    if output:
        to = choose_format(Path(output), to, TOOLS)
        source = Path(texts) if isinstance(texts, str | Path) else None
        check_outputs([Path(output)], inputs=[source, *(known.files if known else ())])
    items: Iterator[tuple[str, JsonObject]] = ((text, {}) for text in read_texts(texts))
    left_out = read_known(known, set()) if known else ()
    tasks, _ = choose_tasks(load_pipeline(nlp), items, top, left_out)
    if output and to:
        with replacing(Path(output)) as scratch:
            TOOLS[to](tasks, scratch)
    return [task.record for task in tasks]


def choose_tasks(
    nlp: Language, items: Iterable[tuple[str, JsonObject]], top: int, known: Iterable[str]
) -> tuple[list[Task], Counter[str]]:
    """Choose among texts with their fields. Return the counts of `choose_texts` too."""
    if top < 1:
        raise InputError(f"`top` is {top}. Give the number of texts to choose, such as 100.")
    with tqdm(items, unit=" texts", leave=False, disable=None) as shown:
        chosen, counts = choose_texts(nlp, shown, top, known)
    if not chosen:
        raise InputError("The input has no text with words that `exclude` lacks. Give more.")
    if not counts["scored"]:
        why = "gives no scores, so texts were chosen for their varied entities"
        if not counts["unscored"]:
            why = "finds no entities here, so texts were chosen for variety alone"
        warnings.warn(f"The pipeline {why}.", stacklevel=3)
    tasks = []
    predictions = run_pipeline(nlp, (text for text, _ in chosen))
    for (text, fields), found in zip(chosen, predictions, strict=True):
        scores = {m.mention: m.score for m in found if not isnan(m.score)}
        tasks.append(Task(Record.from_spans(text, [m.mention for m in found]), fields, scores))
    return tasks, counts


def read_known(corpus: Corpus, labels: set[str]) -> Iterator[str]:
    """Yield the texts, also of tasks that wait or were skipped, and add the labels to the set."""
    annotated = []
    for files in corpus.inputs:
        texts = list_task_texts(SourceFile(files.path))
        annotated += [] if texts else [files]
        yield from texts
    for record in replace(corpus, inputs=annotated):
        labels.update(span.label for span in record.spans)
        yield record.text
