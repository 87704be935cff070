"""A file's records as objects: from JSON, from a table, or from lines of `text|||0 2 PER|||`."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from ....errors import InputError
from ....textio.jsonlines import JsonObject, parse_value, read_values
from ....textio.tables import find_delimiter, split_rows
from ...source import SourceFile, quote
from ...tags import parse_tag
from ..rows import split_tags
from .fields import LINE, doubt, get_given, get_hint, keep_best, to_number

_JSON_START = re.compile(r"""\s*(\[\s*){0,2}\{\s*["'}]|\s*\[\s*\]\s*$|\s*(\[\s*){1,2}"[^"]""")
_COUNTERS = ("1", "no", "no.", "#", "index", "序号", "编号")  # the headings of row numbers
_PIPED_SPAN = re.compile(r"\|\|\|\s*\d+\s+\d+\s+\S")


class Item(NamedTuple):
    line: int | str
    data: JsonObject
    task: Hashable = None  # those of one task and one text are annotations to merge
    may_be_idle: bool = False


def is_json(lines: Sequence[str]) -> bool:
    start = "\n".join(line[:10_000] for line in lines[:4])
    # A text may start with a quotation in brackets, but no container then follows it.
    return bool(_JSON_START.match(start)) and bool(re.search(r'^[\s\[]*[{\]]|",\s*[\[{]', start))


def is_piped(lines: Sequence[str]) -> bool:
    return any(map(_PIPED_SPAN.search, lines))


def is_table(lines: Sequence[str]) -> bool:
    """Tell a row for each mention from a row for each character, which has a tag or little text."""
    delimiter = find_delimiter(lines[:200])
    rows = [row.cells for row in split_rows(enumerate(lines[:200]), delimiter) if any(row.cells)]

    def has_mention(cells: list[str]) -> bool:
        *others, text = sorted(filter(None, map(str.strip, cells)), key=_weigh) or [""]
        if others and any(isinstance(_parse(cell), list) for cell in cells):
            return True
        has_offsets = sum(n is not None and n <= len(text) for n in map(to_number, others)) > 1
        return len(others) > 1 and len(text) > 3 and (has_offsets or any(map(text.count, others)))

    n_tagged = sum(any(map(_has_tags, cells[1:])) for cells in rows)
    return 3 * n_tagged < len(rows) <= 3 * sum(map(has_mention, rows))


def _has_tags(value: Any) -> bool:
    tags = split_tags(value) if isinstance(value, str) else []
    return bool(tags) and all(tag not in ("0", "-") and parse_tag(tag) for tag in tags)


def _weigh(cell: str) -> int:
    """A text is longer than an id or a label, above all when it is Chinese."""
    return len(cell) + 4 * len(re.findall(r"[^\0-\x7f]", cell))


def read_items(source: SourceFile) -> Iterator[Item]:
    if is_json(source.head):
        return _read_json(source)
    return _read_piped(source) if is_piped(source.head) else _read_table(source)


def _read_json(source: SourceFile) -> Iterator[Item]:
    values = read_values(source.lines(), str(source.path))
    first = list(islice(values, 2))
    if len(first) == 1 and (records := _unwrap(source, *first[0])) is not None:
        for number, value in enumerate(records, 1):
            yield _to_item(source, f"record {number}", value)
        return
    for group in (first, values):
        yield from (_to_item(source, line, value) for line, value in group)


def _to_item(source: SourceFile, line: int | str, value: Any) -> Item:
    if isinstance(value, list):
        # spaCy's pairs: a text, and an object with its entities.
        parts = [part if isinstance(part, dict) else {str(i): part} for i, part in enumerate(value)]
        return Item(line, {key: inner for part in parts for key, inner in part.items()})
    if not isinstance(value, dict):
        raise source.error(line, f"{quote(value)} is not a JSON object. Repair the file.")
    return Item(line, value)


def flatten(data: JsonObject, depth: int = 3) -> JsonObject:
    """Add what nested objects hold, under keys such as `data.text`."""
    flat = dict(data)
    for key, value in data.items():
        if depth and isinstance(value, dict) and not get_hint("other", key):
            is_wrapper = not get_hint("spans", key) or any(get_hint("spans", k) for k in value)
            inner = flatten(value, depth - 1) if is_wrapper else {}
            flat |= {f"{key}.{name}": part for name, part in inner.items()}
    return flat


def _unwrap(source: SourceFile, line: int, value: Any) -> list | None:
    """Find the records in a file that is one object, unless that is itself the only record."""
    if not isinstance(value, dict):
        return None
    flat = flatten(value)
    if given := get_given(source, line, "records", flat):
        return list(flat[given].values()) if isinstance(flat[given], dict) else [*flat[given]]

    def is_record(data: Any) -> bool:
        if isinstance(data, list):
            return len(data) == 2 and isinstance(data[0], str) and isinstance(data[1], dict)
        parts = data if isinstance(data, dict) else {}
        has_tags = any(get_hint("text", k) for k in parts) and any(map(_has_tags, parts.values()))
        return len(parts) > 1 and (
            has_tags or any(isinstance(v, list | dict) for v in parts.values())
        )

    if any(get_hint("text", key) and isinstance(part, str) for key, part in value.items()):
        return None
    if len(value) > 1 and all(map(is_record, value.values())):
        return list(value.values())
    lists = {k: v for k, v in flat.items() if isinstance(v, list) and any(map(is_record, v))}
    found = [
        key
        for key, records in lists.items()
        if any(isinstance(r, dict) and any(get_hint("text", k) for k in r) for r in records[:9])
    ]
    if not found and not any(isinstance(part, str) for part in flat.values()):
        found = [key for key in lists if not get_hint("spans", key)]
    if len(found) > 1:
        raise doubt(source, line, "the file holds several lists of records", "records", found)
    return lists[found[0]] if found and not get_hint("spans", found[0]) else None


def _read_piped(source: SourceFile) -> Iterator[Item]:
    for number, line in source.filled_lines():
        text, *spans = line.split("|||")
        fields = [span.split(maxsplit=2) for span in spans if span.strip()]
        yield Item(number, {"text": text, "spans": fields})


def _read_table(source: SourceFile) -> Iterator[Item]:
    """The rows of one text become one object. A blank text is the one above, as in merged cells."""
    rows, lines = {}, source.lines(keep_ends=True)
    for number, line, cells, damage in split_rows(lines, find_delimiter(source.head)):
        if damage:
            raise source.error(number, f"{quote(line)}: {damage}. Repair the row.")
        if "".join(cells).strip():
            rows[number] = cells
    header = _take_header(rows)
    width = max(map(len, [header, *rows.values()]))
    names = [name.strip() for name in header] + [""] * (width - len(header))
    names = [name if name and names.count(name) == 1 else str(i) for i, name in enumerate(names, 1)]
    table = {
        number: {name: cell for name, cell in zip(names, cells, strict=False) if cell.strip()}
        for number, cells in rows.items()
        if cells != header
    }
    if not table:
        return
    if any(isinstance(_parse(cell), list) for row in table.values() for cell in row.values()):
        yield from (Item(n, {k: _parse(v) for k, v in row.items()}) for n, row in table.items())
        return
    weights = {k: max(_weigh(row.get(k, "")) for row in table.values()) for k in names}
    # The column called `text` may hold the mentions, beside a longer one called `sentence`.
    longest = [name for name in names if 2 * weights[name] > max(weights.values())]
    key = get_given(source, min(table), "text", names)
    key = key or max(keep_best("text", longest), key=weights.__getitem__)
    items: dict[str, Item] = {}
    text = ""
    for number, row in table.items():
        if not (text := row.pop(key, text)):
            raise source.error(number, f"the column {key!r} has no text. Add it.")
        spans = items.setdefault(text, Item(number, {key: text, "spans": []})).data["spans"]
        if not all(get_hint("other", name) or name.lower() in _COUNTERS for name in row):
            spans.append(row | {LINE: number})
    yield from items.values()


def _take_header(rows: dict[int, list[str]]) -> list[str]:
    """Remove the header, which has no number where the rows under it do, and any title above."""
    first = list(islice(rows.items(), 6))
    for i, (_, cells) in enumerate(first):
        if sum(bool(cell.strip()) for cell in cells) < 2:
            continue
        roles = ("text", "start", "end", "label", "name")
        n_named = sum(any(get_hint(role, cell) for role in roles) for cell in cells)
        has_number = [any(to_number(cell) is not None for cell in row) for _, row in first[i:]]
        if has_number[0] or not (n_named > 1 or any(has_number)):
            break
        for number, _ in first[: i + 1]:
            del rows[number]
        return cells
    return []


def _parse(cell: str) -> Any:
    with suppress(InputError):
        if re.match(r"\s*\[\s*[\[{\]]", cell):
            return parse_value(cell, keeps_numbers=False)
    return cell
