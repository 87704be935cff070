"""Sentences in one file, and their tags on the same lines of another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from ...types import Record
from ..source import SourceFile
from ..tagged import Sentence, is_spaced, pair_up, read_tagged
from ..tags import parse_tag
from .rows import split_tags


def holds_only_tags(lines: list[str]) -> bool:
    """A column file has a unit first on each line, and a list of the labels has one tag a line."""
    rows = [[parse_tag(tag) is not None for tag in split_tags(line)] for line in lines[:200]]
    hits = sum(bool(row) and row[0] and 4 * sum(row) >= 3 * len(row) for row in rows)
    return 3 * hits > 2 * len(rows) and any(len(row) > 1 for row in rows)


def read(source: SourceFile) -> Iterator[Record]:
    if source.partner is None:
        raise source.error(
            None,
            "parallel files come in pairs, and this has no partner. Put the two side by side, "
            "with names such as sentences.txt and tags.txt.",
        )
    texts = replace(source, path=source.partner)
    return read_tagged(source, partial(_read_sentences, texts), "parallel")


def _read_sentences(texts: SourceFile, tags: SourceFile) -> Iterator[Sentence]:
    spaced = is_spaced(list(zip(texts.head[:200], map(split_tags, tags.head), strict=False)))
    pairs = zip_longest(texts.filled_lines(), tags.filled_lines(), fillvalue=(0, ""))
    for (text_number, text), (number, line) in pairs:
        if not line:
            raise texts.error(text_number, f"{tags.path} has no line of tags left. Add one.")
        if not text:
            raise tags.error(number, f"{texts.path} has no sentence left. Add one.")
        yield pair_up(tags, number, text, split_tags(line), spaced=spaced)
