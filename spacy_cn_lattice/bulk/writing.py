"""Putting results in their outputs, so that a file is either whole or absent."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from ..textio.files import replacing
from .types import Job, Result, Tally

# How many bad records it takes to judge a whole input before its end.
_ENOUGH_BAD_RECORDS = 100_000
_MAX_REPORTS_PER_INPUT = 100


class _Refused(Exception):
    """An input is given up, and gets no output file."""


class Writer:
    def __init__(self, stdout: BinaryIO, report: Callable[[str], None], *, strict: bool) -> None:
        self.stdout = stdout
        self.report = report
        self.strict = strict
        self.totals = Tally()
        self.abandoned: set[Job] = set()

    def write(self, results: Iterable[Result]) -> None:
        for job, its_results in groupby(results, lambda result: result.place.job):
            try:
                with self._open(job.target) as stream:
                    self._write_job(its_results, stream)
            except _Refused as refusal:
                self.report(f"Error: {refusal}")
                self.abandoned.add(job)
                self.totals["failed"] += 1
                if self.strict:
                    return

    def _write_job(self, results: Iterator[Result], stream: BinaryIO) -> None:
        tally = Tally()
        held: list[str] = []  # reports wait while it may be the whole input that is wrong
        for result in results:
            place, problems = result.place, result.problems
            if place.failure:
                raise _Refused(place.failure)
            if problems and self.strict:
                raise _Refused(problems[0])
            room = _MAX_REPORTS_PER_INPUT - tally["bad"]
            held += [f"Bad record: {problem}" for problem in problems[: max(room, 0)]]
            if 0 <= room < len(problems):
                held.append(f"{place.job.name} has more bad records, marked only in the output.")
            tally += result.tally
            is_hopeless = tally["bad"] >= max(_ENOUGH_BAD_RECORDS, 10 * tally["good"])
            if tally["bad"] <= tally["good"]:
                for report in held:
                    self.report(report)
                held = []
            elif place.is_last or is_hopeless:
                verdict = f"Gave up on {place.job.name}: most of its records are bad."
                first = [report.removeprefix("Bad record: ") for report in held[:1]]
                raise _Refused("\n".join([*first, verdict]))

            stream.write(result.output)
            stream.flush()
            # Looking for another result would hold this file back until the next one is tagged.
            if place.is_last:
                break
        self.totals += tally + Tally(files=1)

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
