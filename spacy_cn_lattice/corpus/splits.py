"""The train, dev and test sets of the public corpora, and splitting any other."""

import hashlib
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, cast

from ..errors import InputError
from ..types import Record
from .inputs import Input
from .options import Options
from .readers import chinese_nested
from .readers.people_daily import read_articles
from .reading import read_inputs
from .report import Report
from .source import SourceFile

SPLITS = ("train", "dev", "test")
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
        source = SourceFile(_member(archive, "199801.txt"), Options(encoding="gb18030"), report)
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


def _read(path: Path | zipfile.Path, report: Report) -> list[Record]:
    return list(read_inputs([Input(cast(Path, path))], Options(), report))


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


def split_off(train: list[Record], missing: list[str]) -> Splits:
    """Choose by a hash of the text, so that copies stay together and the files' order is moot."""
    texts = sorted({r.text for r in train}, key=lambda text: hashlib.sha256(text.encode()).digest())
    if len(texts) <= len(missing):
        raise InputError(
            f"The corpus has too few different texts ({len(texts)}) to split off "
            f"{' and '.join(missing)}. Add more, or add files with those names."
        )
    size = max(1, round(len(texts) / (10 + len(missing))))
    chosen = {text: missing[i // size] for i, text in enumerate(texts[: size * len(missing)])}
    splits: Splits = {split: [] for split in ("train", *missing)}
    for record in train:
        splits[chosen.get(record.text, "train")].append(record)
    return splits
