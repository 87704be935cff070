"""`cn-lattice convert`: annotation files to a DocBin, or to another format."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ..corpus import Record, read_corpus, write_corpus
from ..corpus.source import quote
from ..corpus.writing import WRITERS, choose_format, describe_interface
from ..errors import InputError
from ..textio.files import check_outputs
from .app import CorpusFormat, Encoding, Ends, Keys, Offsets, Tags, app, echo

_FLAT = ("bmes", "bio")


@app.command("convert")
def convert_command(
    input: Annotated[Path, typer.Argument(help="An annotation file, or a folder of them.")],
    output: Annotated[
        Path,
        typer.Argument(help="A .spacy, .bmes, .bio, .jsonl or .json file, or a folder for shards."),
    ],
    format: CorpusFormat = None,
    encoding: Encoding = "utf-8",
    join: Annotated[
        Literal["none", "space"],
        typer.Option(help="Put a space between all units, not only Latin words."),
    ] = "none",
    to: Annotated[
        str | None, typer.Option(help=f"Only if the suffix does not say: {', '.join(WRITERS)}.")
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on a broken span or any other problem.")
    ] = False,
    keys: Keys = None,
    ends: Ends = None,
    offsets: Offsets = None,
    tags: Tags = None,
) -> None:
    """Convert annotation files to spaCy's DocBin, BMES, BIO, doccano or Label Studio."""
    # A DocBin inside the input folder is an earlier run's output; anything else there is input.
    if not (input.is_dir() and output.suffix == ".spacy"):
        check_outputs([output], inputs=[input], replace="folders")
    options: dict[str, Any] = {"format": format, "encoding": encoding, "keys": keys, "ends": ends}
    options |= {"offsets": offsets, "tags": tags, "join": " " * (join == "space")}
    corpus = read_corpus(input, strict=strict, exclude=output, **options)
    check_outputs([output], inputs=corpus.files, replace="folders")
    to = choose_format(output, to)
    write_corpus(map(_check_flat, corpus) if strict and to in _FLAT else corpus, output, to=to)
    echo(f"{corpus.report}\nWrote {output} ({to})")
    if to == "label-studio":
        echo(describe_interface(corpus.report.labels))


def _check_flat(record: Record) -> Record:
    if record.overlapping:
        start, end, _ = record.overlapping[0]
        raise InputError(
            f"{quote(record.text[start:end])} lies inside another span, which BMES and BIO cannot "
            "hold. Write .spacy or .jsonl, or leave out --strict to keep only the outermost."
        )
    return record
