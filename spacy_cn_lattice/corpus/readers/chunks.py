"""`chunk/tag`, where `o` marks the text between entities; also `unit/B-PER`."""

import re
from collections.abc import Iterator

from ...types import Record
from ..offsets import RawSpan
from ..records import make_record
from ..source import SourceFile, quote
from ..tagged import Sentence, join_units, read_tagged
from ..tags import parse_tag
from .people_daily import NAME_TAGS

SLASH_TAG = re.compile(r"/([^\W\d_][\w.-]*)(?:[ \t]+|\s*$)")
_LOST_TAG = re.compile(r"[^\0-\x7f][ \t]+[^\0-\x7f]")


def read(source: SourceFile) -> Iterator[Record]:
    tags = [parse_tag(tag) for line in source.head for tag in SLASH_TAG.findall(line)]
    if sum(bool(tag and tag.label) for tag in tags) > tags.count(None):
        yield from read_tagged(source, _read_sentences, "chunks")
        return
    source.announce("chunks (nr, ns and nt as PER, LOC and ORG)")
    for chunks, labels, lines in _read_sentences(source):
        text, starts = join_units(chunks, source.options.join)
        spans = [
            RawSpan(start, start + len(chunk), NAME_TAGS.get(label, label), lines[0])
            for chunk, label, start in zip(chunks, labels, starts, strict=False)
            if label not in ("o", "O")
        ]
        yield make_record(source, lines[0], text, spans)


def _read_sentences(source: SourceFile) -> Iterator[Sentence]:
    for number, line in source.filled_lines():
        *parts, rest = SLASH_TAG.split(line.lstrip(" \t"))
        chunks, tags = [chunk or " " for chunk in parts[::2]], parts[1::2]
        # Chinese has no spaces, so one inside a chunk is where a tag should have been.
        if lost := rest.strip() or next(filter(_LOST_TAG.search, chunks), None):
            raise source.error(
                number, f"{quote(lost)} lacks a tag. Add one, as in 北京/ns or 在/o."
            )
        yield Sentence(chunks, tags, [number] * len(tags))
