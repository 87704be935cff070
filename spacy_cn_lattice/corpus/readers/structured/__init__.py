"""JSON and tables: one reader that finds the text, and its spans or its tags.

items     the file's records, as flat objects
tools     what doccano, Label Studio and Prodigy add to them
fields    a record's spans, as flat objects too, and what their keys' names suggest
roles     which key of a span is its start, end, label and own text
schema    which key of a record is its text, and which hold its spans or tags
counting  how the offsets count
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from ....errors import InputError
from ....types import Record
from ...advice import ANY_SHAPE, explain_records
from ...offsets import SLIPS, Passage, Range, RawSpan, excuse_misfits, mark_names, place_spans
from ...records import Opinion
from ...report import Finding
from ...source import SourceFile, quote
from ...tags import Sentence, is_spaced, pair_up, read_tagged
from ..rows import split_tags
from .counting import Counting, settle_counting
from .fields import FIRST, LINE, DoubtError, Fields, doubt, get_hint, to_number, to_tag
from .items import Item
from .roles import PLACES, Roles, get_span
from .schema import NOT_A_SPAN, Schema, make_schema
from .tools import is_export, name_dialect, read_tasks


def read(source: SourceFile, format: str | None = None) -> Iterator[Record | Opinion]:
    """Go through the file for its dialect, its keys and its counting, and then to read it."""
    dialect = name_dialect(source, format)
    tasks = partial(read_tasks, dialect=dialect)
    try:
        schema = make_schema(source, tasks(source.quietly()))
    except DoubtError as error:
        if source.options.keys:
            raise
        first = next(tasks(source.quietly()))
        has_spans = any(get_hint("spans", key) for key in first.data)
        if not has_spans and (known := explain_records(first.data)):
            raise source.error(first.line, known) from None
        raise InputError(f"{error}\n{ANY_SHAPE}") from None
    if schema.tags:
        source.report.decisions[f"Text: {schema.text!r}. Tags: {schema.tags!r}."] += 1
        yield from read_tagged(source, _read_sentences(schema, dialect, source), dialect)
        return
    counting = settle_counting(source, tasks(source.quietly()), schema, dialect)
    source.announce(dialect)
    source.report.decisions.update([*schema.describe(), *counting.describe()])
    for item in tasks(source):
        if opinion := _read_opinion(source, item, schema, counting):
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


def _read_opinion(
    source: SourceFile, item: Item, schema: Schema, counting: Counting
) -> Opinion | None:
    passage = schema.get_passage(source, item)
    keys = [key for key in schema.keys if item.data.get(key) is not None]
    if not keys:
        source.note(Finding.UNLABELLED, item.line, f"{quote(passage.text)} has no list of spans")
        return None
    keys = [key for key in keys if _holds_spans(source, item, key, is_alone=len(keys) == 1)]
    found = [_read_spans(source, item, passage, schema, key, counting) for key in keys]
    # doccano hands imported fields back, so there even an empty list may be the corrected one.
    filled = [pair for pair in found if any(pair) or is_export(item.data)] or [([], [])]
    if len({frozenset(span[:3] for span in spans) for spans, _ in filled}) > 1:
        raise doubt(source, item.line, "two keys hold different spans", "spans", keys)
    spans, unknown = filled[0]
    unknown += _read_unknown(source, item)
    return Opinion(source, item.line, passage.text, spans, unknown, item.task, item.may_be_idle)


def _holds_spans(source: SourceFile, item: Item, key: str, *, is_alone: bool) -> bool:
    """Beside spans, a `label` may be the class of the whole text."""
    value = item.data[key]
    others = [v for v in value if not isinstance(v, list | dict)] if isinstance(value, list) else []
    if not isinstance(value, list | dict):
        others = [value] if value != "" else []
    if others and (is_alone or (isinstance(value, list) and len(others) < len(value))):
        raise source.error(item.line, f"{quote(others[0])} {NOT_A_SPAN}")
    return not others


def _read_spans(
    source: SourceFile, item: Item, passage: Passage, schema: Schema, key: str, counting: Counting
) -> tuple[list[RawSpan], list[Range]]:
    raw, names, unit = [], [], counting.unit
    unknown: list[Range] = []
    for fields, roles in schema.list_spans(item, [key]):
        line = fields.get(LINE, item.line)
        label = to_tag(source, line, next((fields[k] for k in roles.labels if k in fields), None))
        if roles.name in fields and roles.start not in fields and roles.end not in fields:
            names.append(RawSpan(0, 0, label, line, str(fields[roles.name])))
            continue
        if not (span := get_span(fields, roles, label, line)):
            raise source.error(line, _explain_offsets(fields, roles, label))
        span = roles.extend(span, counting.extra)
        places = fields.get((roles.start or "").removesuffix(FIRST), ())
        if roles.end_kind == PLACES and any(b != a + 1 for a, b in pairwise(places)):
            source.note(Finding.DISCONTINUOUS, line, f"{label} at {quote(places)} is discontinuous")
            unknown += filter(None, (passage.locate(unit, i, i + 1) for i in places))
        else:
            # Rasa's `value` may be a synonym of the text.
            is_loose = (roles.name, roles.labels) == ("value", ("entity",))
            raw.append(span._replace(text=None) if is_loose else span)
    placed = place_spans(source, passage, raw, [unit, *SLIPS] if unit in SLIPS else [unit])
    misfits = [span for span, found in zip(raw, placed, strict=True) if not found]
    unknown += excuse_misfits(source, passage, unit, misfits)
    marked, unsure = mark_names(source, passage.text, names)
    return [*filter(None, placed), *marked], unknown + unsure


def _explain_offsets(fields: Fields, roles: Roles, label: str) -> str:
    keys = (roles.start, roles.end, roles.name)
    key = next(key for key in keys if to_number(fields.get(key or "")) is None)
    if key not in fields:
        return f"a {label} span has no {key or roles.name!r}. Add it."
    return f"the offset {quote(fields[key])} is not a whole number. Correct it."


def _read_unknown(source: SourceFile, item: Item) -> list[Range]:
    """Our own export adds these. They always count characters."""
    pairs: Any = item.data.get("unknown") or []
    pairs = pairs if isinstance(pairs, list) else [pairs]
    for pair in pairs:
        if not isinstance(pair, list) or len(pair) != 2 or None in map(to_number, pair):
            cause = f'{quote(pair)} in "unknown" is not [start, end]'
            raise source.error(item.line, f"{cause}. Correct it.")
    return [(to_number(start) or 0, to_number(end) or 0) for start, end in pairs]
