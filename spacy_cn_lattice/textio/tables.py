"""Lines to cells, for files that are typed by hand, printed by scripts or saved as spreadsheets."""

import csv
import re
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .lines import BOM, read_decoded, split_lines
from .workbooks import NO_VALUE, UNCALCULATED, is_workbook, read_workbook

DELIMITERS = ("\t", ",", ";", "|")
MAX_ROW_LINES = 10_000
_MAX_CELL, _MAX_TITLE_ROWS = 50_000_000, 10
_FIELD, _NOT_IN_HEADING = re.compile("[^ \t]+"), re.compile(r"[\s_#-]")
_SEPARATOR_HINT = re.compile(f"{BOM}?sep=.")


class Row(NamedTuple):
    line: int
    text: str
    cells: list[str]
    damage: str = ""


def split_cells(line: str, delimiter: str) -> list[str]:
    """Split at the delimiter, or at runs of spaces and tabs if that is a space.

    Scripts write a quotation mark bare and spreadsheets quote it, so CSV's rules apply only to a
    line that keeps them.
    """
    if delimiter == " ":
        return _FIELD.findall(line)
    if '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line.rstrip(" ")], delimiter=delimiter, strict=True))
    return line.split(delimiter)


def is_mostly(flags: Iterable[object]) -> bool:
    """Tell whether at least half are true, and there are any."""
    votes = bytes(map(bool, flags))
    return votes.count(1) >= max(votes.count(0), 1)


def normalize_heading(cell: str) -> str:
    return _NOT_IN_HEADING.sub("", cell.lower())


def find_delimiter(
    lines: Sequence[str], shape: Callable[[list[str]], object] = len, default: str = ","
) -> str:
    """Return the one that divides the most lines into cells of one shape. A false shape is none."""

    def rank(delimiter: str) -> int:
        rows = split_rows(enumerate(lines[:200]), delimiter)
        shapes = Counter(filter(None, (shape(row.cells) for row in rows if len(row.cells) > 1)))
        return max(shapes.values(), default=0)

    best = max(DELIMITERS, key=rank)
    return best if rank(best) else default


def find_header(rows: Iterable[list[str]], is_header: Callable[[list[str]], object]) -> int | None:
    """Return its index. Only blank rows and a title, which is narrower, may stand above it."""
    widest, is_apart = 0, True
    for i, cells in enumerate(islice(rows, _MAX_TITLE_ROWS)):
        filled = [cell.strip() for cell in cells if cell.strip()]
        is_wider = 2 * widest <= len(filled) or (widest == 1 and is_apart)
        if is_wider and is_header(cells):
            return i
        is_caption = len(filled) == 2 and filled[0].endswith((":", "："))
        widest, is_apart = max(widest, len(filled) - is_caption), not filled
    return None


def split_rows(
    lines: Iterable[tuple[int, str]], delimiter: str, *, max_lines: int = MAX_ROW_LINES
) -> Iterator[Row]:
    """A quoted cell may hold line breaks, but a stray quotation mark must not take later rows.

    Offsets count the line breaks in a cell, so lines may keep their ends. LF stands in for none.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    stream = ((n, line if line.endswith(("\n", "\r")) else line + "\n") for n, line in lines)
    held, mark = deque[tuple[int, str]](), re.escape(delimiter)
    # Any whole cells, and then spaces before an opening quotation mark.
    padded_quote = re.compile(rf'(?:(?:(?:"[^"]*+")++|(?! *")[^{mark}]*+){mark})*+ +"')

    def look_ahead(first: str) -> Iterator[str]:
        yield first
        for i in range(max_lines - 1):
            held.extend(islice(stream, int(i == len(held))))
            if i == len(held):
                return
            yield held[i][1]

    gap = None  # the space that the first row has after each of its delimiters, if it does
    while following := held.popleft() if held else next(stream, None):
        number, text = following
        first = text.rstrip("\r\n")
        cells, damage = first.split(delimiter), ""
        if gap is None and len(cells) > 1:
            gap = " " * (delimiter != "\t" and all(cell[:1] == " " for cell in cells[1:]))
        if gap:
            cells[1:] = [cell.removeprefix(gap) for cell in cells[1:]]
        if '"' in first and any(cell.lstrip(" ").startswith('"') for cell in cells):
            is_padded = bool(gap or padded_quote.match(first))
            reader = csv.reader(
                look_ahead(text), delimiter=delimiter, skipinitialspace=is_padded, strict=True
            )
            try:
                found = next(reader)
                # Lines that each have all of a row's tabs are rows, whatever marks they hold.
                taken = list(islice(look_ahead(text), reader.line_num))
                tabs = {line.count("\t") for line in taken}
                if reader.line_num > 1 and delimiter == "\t" and tabs == {len(found) - 1} - {0}:
                    raise csv.Error
                cells, text = found, "".join(taken)
                for _ in taken[1:]:
                    held.popleft()
            except csv.Error:
                # A script writes a quotation mark bare, and a person may leave a space after one.
                damage = "a quotation mark is not closed" * (first.count('"') % 2)
                tidy = re.sub(rf'" +(?={mark}|$)', '"', first)
                cells = split_cells(tidy, delimiter)
        if not _SEPARATOR_HINT.fullmatch(first):
            yield Row(number, text.rstrip("\r\n"), cells, damage)


def read_line_blocks(
    path: Path | zipfile.Path, encoding: str, *, keep_ends: bool = False
) -> Iterator[list[str]]:
    """Yield lines, many at a time. A workbook's rows come as lines with tabs between the cells."""
    if not is_workbook(path):
        for block in read_decoded(path, encoding, translate=not keep_ends):
            yield split_lines(block, keep_ends=keep_ends)
        return
    for number, line in enumerate(read_workbook(path), 1):
        if UNCALCULATED in line:
            raise InputError(f"{path}, line {number}: {NO_VALUE}")
        yield [line]
