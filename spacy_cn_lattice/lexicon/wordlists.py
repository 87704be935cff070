"""Word lists: plain lists, the dictionaries of jieba, HanLP and THUOCL, and tables."""

import re
import warnings
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from ..errors import InputError
from ..textio.lines import BOM
from ..textio.tables import (
    find_delimiter,
    is_mostly,
    normalize_heading,
    read_line_blocks,
    split_rows,
)
from ..textio.workbooks import is_workbook

_HEADINGS = {
    heading: role
    for role, headings in {
        "word": "word words name names term entity text 词 词语 词条 词汇 名称 名字 实体 实体名称",
        "label": "label labels type category class entitytype 标签 类别 类型 分类 实体类型",
        "count": "count freq frequency df 词频 频次 频率 次数",
        "tag": "tag pos 词性",
        "aliases": "alias aliases 别名 别称 简称",
        "id": "id kbid entityid 编号 实体id",
    }.items()
    for heading in headings.split()
}
_POS = r"(?:eng|n[rst][a-z]{0,2}|[a-z][a-z]?)"
# Plain, with thousands marked, or as a spreadsheet shortens it.
_COUNT = re.compile(r"(\d{1,3}(?:[,.\s]\d{3})+)|\d{1,18}(?:\.0+)?|\d(?:\.\d+)?[eE]\+?\d\d?")
_JIEBA_ROW = re.compile(rf"(.*?\S)(?:\s+(\d{{1,18}})(?:\s+([a-z]+|[A-Z_]+))?|\s+({_POS}))?")
# HanLP's has tags that each come before a count. jieba lets a Chinese word have any tag.
_HANLP_ROW = re.compile(r"(.*?[^\0-\x7f]\S*|\S+(?= n))((?:\s+[a-z]+\s+\d{1,18})+)")
_OWN_TAG = re.compile(r"(\S*[^\0-\x7f])\s+([a-z]+)")
_SPACED_LABEL = re.compile(r"(.*\S)\s+([A-Z][A-Z_.]+)")
_HAN_WORD = re.compile("[\u3400-\u9fff]+")
_SYLLABLE = "(?:[zcs]h|[b-df-hj-np-tw-z])?[aeiouvü]{1,3}(?:ng?|r)?[1-5]?"
_PINYIN = re.compile(rf"(?<![^\s,;\"])'?{_SYLLABLE}(?:[' \xa0]{_SYLLABLE}){{0,99}}(?![^\s,;\"])")
_VOWEL_TAG = re.compile("[aeiouv]+n?")  # such as jieba's a and vn, which are syllables too
_RIME_HEADER = re.compile(r"(#.*\n|\n)*---\n(?=(.*\n)*?name:)(.*\n)*?\.\.\.\n")
_PLAIN_ROLES = {"word", "count", "tag", "label"}
_COMMENTS = ("# ", "sep=", "```")
_DETAIL = re.compile(r"([^\s=]+)=(.+)")
_BREAK, _BETWEEN_ALIASES = re.compile("[\n\r\v]"), re.compile("[|、，,;；\n\r\v]")
_N_EXPAND_COLUMNS, _MAX_HEADER_ROWS, _SHOWN = 5, 5, 10


class Entry(NamedTuple):
    """A word, with its frequency, part of speech and entity label where the list gives them."""

    word: str
    count: int | None = None  # type: ignore[assignment]  # Hides tuple.count.
    tag: str | None = None
    label: str | None = None
    aliases: tuple[str, ...] = ()
    details: tuple[tuple[str, str], ...] = ()  # the other `field=value` cells that `expand` writes
    kb_id: str = ""


class DamagedRow(NamedTuple):
    line: int
    text: str
    cause: str


@dataclass
class WordList:
    path: Path
    entries: list[Entry] = field(default_factory=list)
    damaged: list[DamagedRow] = field(default_factory=list)

    def report(self) -> str:
        """Count and show the damaged rows. The result is empty if there are none."""
        if not self.damaged:
            return ""
        total = len(self.damaged)
        lines = [f"{self.path}: {total:,} damaged row{'s' * (total > 1)}"]
        lines += [f"  line {n}: {text[:60]!r}: {cause}" for n, text, cause in self.damaged[:_SHOWN]]
        if total > _SHOWN:
            lines.append(f"  and {total - _SHOWN:,} more")
        return "\n".join(lines)


def read_word_list(path: str | Path, *, encoding: str = "utf-8") -> WordList:
    """Read one word a line, in file order. A damaged row keeps whatever can be trusted in it."""
    result = WordList(Path(path))
    lines = _drop_pinyin(_read_lines(result.path, encoding))
    if delimiter := _find_delimiter(result.path, list(lines.values())):
        _read_table(lines, delimiter, result)
    else:
        _read_spaced(lines, result)
    return result


def read_entries(path: str | Path, *, encoding: str = "utf-8") -> list[Entry]:
    """Read a word list, with a warning if rows are damaged."""
    word_list = read_word_list(path, encoding=encoding)
    if word_list.damaged:
        warnings.warn(word_list.report(), stacklevel=2)
    return word_list.entries


def _read_lines(path: Path, encoding: str) -> dict[int, str]:
    """Return the lines that are neither blank nor comments, by number."""
    if not path.is_file():
        raise InputError(f"The word list {path} is not a file. Check the path.")
    lines = [line.replace(BOM, "") for block in read_line_blocks(path, encoding) for line in block]
    if any("\0" in line for line in lines):
        raise InputError(f"{path} holds NUL bytes, as UTF-16 does. Save the list as UTF-8 text.")
    if yaml := _RIME_HEADER.match("\n".join([*lines[:200], ""])):
        lines[: yaml[0].count("\n")] = [""] * yaml[0].count("\n")
    return {n: s for n, s in enumerate(lines, 1) if s.strip() and not s.startswith(_COMMENTS)}


def _drop_pinyin(lines: dict[int, str]) -> dict[int, str]:
    """An input method's list has a syllable for each character. Under a header they do no harm."""

    def is_spelt(line: str) -> bool:
        word, pinyin = _HAN_WORD.search(line), _PINYIN.search(line)
        if not (word and pinyin) or _VOWEL_TAG.fullmatch(pinyin[0]):
            return False
        return len(word[0]) == len(pinyin[0].replace("'", " ").split())

    sample = list(lines.values())[:: 1 + len(lines) // 200]
    has_header = sample and "word" in _name_columns(re.split('[\t,;"]', sample[0]))
    if has_header or not is_mostly(map(is_spelt, sample)):
        return lines
    return {n: _PINYIN.sub("", s, 1) if _HAN_WORD.search(s) else s for n, s in lines.items()}


def _find_delimiter(path: Path, lines: list[str]) -> str | None:
    """A name may hold a comma, so commas divide only a .csv file or one that is full of them."""
    delimiter = find_delimiter([line.strip() for line in lines], shape=bool)
    is_full = is_mostly(delimiter in line for line in lines)
    has_tabs = any("\t" in line.strip() for line in lines)
    if is_workbook(path) or (has_tabs and not is_full and path.suffix.lower() != ".csv"):
        return "\t"
    if is_full or has_tabs:
        return delimiter
    if is_mostly(re.fullmatch("[^，]+，[ -~]+", line) for line in lines):
        return "，"
    return {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower())


def _read_spaced(lines: dict[int, str], result: WordList) -> None:
    """Read `word [count] [tag]` or `word LABEL`, where the word itself may hold spaces."""
    rows = [line.strip() for line in lines.values()]
    if rows and rows[0].isascii() and _HEADINGS.get(rows[0].lower()) == "word":
        del rows[0]
    entries = [_parse_jieba(row) for row in rows]
    has_fields = is_mostly(entry.count is not None or entry.tag for entry in entries)
    has_labels = is_mostly(map(_SPACED_LABEL.fullmatch, rows))
    for row, entry in zip(rows, entries, strict=True):
        if has_labels and not entry.tag and (match := _SPACED_LABEL.fullmatch(row)):
            entry = Entry(match[1], label=match[2])
        elif not has_fields and entry.word[-1].isascii() and None in (entry.count, entry.tag):
            entry = Entry(row)  # In a plain list, the 15 of "iPhone 15" is no count.
        elif not has_fields and entry.tag and not re.fullmatch(_POS, entry.tag):
            entry = Entry(row)  # Nor is the pro of "华为 pro" a tag.
        result.entries.append(entry)


def _parse_jieba(row: str) -> Entry:
    if match := _HANLP_ROW.fullmatch(row):
        fields = match[2].split()
        return Entry(match[1], sum(map(int, fields[1::2])), fields[0])
    if match := _OWN_TAG.fullmatch(row):
        return Entry(match[1], None, match[2])
    match = _JIEBA_ROW.fullmatch(row)
    if not match:
        return Entry(row)
    return Entry(match[1], int(match[2]) if match[2] else None, match[3] or match[4])


def _read_table(lines: dict[int, str], delimiter: str, result: WordList) -> None:
    rows = {}
    for n, text, cells, damage in split_rows(lines.items(), delimiter, max_lines=100):
        lines[n], cells = text, [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if damage or (delimiter != "\t" and any("\t" in cell for cell in cells)):
            result.damaged.append(DamagedRow(n, text, f"{damage or 'it has a tab'}; left out"))
        elif cells:
            rows[n] = cells.copy()  # A copy has no room to spare.
    top = {n: len(rows[n]) for n in islice(rows, _MAX_HEADER_ROWS)}
    named = _take_header(rows)
    columns = named if "word" in named else _infer_columns(list(rows.values()), named) | named
    width = median_low([len(cells) for cells in rows.values()] or [0])
    width = max(width, max(columns.values()) + 1, *(top[n] for n in top if n not in rows))
    parsed = {n: _make_entry(cells, columns) for n, cells in rows.items()}
    labels = {entry.label for n, (entry, _) in parsed.items() if entry and len(rows[n]) <= width}
    first = next(iter(rows), 0)
    for n, (entry, cause) in parsed.items():
        cells = rows[n]
        if len(columns) > 1 and _name_columns(cells) == (named or columns):
            continue  # Joining files repeats their header.
        if n == first and len(cells) == 1 and width > 1 and n + 1 not in rows and len(rows) > 1:
            entry, cause = None, "this looks like a title; left out"
        elif len(cells) == 1 and "count" in columns:
            entry = _parse_jieba(cells[0])
        elif len(cells) > width and delimiter != "\t" and entry and entry.label not in labels:
            entry, cause = None, f"too many columns (quote a name with {delimiter!r}); left out"
        if entry:
            result.entries.append(entry)
        if cause:
            result.damaged.append(DamagedRow(n, lines[n], cause))
    result.damaged.sort()


def _name_columns(cells: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for i, cell in enumerate(cells):
        if role := _HEADINGS.get(normalize_heading(cell)):
            # Aliases may fill several columns. A plain `id` beside a `kb_id` numbers the rows.
            columns.setdefault(f"aliases {i}" if role == "aliases" else role, i)
            if role == "id" and normalize_heading(cell) not in ("id", "编号"):
                columns["id"] = i
    if "label" not in columns and "tag" in columns and cells[columns["tag"]].lower() == "tag":
        columns["label" if "count" not in columns else "tag"] = columns.pop("tag")
    if columns.keys() == {"id"}:
        return {}  # Alone, it is likelier a label, as in "身份证,ID".
    # Beside an id, the one other heading is that of the words, even if they are numbers.
    others = [i for i, cell in enumerate(cells) if cell and i not in columns.values()]
    return {"word": others[0]} | columns if "id" in columns and len(others) == 1 else columns


def _take_header(rows: dict[int, list[str]]) -> dict[str, int]:
    """Remove the header and any title above it. Return the columns that it names."""
    numbers = list(islice(rows, _MAX_HEADER_ROWS))
    for i, n in enumerate(numbers):
        columns = _name_columns(rows[n])
        filled = sum(map(bool, rows[n]))
        # One heading is not always enough: in "林知远,name" it is a label.
        if len(columns) > 1 or (columns and ("word" in columns) == (filled == 1)):
            for above in numbers[: i + 1]:
                del rows[above]
            return columns
        if filled > 2 or (filled == 2 and not rows[n][0].endswith((":", "："))):
            break
    return {}


def _infer_columns(rows: list[list[str]], named: dict[str, int]) -> dict[str, int]:
    """Of the others, the word is first, after any row number; then a count and tag, or a label."""
    width = max(map(len, rows), default=0)
    filled = [[row[i] for row in rows if i < len(row) and row[i]] for i in range(width)]
    used = [i for i in range(width) if filled[i]]
    used = [i for i in used if i not in named.values()] or used
    numeric = {i for i in used if is_mostly(map(_COUNT.fullmatch, filled[i]))}
    word = next((i for i in used if i not in numeric), 0)
    columns = {"word": word}
    rest = [i for i in used if i > word]
    if rest and rest[0] not in numeric and _are_labels(filled[word], len({*filled[rest[0]]})):
        return {"label": word, "word": rest[0]}
    if word and not filled[word - 1] and _are_labels(filled[word], len(filled[word])):
        return {"word": word - 1, "label": word}  # The names were deleted.
    if rest and rest[0] in numeric:
        columns["count"] = rest.pop(0)
    if rest and not is_mostly(re.fullmatch(r"[\d.eE+-]+", cell) for cell in filled[rest[0]]):
        is_pos = "count" in columns and is_mostly(re.fullmatch(_POS, c) for c in filled[rest[0]])
        columns["tag" if is_pos else "label"] = rest[0]
    return columns


def _are_labels(cells: list[str], n_names: int) -> bool:
    """Labels repeat more than names do."""
    is_capitals = all(re.fullmatch("[A-Z][A-Z_.]+", cell) for cell in cells)
    return is_capitals and len(set(cells)) < n_names


def _make_entry(cells: list[str], columns: dict[str, int]) -> tuple[Entry | None, str]:
    """Return a row's entry, and the cause if the row is damaged."""
    values = {role: cells[i] for role, i in columns.items() if i < len(cells) and cells[i]}
    if "word" not in values:
        return None, "there is no word; left out"
    if _BREAK.search(values["word"] + values.get("label", "")):
        return None, "the word or its label holds a line break; left out"
    entry = Entry(values["word"], None, values.get("tag"), values.get("label"))
    if not values.keys() <= _PLAIN_ROLES or "=" in "".join(cells):
        entry = _add_details(entry, cells, values)
    if entry.label and entry.label.isdecimal():
        return entry._replace(label=None), "the label is a number; the word is kept without it"
    if "count" not in values:
        return entry, ""
    if match := _COUNT.fullmatch(values["count"]):
        digits = re.sub(r"\D", "", match[1]) if match[1] else match[0]
        return entry._replace(count=int(Decimal(digits))), ""
    return entry, "the count is not a whole number; the word is kept without it"


def _add_details(entry: Entry, cells: list[str], values: dict[str, str]) -> Entry:
    """Add the aliases and the id, from their columns or from the cells that `expand` writes."""
    details = {
        match[1]: match[2]
        for i, cell in enumerate(cells)
        if (match := _DETAIL.fullmatch(cell)) and (i >= _N_EXPAND_COLUMNS or match[1] == "aliases")
    }
    kb_id = values.get("id", details.pop("id", ""))
    listed = "|".join(value for role, value in values.items() if role.startswith("aliases"))
    names = map(str.strip, _BETWEEN_ALIASES.split(details.pop("aliases", listed)))
    aliases = tuple(filter(None, names))
    return entry._replace(aliases=aliases, details=tuple(details.items()), kb_id=kb_id)
