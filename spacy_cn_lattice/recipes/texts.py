"""Raw text, as a path or as strings."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from ..textio.texts import read_texts

Texts = str | Path | Iterable[str]


def open_texts(texts: Texts) -> Iterator[str]:
    """A lone string is the path of a file or folder with a text on each line."""
    for i, text in enumerate(read_texts(str(texts)) if isinstance(texts, str | Path) else texts, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {i} is a {type(text).__name__}. Give strings, or a path.")
        yield text
