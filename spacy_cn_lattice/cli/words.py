"""Reading the word list that a `--words` option names."""

from pathlib import Path

from ..errors import FLAGS, using_flags
from ..lexicon.wordlists import Entry, read_word_list
from .app import echo


def read_words(path: Path, encoding: str) -> list[Entry]:
    flag = (FLAGS.get() or {}).get("words_encoding")
    with using_flags({"encoding": flag} if flag else {}):
        word_list = read_word_list(path, encoding=encoding)
    if word_list.damaged:
        echo(word_list.report(), err=True)
    if not word_list.entries:
        echo(f"{path} holds no words.", err=True)
    return word_list.entries
