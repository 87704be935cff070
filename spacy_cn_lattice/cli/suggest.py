"""`cn-lattice suggest`: the texts that are most worth labelling next."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..corpus import Corpus, read_corpus
from ..corpus.writing import TOOLS, choose_format, describe_interface
from ..errors import InputError
from ..pipeline.runner import list_model_files, load_pipeline
from ..recipes.suggest import choose_tasks, read_known
from ..textio.files import check_outputs, replacing
from ..textio.texts import Format, read_records
from .app import MODEL_HELP, app, echo, respell


@app.command()
def suggest(
    model: Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)],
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
    to = choose_format(output, to, TOOLS)
    corpora = [read_corpus(path) for path in exclude or []]
    inputs = [Path(source), *(file for corpus in corpora for file in corpus.files)]
    check_outputs([output], inputs=[*inputs, *list_model_files(model)])
    records = read_records(source, encoding=encoding, format=format, text_field=text_field)
    labels: set[str] = set()
    known = (text for corpus in corpora for text in _read_known(corpus, labels))
    # An output that cannot be written is better found before a long input is read.
    with replacing(output) as scratch:
        nlp = load_pipeline(model)
        tasks, counts = choose_tasks(nlp, records, top, known)
        TOOLS[to](tasks, scratch)

    left_out = f" Left out {counts['known']:,} that --exclude has." * bool(exclude)
    n_chars = sum(len(task.record.text) for task in tasks)
    echo(f"Chose {len(tasks):,} of {counts['texts']:,} texts ({n_chars:,} characters).{left_out}")
    echo(f"Wrote {output} ({to})")
    if to == "label-studio":
        for name, names in nlp.pipe_labels.items():
            if {"doc.ents", "doc.spans"} & set(nlp.get_pipe_meta(name).assigns):
                labels.update(names)
        echo(describe_interface(labels.union(m.label for t in tasks for m in t.record.spans)))


def _read_known(corpus: Corpus, labels: set[str]) -> Iterator[str]:
    try:
        yield from read_known(corpus, labels)
    except InputError as error:
        cause = respell(str(error), {})  # This command's reading options are those of its input.
        raise InputError(
            f"{cause}\n--exclude takes what `cn-lattice convert` reads with no options, or writes."
        ) from None
