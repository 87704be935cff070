"""Which column of a column file holds what, told from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..textio.tables import DELIMITERS, normalize_heading, split_cells
from .tags import parse_tag

_UNIT_HEADING = re.compile("(char|character|token|word|text|form)s?|字|字符|汉字|词|词语|文本")
_TAG_HEADING = re.compile("(ner|bio|bmes|entity)?(tag|label)s?|ner|ne|bio|bmes|(实体)?(标签|标注)")
_ALL = (*DELIMITERS, " ")
# A character, then more columns after a space, though the file also has tabs.
_MIXED = re.compile(r"\S +\S")
_ID = re.compile(r"[A-Za-z第句子 :#_-]*\d[\d._-]*句?")
# A character and its position in its word. A lost emoji is two U+FFFD for one character.
POSITIONED = re.compile(r"(.)\ufffd?\d+")


class Layout(NamedTuple):
    """Columns count from 0. A sentence starts where an id changes or a counter starts again."""

    delimiter: str
    width: int = 2
    unit: int = 0
    tag: int = 1
    ids: Sequence[int] = ()
    counters: Sequence[int] = ()
    has_positions: bool = False
    may_have_title: bool = False

    def __str__(self) -> str:
        details = []
        if self.width > 2:
            details.append(f"text in column {self.unit + 1}, tags in column {self.tag + 1}")
        if self.has_positions:
            details.append("word positions removed")
        return f"columns ({', '.join(details)})" if details else "columns"


def is_header(cells: Sequence[str]) -> bool:
    return any(_TAG_HEADING.fullmatch(normalize_heading(cell)) for cell in cells)


def find_layout(lines: Sequence[str]) -> Layout | None:
    """Return None unless some column holds tags in a good part of the lines."""
    lines = [line for line in lines if line.strip(' \t,;|"') and not line.startswith("-DOCSTART-")]
    lines = [line for line in lines if not re.match("# .{4,}", line)] or lines
    tables = {d: [[c.strip(" ") for c in split_cells(line, d)] for line in lines] for d in _ALL}
    scores = {d: _count_tags(table) for d, table in tables.items()}
    best = {d: max(counts.values(), default=0) for d, counts in scores.items()}
    if 3 * max(best.values()) < max(len(lines), 1):
        return None
    # Spaces split a tab-separated line too, but worse, so they must do clearly better to win.
    delimiter = max(_ALL, key=lambda d: best[d] * (0.9 if d == " " else 1))
    if delimiter == "\t" and 2 * sum(map(bool, map(_MIXED.match, lines))) > len(lines):
        delimiter = " "
    table = tables[delimiter]
    header = next((row for row in table[:10] if is_header(row) and not any(map(_is_tag, row))), [])
    tagged = [i for i, n in scores[delimiter].items() if 3 * n >= 2 * best[delimiter]]
    tag = max(tagged, key=lambda i: _rank_tag_column(table, header, i))
    rows = [row for row in table if len(row) > max(tag, 1) and parse_tag(row[tag])]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns = {i: [row[i] for row in rows if len(row) >= width] for i in range(width) if i != tag}
    unit = max(columns, key=lambda i: _rank_unit_column(columns[i], header, i))

    ids: list[int] = []
    counters: list[int] = []
    for i, cells in columns.items():
        if i < unit and _is_id(cells):
            repeats = sum(after in (before, "") for before, after in pairwise(cells))
            (ids if 2 * repeats >= len(cells) - 1 else counters).append(i)
        elif i != unit and i < len(header) and _names_sentence(header[i]):
            ids.append(i)
    has_positions = _has_positions(columns[unit])
    # Where units are words, only a header tells a title from a first row that has lost its tag.
    is_by_char = 10 * sum(len(cell) > 1 for cell in columns[unit]) <= len(rows)
    may_have_title = bool(header) or is_by_char or has_positions
    return Layout(delimiter, width, unit, tag, ids, counters, has_positions, may_have_title)


def _is_tag(cell: str) -> bool:
    return parse_tag(cell) is not None


def _count_tags(table: list[list[str]]) -> Counter[int]:
    return Counter(i for row in table if len(row) > 1 for i, c in enumerate(row) if _is_tag(c))


def _rank_tag_column(table: list[list[str]], header: list[str], i: int) -> tuple[int, ...]:
    """Prefer labels or a plain O to zeros and dashes, then a heading, then the last column."""
    cells = {row[i] for row in table if len(row) > i}
    is_clear = "O" in cells or any(tag and tag.label for tag in map(parse_tag, cells))
    return is_clear and i > 0, is_clear, is_header(header[i : i + 1]), i


def _rank_unit_column(cells: list[str], header: list[str], i: int) -> tuple[int, ...]:
    """Prefer a heading, then what is no id, then varied Chinese, then the first column."""
    is_named = i < len(header) and bool(_UNIT_HEADING.fullmatch(normalize_heading(header[i])))
    is_full = 2 * cells.count("") < len(cells)
    is_chinese = len(set(cells)) > 1 and not "".join(cells).isascii()
    return is_named, is_full, not _is_id(cells), is_chinese, -i


def _is_id(cells: list[str]) -> bool:
    return any(cells) and all(_ID.fullmatch(cell) for cell in cells if cell)


def _names_sentence(heading: str) -> bool:
    return bool(
        re.fullmatch("sent(ence)?(id|no)?|句子?(号|编号|序号|id)", normalize_heading(heading))
    )


def _has_positions(units: list[str]) -> bool:
    units = [unit for unit in units if unit]
    is_first = bool(units) and units[0][1:].lstrip("\ufffd") == "0"
    return is_first and 10 * sum(map(bool, map(POSITIONED.fullmatch, units))) >= 9 * len(units)
