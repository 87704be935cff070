"""Reading one record's spans, once the file's keys and counting are settled."""

from itertools import pairwise
from typing import Any

from ...merging import Opinion
from ...offsets import (
    SLIPS,
    Passage,
    Range,
    RawSpan,
    excuse_misfit,
    locate,
    mark_names,
    place_spans,
)
from ...report import Finding
from ...source import SourceFile, quote
from .counting import Counting, extend
from .fields import FIRST, LINE, Fields, to_number, to_tag
from .items import Item
from .keys import doubt
from .roles import PLACES, Roles, get_span
from .schema import Schema
from .tools import is_export


def read_opinion(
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
        remedy = 'Give [start, end, label], or an object with "start", "end" and "label".'
        raise source.error(item.line, f"{quote(others[0])} is not a span. {remedy}")
    return not others


def _read_spans(
    source: SourceFile, item: Item, passage: Passage, schema: Schema, key: str, counting: Counting
) -> tuple[list[RawSpan], list[Range]]:
    raw, names, unit = [], [], counting.unit
    unknown: list[Range] = []
    for fields, roles in schema.list_spans(item, key):
        line = fields.get(LINE, item.line)
        label = to_tag(source, line, next((fields[k] for k in roles.labels if k in fields), None))
        if roles.name in fields and roles.start not in fields and roles.end not in fields:
            names.append(RawSpan(0, 0, label, line, str(fields[roles.name])))
            continue
        span = extend(_get_span(source, fields, roles, label, line), roles, counting.extra)
        places = fields.get((roles.start or "").removesuffix(FIRST), ())
        if roles.end_kind == PLACES and any(b != a + 1 for a, b in pairwise(places)):
            source.note(Finding.DISCONTINUOUS, line, f"{label} at {quote(places)} is discontinuous")
            unknown += filter(None, (locate(passage, unit, i, i + 1) for i in places))
        else:
            # Rasa's `value` may be a synonym of the text.
            is_loose = (roles.name, roles.labels) == ("value", ("entity",))
            raw.append(span._replace(text=None) if is_loose else span)
    placed = place_spans(source, passage, raw, [unit, *SLIPS] if unit in SLIPS else [unit])
    for span, found in zip(raw, placed, strict=True):
        unknown += [] if found else excuse_misfit(source, passage, unit, span)
    marked, unsure = mark_names(source, passage.text, names)
    return [*filter(None, placed), *marked], unknown + unsure


def _get_span(
    source: SourceFile, fields: Fields, roles: Roles, label: str, line: int | str
) -> RawSpan:
    if span := get_span(fields, roles, label, line):
        return span
    key = next(
        k for k in (roles.start, roles.end, roles.name) if to_number(fields.get(k or "")) is None
    )
    if key not in fields:
        raise source.error(line, f"a {label} span has no {key or roles.name!r}. Add it.")
    raise source.error(line, f"the offset {quote(fields[key])} is not a whole number. Correct it.")


def _read_unknown(source: SourceFile, item: Item) -> list[Range]:
    """Our own export adds these. They always count characters."""
    pairs: Any = item.data.get("unknown") or []
    ranges: list[Any] = []
    for pair in pairs if isinstance(pairs, list) else [pairs]:
        if not isinstance(pair, list) or len(pair) != 2 or None in map(to_number, pair):
            raise source.error(
                item.line, f'{quote(pair)} in "unknown" is not [start, end]. Correct it.'
            )
        ranges.append(tuple(map(to_number, pair)))
    return ranges
