"""A unit and its tag on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from ...textio.tables import find_delimiter, normalize_heading, split_cells
from ...types import Record
from ..report import Finding
from ..source import SourceFile, quote
from ..tags import Sentence, explain_bad_tag, parse_tag, read_tagged

_UNIT_HEADING = re.compile("(char|character|token|word|text|form)s?|字|字符|汉字|词|词语|文本")
_TAG_HEADING = re.compile("(ner|bio|bmes|entity)?(tag|label)s?|ner|ne|bio|bmes|(实体)?(标签|标注)")
_SENTENCE_HEADING = re.compile("sent(ence)?(id|no)?|句子?(号|编号|序号|id)")
# A character, then more columns after a space, though the file also has tabs.
_MIXED = re.compile(r"\S +\S")
_ID = re.compile(r"[A-Za-z第句子 :#_-]*\d[\d._-]*句?")
# A character and its position in its word. A lost emoji is two U+FFFD for one character.
_POSITIONED = re.compile(r"(.)\ufffd?\d+")
_ESCAPE = re.compile(r"<U\+([0-9A-CEF][0-9A-F]{3})>")
_TAG_LIKE = re.compile(r"[A-Za-z][-_]\w+|\w+[-_][A-Za-z]")

_Row = tuple[str, str, list[str]]  # the unit, the tag, and all the cells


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


def is_headed(cells: Sequence[str], column: int, heading: re.Pattern[str] = _TAG_HEADING) -> bool:
    return column < len(cells) and bool(heading.fullmatch(normalize_heading(cells[column])))


def find_layout(lines: Sequence[str]) -> Layout | None:
    """Return None unless some column holds tags in a good part of the lines."""
    lines = [line for line in lines if line.strip(' \t,;|"') and not line.startswith("-DOCSTART-")]
    lines = [line for line in lines if not re.match("# .{4,}", line)] or lines
    mark = find_delimiter(lines[:: 1 + len(lines) // 200], _has_tag)
    tables = {d: [[c.strip(" ") for c in split_cells(s, d)] for s in lines] for d in (mark, " ")}
    scores = {d: _count_tags(table) for d, table in tables.items()}
    best = {d: max(counts.values(), default=0) for d, counts in scores.items()}
    if 3 * max(best.values()) < max(len(lines), 1):
        return None
    # Spaces split a tab-separated line too, but worse, so they must do clearly better to win.
    delimiter = " " if 0.9 * best[" "] > best[mark] else mark
    if delimiter == "\t" and 2 * sum(map(bool, map(_MIXED.match, lines))) > len(lines):
        delimiter = " "
    table = tables[delimiter]
    untagged = (row for row in table[:10] if not _has_tag(row))
    header = next((row for row in untagged if any(is_headed(row, i) for i in range(len(row)))), [])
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
        elif i != unit and is_headed(header, i, _SENTENCE_HEADING):
            ids.append(i)
    has_positions = _has_positions(columns[unit])
    # Where units are words, only a header tells a title from a first row that has lost its tag.
    is_by_char = 10 * sum(len(cell) > 1 for cell in columns[unit]) <= len(rows)
    may_have_title = bool(header) or is_by_char or has_positions
    return Layout(delimiter, width, unit, tag, ids, counters, has_positions, may_have_title)


def _has_tag(cells: list[str]) -> bool:
    return any(parse_tag(cell.strip(" ")) for cell in cells)


def _count_tags(table: list[list[str]]) -> Counter[int]:
    return Counter(i for row in table if len(row) > 1 for i, c in enumerate(row) if parse_tag(c))


def _rank_tag_column(table: list[list[str]], header: list[str], i: int) -> tuple[int, ...]:
    """Prefer labels or a plain O to zeros and dashes, then a heading, then the last column."""
    cells = {row[i] for row in table if len(row) > i}
    is_clear = "O" in cells or any(tag and tag.label for tag in map(parse_tag, cells))
    return is_clear and i > 0, is_clear, is_headed(header, i), i


def _rank_unit_column(cells: list[str], header: list[str], i: int) -> tuple[int, ...]:
    """Prefer a heading, then what is no id, then varied Chinese, then the first column."""
    is_full = 2 * cells.count("") < len(cells)
    is_chinese = len(set(cells)) > 1 and not "".join(cells).isascii()
    return is_headed(header, i, _UNIT_HEADING), is_full, not _is_id(cells), is_chinese, -i


def _is_id(cells: list[str]) -> bool:
    return any(cells) and all(_ID.fullmatch(cell) for cell in cells if cell)


def _has_positions(units: list[str]) -> bool:
    units = [unit for unit in units if unit]
    is_first = bool(units) and units[0][1:].lstrip("\ufffd") == "0"
    return is_first and 10 * sum(map(bool, map(_POSITIONED.fullmatch, units))) >= 9 * len(units)


def read(source: SourceFile, scheme: str | None = None) -> Iterator[Record]:
    layout = find_layout(source.head) or Layout(" ")
    return read_tagged(source, _read_sentences(source, layout), str(layout), scheme)


def _read_sentences(source: SourceFile, layout: Layout) -> Iterator[Sentence]:
    """Rows come in runs, so that no Python is run for each of a corpus's millions of lines."""
    # A corpus repeats the same few thousand lines.
    parse_row = lru_cache(maxsize=2**15)(partial(_parse_row, layout))
    rows: list[_Row] = []
    numbers: Any = []
    previous: dict[int, str] = {}
    number, has_begun = 1, False
    for kind, group in groupby(map(parse_row, source.bare_lines()), type):
        run: list[Any] = list(group)
        if kind is str or layout.ids or layout.counters:
            for n, row in enumerate(run, number):
                is_break = (
                    _is_break(row, layout) if kind is str else _is_new(row[2], layout, previous)
                )
                if is_break and rows:
                    yield _make_sentence(rows, numbers)
                    rows, numbers = [], []
                if kind is not str:
                    rows.append(row)
                    numbers.append(n)
                elif not is_break:
                    _pass_over(source, n, row, layout, has_begun=has_begun, inside=bool(rows))
        else:  # With no ids, a run of rows is a whole sentence.
            rows, numbers = run, range(number, number + len(run))
        number, has_begun = number + len(run), has_begun or kind is not str
    if rows:
        yield _make_sentence(rows, numbers)


def _make_sentence(rows: list[_Row], numbers: Sequence[int]) -> Sentence:
    return Sentence([row[0] for row in rows], [row[1] for row in rows], numbers)


def _parse_row(layout: Layout, line: str) -> _Row | str:
    """Give the line back unless it has a unit, a tag, and no second tag beyond its columns."""
    cells = _split(line, layout)
    if len(cells) <= max(layout.unit, layout.tag) or "-DOCSTART-" in line:
        return line
    tag = cells[layout.tag].strip()
    if not parse_tag(tag) or any(map(parse_tag, cells[layout.width :])):
        return line
    return _clean(cells[layout.unit], layout), tag, cells


def _split(line: str, layout: Layout) -> list[str]:
    """Split a line, allowing for a unit that is the delimiter itself."""
    delimiter = layout.delimiter if layout.delimiter in line else " "
    cells = split_cells(line, delimiter)
    if delimiter == " ":
        if len(cells) == layout.width - 1:
            has_gap = "   " in line if layout.unit else line.startswith((" ", "\t"))
            cells[layout.unit : layout.unit] = [" "] * has_gap
    elif len(cells) == layout.width + 1 and cells[layout.unit : layout.unit + 2] == ["", ""]:
        cells[layout.unit : layout.unit + 2] = [delimiter]
    return cells


def _clean(unit: str, layout: Layout) -> str:
    # An empty cell is a space that a spreadsheet or a script has trimmed.
    unit = unit.strip(" ") or " "
    if layout.has_positions and (match := _POSITIONED.fullmatch(unit)):
        return match[1]
    if match := _ESCAPE.fullmatch(unit):
        return chr(int(match[1], 16))
    return unit


def _is_new(cells: list[str], layout: Layout, previous: dict[int, str]) -> bool:
    """Tell whether the row's ids start a sentence, and remember them."""
    is_new = False
    for i in (*layout.ids, *layout.counters):
        value = cells[i].strip() if i < len(cells) else ""
        before = previous.get(i, "")
        if value and i in layout.ids:
            is_new |= value != before
        elif value.isdecimal() and before.isdecimal():
            is_new |= int(value) <= int(before)
        previous[i] = value or before
    return is_new


def _is_break(line: str, layout: Layout) -> bool:
    """A spreadsheet's blank row keeps its delimiters, and may have a row number or quotes."""
    if not line.strip("\x1a").strip() or "-DOCSTART-" in line:
        return True
    cells = [cell.strip() for cell in split_cells(line, layout.delimiter)]
    if len(cells) <= max(layout.unit, layout.tag):
        return not any(cells)
    return not cells[layout.unit] and not cells[layout.tag] and not any(map(parse_tag, cells))


def _pass_over(
    source: SourceFile, number: int, line: str, layout: Layout, *, has_begun: bool, inside: bool
) -> None:
    """Accept a header, title or comment; any other line without a tag is an error."""
    cells = [cell.strip() for cell in _split(line, layout)]
    if is_headed(cells, layout.tag) and (layout.ids or not inside):
        return
    filled = [cell for cell in cells if cell] or [""]
    is_comment = line.startswith("#") and filled != ["#"] and not inside
    # A title is told from a damaged first row by not starting with a single character.
    is_long = len(filled[0]) > 1 and not filled[0].isdecimal()
    is_title = is_long and layout.may_have_title and not has_begun
    if _TAG_LIKE.fullmatch(filled[-1]) or not (is_comment or is_title):
        raise source.error(number, _explain(line, cells, layout))
    source.note(Finding.SKIPPED_LINE, number, quote(line))


def _explain(line: str, cells: list[str], layout: Layout) -> str:
    if len(cells) > layout.width:
        return f"{quote(line)} has {len(cells)} columns, not {layout.width}. Keep one unit a line."
    if len(cells) > max(layout.tag, layout.unit) and cells[layout.tag]:
        return explain_bad_tag(cells[layout.tag])
    if cells and parse_tag(cells[-1]):
        return f"{quote(line)} lacks a column. Add it. If the character is a space, put it back."
    return f"{quote(line)} has no tag. Add one, such as O or B-PER, or remove the line."
