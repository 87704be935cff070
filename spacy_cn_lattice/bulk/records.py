"""One line to one record, and records to JSON lines."""

import json
import re
from collections.abc import Iterable
from typing import Any

JsonObject = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")
# A byte that did not decode, or the NUL that fills UTF-16 and binary files.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
# JSON allows these in a string, but many readers take them for the end of a line.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")
_decode_json = json.JSONDecoder(strict=False).decode
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


class BadRecord(ValueError):
    """A line cannot be tagged. The message gives the cause and a remedy."""

    def __init__(self, cause: str, flag: str = "") -> None:
        """`flag` is a further remedy, which only `cn-lattice tag` has."""
        super().__init__(f"{cause} {flag}".strip())
        self.cause = cause


def parse_record(line: str, *, is_json: bool, text_field: str) -> JsonObject:
    """Return a record whose `text_field` is a string."""
    line = line.lstrip("\ufeff")  # On any line, since files with a BOM get joined by `cat`.
    if bad := _NOT_TEXT.search(line):
        raise BadRecord(
            f"byte {ord(bad[0]) & 0xFF:#04x} at column {bad.end()} is not text in this "
            "encoding. Repair the line, or give the file's --encoding (gb18030 for GBK, utf-16 "
            "for Windows' Unicode)."
        )
    if not is_json or not line.strip():
        return {text_field: line}

    remedy, flag = "Put one JSON object on each line.", "Or read them as text with --format text."
    try:
        record = _decode_json(line)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise BadRecord(
            f"not valid JSON ({cause} at column {error.colno}). {remedy}", flag
        ) from None
    except (ValueError, RecursionError) as error:
        raise BadRecord(f"not readable as JSON ({error}). {remedy}", flag) from None
    if not isinstance(record, dict):
        raise BadRecord(f"{_excerpt(record)} is not a JSON object. {remedy}", flag)
    if text_field not in record:
        raise BadRecord(
            f"no field {_excerpt(text_field)} among {_excerpt(list(record))}. Add it.",
            "Or name the field to tag with --text-field.",
        )
    if not isinstance(record[text_field], str):
        raise BadRecord(
            f"field {_excerpt(text_field)} is {_excerpt(record[text_field])}. Make it a string."
        )
    return record


def make_placeholder(line: str, problem: str, *, text_field: str) -> JsonObject:
    """Stand in for a bad line, so that output line n always answers input line n."""
    return {text_field: "", "ents": [], "error": problem, "input": replace_surrogates(line)}


def replace_surrogates(text: str) -> str:
    """Replace what spaCy cannot encode, such as half of an emoji, and keep every offset."""
    return _SURROGATE.sub("\ufffd", text)


def serialize(records: Iterable[JsonObject]) -> bytes:
    lines = "".join([_encode_json(record) + "\n" for record in records])
    lines = _LINE_BREAK.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)
    # Python's escape for a lone surrogate is also JSON's, so it leaves as it came.
    return lines.encode("utf-8", "backslashreplace")


def _excerpt(value: object) -> str:
    text = _encode_json(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
