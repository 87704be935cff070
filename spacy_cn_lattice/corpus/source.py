"""One input file: its lines, and the messages that point into it."""

import codecs
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from ..errors import InputError
from .report import PROBLEMS, Finding, Report

_HEAD_LINES = 2000


@dataclass
class SourceFile:
    """A file and the options to read it with.

    `join` goes between the units of a sentence. `partner` is the file that holds the text, where
    the annotation is kept apart from it.
    """

    path: Path | zipfile.Path
    encoding: str = "utf-8"
    join: str = ""
    strict: bool = False
    partner: Path | None = None
    report: Report = field(default_factory=Report)

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise InputError(
                f"Unknown --encoding {self.encoding!r}. Try utf-8, gb18030, big5 or utf-16."
            ) from None

    def raw_lines(self) -> Iterator[str]:
        """Yield the lines as they are, but with any line end as `\\n`."""
        try:
            with self.path.open("r", encoding=self.encoding) as file:
                yield from file
        except UnicodeError:
            raise self.error(
                self._find_undecodable_line(),
                f"this is not {self.encoding} text. Save the file as UTF-8, or give its encoding "
                "to `cn-lattice convert`: --encoding gb18030 reads what Chinese Windows saves, "
                "and --encoding utf-16 a spreadsheet's Unicode text.",
            ) from None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number and text."""
        for number, line in enumerate(self.raw_lines(), 1):
            # Joining files leaves BOMs on later lines too, but one before a delimiter is data.
            if line[0] == "\ufeff" and (number == 1 or line[1:2] not in " \t,;\x02"):
                line = line[1:]
            yield number, line.rstrip("\n")

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in self.lines() if line.strip())

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank, to tell the format from."""
        return [line for _, line in islice(self.filled_lines(), _HEAD_LINES)]

    def place(self, line: int | str | None) -> str:
        """Name a line by its number, another part by its description, or the whole file."""
        if line is None:
            return str(self.path)
        return f"{self.path}, line {line}" if isinstance(line, int) else f"{self.path}, {line}"

    def error(self, line: int | str | None, message: str) -> InputError:
        return InputError(f"{self.place(line)}: {message}")

    def note(self, kind: Finding, line: int | str | None, message: str) -> None:
        if self.strict and kind in PROBLEMS:
            raise self.error(
                line, f"{message}. Correct it, or leave out --strict to accept {kind.value}."
            )
        self.report.add(kind, f"{self.place(line)}: {message}")

    def announce(self, format: str) -> None:
        self.report.formats[format] += 1

    def _find_undecodable_line(self) -> int | None:
        with self.path.open("r", encoding=self.encoding, errors="surrogateescape") as file:
            try:
                numbered = enumerate(file, 1)
                return next((n for n, line in numbered if not is_unicode(line)), None)
            except UnicodeError:
                return None


def is_unicode(text: str) -> bool:
    """Tell whether the text has no lone surrogate, which no UTF can store."""
    try:
        text.encode("utf-8")
    except UnicodeEncodeError:
        return False
    return True


def quote(value: object) -> str:
    """Show a value in a message, cut short if need be."""
    shown = repr(value)
    return shown if len(shown) <= 60 else f"{shown[:59]}…"
