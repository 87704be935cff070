"""The train, dev and test sets of the public corpora."""

import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, cast

from ..textio.jsonlines import read_values
from ..types import Record
from .inputs import Input
from .offsets import RawSpan
from .readers.slashes import read_articles
from .reading import read_inputs
from .records import make_record
from .report import Report
from .source import Options, SourceFile
from .splits import SPLITS, Splits


class PublicCorpus(NamedTuple):
    """`extra` corpora are fetched only on request."""

    files: tuple[str, ...]
    read: Callable[[list[Path], Report], Splits]
    extra: bool = False


def _read_published(files: list[Path], report: Report) -> Splits:
    return {split: _read(file, report) for split, file in zip(SPLITS, files, strict=True)}


def _read_msra(files: list[Path], report: Report) -> Splits:
    train, test = (_read(_member(files[0], f"msra_{s}_bio"), report) for s in ("train", "test"))
    return {"train": train[:-3000], "dev": train[-3000:], "test": test}


def _read_cluener(files: list[Path], report: Report) -> Splits:
    """The official test labels are not public, so the official dev set is our test set."""
    train, test = (_read(file, report) for file in files)
    return {"train": train[:-1000], "dev": train[-1000:], "test": test}


def _read_people_daily(files: list[Path], report: Report) -> Splits:
    splits: Splits = {split: [] for split in SPLITS}
    source = SourceFile(_member(files[0], "199801.txt"), Options(encoding="gb18030"), report)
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
    train, rest = (list(_read_offsets(SourceFile(file, report=report))) for file in files)
    return {"train": train, "dev": rest[: len(rest) // 2], "test": rest[len(rest) // 2 :]}


def _read_offsets(source: SourceFile) -> Iterator[Record]:
    """ChiNesE has CLUENER's shape, but its names have lost their hyphens and full-width forms."""
    source.announce("cluener")
    for line, item in read_values(source.lines(), str(source.path)):
        try:
            spans = [
                RawSpan(start, last + 1, label, line)
                for label, names in item["label"].items()
                for places in names.values()
                for start, last in places
            ]
            text = item["text"]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise source.error(line, "this is not ChiNesE. Fetch the file again.") from None
        yield make_record(source, line, text, spans)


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


def _member(archive: Path, name: str) -> zipfile.Path:
    if not (member := zipfile.Path(archive, name)).exists():
        raise zipfile.BadZipFile(f"it holds no {name}")
    return member
