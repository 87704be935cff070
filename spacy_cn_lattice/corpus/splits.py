"""The train, dev and test sets of the named corpora, and of a user's own folder."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..textio.files import replacing
from ..textio.lines import check_encoding
from ..types import Record
from .conventions import make_conventions
from .inputs import is_data, list_files, pair_files
from .readers import chinese_nested
from .readers.people_daily import read_articles
from .reading import check_format, read_sources
from .report import Finding, Report
from .source import SourceFile
from .writing import write_docbin

SPLITS = ("train", "dev", "test")
READING_OPTIONS = ("join", "encoding", "format", "keys", "ends", "offsets", "tags")
_SPLIT_WORDS = {
    "train": {"train", "training", "训练"},
    "dev": {"dev", "valid", "validation", "val", "验证"},
    "test": {"test", "testing", "测试"},
}
Splits = dict[str, list[Record]]


class PublicCorpus(NamedTuple):
    """`extra` corpora are fetched only on request."""

    files: tuple[str, ...]
    read: Callable[[list[Path], Report], Splits]
    extra: bool = False


def _read_published(files: list[Path], report: Report) -> Splits:
    return {split: _read(file, report) for split, file in zip(SPLITS, files, strict=True)}


def _read_msra(files: list[Path], report: Report) -> Splits:
    with zipfile.ZipFile(files[0]) as archive:
        train = _read(_member(archive, "msra_train_bio"), report)
        test = _read(_member(archive, "msra_test_bio"), report)
    return {"train": train[:-3000], "dev": train[-3000:], "test": test}


def _read_cluener(files: list[Path], report: Report) -> Splits:
    """The official test labels are not public, so the official dev set is our test set."""
    train, test = (_read(file, report) for file in files)
    return {"train": train[:-1000], "dev": train[-1000:], "test": test}


def _read_people_daily(files: list[Path], report: Report) -> Splits:
    splits: Splits = {split: [] for split in SPLITS}
    with zipfile.ZipFile(files[0]) as archive:
        source = SourceFile(_member(archive, "199801.txt"), "gb18030", report=report)
        for article, record in read_articles(source):
            split = "train" if article < "19980125" else "dev" if article < "19980127" else "test"
            splits[split].append(record)
    return splits


def _read_cmeee(files: list[Path], report: Report) -> Splits:
    """All three sets are cut from the official dev set."""
    records = _read(files[0], report)
    return {"train": records[:-1000], "dev": records[-1000:-500], "test": records[-500:]}


def _read_chinese_nested(files: list[Path], report: Report) -> Splits:
    """The official test set is our training set, and the official dev set is halved."""
    train, rest = (list(chinese_nested.read(SourceFile(file, report=report))) for file in files)
    return {"train": train, "dev": rest[: len(rest) // 2], "test": rest[len(rest) // 2 :]}


RECIPES = {
    "resume": PublicCorpus(tuple(f"{split}.char.bmes" for split in SPLITS), _read_published),
    "weibo": PublicCorpus(tuple(f"{split}.all.bmes" for split in SPLITS), _read_published),
    "msra": PublicCorpus(("MSRA.zip",), _read_msra, extra=True),
    "cluener": PublicCorpus(("train.json", "dev.json"), _read_cluener, extra=True),
    "people_daily": PublicCorpus(("199801.zip",), _read_people_daily, extra=True),
    "cmeee": PublicCorpus(("CMeEE-V2_dev.json",), _read_cmeee, extra=True),
    "chinese_nested": PublicCorpus(
        ("new_test.json", "new_eval.json"), _read_chinese_nested, extra=True
    ),
}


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


def convert_corpus(
    name: str,
    folder: str | Path,
    output: str | Path,
    *,
    join: str = "",
    echo: Callable[[str], object] = print,
    **options: Any,
) -> None:
    """Write train.spacy, dev.spacy and test.spacy in `output`: all three, or none.

    `join` and the other options of `read_corpus` apply to a user's own files.
    """
    folder, report, recipe = Path(folder), Report(), RECIPES.get(name)
    files = find_sources(name, folder)
    try:
        splits = (
            recipe.read(files, report) if recipe else _read_own(folder, report, join, **options)
        )
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{files[0]} is damaged ({error}). Delete it and fetch it again."
        ) from None
    for split, records in splits.items():
        if not records:
            raise InputError(
                f"The {split} set of {folder} has no annotated texts. Check its files."
            )
    echo(report.describe_formats())
    if missing := [split for split in SPLITS if split not in splits]:
        splits |= split_off(splits["train"], missing, folder)
        echo(
            f"Notice: {folder} has no {' or '.join(missing)} file, so {' and '.join(missing)} "
            f"{'are' if missing[1:] else 'is'} split off train, 10{':1' * len(missing)}."
        )
    with ExitStack() as stack:
        for split in SPLITS:
            scratch = stack.enter_context(replacing(Path(output, f"{split}.spacy")))
            write_docbin(splits[split], scratch)
            counts = Report()
            for record in splits[split]:
                counts.count(record.spans)
            echo(f"{split}: {counts.describe_counts()}")
    echo(report.describe_findings())


def _read(path: Path | zipfile.Path, report: Report) -> list[Record]:
    return list(read_sources([SourceFile(path, report=report)]))


def _member(archive: zipfile.ZipFile, name: str) -> zipfile.Path:
    if name not in archive.namelist():
        raise zipfile.BadZipFile(f"it holds no {name}")
    return zipfile.Path(archive, name)


def assign_splits(names: Sequence[str]) -> list[str | None]:
    """Go by how the names start. If none starts with train, go by their words: CMeEE_train.json."""
    roles = [next(filter(name.lower().startswith, SPLITS), None) for name in names]
    if "train" in roles:
        return roles
    return [role or _find_split_word(name) for role, name in zip(roles, names, strict=True)]


def _find_split_word(name: str) -> str | None:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = set(re.findall("[a-z]+|训练|验证|测试", spaced))
    named = [split for split in SPLITS if words & _SPLIT_WORDS[split]]
    return named[0] if len(named) == 1 else None


def _find_own_files(folder: Path) -> dict[str, list[Path]]:
    """Sort the files by their name, or by that of the subfolder that they are in."""
    files: dict[str, list[Path]] = {split: [] for split in (*SPLITS, "other")}
    found = list(filter(is_data, list_files(folder) if folder.is_dir() else []))
    roles = assign_splits([file.relative_to(folder).parts[0] for file in found])
    for file, role in zip(found, roles, strict=True):
        files[role or "other"].append(file)
    return files


def _read_own(
    folder: Path,
    report: Report,
    join: str,
    encoding: str = "utf-8",
    format: str | None = None,
    **options: Any,
) -> Splits:
    check_encoding(encoding)
    format, conventions = check_format(format), make_conventions(**options)
    files = _find_own_files(folder)
    for file in files.pop("other"):
        report.add(
            Finding.SKIPPED_FILE, f"{file}: the name starts with none of train, dev and test"
        )
    splits = {}
    for split in filter(files.get, SPLITS):
        inputs = pair_files(files[split], encoding)
        sources = (
            SourceFile(path, encoding, join, False, partner, report, conventions, len(inputs) > 1)
            for path, partner in inputs
        )
        splits[split] = list(read_sources(sources, format))
    return splits


def split_off(train: list[Record], missing: list[str], folder: Path) -> Splits:
    """Choose by a hash of the text, so that copies stay together and the files' order is moot."""
    texts = sorted({r.text for r in train}, key=lambda text: hashlib.sha256(text.encode()).digest())
    if len(texts) <= len(missing):
        raise InputError(
            f"{folder} has too few different texts ({len(texts)}) to split off "
            f"{' and '.join(missing)}. Add more, or add files with those names."
        )
    size = max(1, round(len(texts) / (10 + len(missing))))
    chosen = {text: missing[i // size] for i, text in enumerate(texts[: size * len(missing)])}
    splits: Splits = {split: [] for split in ("train", *missing)}
    for record in train:
        splits[chosen.get(record.text, "train")].append(record)
    return splits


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
