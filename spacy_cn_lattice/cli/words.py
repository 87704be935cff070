"""Reading the word list that a `--words` option names."""

from pathlib import Path

from ..errors import InputError
from ..lexicon.wordlists import Entry, read_entries
from .app import echo, respell


def read_words(path: Path, encoding: str) -> list[Entry]:
    try:
        entries = read_entries(path, encoding=encoding)
    except InputError as error:
        raise InputError(respell(str(error), {"encoding": "--words-encoding"})) from None
    if not entries:
        echo(f"{path} holds no words.", err=True)
    return entries
