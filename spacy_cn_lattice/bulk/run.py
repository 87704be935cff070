"""Running planned jobs on a backend, so that each output file is either whole or absent."""

import os
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, redirect_stdout
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from tqdm import tqdm

from ..errors import InputError
from ..textio.files import STREAM, replacing
from ..textio.sheets import TableWriter
from ..textio.texts import Reader
from ..textio.workbooks import is_workbook
from .tagger import tag_here
from .types import Backend, Chunk, ChunkPlace, Job, Result, TagSettings, Tally
from .views import describe_refusal, list_columns

LOG_SECONDS = 10


def choose_backend(n_process: int | None, ray_address: str | None) -> Backend:
    if ray_address is not None:
        from .ray_data import tag_on_ray

        return partial(tag_on_ray, address=ray_address, n_workers=n_process)
    if n_process is not None and n_process > 1:
        from .processes import tag_in_processes

        return partial(tag_in_processes, n_workers=n_process)
    return tag_here


def run_jobs(
    jobs: list[Job], reader: Reader, settings: TagSettings, backend: Backend, *, progress: bool
) -> Generator[Tally | InputError, None, None]:
    """Tag the jobs in order. Yield each one's tally, or why its input was refused."""
    stdout = sys.stdout.buffer
    # What a component or Ray prints is no part of the output.
    with redirect_stdout(sys.stderr), closing(backend(settings, _read(jobs, reader))) as results:
        shown = _show_progress(results, jobs) if progress else results
        with closing(shown):
            by_job = groupby(shown, lambda result: result.place.job)
            if settings.is_table:
                yield from _write_table(by_job, jobs, settings, strict=reader.strict)
                return
            for job, its_results in by_job:
                yield _take(its_results, partial(_write_file, job.target, stdout))


def _read(jobs: list[Job], reader: Reader) -> Iterator[Chunk]:
    """A refusal travels as a chunk, so the inputs before it, still being tagged, are not lost."""
    for job in jobs:
        n_before = 0
        try:
            for records, _, n_bytes, is_last, is_whole in reader.read(job.source):
                yield Chunk(ChunkPlace(job, n_bytes, is_last, None, n_before, is_whole), records)
                n_before += len(records)
        except InputError as error:
            yield Chunk(ChunkPlace(job, 0, True, InputError(str(error))), [])
            if reader.strict:
                return


def _take(results: Iterable[Result], write: Callable[[Iterable[Any]], None]) -> Tally | InputError:
    """Pass one job's outputs to `write`, which meets the input's refusal as an exception."""
    tally, refusal = Tally(files=1), None

    def list_outputs() -> Iterator[Any]:
        nonlocal refusal
        for place, output, counts in results:
            if refusal := place.refusal:
                raise refusal
            tally.update(counts)
            yield output
            # Looking for another result would hold this file back until the next is tagged.
            if place.is_last:
                return

    try:
        write(list_outputs())
    except InputError as error:
        if error is not refusal:
            raise  # The pipeline's own or the table's, which the next input would meet too.
        return error
    return tally


def _write_file(target: Path, stdout: BinaryIO, outputs: Iterable[bytes]) -> None:
    with nullcontext(stdout) if target == STREAM else _open(target) as stream:
        for output in outputs:
            stream.write(output)
            stream.flush()


def _write_table(
    by_job: Iterable[tuple[Job, Iterable[Result]]],
    jobs: list[Job],
    settings: TagSettings,
    *,
    strict: bool,
) -> Iterator[Tally | InputError]:
    """All the jobs share one table, in which an input that was refused has a row that says so."""
    n_refused = 0
    with TemporaryFile() as scratch:
        table = TableWriter(jobs[0].target, scratch, list_columns(settings))
        for job, results in by_job:
            outcome = _take(results, table.add)
            if isinstance(outcome, InputError):
                if strict:
                    raise outcome
                n_refused += 1
                table.add([[describe_refusal(settings, job)]])
            yield outcome
        if n_refused < len(jobs):
            with _open(table.path) as stream:
                table.write(stream)


@contextmanager
def _open(target: Path) -> Iterator[BinaryIO]:
    if target.exists() and not target.is_file():  # /dev/null or a named pipe
        with target.open("wb") as stream:
            yield stream
    else:
        with replacing(target.resolve()) as scratch, scratch.open("wb") as stream:
            yield stream
            # Or a power cut could leave a short file under the final name.
            stream.flush()
            os.fsync(stream.fileno())


def _show_progress(results: Iterable[Result], jobs: list[Job]) -> Generator[Result, None, None]:
    """A terminal gets a bar. A log gets a whole line now and then, since a bar redraws itself."""
    has_size = all(job.source.is_file() and not is_workbook(job.source) for job in jobs)
    total = sum(job.source.stat().st_size for job in jobs) if has_size else None
    started = logged = time.monotonic()
    n_bytes, is_log = 0, not sys.stderr.isatty()
    with tqdm(total=total, unit="B", unit_scale=True, leave=False, disable=is_log) as bar:
        for result in results:
            n_bytes += result.place.n_bytes
            bar.update(result.place.n_bytes)
            if is_log and (now := time.monotonic()) - logged >= LOG_SECONDS:
                logged = now
                line = tqdm.format_meter(n_bytes, total, now - started, unit="B", unit_scale=True)
                tqdm.write(line, sys.stderr)
            yield result
