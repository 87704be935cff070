"""JSON and tables: one reader that finds the text, and its spans or its tags.

items     the file's records, as flat objects
tools     what doccano, Label Studio and Prodigy add to them
fields    a record's spans, as flat objects too
roles     which key of a span is its start, end, label and own text
schema    which key of a record is its text, and which hold its spans or tags
counting  how the offsets count
spans     reading the spans by all those decisions
"""

from collections.abc import Iterator
from functools import partial

from ....types import Record
from ...merging import Opinion
from ...report import Finding
from ...source import SourceFile, quote
from ...tagged import Sentence, is_spaced, pair_up, read_tagged
from ..rows import split_tags
from .counting import settle_counting
from .fields import to_tag
from .schema import Schema, make_schema
from .spans import read_opinion
from .tools import name_dialect, read_tasks


def read(source: SourceFile, format: str | None = None) -> Iterator[Record | Opinion]:
    """Go through the file for its dialect, its keys and its counting, and then to read it."""
    dialect = name_dialect(source, format)
    tasks = partial(read_tasks, dialect=dialect)
    schema = make_schema(source, tasks(source.quietly()))
    if schema.tags:
        source.report.decisions[f"Text: {schema.text!r}. Tags: {schema.tags!r}."] += 1
        yield from read_tagged(source, partial(_read_sentences, schema, dialect), dialect)
        return
    counting = settle_counting(source, tasks(source.quietly()), schema, dialect)
    source.announce(dialect)
    source.report.decisions.update([*schema.describe(), *counting.describe()])
    for item in tasks(source):
        if opinion := read_opinion(source, item, schema, counting):
            yield opinion


def _read_sentences(schema: Schema, dialect: str, source: SourceFile) -> Iterator[Sentence]:
    for item in read_tasks(source, dialect):
        text, tags = schema.get_passage(source, item).text, item.data.get(schema.tags or "")
        if tags is None:
            source.note(Finding.UNLABELLED, item.line, f"{quote(text)} has no tags")
            continue
        tags = tags if isinstance(tags, list) else split_tags(str(tags))
        tags = [to_tag(source, item.line, tag) for tag in tags]
        if isinstance(units := item.data[schema.text], list):
            if len(units) != len(tags):
                counts = f"{len(tags)} tags for the {len(units)} tokens of {quote(text)}"
                raise source.error(item.line, f"{counts}. Give each token one tag.")
            if units:
                yield Sentence(units, tags, [item.line] * len(tags))
        elif text:
            yield pair_up(source, item.line, text, tags, spaced=is_spaced([(text, tags)]))
