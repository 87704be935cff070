"""Pairing each input with its output."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from ..errors import InputError
from ..textio.files import STREAM, check_outputs, list_inputs
from ..textio.jsonlines import JSON_SUFFIXES
from ..textio.sheets import is_table
from ..textio.workbooks import is_workbook
from .types import Job

_UNWRITTEN = ".xls .xlsm .xlsb .ods .et .parquet .spacy .doc .docx .pdf .zip .gz .xz .bz2"


def plan_jobs(
    source: Path, output: str, *, keep: Iterable[Path] = (), is_masked: bool = False
) -> list[Job]:
    """Return the jobs for a file, a folder or `-`. No output may be an input or in `keep`."""
    target = Path(output)
    is_folder = output.endswith(("/", os.sep)) or target.is_dir()
    if not is_folder and target.suffix.lower() in _UNWRITTEN.split():
        raise InputError(
            f"{output} is a kind of file that cannot be written. Use .jsonl, .xlsx or .csv."
        )
    name_output = _name_masked if is_masked else _name_output
    if source.is_dir() and target != STREAM and (is_folder or not is_table(target)):
        jobs = _plan_folder(source, target, name_output)
    else:
        if source != STREAM and is_folder:
            target /= name_output(Path(source.name))
        elif output.endswith(("/", os.sep)):
            raise InputError(f"{output} is a folder. Give the name of a file to write.")
        jobs = [Job(path, target, _name_source(path, source)) for path in list_inputs(source)]
    if not jobs:
        raise InputError(f"{source} holds no files to tag. Names that start with . are left out.")
    targets = dict.fromkeys(job.target for job in jobs)
    check_outputs(targets, inputs=[*(job.source for job in jobs), *keep])
    return jobs


def _name_output(path: Path) -> Path:
    stem = path.stem if path.suffix.lower() in (".txt", ".text", *JSON_SUFFIXES) else path.name
    return path.with_name(f"{stem}.jsonl")


def _name_masked(path: Path) -> Path:
    """Plain text stays plain text."""
    has_records = path.suffix.lower() in JSON_SUFFIXES or is_table(path) or is_workbook(path)
    return _name_output(path) if has_records else path


def _name_source(path: Path, source: Path) -> str:
    if path == STREAM:
        return ""
    return path.name if path == source else path.relative_to(source).as_posix()


def _plan_folder(folder: Path, target: Path, name_output: Callable[[Path], Path]) -> list[Job]:
    if not target.is_dir() and (target.exists() or target.suffix in JSON_SUFFIXES):
        raise InputError(
            f"{folder} is a folder, so `output` takes a folder or a table, not the file {target}. "
            "For one file, leave out `output` and redirect standard output."
        )
    if target.resolve() == folder.resolve():
        raise InputError(
            f"{target} is both input and output, so a rerun would tag its own results. "
            f"Give `output` another folder, such as {folder / 'tagged'}."
        )
    jobs: dict[str, Job] = {}
    for source in list_inputs(folder, exclude=target):
        name = _name_source(source, folder)
        job = Job(source, target / name_output(Path(name)), name)
        # Names that differ only in case are one file on Windows and macOS.
        if (other := jobs.setdefault(str(job.target).casefold(), job)) is not job:
            raise InputError(
                f"{other.source} and {source} would both be written to {job.target}. Rename one."
            )
    return list(jobs.values())
