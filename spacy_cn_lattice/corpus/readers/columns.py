"""A unit and its tag on each line, and a blank line after each sentence."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from ...errors import InputError
from ...textio.tables import split_cells
from ...types import Record
from ..layout import POSITIONED, Layout, find_layout, is_header
from ..report import Finding
from ..source import SourceFile, quote
from ..tagged import Sentence, read_tagged
from ..tags import explain_bad_tag, parse_tag

_ESCAPE = re.compile(r"<U\+([0-9A-CEF][0-9A-F]{3})>")
_TAG_LIKE = re.compile(r"[A-Za-z][-_]\w+|\w+[-_][A-Za-z]")


def read(source: SourceFile, scheme: str | None = None) -> Iterator[Record]:
    layout = find_layout(source.head) or Layout(" ")
    return read_tagged(source, partial(_read_sentences, layout=layout), str(layout), scheme)


def _read_sentences(source: SourceFile, layout: Layout) -> Iterator[Sentence]:
    # A corpus repeats the same few thousand lines.
    parse_row = lru_cache(maxsize=2**15)(partial(_parse_row, layout))
    has_ids = bool(layout.ids or layout.counters)
    rows: list[tuple[str, str, int]] = []
    previous: dict[int, str] = {}
    has_begun = False
    for number, line in source.lines():
        if row := parse_row(line):
            is_break = has_ids and _is_new(_split(line, layout), layout, previous)
        elif not (is_break := _is_break(line, layout)):
            _pass_over(source, number, line, layout, has_begun=has_begun, inside=bool(rows))
        if is_break and rows:
            yield Sentence(*zip(*rows, strict=True))
            rows = []
        if row:
            has_begun = True
            rows.append((*row, number))
    if rows:
        yield Sentence(*zip(*rows, strict=True))


def _parse_row(layout: Layout, line: str) -> tuple[str, str] | None:
    """Return the unit and the tag, if the line has them and no second tag beyond its columns."""
    cells = _split(line, layout)
    if len(cells) <= max(layout.unit, layout.tag) or "-DOCSTART-" in line:
        return None
    tag = cells[layout.tag].strip()
    if not parse_tag(tag) or any(map(parse_tag, cells[layout.width :])):
        return None
    return _clean(cells[layout.unit], layout), tag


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
    if layout.has_positions and (match := POSITIONED.fullmatch(unit)):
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
    if is_header(cells[layout.tag : layout.tag + 1]) and (layout.ids or not inside):
        return
    filled = [cell for cell in cells if cell] or [""]
    is_comment = line.startswith("#") and filled != ["#"] and not inside
    # A title is told from a damaged first row by not starting with a single character.
    is_long = len(filled[0]) > 1 and not filled[0].isdecimal()
    is_title = is_long and layout.may_have_title and not has_begun
    if _TAG_LIKE.fullmatch(filled[-1]) or not (is_comment or is_title):
        raise _explain(source, number, line, layout)
    source.note(Finding.SKIPPED_LINE, number, quote(line))


def _explain(source: SourceFile, number: int, line: str, layout: Layout) -> InputError:
    cells = [cell.strip() for cell in _split(line, layout)]
    if len(cells) > layout.width:
        cause = f"{quote(line)} has {len(cells)} columns, not {layout.width}. Keep one unit a line."
    elif len(cells) > max(layout.tag, layout.unit) and cells[layout.tag]:
        cause = explain_bad_tag(cells[layout.tag])
    elif cells and parse_tag(cells[-1]):
        cause = f"{quote(line)} lacks a column. Add it. If the character is a space, put it back."
    else:
        cause = f"{quote(line)} has no tag. Add one, such as O or B-PER, or remove the line."
    return source.error(number, cause)
