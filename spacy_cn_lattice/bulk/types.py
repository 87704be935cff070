"""What passes between the reader, the workers and the writer."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..lexicon.wordlists import Entry
from ..textio.jsonlines import JsonObject

# Counts of "lines", "chars", "ents", "bad" records, "files" that were written, and of the records
# that had each field to keep, as "kept id".
Tally = Counter[str]
# The fields that say where a line or row of the output is from.
FILE, RECORD = "file", "record"


class OutputView(Enum):
    """What is written of each text."""

    MENTIONS = auto()
    MARKED = auto()  # the text with its mentions in brackets, for a person to read
    ENTITIES = auto()
    MASKED = auto()


class Job(NamedTuple):
    """One input and its output. `-` stands for standard input or standard output."""

    source: Path
    target: Path
    name: str = ""  # the source's, within the folder that is tagged


class ChunkPlace(NamedTuple):
    """Where a chunk comes from. A job's last chunk says why, if the rest could not be read."""

    job: Job
    n_bytes: int
    is_last: bool
    refusal: InputError | None = None
    n_before: int = 0  # the job's records in earlier chunks
    is_whole: bool = False  # its one record is a whole file of plain text


class Chunk(NamedTuple):
    place: ChunkPlace
    records: list[JsonObject]


class Result(NamedTuple):
    place: ChunkPlace
    output: bytes | list[JsonObject]  # a table's rows are not yet bytes
    tally: Tally


class TagSettings(NamedTuple):
    """All that a worker needs to build its ChunkTagger."""

    model: str
    words: tuple[tuple[Path, Entry], ...] = ()  # each with the list that it is from
    text_field: str = "text"
    view: OutputView = OutputView.MENTIONS
    keep: tuple[str, ...] = ()  # the fields that go with a masked text
    is_table: bool = False
    is_folder: bool = False
    is_shown: bool = False  # the output goes to a terminal
    colour: bool = False


# Tags chunks and yields their results in the same order, reading only a bounded way ahead.
Backend = Callable[[TagSettings, Iterable[Chunk]], Generator[Result, None, None]]
