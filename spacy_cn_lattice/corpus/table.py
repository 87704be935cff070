"""Lines to cells, for files that are typed by hand, printed by scripts or saved as spreadsheets."""

import csv
import re

DELIMITERS = ("\t", ",", ";", "|")
_FIELD = re.compile("[^ \t]+")


def split_cells(line: str, delimiter: str) -> list[str]:
    """Split at the delimiter, or at runs of spaces and tabs if that is a space.

    Scripts write a quotation mark bare and spreadsheets quote it, so CSV's rules apply only to a
    line that keeps them.
    """
    if delimiter == " ":
        return _FIELD.findall(line)
    if '"' in line:
        try:
            return next(csv.reader([line.rstrip(" ")], delimiter=delimiter, strict=True))
        except csv.Error:
            pass
    return line.split(delimiter)


def normalize_heading(cell: str) -> str:
    return re.sub(r"[\s_#-]", "", cell.lower())
