"""JSON objects, one on each line or in an array."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from ..errors import InputError

JsonObject = dict[str, Any]

_NEXT_VALUE = re.compile(r"[^\s,]")
# JSON allows these in a string, but many readers take them for the end of a line.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")
_encode = json.JSONEncoder(ensure_ascii=False).encode


def parse_object(line: str) -> JsonObject:
    """Read a line that stands alone. An InputError gives the cause, but no place or remedy."""
    try:
        return _check_object(_LINE_DECODER.decode(line))
    except (ValueError, RecursionError) as error:
        raise InputError(_explain(error)) from None


def read_objects(lines: Iterable[tuple[int, str]], name: str) -> Iterator[tuple[int, JsonObject]]:
    """Yield each object in a file's numbered lines, with the line that it starts on."""
    lines = iter(lines)
    start, first = next((pair for pair in lines if pair[1].strip()), (1, ""))
    if re.fullmatch(r"\s*\{.*\}[\s,]*", first):
        for number, line in chain([(start, first)], lines):
            yield from _decode_objects(line, number, name)
    else:
        yield from _decode_objects("\n".join([first, *(line for _, line in lines)]), start, name)


def encode_objects(objects: Iterable[JsonObject]) -> bytes:
    lines = "".join([_encode(item) + "\n" for item in objects])
    lines = _LINE_BREAK.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)
    # Python's escape for a lone surrogate is also JSON's, so it leaves as it came.
    return lines.encode("utf-8", "backslashreplace")


def quote_json(value: object) -> str:
    text = _encode(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def _decode_objects(text: str, line: int, name: str) -> Iterator[tuple[int, JsonObject]]:
    """Yield each value in the text, or in its outer arrays. `json.loads` would lose their lines."""
    position = counted = 0
    in_array = False
    while found := _NEXT_VALUE.search(text, position):
        line += text.count("\n", counted, found.start())
        counted, position = found.span()
        if found[0] == "[]"[in_array]:
            in_array = not in_array
            continue
        try:
            value, position = _FILE_DECODER.raw_decode(text, counted)
            _check_object(value)
        except (ValueError, RecursionError) as error:
            at = line + text.count("\n", counted, getattr(error, "pos", counted))
            start = f", in the object that starts on line {line}" * (at != line)
            raise InputError(
                f"{name}, line {at}: {_explain(error)}{start}. Repair it, or export the file again."
            ) from None
        yield line, value
    if in_array:
        raise InputError(
            f"{name}, line {line}: the JSON array has no closing ]. Export the whole file again."
        )


def _check_object(value: Any) -> JsonObject:
    if not isinstance(value, dict):
        raise InputError(f"{quote_json(value)} is not a JSON object")
    return value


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


_LINE_DECODER = json.JSONDecoder(strict=False)
_FILE_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_refuse_repeats)
