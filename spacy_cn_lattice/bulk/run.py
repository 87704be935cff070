"""Running planned jobs on a backend, so that each output file is either whole or absent."""

import os
import sys
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, redirect_stdout
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

from tqdm import tqdm

from ..errors import InputError
from ..textio.files import STREAM, replacing
from ..textio.tables import is_workbook
from ..textio.texts import Reader
from .processes import tag_in_processes
from .ray_data import tag_on_ray
from .tagger import tag_here
from .types import Backend, Chunk, ChunkPlace, Job, Result, TagSettings, Tally

LOG_SECONDS = 10


def choose_backend(n_process: int | None, ray_address: str | None) -> Backend:
    if ray_address is not None:
        return partial(tag_on_ray, address=ray_address, n_workers=n_process)
    if n_process is not None and n_process > 1:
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
            for job, its_results in groupby(shown, lambda result: result.place.job):
                yield _write(its_results, job.target, stdout)


def _read(jobs: list[Job], reader: Reader) -> Iterator[Chunk]:
    """A refusal travels as a chunk, so the inputs before it, still being tagged, are not lost."""
    for job in jobs:
        try:
            for batch in reader.read(job.source):
                yield Chunk(ChunkPlace(job, batch.n_bytes, batch.is_last), batch.records)
        except InputError as error:
            yield Chunk(ChunkPlace(job, 0, True, InputError(str(error))), [])
            if reader.strict:
                return


def _write(results: Iterable[Result], target: Path, stdout: BinaryIO) -> Tally | InputError:
    tally = Tally(files=1)
    try:
        with _open(target, stdout) as stream:
            for place, output, counts in results:
                if place.refusal:
                    raise place.refusal
                tally += counts
                stream.write(output)
                stream.flush()
                # Looking for another result would hold this file back until the next is tagged.
                if place.is_last:
                    break
    except InputError as error:
        if error is not place.refusal:
            raise  # The pipeline's own, which the next input would meet too.
        return error
    return tally


@contextmanager
def _open(target: Path, stdout: BinaryIO) -> Iterator[BinaryIO]:
    if target == STREAM:
        yield stdout
    elif target.exists() and not target.is_file():  # /dev/null or a named pipe
        with target.open("wb") as stream:
            yield stream
    else:
        with replacing(target.resolve()) as scratch, scratch.open("wb") as stream:
            yield stream
            # Or a power cut could leave a short file under the final name.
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
