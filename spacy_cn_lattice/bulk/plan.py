"""Pairing each input with its output, and refusing a plan that would destroy a file."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from ..errors import InputError
from .types import Job

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_REPLACED_SUFFIXES = (".txt", ".text", *JSON_SUFFIXES)


def plan_jobs(source: str, output: str | None, *, keep: Iterable[Path] = ()) -> list[Job]:
    """Return the jobs for a file, a folder or `-`. No output may be an input or in `keep`."""
    target = None if output is None or output == "-" else Path(output)
    if source == "-":
        if target and _names_folder(output):
            raise InputError(f"{output} is a folder. For standard input, give -o a file's name.")
        jobs = [Job(None, target)]
    elif Path(source).is_dir():
        jobs = _plan_folder(Path(source), target)
    elif Path(source).exists():
        if target and _names_folder(output):
            target /= _output_name(Path(Path(source).name))
        jobs = [Job(Path(source), target)]
    else:
        raise InputError(
            f"{source} does not exist. Give a file, a folder, or - for standard input."
        )
    _check_overwrites(jobs, keep)
    return jobs


def is_finished(job: Job) -> bool:
    """An output has its name only once it is whole, so all that can spoil it is a newer input."""
    if not (job.source and job.target and job.source.is_file() and job.target.is_file()):
        return False
    return job.target.stat().st_mtime_ns >= job.source.stat().st_mtime_ns


def count_bytes(jobs: list[Job]) -> int | None:
    """Return the size of the inputs, or None if one is a stream."""
    sizes = [job.source.stat().st_size for job in jobs if job.source and job.source.is_file()]
    return sum(sizes) if len(sizes) == len(jobs) else None


def _names_folder(output: str | None) -> bool:
    return output is not None and (output.endswith(("/", os.sep)) or Path(output).is_dir())


def _output_name(path: Path) -> Path:
    stem = path.stem if path.suffix.lower() in _REPLACED_SUFFIXES else path.name
    return path.with_name(f"{stem}.jsonl")


def _plan_folder(folder: Path, target: Path | None) -> list[Job]:
    if target and not target.is_dir() and (target.exists() or target.suffix in JSON_SUFFIXES):
        raise InputError(
            f"{folder} is a folder, so -o takes a folder, not the file {target}. "
            "For one file, leave out -o and redirect standard output."
        )
    if target and target.resolve() == folder.resolve():
        raise InputError(
            f"{target} is both input and output, so a rerun would tag its own results. "
            f"Give -o another folder, such as {folder / 'tagged'}."
        )
    sources = list(_walk(folder, {target.resolve()} if target else set()))
    if not sources:
        raise InputError(f"{folder} holds no files to tag. Names that start with . are left out.")
    if target is None:
        return [Job(source, None) for source in sources]

    jobs: dict[str, Job] = {}
    for source in sources:
        job = Job(source, target / _output_name(source.relative_to(folder)))
        # Names that differ only in case are one file on Windows and macOS.
        other = jobs.setdefault(str(job.target).casefold(), job)
        if other is not job:
            raise InputError(
                f"{other.source} and {source} would both be written to {job.target}. Rename one."
            )
    return list(jobs.values())


def _walk(folder: Path, excluded: set[Path]) -> Iterator[Path]:
    """Yield the files below a folder by name, following links unless they lead in a circle."""
    excluded = excluded | {folder.resolve()}
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in excluded:
            yield from _walk(path, excluded)


def _check_overwrites(jobs: list[Job], keep: Iterable[Path]) -> None:
    inputs = {_identity(job.source or sys.stdin): job.name for job in jobs}
    inputs |= {_identity(path): str(path) for path in keep}
    inputs.pop(None, None)
    for job in jobs:
        if name := inputs.get(_identity(job.target or sys.stdout)):
            raise InputError(
                f"Writing to {job.target or 'standard output'} would overwrite an input, {name}. "
                "Choose another output."
            )


def _identity(file: Path | IO[str]) -> tuple[int, int] | None:
    """Identify a regular file, under any of its names or behind a redirection."""
    try:
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
