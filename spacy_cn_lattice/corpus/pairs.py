"""A corpus in memory: Records, or texts with their spans or their names."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from ..errors import GoldWarning, InputError
from ..types import Record
from .offsets import RawSpan, mark_names
from .records import make_record
from .report import Finding, Report
from .source import Options, SourceFile, quote

Pairs = Iterable[Record | Sequence[Any]]
_SHAPES = (
    "Give a Record, (text, [(start, end, label), ...]), (text, {label: [name, ...]}) or "
    '(text, {"entities": [(start, end, label), ...]}).'
)


class _Misshapen(Exception):
    """Holds the part of an item that has none of the shapes."""


def read_pairs(items: Pairs, report: Report, *, strict: bool = False) -> Iterator[Record]:
    """Yield one record for each item, and then warn of all their problems at once."""
    if not isinstance(items, Iterable):
        raise InputError(f"A corpus is a path or an iterable of items, not {quote(items)}.")
    source = SourceFile(Path("The corpus"), Options(strict=strict), report)
    source.announce("in memory")
    for number, item in enumerate(items, 1):
        place = f"item {number}"
        try:
            record = item if isinstance(item, Record) else _read_pair(source, place, item)
        except _Misshapen as part:
            raise source.error(place, f"cannot read {quote(*part.args)}. {_SHAPES}") from None
        report.count(record.spans)
        yield record
    if report.problems:
        warnings.warn(report.describe_findings(), GoldWarning, stacklevel=3)


def _read_pair(source: SourceFile, place: str, item: Any) -> Record:
    if not (isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str)):
        raise _Misshapen(item)
    text, marks = str(item[0]), item[1]
    if isinstance(marks, Mapping) and "entities" in marks:
        if len(marks) > 1:
            raise _Misshapen(marks)
        marks = marks["entities"]
    if isinstance(marks, Mapping):
        names = [RawSpan(0, 0, label, place, name) for label, name in _list_names(marks)]
        found, unknown = mark_names(source, text, names)
        labels: dict[str, str] = {}
        for name, label in dict.fromkeys((text[s.start : s.end], s.label) for s in found):
            if (other := labels.setdefault(name, label)) != label:
                source.note(Finding.TWO_LABELS, place, f"{quote(name)} is {label} and {other}")
        return make_record(source, place, text, found, unknown)
    spans = []
    for span in _list(marks):
        match _list(span):
            case [Integral() as start, Integral() as end, str(label)]:
                spans.append(RawSpan(int(start), int(end), str(label), place))
            case _:
                raise _Misshapen(span)
    return make_record(source, place, text, spans)


def _list_names(marks: Mapping[Any, Any]) -> Iterator[tuple[str, str]]:
    """A language model may answer with one name in place of a list, a number, or None."""
    for label, names in marks.items():
        for name in [names] if isinstance(names, str | Real | None) else _list(names):
            is_name = isinstance(name, str | Real | None) and not isinstance(name, bool)
            if not (is_name and isinstance(label, str)):
                raise _Misshapen({label: names})
            if name is not None and name == name:  # A table's empty cell is NaN.
                yield str(label), str(name)


def _list(values: Any) -> list:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise _Misshapen(values)
    return list(values)
