"""Raw texts with their other fields, from lines of text, JSON or a table."""

import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from .batches import batch_by_size
from .files import STREAM, list_inputs, name_input
from .jsonlines import JSON_SUFFIXES, JsonObject, parse_value, quote_json, split_values
from .lines import (
    BOM,
    SURROGATE,
    TOO_LONG,
    check_encoding,
    explain_undecodable,
    read_blocks,
    replace_surrogates,
    split_lines,
)
from .tables import Row, find_delimiter, find_header, split_rows
from .workbooks import NO_VALUE, UNCALCULATED, is_workbook, read_workbook

# A fraction of a second's tagging: enough to hide the cost of sending it to a worker.
CHUNK_BYTES = 128 * 1024
MAX_LINE_CHARS = 50_000_000
# For each input: the bad records that are reported, and how many it takes to judge it early.
_MAX_REPORTS, _ENOUGH_BAD_RECORDS = 100, 100_000

Block = tuple[str, int, bool]  # as `read_blocks` yields it

_LINE_END = re.compile(r"\r\n?")
_FIRST_CHARS = re.compile(r"[^\s\ufeff][^\r\n]{0,200}")
_JSON_START = re.compile(r'\[?\s*\{\s*"|[\[{]\s*$')
_JSON_LINE = re.compile(r'[\r\n][ \t]*\{ *"')
# An array, or indented JSON.
_WHOLE_JSON_START = re.compile(r'\[\s*[{"\]]|[\[{]\s*$')
# A byte that did not decode, or the NUL that fills UTF-16 and binary files.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


Texts = str | Path | Iterable[str]


class Format(StrEnum):
    AUTO = "auto"
    TEXT = "text"
    JSONL = "jsonl"
    TABLE = "table"


class BadRecord(dict):
    """Keeps a bad line's place, so that output line n always answers input line n."""

    advice = ""


class MostlyBadError(InputError):
    """The cause is likely the whole input's, such as its encoding."""


class Portion(NamedTuple):
    records: list[JsonObject]
    n_filled: int  # those that are not blank lines
    n_bytes: int
    is_last: bool
    is_whole: bool = False  # its one record is a whole file of plain text


class Reader(NamedTuple):
    encoding: str = "utf-8"
    format: Format = Format.AUTO
    text_field: str = "text"
    strict: bool = False
    whole: bool = False  # a file of plain text is one text, with its line ends as they are
    is_private: bool = False  # neither a message nor a bad record may quote the input

    def read(self, path: Path) -> Iterator[Portion]:
        """Yield at least one batch. Warn of bad records, or refuse the input if most are bad."""
        name, n_good, n_bad = name_input(path), 0, 0
        held: list[str] = []  # reports wait while it may be the whole input that is wrong
        try:
            for batch in self._parse(path):
                bad = [record for record in batch.records if isinstance(record, BadRecord)]
                room = max(_MAX_REPORTS - n_bad, 0)
                held += [f"{name}, {record['error']}{record.advice}" for record in bad[:room]]
                n_good, n_bad = n_good + batch.n_filled - len(bad), n_bad + len(bad)
                if bad and self.strict:
                    raise InputError(held[0])
                if n_bad <= n_good:
                    while held:
                        warnings.warn(f"Bad record: {held.pop(0)}", stacklevel=2)
                elif batch.is_last or n_bad >= max(_ENOUGH_BAD_RECORDS, 10 * n_good):
                    verdict = f"Gave up on {name}: most of its records are bad."
                    raise MostlyBadError("\n".join([*held[:1], verdict]))
                yield batch
        except OSError as error:
            raise InputError(f"{name}: {error.strerror or error}.") from None
        except UnicodeError:
            raise InputError(f"{name}: {explain_undecodable(self.encoding)}") from None
        if n_bad > _MAX_REPORTS:
            warnings.warn(f"{name} has more bad records, {n_bad:,} in all.", stacklevel=2)

    def _parse(self, path: Path) -> Iterator[Portion]:
        if is_workbook(path):
            yield from self._pack(self._parse_table(path, read_workbook(path)))
            return
        suffix = path.suffix.lower() if self.format == Format.AUTO else ""
        is_file = path != STREAM
        with open(path if is_file else sys.stdin.fileno(), "rb", closefd=is_file) as stream:
            is_table = self.format == Format.TABLE or suffix in (".csv", ".tsv")
            name, translate = name_input(path), not (is_table or self.whole)
            blocks = read_blocks(
                stream, name, self.encoding, CHUNK_BYTES, MAX_LINE_CHARS, translate=translate
            )
            if is_table:
                lines = (
                    line for text, _, _ in blocks for line in split_lines(text, keep_ends=True)
                )
                yield from self._pack(self._parse_table(path, lines))
                return
            is_json = self.format == Format.JSONL or suffix in JSON_SUFFIXES
            parse = self._parse_whole if self.whole else self._parse_blocks
            yield from parse(name, blocks, is_json)

    def _starts_json(self, first_chars: str) -> bool:
        return self.format == Format.AUTO and bool(_JSON_START.match(first_chars))

    def _parse_whole(self, name: str, blocks: Iterator[Block], is_json: bool) -> Iterator[Portion]:
        """JSON's records are whole texts already, so they still come as a stream."""
        head = []
        for block in blocks:
            head.append(block)
            if first := _FIRST_CHARS.search(block[0]):
                is_json |= self._starts_json(first[0])
                break
        if is_json:
            rest = ((_LINE_END.sub("\n", text), n, last) for text, n, last in chain(head, blocks))
            yield from self._parse_blocks(name, rest, is_json)
            return
        parts, n_chars, n_bytes = [], 0, 0
        for text, size, _ in chain(head, blocks):
            parts.append(text)
            n_chars, n_bytes = n_chars + len(text), n_bytes + size
            if n_chars > MAX_LINE_CHARS or TOO_LONG in text:
                limit = f"over {MAX_LINE_CHARS:,} characters, the limit for one text"
                raise InputError(f"{name} has {limit}. Split the file.")
            if _NOT_TEXT.search(text):
                self._check_text(name, _LINE_END.sub("\n", "".join(parts)), 1)
        whole = "".join(parts).lstrip(BOM)
        # Taken for text, records would keep their other fields, and any name in \u escapes.
        if self.is_private and self.format == Format.AUTO and _JSON_LINE.search(whole):
            raise InputError(
                f"{name} starts as text, but has lines of JSON. Say which it is, with "
                '`format="jsonl"` or `format="text"`.'
            )
        yield Portion([{self.text_field: whole}], 1, n_bytes, True, True)

    def _parse_blocks(self, name: str, blocks: Iterator[Block], is_json: bool) -> Iterator[Portion]:
        number, is_begun = 1, False
        for text, n_bytes, is_last in blocks:
            if not is_begun and (first := _FIRST_CHARS.search(text)):
                is_begun = True
                is_json |= self._starts_json(first[0])
                if is_json and _WHOLE_JSON_START.match(first[0]):
                    whole = "".join([text, *(text for text, _, _ in blocks)]).lstrip(BOM)
                    yield from self._pack(self._parse_array(name, whole, number))
                    return
            lines = split_lines(text)
            if is_json or BOM in text or _NOT_TEXT.search(text):
                parse = partial(self._parse_line, is_json)
                records = [self._admit(n, s, parse, s) for n, s in enumerate(lines, number)]
            else:
                records = [{self.text_field: line} for line in lines]
            yield Portion(records, sum(bool(line.strip()) for line in lines), n_bytes, is_last)
            number += len(lines)

    def _parse_line(self, is_json: bool, line: str) -> Any:
        line = line.lstrip(BOM)  # On any line, since files with a BOM get joined by `cat`.
        _check_bytes(_NOT_TEXT.search(line))
        try:
            return parse_value(line) if is_json and line.strip() else {self.text_field: line}
        except InputError as error:
            advice = ' Or read them as text with `format="text"`.'
            raise InputError(f"{error}. Put one JSON object on each line.", advice) from None

    def _check_text(self, name: str, text: str, number: int) -> None:
        """A flaw in an array, or in a whole text, spoils all of it."""
        if bad := _NOT_TEXT.search(text):
            before = text[: bad.end()].split("\n")
            try:
                self._parse_line(False, before[-1])
            except InputError as error:
                place = f"{name}, line {number + len(before) - 1}"
                raise InputError(f"{place}: {''.join(error.args)}") from None

    def _parse_array(self, name: str, text: str, number: int) -> Iterator[tuple[JsonObject, str]]:
        self._check_text(name, text, number)
        for line, value, source in split_values(text, number, name, keeps_numbers=True):
            item = {self.text_field: value} if isinstance(value, str) else value
            yield self._admit(line, source, lambda item: item, item), source

    def _parse_table(self, path: Path, source: Iterable[str]) -> Iterator[tuple[JsonObject, str]]:
        field, lines = self.text_field, enumerate((line.lstrip(BOM) for line in source), 1)
        head = list(islice(lines, 200))
        texts = [line.rstrip("\r\n") for _, line in head]

        def is_header(cells: list[str]) -> bool:
            return field.lower() in (cell.strip().lower() for cell in cells)

        if is_workbook(path) or path.suffix.lower() == ".tsv":
            delimiter = "\t" if is_workbook(path) else find_delimiter(texts[:1], is_header, "\t")
        else:
            delimiter = "," if texts and texts[0].strip('" ') == field else find_delimiter(texts)
        top = [row.cells for row in split_rows(head, delimiter)]
        rows: Iterable[Row] = split_rows(chain(head, lines), delimiter)
        first = next((cells for cells in top if "".join(cells).strip()), [])
        if (at := find_header(top, is_header)) is not None:
            names, rows = _name_columns(path, top[at], field), islice(rows, at + 1, None)
        elif not is_workbook(path) and any(SURROGATE.search("".join(cells)) for cells in top[:10]):
            raise UnicodeError
        elif first and (len(first) > 1 or field != "text"):
            as_text = "" if is_workbook(path) else ' Or tag whole lines with `format="text"`.'
            raise InputError(
                f"{name_input(path)} has no column {quote_json(field)} among {self._quote(first)}. "
                f"Add it. Or name the column to tag with `text_field`.{as_text}"
            )
        else:  # One column with no header is just lines of text.
            names = [field]
            bare = ((number, line.rstrip("\r\n")) for number, line in chain(head, lines))
            rows = rows if is_workbook(path) else (Row(n, s, [s]) for n, s in bare)
        parse = partial(_name_cells, names)
        return ((self._admit(row.line, row.text, parse, row), row.text) for row in rows)

    def _pack(self, parsed: Iterable[tuple[JsonObject, str]]) -> Iterator[Portion]:
        """Batch records that come one by one, each with what it was read from."""
        for batch in batch_by_size(parsed, lambda pair: 3 * len(pair[1]) + 20, CHUNK_BYTES):
            records, sources = zip(*batch, strict=True)
            n_bytes = len("\n".join(sources).encode(self.encoding, "replace"))
            yield Portion(list(records), len(records), n_bytes, False)
        yield Portion([], 0, 0, True)

    def _admit(self, line: int, source: str, parse: Callable[[Any], Any], item: Any) -> JsonObject:
        """An error's second argument is advice for the report, which the output leaves out."""
        field = self.text_field
        try:
            if not isinstance(record := parse(item), dict):
                raise InputError(f"{self._quote(record)} is not a JSON object. Make it one.")
            if field not in record:
                cause = f"no field {quote_json(field)} among {self._quote(list(record))}. Add it."
                raise InputError(cause, " Or name the field to tag with `text_field`.")
            if not isinstance(record[field], str):
                cause = f"field {quote_json(field)} is {self._quote(record[field])}"
                raise InputError(f"{cause}. Make it a string.")
        except InputError as error:
            problem, shown = f"line {line}: {error.args[0]}", replace_surrogates(source)
            shown = "" if self.is_private else shown
            record = BadRecord({field: "", "ents": [], "error": problem, "input": shown})
            record.advice = "".join(error.args[1:])
        return record

    def _quote(self, value: object) -> str:
        return "(not shown)" if self.is_private else quote_json(value)


def read_records(source: str | Path, **options: Any) -> Iterator[tuple[str, JsonObject]]:
    """Yield each text of a file, a folder or `-` that is not blank, and its other fields.

    The options are a Reader's. Bad records are left out, with a warning.
    """
    reader, paths, is_empty = Reader(**options), list_inputs(Path(source)), True
    check_encoding(reader.encoding)
    for path in paths:
        try:
            for record in (record for batch in reader.read(path) for record in batch.records):
                text = record.pop(reader.text_field)
                if text.strip() and not isinstance(record, BadRecord):
                    is_empty = False
                    yield replace_surrogates(text), record
        except MostlyBadError as error:
            if len(paths) == 1:
                raise
            warnings.warn(str(error), stacklevel=2)
    if is_empty:
        raise InputError(f"{source} holds no text. Give a file with a text on each line.")


def read_texts(source: Texts, **options: Any) -> Iterator[str]:
    """Yield the texts alone, and stop at a bad line. Strings in memory pass through."""
    if isinstance(source, str | Path):
        source = (text for text, _ in read_records(source, strict=True, **options))
    for number, text in enumerate(source, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is a {type(text).__name__}. Give strings, or a path.")
        yield text


def _name_columns(path: Path, header: list[str], text_field: str) -> list[str]:
    if text_field not in (names := [cell.strip() for cell in header]):
        names = [text_field if name.lower() == text_field.lower() else name for name in names]
    if names.count(text_field) > 1:
        raise InputError(f"{name_input(path)} has two columns named {text_field!r}. Rename one.")
    return [n if n and names.index(n) == i else f"{n}({i + 1})" for i, n in enumerate(names)]


def _name_cells(names: list[str], row: Row) -> JsonObject:
    cells = row.cells + [""] * (len(names) - len(row.cells))
    _check_bytes(SURROGATE.search(row.text))
    if row.damage:
        raise InputError(f"{row.damage}. Repair the row.")
    if "".join(cells[len(names) :]).strip():
        counts = f"{len(cells)} cells under {len(names)} headings"
        raise InputError(f"{counts}. Quote any that holds a delimiter.")
    return dict(zip(names, cells, strict=False))


def _check_bytes(bad: re.Match | None) -> None:
    if bad and bad[0] == UNCALCULATED:
        raise InputError(NO_VALUE)
    if bad and bad[0] == TOO_LONG:
        cause = f"it has over {MAX_LINE_CHARS:,} characters, the limit"
        raise InputError(f"{cause}. Put one text on each line.")
    if bad:
        raise InputError(
            f"byte {ord(bad[0]) & 0xFF:#04x} at column {bad.end()} is not text in this encoding. "
            "Repair the line.",
            " Or give the file's `encoding` (gb18030 for GBK, utf-16 for Windows' Unicode).",
        )
