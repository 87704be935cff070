"""Putting results in their outputs, so that a file is either whole or absent."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from ..textio.files import replacing
from .types import Job, Result

# How many bad records it takes to judge a whole input before its end.
_ENOUGH_BAD_RECORDS = 100
_MAX_REPORTS_PER_INPUT = 100


@dataclass
class Totals:
    """The counts of the inputs that were written, and how many inputs were not."""

    n_files: int = 0
    n_lines: int = 0
    n_chars: int = 0
    n_ents: int = 0
    n_bad: int = 0
    n_failed: int = 0


class _Refused(Exception):
    """An input is given up, and gets no output file."""


class Writer:
    def __init__(self, stdout: BinaryIO, report: Callable[[str], None], *, strict: bool) -> None:
        self.stdout = stdout
        self.report = report
        self.strict = strict
        self.totals = Totals()
        self.abandoned: set[Job] = set()

    def write(self, results: Iterable[Result]) -> None:
        for job, its_results in groupby(results, lambda result: result.place.job):
            try:
                with self._open(job.target) as stream:
                    self._write_job(its_results, stream)
            except _Refused as refusal:
                self.report(f"Error: {refusal}")
                self.abandoned.add(job)
                self.totals.n_failed += 1
                if self.strict:
                    return

    def _write_job(self, results: Iterator[Result], stream: BinaryIO) -> None:
        n_lines = n_chars = n_ents = n_good = n_bad = 0
        for result in results:
            place, problems = result.place, result.problems
            if place.failure:
                raise _Refused(place.failure)
            if problems and self.strict:
                raise _Refused(problems[0])
            room = _MAX_REPORTS_PER_INPUT - n_bad
            n_good += result.n_good
            n_bad += len(problems)
            if n_bad > n_good and (place.is_last or n_bad >= _ENOUGH_BAD_RECORDS):
                verdict = f"Gave up on {place.job.name}: most of its records are bad."
                raise _Refused("\n".join([*problems[:1], verdict]))
            for problem in problems[: max(room, 0)]:
                self.report(f"Bad record: {problem}")
            if 0 <= room < len(problems):
                self.report(f"{place.job.name} has more bad records, marked only in the output.")

            stream.write(result.output)
            stream.flush()
            n_lines += result.n_lines
            n_chars += result.n_chars
            n_ents += result.n_ents
            # Looking for another result would hold this file back until the next one is tagged.
            if place.is_last:
                break
        self.totals.n_files += 1
        self.totals.n_lines += n_lines
        self.totals.n_chars += n_chars
        self.totals.n_ents += n_ents
        self.totals.n_bad += n_bad

    @contextmanager
    def _open(self, target: Path | None) -> Iterator[BinaryIO]:
        if target is None:
            yield self.stdout
        elif target.exists() and not target.is_file():  # /dev/null or a named pipe
            with target.open("wb") as stream:
                yield stream
        else:
            with replacing(target.resolve()) as scratch, scratch.open("wb") as stream:
                yield stream
                # Or a power cut could leave a short file under the final name.
                os.fsync(stream.fileno())
