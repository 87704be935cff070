"""What passes between the reader, the workers and the writer."""

from collections.abc import Callable, Generator, Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Format(StrEnum):
    AUTO = "auto"
    TEXT = "text"
    JSONL = "jsonl"


class Job(NamedTuple):
    """One input and its output. None stands for standard input or standard output."""

    source: Path | None
    target: Path | None

    @property
    def name(self) -> str:
        return str(self.source or "standard input")


class ChunkPlace(NamedTuple):
    """Where a chunk comes from. A job's last chunk says why, if the rest could not be read."""

    job: Job
    first_line: int
    n_bytes: int
    is_last: bool
    failure: str | None = None


class Chunk(NamedTuple):
    """Whole lines, each ended by a line feed. They stay one string, which is cheap to send."""

    place: ChunkPlace
    lines: str = ""
    is_json: bool = False


class Result(NamedTuple):
    """A chunk's output lines. `n_good` counts the records that are neither bad nor blank."""

    place: ChunkPlace
    output: bytes
    problems: list[str]
    n_lines: int
    n_good: int
    n_chars: int
    n_ents: int


class Word(NamedTuple):
    text: str
    label: str | None
    origin: str


class TagSettings(NamedTuple):
    """All that a worker needs to build its ChunkTagger."""

    model: str
    words: tuple[Word, ...] = ()
    text_field: str = "text"


# Tags chunks and yields their results in the same order, reading only a bounded way ahead.
Backend = Callable[[TagSettings, Iterable[Chunk]], Generator[Result, None, None]]
