"""Writing a table that a spreadsheet program opens with each text as it was."""

import codecs
import csv
import pickle
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from .jsonlines import JsonObject, encode_value
from .lines import replace_surrogates

Cell = str | int | float | None

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_ROWS, MAX_COLUMNS, MAX_CELL_CHARS = 1_048_576, 16_384, 32_767
_EXACT_DIGITS = 15

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,10})(?:\.[0-9]{0,3}[1-9])?")
_SAFE_FIGURE = re.compile(rf"-?(?!0\d+$)[-\d.:T]{{0,{_EXACT_DIGITS}}}")
# Excel would drop zeros or digits from these, or take them for dates: 007, 1.10, 2E3, 3-2.
_MANGLED = re.compile(
    r" *(?:0\d[\d.]*|\d{12,}(?:\.\d*)?|\d+\.\d*0|[\d.]{17,}|[\d.]+[Ee][-+]?\d+|\d\d?[-/]\d\d?) *"
)
# XML cannot hold these, or would change them. The format spells each as _x000B_.
_ESCAPED = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Figure(str):
    """A number or a date of ours, which a spreadsheet may take for one if it loses no digit."""


class TableWriter:
    """Rows, kept in a scratch file until the last has come, since any may bring a new column."""

    def __init__(self, path: Path, scratch: IO[bytes], last_columns: Sequence[str]) -> None:
        self.path, self._scratch, self._last_columns = path, scratch, last_columns
        self._is_workbook = path.suffix.lower() == ".xlsx"
        self._columns: dict[str, None] = {}
        self._n_rows = self._n_parts = 0

    def add(self, parts: Iterable[list[JsonObject]]) -> None:
        """Add all the rows, or none if `parts` raises an error."""
        before = self._scratch.tell(), dict(self._columns), self._n_rows, self._n_parts
        try:
            for rows in parts:
                pickle.dump(rows, self._scratch)
                self._columns |= {name: None for row in rows for name in row}
                self._n_rows, self._n_parts = self._n_rows + len(rows), self._n_parts + 1
                self._check_size("rows", self._n_rows + 1, MAX_ROWS)
        except InputError:
            place, self._columns, self._n_rows, self._n_parts = before
            self._scratch.seek(place)
            raise

    def write(self, stream: IO[bytes]) -> None:
        names = [name for name in self._columns if name not in self._last_columns]
        names += self._last_columns
        self._check_size("columns", len(names), MAX_COLUMNS)
        (self._write_workbook if self._is_workbook else self._write_csv)(stream, names)

    def _check_size(self, what: str, size: int, limit: int) -> None:
        if self._is_workbook and size > limit:
            raise InputError(
                f"{self.path} was not written: Excel holds at most {limit:,} {what}. Give `output` "
                "a name that ends in .csv, or tag less at a time."
            )

    def _read_rows(self, names: list[str]) -> Iterator[list[Cell]]:
        yield list(map(_make_cell, names))
        self._scratch.seek(0)
        for _ in range(self._n_parts):
            for row in pickle.load(self._scratch):
                yield [_make_cell(row.get(name)) for name in names]

    def _write_csv(self, stream: IO[bytes], names: list[str]) -> None:
        delimiter = "\t" if self.path.suffix.lower() == ".tsv" else ","
        # Without the byte order mark, Excel reads the file in the system's own encoding.
        writer = csv.writer(codecs.getwriter("utf-8-sig")(stream), delimiter=delimiter)
        writer.writerows(map(_guard, row) for row in self._read_rows(names))

    def _write_workbook(self, stream: IO[bytes], names: list[str]) -> None:
        from openpyxl import Workbook
        from openpyxl.cell import WriteOnlyCell
        from openpyxl.utils import get_column_letter

        def spell(value: Cell, name: str, number: int) -> Any:
            if not isinstance(value, str):
                return value
            value = _ESCAPED.sub(lambda char: f"_x{ord(char[0]):04X}_", value)
            if 2 * len(value) > MAX_CELL_CHARS:  # openpyxl would cut it short in silence
                what = f"characters in a cell, and row {number:,} has more under {name[:40]!r}"
                self._check_size(what, len(value.encode("utf-16-le")) // 2, MAX_CELL_CHARS)
            if not value.startswith(("=", "#")):
                return value or None
            cell = WriteOnlyCell(sheet, value)  # It is neither a formula nor an error.
            cell.data_type, cell.quotePrefix = "s", True
            return cell

        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.freeze_panes = "A2"
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(names))}{self._n_rows + 1}"
        sheet.sheet_format.defaultColWidth = 18
        try:
            for number, row in enumerate(self._read_rows(names), 1):
                sheet.append([spell(*cell, number) for cell in zip(row, names, strict=True)])
        finally:
            sheet.close()
        book.save(stream)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def _make_cell(value: Any) -> Cell:
    """A number stays one if a spreadsheet can hold it exactly. The rest is written as JSON."""
    if value is None or isinstance(value, Figure):
        return value
    if type(value) in (int, float) and abs(value) < 1e11 and len(repr(value)) <= _EXACT_DIGITS:
        return value
    return replace_surrogates(value if isinstance(value, str) else encode_value(value))


def _guard(cell: Cell) -> Cell:
    """CSV has no types, so only a first character can keep a text from being read as more."""
    if not isinstance(cell, str) or (isinstance(cell, Figure) and _SAFE_FIGURE.fullmatch(cell)):
        return cell
    if _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return f"\t{cell}" if _MANGLED.fullmatch(cell) else cell
