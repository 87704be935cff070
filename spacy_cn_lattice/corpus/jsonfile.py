"""The objects of a JSON lines file or a JSON array, each with its line, and their fields."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import InputError
from ..types import Record
from .records import RawSpan, make_record
from .source import SourceFile, quote

_KINDS: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}
_GAP = re.compile(r"[\s,]*")


class Item(NamedTuple):
    """One object of a file. Its methods check what they return."""

    source: SourceFile
    line: int
    data: dict[str, Any]

    def error(self, message: str) -> InputError:
        return self.source.error(self.line, message)

    def expect(self, value: Any, kind: type, what: str) -> Any:
        if not isinstance(value, kind):
            name = _KINDS[kind]
            found = "missing" if value is None else quote(value)
            raise self.error(f"{what} must be {name}, but is {found}. Correct it or the --format.")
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
    is_by_line = bool(source.head) and re.fullmatch(r"\s*\{.*\}[\s,]*", source.head[0])
    if is_by_line:
        chunks: Iterator[tuple[int, str]] = source.filled_lines()
    else:
        chunks = iter([(1, "\n".join(line for _, line in source.lines()))])
    for first_line, chunk in chunks:
        for line, value in _decode_values(source, first_line, chunk):
            if not isinstance(value, dict):
                raise source.error(line, f'{quote(value)} is not an object with a "text" in it.')
            yield Item(source, line, value)


def _decode_values(source: SourceFile, line: int, text: str) -> Iterator[tuple[int, Any]]:
    """Yield each value in the text, or in its outer arrays, with the line that it starts on."""
    position = counted = 0
    in_array = False
    while (position := _skip(text, position)) < len(text):
        line += text.count("\n", counted, position)
        counted = position
        if text[position] == "[]"[in_array]:
            in_array = not in_array
            position += 1
            continue
        try:
            value, position = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise source.error(
                line + text.count("\n", counted, error.pos),
                f"this is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}, "
                f"in the object that starts on line {line}. Repair it, or export the file again.",
            ) from None
        except (ValueError, RecursionError) as error:
            raise source.error(line, f"{error}. Repair it, or export the file again.") from None
        yield line, value
    if in_array:
        raise source.error(line, "the JSON array has no closing ]. Export the whole file again.")


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A plain decoder keeps the last of two values under one key, and so would lose spans."""
    result: dict[str, Any] = {}
    for key, value in pairs:
        if result.setdefault(key, value) is not value and result[key] != value:
            raise ValueError(f"the key {quote(key)} occurs twice in one object")
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_refuse_repeats, strict=False)
