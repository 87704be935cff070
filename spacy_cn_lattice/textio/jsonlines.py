"""JSON objects, one on each line or in an array."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ..errors import InputError

JsonObject = dict[str, Any]
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")

_NEXT_VALUE = re.compile(r"[^\s,]")
MAX_DEPTH = 200
# JSON allows these in a string, but a terminal obeys them, or a reader ends a line at them.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


@dataclass(frozen=True)
class _Number:
    """One that a float would not give back as it was written."""

    text: str


def _parse_float(text: str) -> float | _Number:
    return value if repr(value := float(text)) == text else _Number(text)


def parse_value(line: str, *, keeps_numbers: bool = True) -> Any:
    """Read a line that stands alone. An InputError gives the cause, but no place or remedy."""
    try:
        value = (_EXACT_DECODER if keeps_numbers else _FILE_DECODER).decode(line)
    except (ValueError, RecursionError) as error:
        raise InputError(_explain(error)) from None
    _check_depth(value, line)
    return value


def _check_depth(value: Any, source: str) -> None:
    if source.count("[") + source.count("{") <= MAX_DEPTH:
        return
    level = [[value]]
    for _ in range(MAX_DEPTH + 1):
        level = [v for part in level for v in (part.values() if isinstance(part, dict) else part)]
        if not (level := [part for part in level if isinstance(part, list | dict)]):
            return
    raise InputError(f"nested over {MAX_DEPTH} deep, which is the limit")


def read_values(lines: Iterable[tuple[int, str]], name: str) -> Iterator[tuple[int, Any]]:
    """Yield each record in a file's numbered lines, with the line that it starts on."""
    lines = iter(lines)
    start, first = next((pair for pair in lines if pair[1].strip()), (1, ""))
    if re.fullmatch(r'\s*(\{.*\}|\[\s*".*\])[\s,]*', first):
        texts: Iterable[tuple[int, str]] = chain([(start, first)], lines)
    else:
        texts = [(start, "\n".join([first, *(line for _, line in lines)]))]
    for number, text in texts:
        # An array that starts with a string is one record: a text, and its spans.
        is_record = bool(re.match(r'\s*\[\s*"', text))
        for line, value, _ in split_values(text, number, name, opens_arrays=not is_record):
            yield line, value


def encode_objects(objects: Iterable[JsonObject]) -> bytes:
    text = "\n".join([*map(encode_value, objects), ""])
    text = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    # Python's escape for a lone surrogate is also JSON's, so it leaves as it came.
    return text.encode("utf-8", "backslashreplace")


def encode_value(value: Any) -> str:
    if isinstance(value, _Number):
        return value.text
    try:
        return _encode(value)
    except TypeError:
        if isinstance(value, dict):
            pairs = (f"{_encode(key)}: {encode_value(part)}" for key, part in value.items())
            return f"{{{', '.join(pairs)}}}"
        return f"[{', '.join(map(encode_value, value))}]"


def quote_json(value: object) -> str:
    text = encode_value(value)
    return text if len(text) <= 80 else f"{text[:77]}...{text[-1]}"


def split_values(
    text: str, line: int, name: str, *, opens_arrays: bool = True, keeps_numbers: bool = False
) -> Iterator[tuple[int, Any, str]]:
    """Yield the line, value and source of each value in the text, or in its outer arrays."""
    position = counted = 0
    in_array, decoder = False, _EXACT_DECODER if keeps_numbers else _FILE_DECODER
    while found := _NEXT_VALUE.search(text, position):
        line += text.count("\n", counted, found.start())
        counted, position = found.span()
        if opens_arrays and found[0] == "[]"[in_array]:
            in_array = not in_array
            continue
        try:
            value, position = decoder.raw_decode(text, counted)
            _check_depth(value, source := text[counted:position])
        except (ValueError, RecursionError) as error:
            at = line + text.count("\n", counted, getattr(error, "pos", counted))
            start = f", in the object that starts on line {line}" * (at != line)
            raise InputError(
                f"{name}, line {at}: {_explain(error)}{start}. Repair it, or export the file again."
            ) from None
        yield line, value, source
    if in_array:
        raise InputError(
            f"{name}, line {line}: the JSON array has no closing ]. Export the whole file again."
        )


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return str(error) if isinstance(error, InputError) else f"not readable as JSON ({error})"


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    """A plain decoder keeps the last of two values under one key, and so would lose spans."""
    result: JsonObject = {}
    for key, value in pairs:
        if result.setdefault(key, value) is not value and result[key] != value:
            raise InputError(f"the key {key[:60]!r} occurs twice in one object")
    return result


_EXACT_DECODER = json.JSONDecoder(strict=False, parse_float=_parse_float)
_FILE_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_refuse_repeats)
