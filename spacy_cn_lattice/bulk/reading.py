"""Cutting inputs into chunks of whole lines, with no work done per line."""

import codecs
import io
import re
import sys
from collections.abc import Container, Iterable, Iterator

from ..errors import InputError
from .plan import JSON_SUFFIXES
from .types import Chunk, ChunkPlace, Format, Job

# A fraction of a second's tagging: enough to hide the cost of sending it to a worker.
CHUNK_BYTES = 128 * 1024

_FIRST_CHARS = re.compile(r"[^\s\ufeff].{0,200}")
# Arrays and indented JSON count too: better refused as JSON lines than tagged as text.
_JSON_START = re.compile(r'\[?\s*\{\s*"|[\[{]\s*$')


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(
            f"{encoding!r} is not a text encoding. Try utf-8, gb18030, big5 or utf-16."
        ) from None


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
            for lines, n_bytes, is_last in _read_lines(job, encoding):
                if is_json is None and (first := _FIRST_CHARS.search(lines)):
                    is_json = bool(_JSON_START.match(first[0]))
                yield Chunk(ChunkPlace(job, line, n_bytes, is_last), lines, bool(is_json))
                line += lines.count("\n")
                if job in abandoned:
                    break
        except OSError as error:
            yield Chunk(ChunkPlace(job, line, 0, True, f"{job.name}: {error.strerror or error}."))
        except UnicodeError as error:
            failure = (
                f"{job.name}, line {line} or later: not valid {encoding} ({error}). "
                "Give the file's encoding with --encoding."
            )
            yield Chunk(ChunkPlace(job, line, 0, True, failure))


def _format_by_name(job: Job, format: Format) -> bool | None:
    """Say whether the job is JSON lines, or None if its first line has to tell."""
    if format != Format.AUTO:
        return format == Format.JSONL
    return True if job.source and job.source.suffix.lower() in JSON_SUFFIXES else None


def _read_lines(job: Job, encoding: str) -> Iterator[tuple[str, int, bool]]:
    """Yield (whole lines, bytes read, is last). Only LF, CRLF and CR end a line."""
    # Bytes that do not decode are kept as surrogates, so that a worker can name their line.
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(encoding)("surrogateescape"), translate=True
    )
    unended: list[str] = []
    n_bytes = 0
    for data, is_last in _read_blocks(job):
        n_bytes += len(data)
        text = decoder.decode(data, final=is_last)
        if is_last:
            lines = "".join([*unended, text])
            ending = "\n" if lines.rpartition("\n")[2].lstrip("\ufeff") else ""
            yield lines + ending, n_bytes, True
        elif end := text.rfind("\n") + 1:
            yield "".join([*unended, text[:end]]), n_bytes, False
            unended, n_bytes = [text[end:]], 0
        else:
            unended.append(text)


def _read_blocks(job: Job) -> Iterator[tuple[bytes, bool]]:
    with open(job.source or sys.stdin.fileno(), "rb", closefd=bool(job.source)) as stream:
        # A pipe or a terminal gives what it has so far, so a line is answered as it arrives.
        is_file = stream.seekable() and not stream.isatty()
        is_last = False
        while not is_last:
            data = stream.read(CHUNK_BYTES) if is_file else stream.read1(CHUNK_BYTES)
            is_last = len(data) < CHUNK_BYTES if is_file else not data
            yield data, is_last
