"""What passes between the reader, the workers and the writer."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..lexicon.wordlists import Entry
from ..textio.jsonlines import JsonObject

# Counts of "lines", "chars", "ents", "bad" records, and "files" that were written.
Tally = Counter[str]


class Job(NamedTuple):
    """One input and its output. `-` stands for standard input or standard output."""

    source: Path
    target: Path


class ChunkPlace(NamedTuple):
    """Where a chunk comes from. A job's last chunk says why, if the rest could not be read."""

    job: Job
    n_bytes: int
    is_last: bool
    refusal: InputError | None = None


class Chunk(NamedTuple):
    place: ChunkPlace
    records: list[JsonObject]


class Result(NamedTuple):
    place: ChunkPlace
    output: bytes
    tally: Tally


class TagSettings(NamedTuple):
    """All that a worker needs to build its ChunkTagger."""

    model: str
    words: tuple[tuple[Path, Entry], ...] = ()  # each with the list that it is from
    text_field: str = "text"
    readable: bool = False  # write text with its entities marked, and not JSON lines
    colour: bool = False


# Tags chunks and yields their results in the same order, reading only a bounded way ahead.
Backend = Callable[[TagSettings, Iterable[Chunk]], Generator[Result, None, None]]
