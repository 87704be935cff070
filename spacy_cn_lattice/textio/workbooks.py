"""A workbook's one sheet, as lines with tabs between the cells."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from ..errors import InputError

MAX_WORKBOOK_BYTES = 10**9
# It follows a formula that has never been calculated. No decoder gives this character.
UNCALCULATED = "\udbfe"
NO_VALUE = "a formula has no saved value. Open the workbook in a spreadsheet program, and save it."
_SPARE_CELLS = 2_000_000
# The format spells a control character as _x000D_.
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)
# A number format's parts: a digit, text that is quoted or escaped, or a mark that needs neither.
_FORMAT_PART = re.compile(r'(0)|"([^"]*)"|\\(.)|([-() ])')

Sheet = dict[int, dict[int, str]]  # the filled cells, by row and column, from 1


def is_workbook(path: Path | zipfile.Path) -> bool:
    return path.name.lower().endswith((".xlsx", ".xlsm"))


def read_workbook(path: Path | zipfile.Path) -> Iterator[str]:
    """Yield a line for each row of the one sheet that is visible and holds anything."""
    sheet = _read_sheet(path)
    height, width = max(sheet, default=0), max(map(max, sheet.values()), default=0)
    if height * width > _SPARE_CELLS + 100 * sum(map(len, sheet.values())):
        raise InputError(
            f"{path} is nearly empty, but reaches to row {height:,} and column {width:,}. Delete "
            "the cells that lie far from the rest."
        )
    for number in range(1, height + 1):
        row = sheet.get(number)
        cells = [row.get(i + 1, "") for i in range(width)] if row else [""]
        if len(cells) == 1 and not re.search('[\t\r\n]|^ *"', cells[0]):
            yield cells[0]
        else:
            yield "\t".join(map(_quote, cells))


def _quote(cell: str) -> str:
    return '"{}"'.format(cell.replace('"', '""')) if re.search('[\t\r\n"]', cell) else cell


def _read_sheet(path: Path | zipfile.Path) -> Sheet:
    sheets: dict[str, Sheet] = {}
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(i.file_size for i in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path} unpacks to over 1 GB, which is the limit. Save it as CSV."
                )
            for title, row, column, text in _read_cells(file):
                if text:
                    sheets.setdefault(title, {}).setdefault(row, {})[column] = text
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
    return next(iter(sheets.values()), {})


def _read_cells(file: IO[bytes]) -> Iterator[tuple[str, int, int, str]]:
    """openpyxl gives either formulas or their values, so any formula takes a second reading."""
    formulas = {}
    for title, cell in _list_cells(file, data_only=False):
        if cell.data_type == "f":
            formulas[title, cell.row, cell.column] = getattr(cell.value, "text", cell.value)
        else:
            yield title, cell.row, cell.column, _show(cell)
    for title, cell in _list_cells(file, data_only=True) if formulas else ():
        if formulas.pop((title, cell.row, cell.column), False) is not False:
            yield title, cell.row, cell.column, _show(cell)
    yield from ((*place, f"{formula}{UNCALCULATED}") for place, formula in formulas.items())


def _list_cells(file: IO[bytes], *, data_only: bool) -> Iterator[tuple[str, Any]]:
    """Yield each cell that has a value, with its sheet's title."""
    import openpyxl

    book = openpyxl.load_workbook(file, read_only=True, data_only=data_only)
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        # Some programs record a size that is too small, which would cut the rows short.
        sheet.reset_dimensions()
        for row in filter(None, sheet.iter_rows()):
            # The type "str" is that of a formula's text, which may be empty.
            filled = [cell for cell in row if cell.value is not None or cell.data_type == "str"]
            yield from ((sheet.title, cell) for cell in filled)


def _show(cell: Any) -> str:
    """A number keeps all its digits, and a code also what its format adds, such as zeros."""
    if isinstance(value := cell.value, str | None):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value or "")
    text = str(value).removesuffix({float: ".0", datetime: " 00:00:00"}.get(type(value), ""))
    pattern = cell.number_format.split(";")[0]
    if not text.isdecimal() or "0" not in pattern or _FORMAT_PART.sub("", pattern).strip("_"):
        return text
    parts = _FORMAT_PART.findall(re.sub("_.", "", pattern))  # `_` pads with a character's width.
    n_zeros = sum(bool(part[0]) for part in parts)
    text = text.zfill(n_zeros)
    n_extra = len(text) - n_zeros
    digits = iter([text[: n_extra + 1], *text[n_extra + 1 :]])
    return (
        "".join(next(digits) if zero else "".join(rest) for zero, *rest in parts)
        if n_zeros
        else text
    )
