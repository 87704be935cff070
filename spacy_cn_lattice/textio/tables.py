"""Lines to cells, for files that are typed by hand, printed by scripts or saved as spreadsheets."""

import csv
import re
from contextlib import suppress

DELIMITERS = ("\t", ",", ";", "|")
_MAX_ROW_LINES = 100
_FIELD = re.compile("[^ \t]+")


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


def normalize_heading(cell: str) -> str:
    return re.sub(r"[\s_#-]", "", cell.lower())


def join_broken_rows(lines: dict[int, str], delimiter: str) -> dict[int, str]:
    """A quoted cell may hold line breaks, but a stray quotation mark must not take later rows."""
    numbers, texts = list(lines), list(lines.values())
    rows, start = {}, 0
    while start < len(texts):
        end = start + 1
        if '"' in texts[start]:
            ahead = texts[start : start + _MAX_ROW_LINES]
            reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
            with suppress(csv.Error):
                next(reader)
                end = start + reader.line_num
        rows[numbers[start]] = "\n".join(texts[start:end])
        start = end
    return rows
