"""Reading the word list that a `--words` option names."""

from pathlib import Path

from ..errors import InputError
from ..lexicon.wordlists import Entry, read_word_list
from .app import echo, respell


def read_words(path: Path, encoding: str) -> list[Entry]:
    try:
        word_list = read_word_list(path, encoding=encoding)
    except InputError as error:
        raise InputError(respell(str(error), {"encoding": "--words-encoding"})) from None
    if word_list.damaged:
        echo(word_list.report(), err=True)
    if not word_list.entries:
        echo(f"{path} holds no words.", err=True)
    return word_list.entries
