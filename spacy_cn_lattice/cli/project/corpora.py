"""A corpus's folder under assets/, and its conversion to the three DocBins."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from difflib import get_close_matches
from itertools import filterfalse
from pathlib import Path
from typing import Any

from ...corpus.inputs import is_data, list_files, pair_files
from ...corpus.public import RECIPES
from ...corpus.reading import read_corpus, read_inputs
from ...corpus.report import Finding, Report
from ...corpus.splits import SPLITS, Splits, assign_splits, can_spare, split_off
from ...corpus.writing import write_docbin
from ...errors import InputError
from ...textio.files import replacing
from ...types import Record
from ..app import echo
from .layout import Run, is_weak


def find_sources(name: str, folder: str | Path) -> list[Path]:
    """Return the files that `convert_corpus` reads. `folder` is the corpus's own: assets/NAME."""
    folder = Path(folder)
    if recipe := RECIPES.get(name):
        if missing := [file for file in recipe.files if not (folder / file).is_file()]:
            raise InputError(
                f"The corpus {name!r} needs {', '.join(missing)} in {folder}. Run `spacy project "
                f"assets{' --extra' * recipe.extra}` to fetch it, or copy the files there."
            )
        return [folder / file for file in recipe.files]
    files = _find_own_files(folder)
    if not files["train"]:
        raise InputError(_explain_missing(name, folder))
    return [file for split in SPLITS for file in files[split]]


def has_training_set(name: str, folder: Path) -> bool:
    try:
        return bool(find_sources(name, folder))
    except InputError:
        return False


def convert_corpus(name: str, folder: str | Path, output: str | Path, **options: Any) -> None:
    """Write train.spacy, dev.spacy and test.spacy in `output`: all three, or none.

    The options of `read_corpus` apply to a user's own files.
    """
    splits, notice = _read_splits(name, Path(folder), Path(output), report := Report(), **options)
    echo(report.describe_formats())
    if notice:
        echo(notice)
    with ExitStack() as stack:
        for split in SPLITS:
            scratch = stack.enter_context(replacing(Path(output, f"{split}.spacy")))
            write_docbin(splits[split], scratch)
            counts = Report()
            for record in splits[split]:
                counts.count(record.spans)
            echo(f"{split}: {counts.describe_counts()}")
    echo(report.describe_findings())


def read_held_out() -> Iterator[Record]:
    """Yield the dev and test texts of all the project's corpora, converted yet or not."""
    for split in ("dev", "test"):
        for path in filterfalse(is_weak, sorted(Path("corpus").glob(f"*/{split}.spacy"))):
            yield from Run(path.parent.name, "").read_split(split)
    for folder in sorted(Path("assets").glob("*")):
        name = folder.name
        if not has_training_set(name, folder):
            continue
        try:
            splits, _ = _read_splits(name, folder, Path("corpus", name), Report())
        except InputError as error:
            # It may need reading options, which only its own conversion is given.
            if not Run(name, "").get_split("test").is_file():
                raise InputError(
                    f"The dev and test texts of {folder} must stay out of the raw text, but cannot "
                    f"be read. Run its convert step first, or move it out of assets/.\n{error}"
                ) from None
        else:
            yield from splits["dev"] + splits["test"]


def _read_splits(
    name: str, folder: Path, output: Path, report: Report, **options: Any
) -> tuple[Splits, str]:
    """Return all three, and a notice if any had no file."""
    files, recipe = find_sources(name, folder), RECIPES.get(name)
    try:
        splits = recipe.read(files, report) if recipe else _read_own(folder, report, **options)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{files[0]} is damaged ({error}). Delete it and fetch it again."
        ) from None
    for split, records in splits.items():
        if not records:
            raise InputError(
                f"The {split} set of {folder} has no annotated texts. Check its files."
            )
    if not (missing := [split for split in SPLITS if split not in splits]):
        return splits, ""
    names = " and ".join(missing)
    if can_spare(splits["train"], missing):
        splits |= split_off(splits["train"], missing, _read_earlier(output))
        verb = "are" if missing[1:] else "is"
        remedy = f"so {names} {verb} split off train, 10{':1' * len(missing)}."
        if not all(splits.values()):
            remedy += (
                " Too few texts are new, and a model may have learnt from the others. To "
                f"split those too, delete {output}, and do not go on from such a model."
            )
    else:
        splits |= {split: [] for split in missing}
        remedy = f"and too few texts to split off {names}. The model will learn from them all."
    return splits, f"Notice: {folder} has no {' or '.join(missing)} file, {remedy}"


def _read_earlier(output: Path) -> dict[str, str]:
    """Return each text's split at the last conversion, when there may have been too few to hash."""
    earlier: dict[str, str] = {}
    for split in reversed(SPLITS):
        # The file may be missing, empty or damaged.
        with suppress(InputError):
            earlier |= {record.text: split for record in read_corpus(output / f"{split}.spacy")}
    return earlier


def _find_own_files(folder: Path) -> dict[str, list[Path]]:
    """Sort the files by their name, or by that of the subfolder that they are in."""
    files: dict[str, list[Path]] = {split: [] for split in (*SPLITS, "other")}
    found = list(filter(is_data, list_files(folder) if folder.is_dir() else []))
    roles = assign_splits([file.relative_to(folder).parts[0] for file in found])
    for file, role in zip(found, roles, strict=True):
        files[role or "other"].append(file)
    return files


def _read_own(folder: Path, report: Report, **given: Any) -> Splits:
    files, options = _find_own_files(folder), read_corpus(folder, **given).options
    for file in files.pop("other"):
        report.add(
            Finding.SKIPPED_FILE, f"{file}: the name starts with none of train, dev and test"
        )
    return {
        split: list(read_inputs(pair_files(files[split], options.encoding), options, report))
        for split in filter(files.get, SPLITS)
    }


def _explain_missing(name: str, folder: Path) -> str:
    neighbours = [path.name for path in folder.parent.glob("*") if path.is_dir()]
    known = {other.lower(): other for other in sorted({*neighbours, *RECIPES} - {name})}
    close = get_close_matches(name.lower(), known, n=1)
    if padded := [n for n in neighbours if n.isdecimal() and n != name == str(int(n))]:
        return (
            f"There is no corpus {name!r}. spaCy reads --vars.corpus {padded[0]} as a number, so "
            "rename that folder to start with a letter."
        )
    state = "has no file with train in its name" if folder.is_dir() else "is not a folder"
    return (
        f"There is no corpus {name!r}: {folder} {state}. "
        + (f"Did you mean {known[close[0]]!r}? " if close else "")
        + f"Put your own files in {folder}, with train, dev or test in their names. Or "
        f"choose one of {', '.join(RECIPES)}, which `spacy project assets --extra` fetches."
    )
