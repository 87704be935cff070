"""A sentence and its tags on one line (ERNIE, Paddle, LAC), or on the same line of two files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from typing import NamedTuple

from ...textio.tables import find_delimiter, split_cells
from ...types import Mention, Record
from ..report import Finding
from ..source import SourceFile, quote
from ..tags import Sentence, count_fits, is_spaced, pair_up, parse_tag, read_tagged
from .columns import is_headed
from .slashes import NAME_TAGS

_LAC_POS = re.compile("[a-z]{1,2}")


def split_tags(cell: str) -> list[str]:
    return re.findall(r"[^\s\x02]+", cell)


class Columns(NamedTuple):
    delimiter: str = "\t"
    text: int = 0
    tags: int = 1
    spaced: bool = False


def find_columns(lines: list[str]) -> Columns | None:
    """Find the last column with a sequence of tags in many lines, and the text that fits it."""
    lines = lines[:200]
    delimiter = find_delimiter(lines, lambda cells: any(map(_is_sequence, cells)))
    table = [cells for line in lines if len(cells := split_cells(line, delimiter)) > 1]
    for i in reversed(range(min(max(map(len, table), default=0), 20))):
        rows = [cells for cells in table if len(cells) > i and _is_sequence(cells[i])]
        if 3 * len(rows) >= len(lines):
            others = (j for j in range(min(map(len, rows))) if j != i)
            text = max(others, key=partial(_rank_text, rows, i))
            return Columns(delimiter, text, i, is_spaced(_pair(rows, text, i)))
    return None


def is_lac(lines: list[str], columns: Columns) -> bool:
    """LAC gives every word a suffix tag: a part of speech in small letters, or a name's label."""
    table = (split_cells(line, columns.delimiter) for line in lines)
    cells = (row[columns.tags] for row in table if len(row) > columns.tags)
    tags = {tag for cell in cells for tag in split_tags(cell) if parse_tag(tag)}
    has_pos = any(_LAC_POS.fullmatch(tag[:-2]) for tag in tags)
    return has_pos and all(tag.endswith(("-B", "-I")) for tag in tags)


def read(source: SourceFile, format: str = "rows") -> Iterator[Record]:
    columns = find_columns(source.head) or Columns()
    return read_tagged(source, _read_sentences(source, columns), format)


def read_lac(source: SourceFile) -> Iterator[Record]:
    for record in read(source, "lac (names kept, parts of speech left out)"):
        labelled = (Mention(s, e, NAME_TAGS.get(label, label)) for s, e, label in record.mentions)
        yield record._replace(mentions=[m for m in labelled if not _LAC_POS.fullmatch(m.label)])


def _is_sequence(cell: str) -> bool:
    tags = split_tags(cell)
    return len(tags) > 1 and 3 * sum(parse_tag(tag) is not None for tag in tags) >= 2 * len(tags)


def _pair(rows: list[list[str]], text: int, tags: int) -> list[tuple[str, list[str]]]:
    return [(row[text], split_tags(row[tags])) for row in rows]


def _rank_text(rows: list[list[str]], tags: int, i: int) -> tuple[int, ...]:
    """Prefer a column with a unit for each tag, then one that is Chinese, then the first."""
    fits = max(count_fits(_pair(rows, i, tags), spaced=spaced) for spaced in (True, False))
    return 2 * fits > len(rows), not all(row[i].isascii() for row in rows), -i


def _find_header(source: SourceFile, columns: Columns) -> int:
    """Return the number of the header's line, or 0. Lines above it are a title."""
    for number, line in islice(source.filled_lines(), 10):
        cells = split_cells(line, columns.delimiter)
        if is_headed(cells, columns.tags):
            return number
        if any(map(_is_sequence, cells)):
            break
    return 0


def _read_sentences(source: SourceFile, columns: Columns) -> Iterator[Sentence]:
    header = _find_header(source, columns)
    for number, line in source.filled_lines():
        cells = split_cells(line, columns.delimiter)
        cells += [""] * (max(columns.text, columns.tags) + 1 - len(cells))
        text, tags = cells[columns.text], split_tags(cells[columns.tags])
        if not "".join(cells).strip() or is_headed(cells, columns.tags):
            continue
        if number < header:
            source.note(Finding.SKIPPED_LINE, number, quote(line))
        elif text and tags:
            yield pair_up(source, number, text, tags, spaced=columns.spaced)
        else:
            raise source.error(
                number, f"{quote(line)} lacks its text or its tags. Give both, with a tab between."
            )


def holds_only_tags(lines: list[str]) -> bool:
    """A column file has a unit first on each line, and a list of the labels has one tag a line."""
    rows = [[parse_tag(tag) is not None for tag in split_tags(line)] for line in lines[:200]]
    hits = sum(bool(row) and row[0] and 4 * sum(row) >= 3 * len(row) for row in rows)
    return 3 * hits > 2 * len(rows) and any(len(row) > 1 for row in rows)


def read_parallel(source: SourceFile) -> Iterator[Record]:
    if source.partner is None:
        raise source.error(
            None,
            "parallel files come in pairs, and this has no partner. Put the two side by side, "
            "with names such as sentences.txt and tags.txt.",
        )
    texts = replace(source, path=source.partner)
    return read_tagged(source, _read_both(texts, source), "parallel")


def _read_both(texts: SourceFile, tags: SourceFile) -> Iterator[Sentence]:
    spaced = is_spaced(list(zip(texts.head[:200], map(split_tags, tags.head), strict=False)))
    pairs = zip_longest(texts.filled_lines(), tags.filled_lines(), fillvalue=(0, ""))
    for (text_number, text), (number, line) in pairs:
        if not line:
            raise texts.error(text_number, f"{tags.path} has no line of tags left. Add one.")
        if not text:
            raise tags.error(number, f"{texts.path} has no sentence left. Add one.")
        yield pair_up(tags, number, text, split_tags(line), spaced=spaced)
