"""The objects of a JSON lines file or a JSON array, each with its line, and their fields."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import InputError, advise
from ..textio.jsonlines import JsonObject, read_objects
from ..types import Record
from .records import RawSpan, make_record
from .source import SourceFile, quote

_KINDS: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}


class Item(NamedTuple):
    """One object of a file. Its methods check what they return."""

    source: SourceFile
    line: int
    data: JsonObject

    def error(self, message: str) -> InputError:
        return self.source.error(self.line, message)

    def expect(self, value: Any, kind: type, what: str) -> Any:
        if not isinstance(value, kind):
            remedy = f"Correct it{advise(' or the {}', 'format')}."
            found = "missing" if value is None else quote(value)
            raise self.error(f"{what} must be {_KINDS[kind]}, but is {found}. {remedy}")
        return value

    def get_text(self) -> str:
        return self.expect(self.data.get("text", self.data.get("data")), str, 'the "text"')

    def to_offset(self, value: Any) -> int:
        if not re.fullmatch(r"-?\d{1,18}(\.0+)?", str(value)):
            raise self.error(f"the offset {quote(value)} is not a whole number. Correct it.")
        return int(str(value).partition(".")[0])

    def to_spans(self, values: Any) -> list[RawSpan]:
        """Read a list of `[start, end, label]`, or of objects with such fields."""
        spans = []
        for value in self.expect(values, list, "the spans"):
            if isinstance(value, list) and len(value) == 3:
                value = dict(zip(("start", "end", "label"), value, strict=True))
            if not isinstance(value, dict) or not value.keys() & {"start", "start_offset"}:
                raise self.error(
                    f"{quote(value)} is not a span. Give [start, end, label], or an object with "
                    '"start", "end" and "label".'
                )
            start = self.to_offset(value.get("start", value.get("start_offset")))
            end = self.to_offset(value.get("end", value.get("end_offset")))
            text = value.get("text") if isinstance(value.get("text"), str) else None
            labels = value.get("labels", value.get("label", value.get("type")))
            for label in labels if labels and isinstance(labels, list) else [labels]:
                name = self.expect(label, str, f"the label of the span from {start} to {end}")
                spans.append(RawSpan(start, end, name, self.line, text))
        return spans

    def to_record(self, text: str, spans: list[RawSpan]) -> Record:
        """Make the record, with the `unknown` ranges that our own export adds."""
        unknown = []
        for pair in self.expect(self.data.get("unknown") or [], list, '"unknown"'):
            if not isinstance(pair, list) or len(pair) != 2:
                raise self.error(f'{quote(pair)} in "unknown" is not [start, end]. Correct it.')
            unknown.append((self.to_offset(pair[0]), self.to_offset(pair[1])))
        return make_record(self.source, self.line, text, spans, unknown)


def looks_like_json(lines: list[str]) -> bool:
    return bool(re.match(r"""\s*(\[\s*)?\{\s*["'}]|\s*\[\s*\]\s*$""", "\n".join(lines[:3])))


def read_items(source: SourceFile) -> Iterator[Item]:
    return (Item(source, *pair) for pair in read_objects(source.lines(), str(source.path)))
