"""The text that pretraining reads: a mix of the raw sources, and the labelled sentences."""

import hashlib
import json
import lzma
import random
import re
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.training.pretraining.lessons import cut_line
from spacy_cn_lattice.types import Mention, Record

LABELLED = Path(__file__).parent / "labels"
NAMES = ("PER", "LOC", "ORG")
LABELS = (
    *NAMES,
    *("DATE", "TIME", "MONEY", "PERCENT"),
    *("PRODUCT", "WORK", "TITLE", "EVENT", "DISEASE"),
)
# The labels of fine.jsonl, which the teacher gives, each with the one above that it is part of.
FINE = {
    **{label: label for label in LABELS},
    **{"GPE": "LOC", "SITE": "LOC", "COMPANY": "ORG", "GOV": "ORG"},
    **{"GAME": "PRODUCT", "DRUG": "PRODUCT", "SHOW": "WORK"},
    **dict.fromkeys(["PEOPLE", "SYMPTOM", "BODY", "TREATMENT", "FOOD"]),
}

_MARK = re.compile(r"\{([A-Z_]+) ([^{}]+)\}")
_AS_NAME = {
    **dict.fromkeys(["PER", "PER.NAM", "name", "PERSON"], "PER"),
    **dict.fromkeys(["LOC", "LOC.NAM", "GPE.NAM", "address", "scene", "GPE", "FAC"], "LOC"),
    **dict.fromkeys(["ORG", "ORG.NAM", "company", "government", "organization"], "ORG"),
}
# The most characters to take from a source, so that news and law do not drown the rest.
_CAPS = {
    "news_crud": 5_800_000,
    "news_xwlb": 1_300_000,
    "reviews": 1_300_000,
    "medical_qa": 900_000,
    "csl": 800_000,
    "laws": 600_000,
    "divisions": 300_000,
    "d2l": 150_000,
    "cooking": 150_000,
}


def hash_line(line: str) -> str:
    return hashlib.sha256(line.encode()).hexdigest()[:16]


def read_public(data: Path, name: str) -> list[Record]:
    with lzma.open(data / "labelled" / f"{name}.jsonl.xz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return [Record(row["text"], sorted(Mention(*m) for m in row["label"]), []) for row in rows]


@cache
def read_source(data: Path, source: str) -> dict[str, str]:
    """Return the lines of a raw source, or the texts of a labelled set, by their hash."""
    if (path := data / "raw" / f"{source}.txt.xz").exists():
        with lzma.open(path, "rt", encoding="utf-8") as file:
            lines = [line.rstrip("\n") for line in file]
    else:
        lines = [record.text for record in read_public(data, source)]
    return {hash_line(line): line for line in lines}


def mix_sources(data: Path) -> list[tuple[str, str]]:
    """Return (source, piece) pairs in a fixed random order, so that any part is a fair sample."""
    rng, pieces = random.Random(0), []
    for path in sorted((data / "raw").glob("*.txt.xz")):
        source = path.name.split(".")[0]
        lines = read_source(data, source).values()
        own = list(dict.fromkeys(p for line in lines for p in cut_line(line) if len(p) > 3))
        rng.shuffle(own)
        n_taken = np.cumsum([len(piece) for piece in own]).searchsorted(_CAPS.get(source, np.inf))
        pieces += [(source, piece) for piece in own[:n_taken]]
    rng.shuffle(pieces)
    return pieces


def read_rows(name: str) -> list[dict]:
    lines = (LABELLED / f"{name}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def read_labelled(data: Path, name: str) -> Iterator[Record]:
    """Join the offsets of a file in labels/ to their text."""
    for row in read_rows(name):
        text = read_source(data, row["source"])[row["line"]][row["start"] : row["end"]]
        mentions = [Mention(*entity) for entity in row["entities"]]
        yield Record(text, mentions, [tuple(bounds) for bounds in row["unknown"]])


def parse_marks(line: str) -> Record:
    """Read a text whose mentions are marked as {PER 苏念}, and its line breaks as ⏎."""
    text, *parts = _MARK.split(line.replace("⏎", "\n"))
    mentions = []
    for label, name, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        mentions.append(Mention(len(text), len(text) + len(name), label))
        text += name + after
    return Record(text, mentions, [])


def read_written(kind: str) -> list[Record]:
    """Return the invented sentences that have the "thirty" kinds, or the "personal" labels."""
    paths = sorted((LABELLED.parent / "written" / kind).glob("*.txt"))
    return [parse_marks(line) for path in paths for line in path.read_text("utf-8").splitlines()]


def read_uner(data: Path, split: str) -> Iterator[Record]:
    """Its rows are words, and only a comment has the text with its spaces."""
    path = data / "corpora" / "uner" / f"zh_gsdsimp-ud-{split}.iob2"
    for block in path.read_text("utf-8").strip().split("\n\n"):
        text = re.findall("^# text = (.*)", block, re.MULTILINE)[0]
        end, mentions = 0, []
        for _, word, tag, *_ in (row.split("\t") for row in block.split("\n") if row[0] != "#"):
            start = text.index(word, end)
            end = start + len(word)
            if tag[0] == "B":
                mentions.append(Mention(start, end, tag[2:]))
            elif tag[0] == "I":
                mentions[-1] = mentions[-1]._replace(end=end)
        yield Record(text, mentions, [])


def read_open_gold(data: Path) -> dict[str, list[Record]]:
    """These sets mark only PER, LOC and ORG."""
    folder = data / "corpora" / "aishell"
    aishell = {f"aishell_{s}": list(read_corpus(folder / f"{s}.bio.txt")) for s in ("dev", "test")}
    return {"uner_train": list(read_uner(data, "train")), **aishell}


def keep_names(mentions: list[Mention]) -> list[Mention]:
    """Map the labels of the scored corpora, and of the other taggers, to PER, LOC and ORG."""
    return [Mention(*m[:2], _AS_NAME[m.label]) for m in mentions if m.label in _AS_NAME]


def read_name_sets(data: Path, split: str) -> dict[str, list[Record]]:
    """Return the "dev" or "test" sets that a general tagger is scored on, and never trained on."""
    corpora, is_dev = data / "corpora", split == "dev"
    with TemporaryDirectory() as folder, zipfile.ZipFile(corpora / "msra/MSRA.zip") as archive:
        wanted = "msra_train_bio" if is_dev else "msra_test_bio"
        (name,) = (name for name in archive.namelist() if name.endswith(wanted))
        msra = list(read_corpus(archive.extract(name, folder)))
    cluener = list(read_corpus(corpora / "cluener" / ("train.json" if is_dev else "dev.json")))
    sets = {
        "msra": msra[-3000:] if is_dev else msra,
        "weibo": read_corpus(corpora / f"weibo/{split}.all.bmes"),
        "cluener": cluener[-1000:] if is_dev else cluener,
        "uner": read_uner(data, split),
    }
    return {
        name: [record._replace(mentions=keep_names(record.mentions)) for record in records]
        for name, records in sets.items()
    }
