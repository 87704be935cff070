"""What passes between the reader, the workers and the writer."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from ..lexicon.wordlists import Entry


class Format(StrEnum):
    AUTO = "auto"
    TEXT = "text"
    JSONL = "jsonl"
    TABLE = "table"


class OutputFormat(StrEnum):
    AUTO = "auto"
    JSONL = "jsonl"
    TEXT = "text"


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
    """Whole lines. They stay one string, which is cheap to send."""

    place: ChunkPlace
    lines: str = ""
    is_json: bool = False
    # For the rows of a table or the items of an array: where each began, and its problem if any.
    origins: Sequence[tuple[int, str]] = ()


# Counts of "lines", "chars" and "ents", of "bad" records, and of "good" ones, which are neither bad
# nor blank. A run's total also has the "files" that were written and the inputs that "failed".
Tally = Counter[str]


class Result(NamedTuple):
    """A chunk's output lines."""

    place: ChunkPlace
    output: bytes
    problems: list[str]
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
