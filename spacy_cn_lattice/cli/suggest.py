"""`cn-lattice suggest`: the texts that are most worth labelling next."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import isnan
from pathlib import Path
from typing import Annotated

from tqdm import tqdm
from typer import Argument, Option

from ..bulk.types import Format
from ..corpus import Corpus, read_corpus
from ..corpus.readers.structured.tools import list_task_texts
from ..corpus.source import SourceFile
from ..corpus.tasks import TOOL_SUFFIXES, TOOLS, Task, describe_interface
from ..errors import InputError
from ..textio.files import check_outputs, replacing
from ..textio.jsonlines import JsonObject
from ..types import Record, ScoredMention
from .app import app, echo, respell


@app.command()
def suggest(
    model: Annotated[
        str, Argument(metavar="MODEL", help="general, or a pipeline's name or folder.")
    ],
    source: Annotated[
        str, Argument(metavar="INPUT", help="A file, a folder, or - for standard input.")
    ],
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="FILE", help=".jsonl for doccano, .json for Label Studio."
        ),
    ],
    top: Annotated[int, Option(min=1, metavar="N", help="How many texts to choose.")] = 100,
    exclude: Annotated[
        list[Path] | None,
        Option(metavar="CORPUS", help="Texts that are labelled, or waiting to be. Repeatable."),
    ] = None,
    to: Annotated[
        str | None,
        Option(metavar="F", help=f"Only if the suffix does not say: {', '.join(TOOLS)}."),
    ] = None,
    format: Annotated[Format, Option(help="Read lines of text, JSON, or a table.")] = Format.AUTO,
    text_field: Annotated[str, Option(metavar="NAME", help="The text's field or column.")] = "text",
    encoding: Annotated[str, Option(metavar="E", help="The input's encoding.")] = "utf-8",
) -> None:
    """Choose the texts that are most worth labelling, and write them pre-annotated."""
    from ..bulk.reading import read_records
    from ..mining.suggest import choose_texts
    from ..pipeline.runner import list_model_files, load_pipeline, run_pipeline

    to = _choose_tool(output, to)
    corpora = [read_corpus(path) for path in exclude or []]
    inputs = [Path(source), *(file for corpus in corpora for file in corpus.files)]
    check_outputs([output], inputs=[*inputs, *list_model_files(model)])
    warn = partial(echo, err=True)
    records = read_records(
        source, encoding=encoding, format=format, text_field=text_field, report=warn
    )
    labels: set[str] = set()
    known = (text for corpus in corpora for text in _read_known(corpus, labels))
    # An output that cannot be written is better found before a long input is read.
    with replacing(output) as scratch:
        nlp = load_pipeline(model)
        with tqdm(records, unit=" texts", leave=False, disable=None) as shown:
            chosen, counts = choose_texts(nlp, shown, top, known)
        if not chosen:
            raise InputError(f"{source} has no text with words that --exclude lacks. Give more.")
        found = run_pipeline(nlp, (text for text, _ in chosen))
        tasks = [_make_task(*item, mentions) for item, mentions in zip(chosen, found, strict=True)]
        TOOLS[to](tasks, scratch)

    if counts["unscored"] and not counts["scored"]:
        warn(f"Warning: {model} gives no scores, so texts were chosen for their varied entities.")
    elif not counts["scored"]:
        warn(f"Warning: {model} finds no entities here, so texts were chosen for variety alone.")
    left_out = f" Left out {counts['known']:,} that --exclude has." * bool(exclude)
    n_chars = sum(len(text) for text, _ in chosen)
    echo(f"Chose {len(chosen):,} of {counts['texts']:,} texts ({n_chars:,} characters).{left_out}")
    echo(f"Wrote {output} ({to})")
    if to == "label-studio":
        for name, names in nlp.pipe_labels.items():
            if {"doc.ents", "doc.spans"} & set(nlp.get_pipe_meta(name).assigns):
                labels.update(names)
        echo(describe_interface(labels.union(m.label for t in tasks for m in t.record.spans)))


def _choose_tool(output: Path, to: str | None) -> str:
    if to is None and (to := TOOL_SUFFIXES.get(output.suffix.lower())) is None:
        raise InputError(
            f"Cannot tell what to write to {output}. End the name in .jsonl for doccano or .json "
            "for Label Studio, or give --to."
        )
    if to not in TOOLS:
        raise InputError(f"Unknown --to {to!r}. Choose from {', '.join(TOOLS)}.")
    if output.exists() and not output.is_file():
        raise InputError(f"{output} is not a regular file. Give -o the name of a file to write.")
    return to


def _read_known(corpus: Corpus, labels: set[str]) -> Iterator[str]:
    """Yield the texts, also of tasks that wait or were skipped, and add the labels to the set."""
    try:
        annotated = []
        for files in corpus.inputs:
            texts = list_task_texts(SourceFile(files.path))
            annotated += [] if texts else [files]
            yield from texts
        for record in replace(corpus, inputs=annotated) if annotated else ():
            labels.update(span.label for span in record.spans)
            yield record.text
    except InputError as error:
        cause = respell(str(error), {})  # This command's reading options are those of its input.
        raise InputError(
            f"{cause}\n--exclude takes what `cn-lattice convert` reads with no options, or writes."
        ) from None


def _make_task(text: str, fields: JsonObject, found: list[ScoredMention]) -> Task:
    scores = {m.mention: m.score for m in found if not isnan(m.score)}
    return Task(Record.from_spans(text, [m.mention for m in found]), fields, scores)
