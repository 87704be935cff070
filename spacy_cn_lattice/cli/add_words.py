"""`cn-lattice add-words`: a pipeline with word lists added."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..textio.files import check_outputs, replacing
from .app import MODEL_HELP, app, echo, read_words


@app.command("add-words")
def add_words_command(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    words: Annotated[list[Path], typer.Argument(help="Word lists, with any labels and ids.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder.")],
    words_encoding: Annotated[str, typer.Option(metavar="E", help="Such as gb18030.")] = "utf-8",
) -> None:
    """Save a copy of a pipeline with word lists added."""
    from ..pipeline.runner import load_pipeline
    from ..pipeline.words import add_entries

    check_outputs([output], replace="nothing")
    entries = [(path, entry) for path in words for entry in read_words(path, words_encoding)]
    if not entries:
        raise InputError("There are no words to add. Check the list.")
    nlp = load_pipeline(model)
    add_entries(nlp, entries)
    with replacing(output) as scratch:
        nlp.to_disk(scratch)
    names = {name for _, entry in entries for name in (entry.word, *entry.aliases)}
    kb_ids = {entry.kb_id for _, entry in entries if entry.kb_id}
    echo(f"Wrote {output}. Words added: {len(names):,}. Ids: {len(kb_ids):,}.")
