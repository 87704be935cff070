"""Tables and JSON arrays, as JSON lines for the workers."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..textio.batches import batch_by_size
from ..textio.jsonlines import encode_value, quote_json, split_values
from ..textio.lines import BOM, SURROGATE
from ..textio.tables import Row, find_delimiter, is_workbook, split_rows
from .types import Chunk, ChunkPlace, Job

_CHUNK_CHARS = 60_000
# A title and its blank lines may stand above the header.
_MAX_TITLE_ROWS = 10


class JsonLine(NamedTuple):
    number: int
    text: str
    problem: str = ""


def is_table(path: Path | None) -> bool:
    return path is not None and (is_workbook(path) or path.suffix.lower() in (".csv", ".tsv"))


def read_table(
    job: Job, lines: Iterable[tuple[int, str]], text_field: str
) -> Iterator[JsonLine] | None:
    """Return None for one column with no header, which is just lines of text."""
    lines = ((number, line.lstrip(BOM)) for number, line in lines)
    head = list(islice(lines, 200))
    is_sheet = job.source is not None and is_workbook(job.source)
    has_tabs = is_sheet or (job.source is not None and job.source.suffix.lower() == ".tsv")
    delimiter = "\t" if has_tabs else find_delimiter([line for _, line in head])
    if not has_tabs and head and head[0][1].strip('" ') == text_field:
        delimiter = ","
    rows = split_rows(chain(head, lines), delimiter)
    top = list(islice(rows, _MAX_TITLE_ROWS))
    for i, row in enumerate(top):
        if text_field not in (names := [cell.strip() for cell in row.cells]):
            names = [text_field if n.lower() == text_field.lower() else n for n in names]
        if text_field in names:
            if names.count(text_field) > 1:
                raise InputError(f"{job.name} has two columns named {text_field!r}. Rename one.")
            names = [
                n if n and names.index(n) == k else f"{n}({k + 1})" for k, n in enumerate(names)
            ]
            return (_to_line(names, found) for found in chain(top[i + 1 :], rows))
    if SURROGATE.search("".join(row.text for row in top)):
        raise UnicodeError
    first = next((row.cells for row in top if "".join(row.cells).strip()), [])
    if not first or (len(first) == 1 and text_field == "text"):
        return (_to_line([text_field], row) for row in chain(top, rows)) if is_sheet else None
    raise InputError(
        f"{job.name} has no column {quote_json(text_field)} among {quote_json(first)}. Add it."
        ' Or name the column to tag with `text_field`. Or tag whole lines with `format="text"`.'
    )


def _to_line(names: list[str], row: Row) -> JsonLine:
    cells = row.cells + [""] * (len(names) - len(row.cells))
    if row.damage:
        return JsonLine(row.line, encode_value(row.text), f"{row.damage}. Repair the row.")
    if "".join(cells[len(names) :]).strip():
        cause = f"{len(cells)} cells under {len(names)} headings. Quote any that holds a delimiter."
        return JsonLine(row.line, encode_value(row.text), cause)
    return JsonLine(row.line, encode_value(dict(zip(names, cells, strict=False))))


def read_array(job: Job, text: str, line: int, text_field: str) -> Iterator[JsonLine]:
    """Each item keeps its own spelling, so that its numbers stay as they were written."""
    for number, value, source in split_values(text, line, job.name):
        if isinstance(value, str):
            source = encode_value({text_field: value})
        elif "\n" in source:
            source = re.sub(r'("(?:[^"\\]|\\.)*+")|\n\s*', _unbreak, source)
        yield JsonLine(number, source)


def _unbreak(match: re.Match) -> str:
    return match[1].replace("\n", "\\n") if match[1] else ""


def pack(job: Job, lines: Iterable[JsonLine]) -> Iterator[Chunk]:
    """Progress goes by the lines' own size, up to that of the file."""
    left = job.source.stat().st_size if job.source else 0
    for batch in batch_by_size(lines, lambda line: len(line.text) + 1, _CHUNK_CHARS):
        text = "".join(line.text + "\n" for line in batch)
        n_bytes = min(left, len(text.encode(errors="replace")))
        left -= n_bytes
        origins = [(line.number, line.problem) for line in batch]
        yield Chunk(ChunkPlace(job, batch[0].number, n_bytes, False), text, True, origins)
    yield Chunk(ChunkPlace(job, 1, left, True))
