"""A span's fields, and what people call each. A name is a hint; the spans' own texts are proof.

Spans of any shape become flat objects. A list's items get the keys "0", "1" and so on.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import product, zip_longest
from math import prod
from typing import Any

from ....errors import InputError
from ....textio.tables import normalize_heading
from ...source import SourceFile, quote

# For each role, the best names first. A group of names that are equally good is one pattern.
_NAMES = {
    "text": [
        "text",
        "data",
        "(original|raw|source|full|input)?(text|sent(ence)?|content|context|doc(ument)?|passage)a?"
        "|query|input|utterance|body|文本|原文|句子|正文|内容",
        "tokens?|words|chars|characters",
    ],
    "spans": [
        "(gold|named)?(entities|entity(list|mentions|spans)|ents|spans|labels?|annotations?|ners?"
        "|mentions?)|实体(列表)?|标注"
    ],
    "start": [
        "start",
        "startoffset",
        "(?!token|word).*(start|begin)(?!token|word).*|from|s|b|left|offset|pos|.*(开始|起始|起点).*",
        ".*(start|begin).*",
    ],
    "end": [
        "end",
        "endoffset",
        "(?!token|word)(.*(end|stop)(s|idx|index|pos|position|char|offset|inx)?)|to|e|right"
        "|.*(结束|终止|终点).*",
        "end.*|.*end",
    ],
    "length": ["(span|entity)?(len|length|size)|长度"],
    "label": [
        "labels",
        "label",
        "type",
        "(ent|entity|label|ner?|span)?(type|label|tag|class|category|kind)(name)?s?"
        "|(实体)?(类型|类别|标签)",
        ".*(type|label|tag|class|category).*",
    ],
    "name": [
        "text",
        "(ent|entity|span|mention)?(text|name|word|mention|value|string|str|surface|term|entity)"
        "|实体(名称?|文本)?|名称|词语?",
    ],
    "tags": ["(ner|bio|bmes|entity)(tags?|labels?|ids)?", "tags?|labels?|(tag|label)ids|标签|标注"],
    "other": [
        "(.*id|uid|relations?|comments|meta|predictions|tokens|createdat|updatedat|annotator)"
    ],
}
_PATTERNS = {role: [re.compile(name) for name in names] for role, names in _NAMES.items()}
Fields = dict[str, Any]
# A list of numbers gives these two keys beside its own, which then holds a tuple.
FIRST, LAST = "[0]", "[-1]"
LINE = "\0line"  # A table's mention has a line of its own.
_NUMBER = re.compile(r"\s*(-?\d{1,18})(\.0+)?\s*")
_PAIR = re.compile(r"\s*[(\[]?(\d{1,18})\s*[;,:~ -]\s*(\d{1,18})[)\]]?\s*")
_MAX_DEPTH = 6


def get_hint(role: str, key: str) -> int:
    """Return how well a key's name suits a role. 0 is not at all."""
    name, patterns = normalize_heading(key.rpartition(".")[2]), _PATTERNS[role]
    return next((len(patterns) - i for i, p in enumerate(patterns) if p.fullmatch(name)), 0)


def keep_best(role: str, keys: Iterable[str]) -> list[str]:
    """Return the keys whose names suit the role best: all of them, if none does."""
    hints = {key: get_hint(role, key) for key in keys}
    best = max(hints.values(), default=0)
    return [key for key, hint in hints.items() if hint == best]


def get_given(source: SourceFile, line: int | str, role: str, keys: Iterable[str]) -> str | None:
    """Return the key that the user gave the role. A nested key needs only its last part."""
    if (given := source.options.keys.get(role)) is None:
        return None
    keys = list(keys)
    for key in (*(k for k in keys if k == given), *(k for k in keys if k.endswith(f".{given}"))):
        return key
    raise doubt(source, line, f"there is no key {given!r} for the {role}", role, keys)


class DoubtError(InputError):
    """The file may be sound, but the roles of its keys cannot be told."""


def doubt(
    source: SourceFile, line: int | str, cause: str, role: str, keys: Iterable[str]
) -> DoubtError:
    remedy = f' Correct the file. Or name the right key with `keys="{role}=KEY"`.'
    shown = ", ".join(repr(key[:40]) for key in list(keys)[:30])
    return DoubtError(f"{source.place(line)}: {cause}. The keys are {shown}.{remedy}")


def to_number(value: Any) -> int | None:
    if type(value) is int:
        return value
    match = _NUMBER.fullmatch(str(value)) if isinstance(value, str | float) else None
    return int(match[1]) if match else None


def to_tag(source: SourceFile, line: int | str, value: Any) -> str:
    """Return a tag or a label, naming a number as the user asks."""
    names = source.options.tags
    if isinstance(value, str) and not (names and value in names):
        return value
    if str(value) in names:
        return names[str(value)]
    if type(value) is not int:
        shown = "missing" if value is None else quote(value)
        raise source.error(line, f"a label must be a string, but is {shown}. Correct it.")
    remedy = ' Correct it. Or name the numbers, from 0 on, as with `tags="O,B-PER,I-PER"`.'
    raise source.error(line, f"a label must be a string, but is {value}.{remedy}")


def list_spans(value: Any, depth: int = 0) -> Iterator[Fields]:
    """A span with several labels or several places gives one for each."""
    if isinstance(value, list):
        for span in value:
            parts = dict(enumerate(span)) if isinstance(span, list) else span
            parts = parts if isinstance(parts, dict) else {"value": span}
            yield from () if _is_vacant(parts) else _expand(parts, "", 0)
    elif not isinstance(value, dict):
        return
    elif not any(get_hint("start", key) > 1 and _is_offsets(value[key]) for key in value):
        # Labels or names as keys, as in CLUENER.
        for key, inner in value.items() if depth < _MAX_DEPTH else ():
            is_one = not isinstance(inner, list | dict) or (inner and _is_offsets(inner))
            for fields in list_spans([inner] if is_one else inner, depth + 1):
                yield {f"key {depth + 1}": key, **fields}
    else:
        yield from list_spans(_transpose(value))


def _transpose(value: Fields) -> list[Fields]:
    """Return the spans of an object that has a list for each key, or else the object itself."""
    lists = {key: column for key, column in value.items() if isinstance(column, list)}
    length = next((len(c) for key, c in lists.items() if get_hint("start", key) > 1), None)
    if length is None or (len(lists) < len(value) and not any(get_hint("end", k) for k in lists)):
        return [value]
    # A list of another length is no part of the spans. If its name says it is, the gap shows later.
    lists = {
        key: column
        for key, column in lists.items()
        if len(column) == length or any(get_hint(role, key) for role in ("end", "label", "name"))
    }
    shared = {key: part for key, part in value.items() if not isinstance(part, list)}
    return [shared | dict(zip(lists, row, strict=True)) for row in zip_longest(*lists.values())]


def _is_vacant(span: dict) -> bool:
    """Tell a label that has nothing but an empty list of places or names."""
    empty = [str(key).removesuffix("s") for key, value in span.items() if value == []]
    if not any(
        get_hint("spans", f"{k}s") or get_hint("start", k) or get_hint("name", k) for k in empty
    ):
        return False
    filled = [k for k, v in span.items() if v not in ([], None) and not get_hint("other", k)]
    return len(filled) == 1 and get_hint("label", filled[0]) > 0


def _is_offsets(value: Any) -> bool:
    return all(type(part) is int for part in (value if isinstance(value, list) else [value]))


def _expand(value: Any, key: str, depth: int) -> list[Fields]:
    """Return each way to read the value."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        if not any(isinstance(v, list | dict) or _is_pair(v) for v in value.values()):
            return [{f"{key}{k}": v for k, v in value.items() if v is not None}]
        parts = [
            _expand(inner, f"{key}{name}" + "." * isinstance(inner, dict), depth + 1)
            for name, inner in value.items()
        ]
        # Labels times places are few. More lists than that are something else, and are not read.
        if (n_readings := prod(map(len, parts))) > 1 and n_readings > len(repr(value)):
            parts = [part for part in parts if len(part) == 1]
        return [{k: v for part in reading for k, v in part.items()} for reading in product(*parts)]
    if _is_pair(value) and not get_hint("name", key) and not get_hint("other", key):
        return [{key: value} | _expand(list(map(int, re.findall(r"\d+", value))), key + " ", 0)[0]]
    if not isinstance(value, list | dict):
        return [{} if value is None else {key: value}]
    if not value or depth >= _MAX_DEPTH:
        return [{}]
    if _is_offsets(value):
        return [{key: tuple(value), key + FIRST: value[0], key + LAST: value[-1]}]
    are_places = all(_is_pair(v) or (isinstance(v, list) and _is_offsets(v)) for v in value)
    are_labels = get_hint("label", key) and all(isinstance(v, str) for v in value)
    if are_places or are_labels or len(value) == 1:
        prefix = key + "." * isinstance(value[0], dict)
        return [fields for inner in value for fields in _expand(inner, prefix, depth + 1)]
    return [{}]


def _is_pair(value: Any) -> bool:
    return isinstance(value, str) and bool(_PAIR.fullmatch(value))
