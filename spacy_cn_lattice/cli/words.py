"""Reading the word list that a `--words` option names."""

from pathlib import Path

import typer

from ..errors import InputError
from ..textio.wordlists import Entry, read_word_list


def read_words(path: Path, encoding: str) -> list[Entry]:
    try:
        word_list = read_word_list(path, encoding=encoding)
    except InputError as error:
        raise InputError(str(error).replace("--encoding", "--words-encoding")) from None
    if word_list.damaged:
        typer.echo(word_list.report(), err=True)
    if not word_list.entries:
        typer.echo(f"{path} holds no words.", err=True)
    return word_list.entries
