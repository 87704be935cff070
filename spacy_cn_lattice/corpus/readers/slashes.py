"""A tag after a slash.

People's Daily has `word/pos`, with `[...]nt` groups, and an id that names each line's article.
Chunks are `chunk/tag`, where `o` marks the text between entities, or `unit/B-PER`.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ...types import Mention, Record
from ..offsets import RawSpan
from ..records import make_record
from ..source import SourceFile, quote
from ..tags import Sentence, join_units, parse_tag, read_tagged

NAME_TAGS = {"nr": "PER", "ns": "LOC", "nt": "ORG"}
_LINE_ID = re.compile(r"\s*(\d{8}-\d\d-\d{3})-\d{3}(?:/m)?(?:\s+|$)")

_TOKEN = re.compile(r"(\[*)(.+?)(?:\{\w+\})?/([A-Za-z]\w*)((?:\]/?[A-Za-z]\w*)*)", re.ASCII)
_SURNAME = re.compile(
    ".|欧阳|司马|诸葛|司徒|南宫|令狐|上官|皇甫|夏侯|东方|尉迟|慕容|长孙|宇文|公孙|端木|"
    "西门|申屠|闻人|呼延|澹台|淳于|独孤|轩辕|钟离|司空|万俟|鲜于|赫连|濮阳"
)
_SLASH_TAG = re.compile(r"/([^\W\d_][\w.-]*)(?:[ \t]+|\s*$)")
_SLASH_END = re.compile(r"/[^\W\d_][\w.-]*(\]/?\w+)*\s*$")
# A label may hold a slash too: B-疾病/症状.
_COLUMN_END = re.compile(r"[\s,;][BIMELSU][-_]\S+\s*$")
_COMMON_POS = ("n", "v", "w", "u", "p", "d", "a", "m", "r", "x")
_LOST_TAG = re.compile(r"[^\0-\x7f][ \t]+[^\0-\x7f]")


def detect_slashes(head: list[str]) -> str | None:
    """Return the format's name, if most lines end as one of the two does."""
    slashed = [line for line in head if _SLASH_END.search(line) and not _COLUMN_END.search(line)]
    if 2 * len(slashed) < len(head):
        return None
    tags = Counter(tag for line in head for tag in _SLASH_TAG.findall(line))
    has_marks = any(_LINE_ID.match(line) for line in head)
    has_pos = sum(tags[tag] for tag in _COMMON_POS) > tags["o"] + tags["O"]
    has_groups = not tags["o"] and any(re.search(r"/[a-z]+\]/?[a-z]", line) for line in head)
    return "people-daily" if has_marks or has_pos or has_groups else "chunks"


def read_people_daily(source: SourceFile) -> Iterator[Record]:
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
    match = _LINE_ID.match(numbered[1])
    return match[1] if match else f"line {numbered[0]}"


def _parse(source: SourceFile, number: int, line: str) -> tuple[str, list[Mention]]:
    """Return a line's text and its words, labelled with their tags, and each group as one word."""
    if match := _LINE_ID.match(line):
        line = line[match.end() :]
    pieces: list[str] = []
    words: list[Mention] = []  # Until the pieces are joined, these count pieces.
    groups: list[tuple[int, int]] = []
    for token in re.findall("[^ \t]+", line.rstrip()):
        match = _TOKEN.fullmatch(token)
        if not match:
            raise source.error(
                number, f"{quote(token)} is not word/tag. Add its tag, as in 北京/ns."
            )
        opening, word, tag, closing = match.groups()
        start, end = len(pieces), len(pieces) + 1
        groups += [(len(words), start)] * len(opening)
        pieces.append(word)
        words.append(Mention(start, end, tag))
        for group_tag in re.findall(r"\w+", closing):
            if not groups:
                raise source.error(number, f"{quote(token)} closes no group. Add its [.")
            index, start = groups.pop()
            words[index:] = [Mention(start, end, group_tag)]
    if groups:
        raise source.error(number, "a group's [ is never closed. Close it, as in [中央/n 台/n]nt.")
    text, starts, ends = join_units(pieces, source.options.join)
    return text, [Mention(starts[first], ends[stop - 1], tag) for first, stop, tag in words]


def _join_names(text: str, words: list[Mention]) -> Iterator[Mention]:
    """Join a surname to its given name, but keep the names of a list apart."""
    for is_name, group in groupby(words, key=lambda word: word.label.startswith("nr")):
        run = list(group)
        if is_name and [word.end - word.start for word in run] == [1, 1, 2]:
            # A married woman's two surnames: 陈 方 安生.
            run = [run[0]._replace(end=run[-1].end)]
        rest = run[::-1]
        while rest:
            word = rest.pop()
            if (
                is_name
                and rest
                and (rest[-1].label == "nrg" or _SURNAME.fullmatch(text, *word[:2]))
            ):
                word = word._replace(end=rest.pop().end)
            yield word


def read_chunks(source: SourceFile) -> Iterator[Record]:
    tags = [parse_tag(tag) for line in source.head for tag in _SLASH_TAG.findall(line)]
    if sum(bool(tag and tag.label) for tag in tags) > tags.count(None):
        yield from read_tagged(source, _read_sentences(source), "chunks")
        return
    source.announce("chunks (nr, ns and nt as PER, LOC and ORG)")
    for chunks, labels, lines in _read_sentences(source):
        text, starts, ends = join_units(chunks, source.options.join)
        spans = [
            RawSpan(start, end, NAME_TAGS.get(label, label), lines[0])
            for start, end, label in zip(starts, ends, labels, strict=True)
            if label not in ("o", "O")
        ]
        yield make_record(source, lines[0], text, spans)


def _read_sentences(source: SourceFile) -> Iterator[Sentence]:
    for number, line in source.filled_lines():
        *parts, rest = _SLASH_TAG.split(line.lstrip(" \t"))
        chunks, tags = [chunk or " " for chunk in parts[::2]], parts[1::2]
        # Chinese has no spaces, so one inside a chunk is where a tag should have been.
        if lost := rest.strip() or next(filter(_LOST_TAG.search, chunks), None):
            raise source.error(
                number, f"{quote(lost)} lacks a tag. Add one, as in 北京/ns or 在/o."
            )
        yield Sentence(chunks, tags, [number] * len(tags))
