"""Inputs to chunks of whole lines, and each line to a record with a text."""

import re
import sys
from collections.abc import Container, Iterable, Iterator

from ..errors import InputError, advise
from ..textio.jsonlines import JsonObject, parse_object, quote_json
from ..textio.lines import (
    BOM,
    check_encoding,
    explain_undecodable,
    read_blocks,
    replace_surrogates,
    split_lines,
)
from .plan import JSON_SUFFIXES, plan_jobs
from .types import Chunk, ChunkPlace, Format, Job

# A fraction of a second's tagging: enough to hide the cost of sending it to a worker.
CHUNK_BYTES = 128 * 1024

_FIRST_CHARS = re.compile(r"[^\s\ufeff].{0,200}")
# Arrays and indented JSON count too: better refused as JSON lines than tagged as text.
_JSON_START = re.compile(r'\[?\s*\{\s*"|[\[{]\s*$')
# A byte that did not decode, or the NUL that fills UTF-16 and binary files.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def read_chunks(
    jobs: Iterable[Job], *, encoding: str, format: Format, abandoned: Container[Job] = ()
) -> Iterator[Chunk]:
    """Yield each job's chunks, at least one. A job stops once the caller puts it in `abandoned`.

    A failure travels as a chunk, so the inputs before it, still being tagged, are not lost.
    """
    for job in jobs:
        line = 1
        is_json = _format_by_name(job, format)
        try:
            with open(job.source or sys.stdin.fileno(), "rb", closefd=bool(job.source)) as stream:
                for lines, n_bytes, is_last in read_blocks(stream, encoding, CHUNK_BYTES):
                    if is_json is None and (first := _FIRST_CHARS.search(lines)):
                        is_json = bool(_JSON_START.match(first[0]))
                    yield Chunk(ChunkPlace(job, line, n_bytes, is_last), lines, bool(is_json))
                    line += lines.count("\n")
                    if job in abandoned:
                        break
        except OSError as error:
            yield Chunk(ChunkPlace(job, line, 0, True, f"{job.name}: {error.strerror or error}."))
        except UnicodeError:
            failure = f"{job.name}, line {line} or later: {explain_undecodable(encoding)}"
            yield Chunk(ChunkPlace(job, line, 0, True, failure))


def parse_records(chunk: Chunk, text_field: str) -> Iterator[tuple[JsonObject, str | None]]:
    """Yield each line's record, and its problem if it is bad.

    A bad line gets a record too, so that output line n always answers input line n.
    """
    for number, line in enumerate(split_lines(chunk.lines), chunk.place.first_line):
        try:
            # On any line, since files with a BOM get joined by `cat`.
            yield _parse_record(line.lstrip(BOM), chunk.is_json, text_field), None
        except InputError as error:
            problem, shown = f"line {number}: {error}", replace_surrogates(line)
            record = {text_field: "", "ents": [], "error": problem, "input": shown}
            yield record, f"{chunk.place.job.name}, {problem}"


def read_texts(
    source: str, *, encoding: str = "utf-8", format: Format = Format.AUTO, text_field: str = "text"
) -> Iterator[str]:
    """Yield the texts of a file, a folder or `-` that are not blank, and stop at a bad line."""
    check_encoding(encoding)
    is_empty = True
    for chunk in read_chunks(plan_jobs(source, None), encoding=encoding, format=format):
        if chunk.place.failure:
            raise InputError(chunk.place.failure)
        for record, problem in parse_records(chunk, text_field):
            if problem:
                raise InputError(problem)
            if record[text_field].strip():
                is_empty = False
                yield replace_surrogates(record[text_field])
    if is_empty:
        raise InputError(f"{source} holds no text. Give a file with a text on each line.")


def _format_by_name(job: Job, format: Format) -> bool | None:
    """Say whether the job is JSON lines, or None if its first line has to tell."""
    if format != Format.AUTO:
        return format == Format.JSONL
    return True if job.source and job.source.suffix.lower() in JSON_SUFFIXES else None


def _parse_record(line: str, is_json: bool, text_field: str) -> JsonObject:
    if bad := _NOT_TEXT.search(line):
        other = ", or give the file's {} (gb18030 for GBK, utf-16 for Windows' Unicode)"
        raise InputError(
            f"byte {ord(bad[0]) & 0xFF:#04x} at column {bad.end()} is not text in this "
            f"encoding. Repair the line{advise(other, 'encoding')}."
        )
    if not is_json or not line.strip():
        return {text_field: line}
    try:
        record = parse_object(line)
    except InputError as error:
        other = advise(" Or read them as text with {}.", "format", "text")
        raise InputError(f"{error}. Put one JSON object on each line.{other}") from None
    if text_field not in record:
        raise InputError(
            f"no field {quote_json(text_field)} among {quote_json(list(record))}. Add it."
            + advise(" Or name the field to tag with {}.", "text_field")
        )
    if not isinstance(text := record[text_field], str):
        raise InputError(f"field {quote_json(text_field)} is {quote_json(text)}. Make it a string.")
    return record
