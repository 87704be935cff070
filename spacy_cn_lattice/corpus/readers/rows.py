"""A sentence and its tags on each line: ERNIE, Paddle and LAC."""

import re
from collections.abc import Iterator

from ...examples import Mention
from ..layout import is_header
from ..records import Record
from ..report import Finding
from ..source import Source, quote
from ..table import DELIMITERS, split_cells
from ..tagged import Sentence, pair_up, read_tagged
from ..tags import parse_tag
from .people_daily import NAME_TAGS

_LAC_POS = re.compile("[a-z]{1,2}")


def split_tags(cell: str) -> list[str]:
    return re.findall(r"[^\s\x02]+", cell)


def find_tags(lines: list[str]) -> tuple[str, int] | None:
    """Return the delimiter and the column that holds a sequence of tags in many of the lines."""
    lines = lines[:200]
    for delimiter in DELIMITERS:
        table = [cells for line in lines if len(cells := split_cells(line, delimiter)) > 1]
        for i in reversed(range(1, min(max(map(len, table), default=0), 10))):
            found = sum(_is_sequence(cells[i]) for cells in table if len(cells) > i)
            if 3 * found >= len(lines):
                return delimiter, i
    return None


def is_lac(lines: list[str]) -> bool:
    """LAC gives every word a suffix tag: a part of speech in small letters, or a name's label."""
    delimiter, column = find_tags(lines) or ("\t", 1)
    cells = (split_cells(line, delimiter)[column : column + 1] for line in lines)
    tags = {tag for cell in cells for tag in split_tags("".join(cell)) if parse_tag(tag)}
    return all(tag[-2:] in ("-B", "-I") for tag in tags) and any(
        _LAC_POS.fullmatch(tag[:-2]) for tag in tags
    )


def read(source: Source, format: str = "rows") -> Iterator[Record]:
    delimiter, column = find_tags(source.head) or ("\t", 1)
    start = _find_start(source, delimiter, column)
    return read_tagged(source, lambda: _read_sentences(source, delimiter, column, start), format)


def read_lac(source: Source) -> Iterator[Record]:
    for record in read(source, "lac (names kept, parts of speech left out)"):
        labelled = (Mention(s, e, NAME_TAGS.get(label, label)) for s, e, label in record.mentions)
        yield record._replace(mentions=[m for m in labelled if not _LAC_POS.fullmatch(m.label)])


def _is_sequence(cell: str) -> bool:
    tags = split_tags(cell)
    return len(tags) > 1 and 3 * sum(parse_tag(tag) is not None for tag in tags) >= 2 * len(tags)


def _find_start(source: Source, delimiter: str, column: int) -> int:
    """Return the number of the header's line, or 0. Lines above it are a title."""
    titles: list[tuple[int, str]] = []
    for number, line in source.filled_lines():
        cells = split_cells(line, delimiter)
        if is_header(cells[column : column + 1]):
            for title_number, title in titles:
                source.note(Finding.SKIPPED_LINE, title_number, quote(title))
            return number
        if len(titles) > 5 or any(map(_is_sequence, cells)):
            break
        titles.append((number, line))
    return 0


def _read_sentences(source: Source, delimiter: str, column: int, start: int) -> Iterator[Sentence]:
    for number, line in source.filled_lines():
        cells = split_cells(line, delimiter)
        if number <= start or not "".join(cells).strip() or is_header(cells[column : column + 1]):
            continue
        tags = split_tags(cells[column]) if len(cells) > column else []
        if not tags:
            raise source.error(number, f"{quote(line)} has no tags. Add a tab, then its tags.")
        yield pair_up(source, number, cells[column - 1], tags)
