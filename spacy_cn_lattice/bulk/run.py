"""Running planned jobs on a backend, with progress."""

import sys
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, redirect_stdout
from functools import partial

from tqdm import tqdm

from .plan import count_bytes
from .processes import tag_in_processes
from .ray_data import tag_on_ray
from .reading import read_chunks
from .tagger import tag_here
from .types import Backend, Format, Job, Result, TagSettings, Tally
from .writing import Writer

LOG_SECONDS = 10


def choose_backend(n_process: int | None, ray_address: str | None) -> Backend:
    if ray_address is not None:
        return partial(tag_on_ray, address=ray_address, n_workers=n_process)
    if n_process is not None and n_process > 1:
        return partial(tag_in_processes, n_workers=n_process)
    return tag_here


def run_jobs(
    jobs: list[Job],
    settings: TagSettings,
    backend: Backend = tag_here,
    *,
    report: Callable[[str], None],
    encoding: str = "utf-8",
    format: Format = Format.AUTO,
    strict: bool = False,
    progress: bool = False,
) -> Tally:
    """Tag the jobs in order. Bad records and refused inputs are reported on standard error."""
    writer = Writer(sys.stdout.buffer, report, strict=strict)
    chunks = read_chunks(
        jobs,
        encoding=encoding,
        format=format,
        text_field=settings.text_field,
        abandoned=writer.abandoned,
    )
    results_fill_screen = sys.stdout.isatty() and any(job.target is None for job in jobs)
    # What a component or Ray prints is no part of the output.
    with redirect_stdout(sys.stderr), closing(backend(settings, chunks)) as results:
        if progress and not results_fill_screen:
            with closing(_show_progress(results, count_bytes(jobs))) as shown:
                writer.write(shown)
        else:
            writer.write(results)
    return writer.totals


def _show_progress(results: Iterable[Result], total: int | None) -> Generator[Result, None, None]:
    """A terminal gets a bar. A log gets a whole line now and then, since a bar redraws itself."""
    started = logged = time.monotonic()
    n_bytes, is_log = 0, not sys.stderr.isatty()
    with tqdm(total=total, unit="B", unit_scale=True, leave=False, disable=is_log) as bar:
        for result in results:
            n_bytes += result.place.n_bytes
            bar.update(result.place.n_bytes)
            if is_log and (now := time.monotonic()) - logged >= LOG_SECONDS:
                logged = now
                line = tqdm.format_meter(n_bytes, total, now - started, unit="B", unit_scale=True)
                print(line, file=sys.stderr)
            yield result
