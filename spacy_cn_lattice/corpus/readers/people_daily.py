"""People's Daily: `word/pos`, with `[...]nt` groups, and an id that names each line's article."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ...types import Record
from ..offsets import RawSpan
from ..records import make_record
from ..source import SourceFile, quote

NAME_TAGS = {"nr": "PER", "ns": "LOC", "nt": "ORG"}
LINE_ID = re.compile(r"\s*(\d{8}-\d\d-\d{3})-\d{3}(?:/m)?(?:\s+|$)")

_TOKEN = re.compile(r"(\[*)(.+?)(?:\{\w+\})?/([A-Za-z]\w*)((?:\]/?[A-Za-z]\w*)*)", re.ASCII)
_DOUBLE_SURNAME = re.compile(
    "欧阳|司马|诸葛|司徒|南宫|令狐|上官|皇甫|夏侯|东方|尉迟|慕容|长孙|宇文|公孙|端木|"
    "西门|申屠|闻人|呼延|澹台|淳于|独孤|轩辕|钟离|司空|万俟|鲜于|赫连|濮阳"
)


class _Word(NamedTuple):
    start: int
    end: int
    tag: str


def read(source: SourceFile) -> Iterator[Record]:
    return (record for _, record in read_articles(source))


def read_articles(source: SourceFile) -> Iterator[tuple[str, Record]]:
    """Yield each article's id and record. A line with no id is an article of its own."""
    source.announce("people-daily (nr, ns and nt as PER, LOC and ORG)")
    for article, lines in groupby(source.filled_lines(), key=_get_article):
        paragraphs: list[str] = []
        spans = []
        offset = first_line = 0
        for number, line in lines:
            first_line = first_line or number
            text, words = _parse(source, number, line)
            for start, end, tag in _join_names(text, words):
                if label := NAME_TAGS.get(tag[:2]):
                    spans.append(RawSpan(offset + start, offset + end, label, number))
            paragraphs.append(text)
            offset += len(text) + 1
        yield article, make_record(source, first_line, "\n".join(paragraphs), spans)


def _get_article(numbered: tuple[int, str]) -> str:
    match = LINE_ID.match(numbered[1])
    return match[1] if match else f"line {numbered[0]}"


def _parse(source: SourceFile, number: int, line: str) -> tuple[str, list[_Word]]:
    """Return a line's text and its words, with each group as one word."""
    if match := LINE_ID.match(line):
        line = line[match.end() :]
    pieces: list[str] = []
    words: list[_Word] = []
    groups: list[tuple[int, int]] = []
    end = 0
    for token in re.findall("[^ \t]+", line.rstrip()):
        match = _TOKEN.fullmatch(token)
        if not match:
            raise source.error(
                number, f"{quote(token)} is not word/tag. Add its tag, as in 北京/ns."
            )
        opening, word, tag, closing = match.groups()
        start = end + len(source.options.join) * bool(pieces)
        end = start + len(word)
        groups += [(len(words), start)] * len(opening)
        pieces.append(word)
        words.append(_Word(start, end, tag))
        for group_tag in re.findall(r"\w+", closing):
            if not groups:
                raise source.error(number, f"{quote(token)} closes no group. Add its [.")
            index, start = groups.pop()
            words[index:] = [_Word(start, end, group_tag)]
    if groups:
        raise source.error(number, "a group's [ is never closed. Close it, as in [中央/n 台/n]nt.")
    return source.options.join.join(pieces), words


def _join_names(text: str, words: list[_Word]) -> Iterator[_Word]:
    """Join a surname to its given name, but keep the names of a list apart."""
    for is_name, group in groupby(words, key=lambda word: word.tag.startswith("nr")):
        run = list(group)
        if is_name and [word.end - word.start for word in run] == [1, 1, 2]:
            # A married woman's two surnames: 陈 方 安生.
            run = [run[0]._replace(end=run[-1].end)]
        rest = run[::-1]
        while rest:
            word = rest.pop()
            if is_name and rest and (rest[-1].tag == "nrg" or _is_surname(text, word)):
                word = word._replace(end=rest.pop().end)
            yield word


def _is_surname(text: str, word: _Word) -> bool:
    return word.end - word.start == 1 or bool(
        _DOUBLE_SURNAME.fullmatch(text[word.start : word.end])
    )
