"""Lines to cells, for files that are typed by hand, printed by scripts or saved as spreadsheets."""

import csv
import re
import warnings
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .lines import BOM, read_decoded, split_lines

DELIMITERS = ("\t", ",", ";", "|")
MAX_ROW_LINES, MAX_WORKBOOK_BYTES = 10_000, 10**9
_MAX_CELL, _MAX_TITLE_ROWS = 50_000_000, 10
_FIELD = re.compile("[^ \t]+")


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
    votes = Counter(map(bool, flags))
    return votes[True] >= max(votes[False], 1)


def normalize_heading(cell: str) -> str:
    return re.sub(r"[\s_#-]", "", cell.lower())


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
    """A quoted cell may hold line breaks, but a stray quotation mark must not take later rows."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    stream, held = iter(lines), deque[tuple[int, str]]()

    def look_ahead() -> Iterator[str]:
        for i in range(max_lines):
            held.extend(islice(stream, int(i == len(held))))
            if i == len(held):
                return
            yield held[i][1] + "\n"

    gap = None  # the space that the first row has after each of its delimiters, if it does
    while (first := next(look_ahead(), None)) is not None:
        cells, n_lines, damage = first[:-1].split(delimiter), 1, ""
        if gap is None and len(cells) > 1:
            gap = " " * (delimiter != "\t" and all(cell[:1] == " " for cell in cells[1:]))
        if gap:
            cells[1:] = [cell.removeprefix(gap) for cell in cells[1:]]
        if '"' in first and (quoted := [c for c in cells if c.lstrip(" ").startswith('"')]):
            is_padded = bool(gap) or quoted[0].startswith(" ") or quoted[-1].startswith(" ")
            reader = csv.reader(
                look_ahead(), delimiter=delimiter, skipinitialspace=is_padded, strict=True
            )
            try:
                found = next(reader)
                # Lines that each have all of a row's tabs are rows, whatever marks they hold.
                tabs = {line.count("\t") for _, line in islice(held, reader.line_num)}
                if reader.line_num > 1 and delimiter == "\t" and tabs == {len(found) - 1} - {0}:
                    raise csv.Error
                cells, n_lines = found, reader.line_num
            except csv.Error:
                # A script writes a quotation mark bare, and a person may leave a space after one.
                damage = "a quotation mark is not closed" * (first.count('"') % 2)
                tidy = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', first[:-1])
                cells = split_cells(tidy, delimiter)
        taken = [held.popleft() for _ in range(n_lines)]
        if not re.fullmatch(f"{BOM}?sep=.", taken[0][1]):
            yield Row(taken[0][0], "\n".join(line for _, line in taken), cells, damage)


def is_workbook(path: Path | zipfile.Path) -> bool:
    return path.name.lower().endswith((".xlsx", ".xlsm"))


def read_any_lines(path: Path | zipfile.Path, encoding: str) -> Iterator[tuple[int, str]]:
    return enumerate(chain.from_iterable(read_line_blocks(path, encoding)), 1)


def read_line_blocks(path: Path | zipfile.Path, encoding: str) -> Iterator[list[str]]:
    """Yield lines, many at a time. A workbook's rows come as lines with tabs between the cells."""
    if not is_workbook(path):
        yield from map(split_lines, read_decoded(path, encoding))
        return
    for cells in _read_sheet(path):
        is_plain = len(cells) == 1 and not re.search('[\t\n]|^ *"', cells[0])
        quoted = (
            '"{}"'.format(cell.replace('"', '""')) if re.search('[\t\n"]', cell) else cell
            for cell in cells
        )
        yield [cells[0] if is_plain else "\t".join(quoted)]


def _read_sheet(path: Path | zipfile.Path) -> Iterator[list[str]]:
    """Yield the rows of the one sheet that is visible and holds anything."""
    import openpyxl

    sheets: dict[str, list[list[str]]] = {}
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(i.file_size for i in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path} unpacks to over 1 GB, which is the limit. Save it as CSV."
                )
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
                # Some programs record a size that is too small, which would cut the rows short.
                sheet.reset_dimensions()
                rows = [_show_cells(row) for row in sheet.iter_rows(values_only=True)]
                while rows and not rows[-1]:  # A cell that has only a style may be far below.
                    rows.pop()
                sheets |= {sheet.title: rows} if rows else {}
    except (InputError, OSError):
        raise
    except Exception as error:  # A damaged file can make its reader raise anything.
        raise InputError(
            f"{path} is not a whole workbook, or has a password ({error}). Save it again."
        ) from None
    if len(sheets) > 1:
        raise InputError(
            f"{path} has data on several sheets: {', '.join(sheets)}. Hide or delete all but one."
        )
    for rows in sheets.values():
        width = max(map(len, rows))
        yield from (row and row + [""] * (width - len(row)) for row in rows)


def _show_cells(values: Sequence[object]) -> list[str]:
    cells = []
    for value in values:
        text = "" if value is None else str(value)
        suffix = {float: ".0", datetime: " 00:00:00"}.get(type(value), "")
        cells.append(re.sub("(_x000D_|\r)\n?", "\n", text.removesuffix(suffix)))
    while cells and not cells[-1]:
        cells.pop()
    return cells
