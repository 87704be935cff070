"""JSON and tables: one reader that finds the text, and its spans or its tags.

items     the file's records, as flat objects
tools     what doccano, Label Studio and Prodigy add to them
fields    a record's spans, as flat objects too
roles     which key of a span is its start, end, label and own text
plan      which key of a record is its text, and which hold its spans or tags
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
from .plan import Plan, make_plan
from .spans import read_opinion
from .tools import name_dialect, read_tasks


def read(source: SourceFile, format: str | None = None) -> Iterator[Record | Opinion]:
    """Go through the file for its dialect, its keys and its counting, and then to read it."""
    dialect = name_dialect(source, format)
    tasks = partial(read_tasks, dialect=dialect)
    plan = make_plan(source, tasks(source.quietly()))
    if plan.tags:
        source.report.decisions[f"Text: {plan.text!r}. Tags: {plan.tags!r}."] += 1
        yield from read_tagged(source, partial(_read_sentences, plan, dialect), dialect)
        return
    counting = settle_counting(source, tasks(source.quietly()), plan, dialect)
    source.announce(dialect)
    source.report.decisions.update([*plan.describe(), *counting.describe()])
    for item in tasks(source):
        if opinion := read_opinion(source, item, plan, counting):
            yield opinion


def _read_sentences(plan: Plan, dialect: str, source: SourceFile) -> Iterator[Sentence]:
    for item in read_tasks(source, dialect):
        text, tags = plan.get_passage(source, item).text, item.data.get(plan.tags or "")
        if tags is None:
            source.note(Finding.UNLABELLED, item.line, f"{quote(text)} has no tags")
            continue
        tags = tags if isinstance(tags, list) else split_tags(str(tags))
        tags = [to_tag(source, item.line, tag) for tag in tags]
        if isinstance(units := item.data[plan.text], list):
            if len(units) != len(tags):
                counts = f"{len(tags)} tags for the {len(units)} tokens of {quote(text)}"
                raise source.error(item.line, f"{counts}. Give each token one tag.")
            if units:
                yield Sentence(units, tags, [item.line] * len(tags))
        elif text:
            yield pair_up(source, item.line, text, tags, spaced=is_spaced([(text, tags)]))
