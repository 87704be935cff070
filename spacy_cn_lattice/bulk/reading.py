"""Inputs to chunks of whole lines, and each line to a record with a text."""

import json
import re
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain, count, islice, repeat

from ..errors import InputError
from ..textio.jsonlines import JsonObject, parse_object, quote_json
from ..textio.lines import (
    BOM,
    TOO_LONG,
    check_encoding,
    explain_undecodable,
    read_blocks,
    replace_surrogates,
    split_lines,
)
from ..textio.tables import is_workbook, read_any_lines
from .plan import JSON_SUFFIXES, plan_jobs
from .rows import is_table, pack, read_array, read_table
from .types import Chunk, ChunkPlace, Format, Job

# A fraction of a second's tagging: enough to hide the cost of sending it to a worker.
CHUNK_BYTES = 128 * 1024
MAX_LINE_CHARS = 50_000_000
_MAX_REPORTS, _ENOUGH_BAD_LINES = 10, 100_000

_FIRST_CHARS = re.compile(r"[^\s\ufeff].{0,200}")
_JSON_START = re.compile(r'\[?\s*\{\s*"|[\[{]\s*$')
# An array, or indented JSON.
_WHOLE_JSON_START = re.compile(r'\[\s*[{"\]]|[\[{]\s*$')
# A byte that did not decode, or the NUL that fills UTF-16 and binary files.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def read_chunks(
    jobs: Iterable[Job],
    *,
    encoding: str,
    format: Format,
    text_field: str = "text",
    abandoned: Container[Job] = (),
) -> Iterator[Chunk]:
    """Yield each job's chunks, at least one. A job stops once the caller puts it in `abandoned`.

    A failure travels as a chunk, so the inputs before it, still being tagged, are not lost.
    """
    for job in jobs:
        line, failure = 1, None
        try:
            for chunk in _read_job(job, encoding, format, text_field):
                yield chunk
                line = chunk.place.first_line + chunk.lines.count("\n")
                if job in abandoned:
                    break
        except InputError as error:
            failure = str(error)
        except OSError as error:
            failure = f"{job.name}: {error.strerror or error}."
        except UnicodeError:
            failure = f"{job.name}, line {line} or later: {explain_undecodable(encoding)}"
        if failure:
            yield Chunk(ChunkPlace(job, line, 0, True, failure))


def _read_job(job: Job, encoding: str, format: Format, text_field: str) -> Iterator[Chunk]:
    if job.source and is_workbook(job.source):
        rows = read_table(job, read_any_lines(job.source, encoding), text_field)
        yield from pack(job, rows or ())
        return
    with open(job.source or sys.stdin.fileno(), "rb", closefd=bool(job.source)) as stream:
        blocks = read_blocks(stream, encoding, CHUNK_BYTES, MAX_LINE_CHARS)
        if format == Format.TABLE or (format == Format.AUTO and is_table(job.source)):
            head = list(islice(blocks, 8))
            blocks = chain(head, blocks)
            if read_table(job, _number(head), text_field) is not None:
                yield from pack(job, read_table(job, _number(blocks), text_field) or ())
                return
            format = Format.TEXT
        line, is_json = 1, _format_by_name(job, format)
        is_begun = False
        for lines, n_bytes, is_last in blocks:
            if not is_begun and (first := _FIRST_CHARS.search(lines)):
                is_begun = True
                is_json = bool(_JSON_START.match(first[0])) if is_json is None else is_json
                if is_json and _WHOLE_JSON_START.match(first[0]):
                    text = "".join([lines, *(block for block, _, _ in blocks)]).lstrip(BOM)
                    yield from pack(job, read_array(job, _check(job, text, line), line, text_field))
                    return
            yield Chunk(ChunkPlace(job, line, n_bytes, is_last), lines, bool(is_json))
            line += lines.count("\n")


def _number(blocks: Iterable[tuple[str, int, bool]]) -> Iterator[tuple[int, str]]:
    return enumerate((line for block, _, _ in blocks for line in split_lines(block)), 1)


def _check(job: Job, text: str, line: int) -> str:
    """A flaw in an array spoils all of it."""
    if bad := _NOT_TEXT.search(text):
        start = text.rfind("\n", 0, bad.start()) + 1
        cause = _explain_byte(bad[0], bad.end() - start)
        raise InputError(f"{job.name}, line {line + text.count(chr(10), 0, start)}: {cause}")
    return text


def parse_records(chunk: Chunk, text_field: str) -> Iterator[tuple[JsonObject, str | None]]:
    """Yield each line's record, and its problem if it is bad.

    A bad line gets a record too, so that output line n always answers input line n.
    """
    lines = split_lines(chunk.lines)
    if not (chunk.is_json or BOM in chunk.lines or _NOT_TEXT.search(chunk.lines)):
        yield from (({text_field: line}, None) for line in lines)
        return
    origins = chunk.origins or zip(count(chunk.place.first_line), repeat(""))
    for line, (number, cause) in zip(lines, origins, strict=False):
        if cause:
            line = json.loads(line)
        else:
            try:
                # On any line, since files with a BOM get joined by `cat`.
                yield _parse_record(line.lstrip(BOM), chunk.is_json, text_field), None
                continue
            except InputError as error:
                cause = str(error)
        problem, shown = f"line {number}: {cause}", replace_surrogates(line)
        record = {text_field: "", "ents": [], "error": problem, "input": shown}
        yield record, f"{chunk.place.job.name}, {problem}"


def read_records(
    source: str,
    *,
    encoding: str = "utf-8",
    format: Format = Format.AUTO,
    text_field: str = "text",
    report: Callable[[str], None] | None = None,
) -> Iterator[tuple[str, JsonObject]]:
    """Yield each text of a file, a folder or `-` that is not blank, and its other fields.

    A bad line stops it, unless there is a `report` to tell and most lines are good.
    """
    check_encoding(encoding)
    n_good = n_bad = 0
    problems: list[str] = []
    for chunk in read_chunks(
        plan_jobs(source, None), encoding=encoding, format=format, text_field=text_field
    ):
        if chunk.place.failure:
            raise InputError(chunk.place.failure)
        for record, problem in parse_records(chunk, text_field):
            if problem:
                if not report:
                    raise InputError(problem)
                n_bad += 1
                problems += [problem] * (n_bad <= _MAX_REPORTS)
            elif (text := record.pop(text_field)).strip():
                n_good += 1
                yield replace_surrogates(text), record
        if n_bad > max(10 * n_good, _ENOUGH_BAD_LINES):
            break
    if n_bad > n_good:
        raise InputError(f"{problems[0]}\nGave up on {source}: most of its records are bad.")
    if not n_good:
        raise InputError(f"{source} holds no text. Give a file with a text on each line.")
    if report and n_bad:
        report("\n  ".join([f"Warning: bad records, left out: {n_bad:,}", *problems]))


def read_texts(
    source: str, *, encoding: str = "utf-8", format: Format = Format.AUTO, text_field: str = "text"
) -> Iterator[str]:
    """Yield the texts alone, and stop at a bad line."""
    records = read_records(source, encoding=encoding, format=format, text_field=text_field)
    return (text for text, _ in records)


def _format_by_name(job: Job, format: Format) -> bool | None:
    """Say whether the job is JSON lines, or None if its first line has to tell."""
    if format != Format.AUTO:
        return format == Format.JSONL
    return True if job.source and job.source.suffix.lower() in JSON_SUFFIXES else None


def _explain_byte(char: str, column: int) -> str:
    if char == TOO_LONG:
        return f"it has over {MAX_LINE_CHARS:,} characters, the limit. Put one text on each line."
    return (
        f"byte {ord(char) & 0xFF:#04x} at column {column} is not text in this encoding. Repair "
        "the line. Or give the file's `encoding` (gb18030 for GBK, utf-16 for Windows' Unicode)."
    )


def _parse_record(line: str, is_json: bool, text_field: str) -> JsonObject:
    if bad := _NOT_TEXT.search(line):
        raise InputError(_explain_byte(bad[0], bad.end()))
    if not is_json or not line.strip():
        return {text_field: line}
    try:
        record = parse_object(line)
    except InputError as error:
        other = ' Or read them as text with `format="text"`.'
        raise InputError(f"{error}. Put one JSON object on each line.{other}") from None
    if text_field not in record:
        raise InputError(
            f"no field {quote_json(text_field)} among {quote_json(list(record))}. Add it."
            " Or name the field to tag with `text_field`."
        )
    if not isinstance(text := record[text_field], str):
        raise InputError(f"field {quote_json(text_field)} is {quote_json(text)}. Make it a string.")
    return record
