"""One input file: how it is to be read, its lines, and the messages that point into it."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..textio.lines import BOM
from ..textio.tables import read_line_blocks
from .report import PROBLEMS, Finding, Report

ROLES = ("records", "text", "spans", "start", "end", "label", "name", "tags")
ENDS = ("exclusive", "inclusive")
OFFSETS = ("chars", "utf16", "bytes", "from-1", "tokens")
_HEAD_LINES = 2000


class Options(NamedTuple):
    """How a corpus's files are to be read. `read_corpus` describes them."""

    format: str | None = None
    encoding: str = "utf-8"
    join: str = ""
    strict: bool = False
    keys: Mapping[str, str] = {}  # the key that has each role
    ends: str | None = None
    offsets: str | None = None
    tags: Mapping[str, str] = {}  # the name of each number


def parse_keys(keys: Mapping[str, str] | str | None) -> Mapping[str, str]:
    """A string is as a command takes it: `text=content,label=type`."""
    if isinstance(keys, str):
        keys = {role: key for role, _, key in (part.partition("=") for part in _split(keys))}
    for role, key in (keys or {}).items():
        if role not in ROLES or not key:
            raise InputError(
                f"`keys` has {role!r}. Write ROLE=KEY, as in text=content, where the role is one "
                f"of {', '.join(ROLES)}."
            )
    return keys or {}


def parse_tags(tags: Sequence[str] | str | None) -> Mapping[str, str]:
    names = _split(tags) if isinstance(tags, str) else tags or ()
    return {str(number): name for number, name in enumerate(names)}


def _split(listed: str) -> list[str]:
    return [part.strip() for part in re.split("[,，]", listed)] if listed.strip() else []


@dataclass
class SourceFile:
    """`partner` is the file that holds the text, where the annotation is kept apart from it."""

    path: Path | zipfile.Path
    options: Options = field(default_factory=Options)
    report: Report = field(default_factory=Report)
    partner: Path | None = None
    has_siblings: bool = False  # it is one of several files of a corpus

    def lines(self, *, keep_ends: bool = False) -> Iterator[tuple[int, str]]:
        """Yield each line's number and text."""
        return enumerate(self.bare_lines(keep_ends=keep_ends), 1)

    def bare_lines(self, *, keep_ends: bool = False) -> Iterator[str]:
        blocks = read_line_blocks(self.path, self.options.encoding, keep_ends=keep_ends)
        return chain.from_iterable(_drop_boms(blocks))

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

    def refuse_shape(self, found: str) -> InputError:
        cause = f"this file has the shape of {found}, not of {self.options.format}"
        return self.error(None, f"{cause}. Check the file. Or leave out `format`.")

    def note(self, kind: Finding, line: int | str | None, message: str) -> None:
        if self.options.strict and kind in PROBLEMS:
            remedy = f"Correct it, or leave out `strict` to accept {kind.value}."
            raise self.error(line, f"{message}. {remedy}")
        self.report.add(kind, f"{self.place(line)}: {message}")

    def quietly(self) -> "SourceFile":
        """Return a copy for a pass whose findings another pass reports."""
        return replace(self, report=Report(), options=self.options._replace(strict=False))

    def announce(self, format: str) -> None:
        self.report.formats[format] += 1


def _drop_boms(blocks: Iterable[list[str]]) -> Iterator[list[str]]:
    """Joining files leaves BOMs on later lines too, but there one before a delimiter is data."""
    for i, lines in enumerate(blocks):
        if BOM in "".join(lines):
            lines = [
                line.removeprefix(BOM) if i == j == 0 or line[1:2] not in [*" \t,;\x02"] else line
                for j, line in enumerate(lines)
            ]
        yield lines


def quote(value: object) -> str:
    """Show a value in a message, cut short if need be."""
    shown = repr(value[:99] if isinstance(value, str) else value)
    return shown if len(shown) <= 60 else f"{shown[:59]}…{shown[-1]}"
