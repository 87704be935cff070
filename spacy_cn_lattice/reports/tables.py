"""A table of formatted cells, which both the terminal and the pages show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..textio.lines import printable


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: Sequence[int] = (0,)  # the other columns hold numbers


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.2f}"


def shorten(text: str, limit: int = 30) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def format_tables(tables: Iterable[Table]) -> str:
    """Lay the tables out as plain text. No cell is wrapped or cut, so the output suits `grep`."""
    return "\n\n".join(_format(table) for table in tables if table.rows)


def _format(table: Table) -> str:
    from rich.cells import cell_len

    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [table.title]
    for row in rows:
        cells = []
        for i, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if i in table.text_columns else padding + cell)
        lines.append("  ".join(cells).rstrip())
    return "\n".join([*lines, table.note] if table.note else lines)
