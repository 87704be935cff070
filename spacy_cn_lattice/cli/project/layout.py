"""Where a run's files are, as project.yml lists them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import srsly
from spacy.tokens import DocBin

from ...corpus import read_corpus
from ...corpus.examples import ENT_ATTRS
from ...types import Record

LESSONS = Path("training", "lessons.cache")


class Run(NamedTuple):
    corpus: str
    name: str

    def get_split(self, split: str) -> Path:
        return Path("corpus", self.corpus, f"{split}.spacy")

    def read_split(self, split: str) -> Iterable[Record]:
        """A corpus that is too small to split has empty dev and test sets."""
        path = self.get_split(split)
        return () if is_empty(path) else read_corpus(path)

    @property
    def distilled(self) -> Path:
        return Path("corpus", f"{self.corpus}.distilled.spacy")

    @property
    def model(self) -> Path:
        return Path("training", self.corpus, self.name, "model-best")

    @property
    def encoder(self) -> Path:
        return Path("encoders", f"{self.name}.encoder")

    @property
    def metrics(self) -> Path:
        return Path("metrics", self.corpus, f"{self.name}.json")

    @property
    def curve(self) -> Path:
        return Path("metrics", self.corpus, f"{self.name}.curve.json")

    def fingerprint(self) -> str:
        """Hash the files that decide the model's predictions: all but its meta and hidden ones."""
        digest = hashlib.sha256()
        for name in sorted(p.relative_to(self.model).as_posix() for p in self.model.rglob("[!.]*")):
            if name != "meta.json" and (self.model / name).is_file():
                digest.update(name.encode() + bytes.fromhex(hash_file(self.model / name)))
        return digest.hexdigest()


def get_weak_path(corpus: str, name: str) -> Path:
    """The `bootstrap` workflow keeps its files in a corpus of their own."""
    return Path("corpus", f"{corpus}_weak", name)


def get_names_path(corpus: str) -> Path:
    return get_weak_path(corpus, "names.tsv")


def get_assets(corpus: str) -> list[dict[str, Any]]:
    """Return project.yml's entries for a corpus's files."""
    project: Any = srsly.read_yaml("project.yml")
    assets = project.get("assets", [])
    return [asset for asset in assets if Path(asset["dest"]).parent == Path("assets", corpus)]


def list_sources(meta: dict[str, Any]) -> dict[str, Any]:
    """Return the entry of a run's meta that credits its corpus, as project.yml describes that."""
    corpus = meta.get("vars", {}).get("corpus")
    if meta.get("sources") or not corpus or not Path("project.yml").is_file():
        return {}
    names = sorted({asset.get("description", corpus) for asset in get_assets(corpus)})
    return {"sources": [{"name": name} for name in names or [corpus]]}


def is_empty(split: Path) -> bool:
    return split.is_file() and split.read_bytes() == DocBin(attrs=ENT_ATTRS).to_bytes()


def get_weak_mark(split: Path) -> Path:
    return split.with_suffix(".weak")


def is_weak(split: Path) -> bool:
    """Its labels came from a list of names, so a score on it is not accuracy."""
    mark = get_weak_mark(split)
    return mark.is_file() and mark.read_text("utf-8") == hash_file(split)


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
