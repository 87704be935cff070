"""Lists of labelled names, as a person corrects them in an editor or a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from ..lexicon.wordlists import Entry, read_word_list
from ..textio.lines import printable
from .units import normalize_words

# A spreadsheet would take a cell that starts with one of these for a formula.
_FORMULA = "(?=[=+@-])"


def format_rows(rows: Iterable[Sequence[str]]) -> str:
    table = io.StringIO()
    writer = csv.writer(table, delimiter="\t", lineterminator="\n")
    writer.writerows([re.sub(f"^{_FORMULA}", "'", printable(cell)) for cell in row] for row in rows)
    return table.getvalue()


def read_names(path: Path) -> dict[str, Entry]:
    """Return each name and alias, with its label, under its normalised form.

    A row that could not be read would pass for one that was deleted, so it is an error.
    """
    listed = read_word_list(path)
    if listed.damaged:
        raise InputError(f"{listed.report()}\nMend or delete each such row, and run this again.")
    entries = [
        Entry(re.sub(f"^'{_FORMULA}", "", word), label=entry.label)
        for entry in listed.entries
        for word in (entry.word, *entry.aliases)
    ]
    names: dict[str, Entry] = {}
    for key, entry in zip(normalize_words([e.word for e in entries]), entries, strict=True):
        if (label := names.setdefault(key, entry).label) != entry.label:
            raise InputError(
                f"{path} lists {entry.word} twice, with {label or 'no label'} and with "
                f"{entry.label or 'no label'}. Keep one of those rows."
            )
    return names
