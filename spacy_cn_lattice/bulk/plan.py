"""Pairing each input with its output."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..textio.files import STREAM, check_outputs, list_inputs
from ..textio.jsonlines import JSON_SUFFIXES
from .types import Job


def plan_jobs(source: Path, output: str, *, keep: Iterable[Path] = ()) -> list[Job]:
    """Return the jobs for a file, a folder or `-`. No output may be an input or in `keep`."""
    target = Path(output)
    if source.is_dir() and target != STREAM:
        jobs = _plan_folder(source, target)
    else:
        if source != STREAM and (output.endswith(("/", os.sep)) or target.is_dir()):
            target /= _name_output(Path(source.name))
        elif output.endswith(("/", os.sep)):
            raise InputError(f"{output} is a folder. Give the name of a file to write.")
        jobs = [Job(path, target) for path in list_inputs(source)]
    if not jobs:
        raise InputError(f"{source} holds no files to tag. Names that start with . are left out.")
    targets = dict.fromkeys(job.target for job in jobs)
    check_outputs(targets, inputs=[*(job.source for job in jobs), *keep])
    return jobs


def is_finished(job: Job) -> bool:
    """An output has its name only once it is whole, so all that can spoil it is a newer input."""
    if not (job.source.is_file() and job.target.is_file()):
        return False
    return job.target.stat().st_mtime_ns >= job.source.stat().st_mtime_ns


def _name_output(path: Path) -> Path:
    stem = path.stem if path.suffix.lower() in (".txt", ".text", *JSON_SUFFIXES) else path.name
    return path.with_name(f"{stem}.jsonl")


def _plan_folder(folder: Path, target: Path) -> list[Job]:
    if not target.is_dir() and (target.exists() or target.suffix in JSON_SUFFIXES):
        raise InputError(
            f"{folder} is a folder, so `output` takes a folder, not the file {target}. "
            "For one file, leave out `output` and redirect standard output."
        )
    if target.resolve() == folder.resolve():
        raise InputError(
            f"{target} is both input and output, so a rerun would tag its own results. "
            f"Give `output` another folder, such as {folder / 'tagged'}."
        )
    jobs: dict[str, Job] = {}
    for source in list_inputs(folder, exclude=target):
        job = Job(source, target / _name_output(source.relative_to(folder)))
        # Names that differ only in case are one file on Windows and macOS.
        if (other := jobs.setdefault(str(job.target).casefold(), job)) is not job:
            raise InputError(
                f"{other.source} and {source} would both be written to {job.target}. Rename one."
            )
    return list(jobs.values())
