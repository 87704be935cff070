"""A corpus with weak labels, for the `bootstrap` workflow."""

from collections.abc import Sequence
from pathlib import Path

from ..bulk.reading import read_texts
from ..corpus import read_corpus, write_corpus
from ..corpus.recipes import SPLITS, split_off
from ..textio.files import write_text
from ..types import Record
from .layout import Run, get_weak_mark, hash_file


def get_weak_corpus(corpus: str) -> str:
    return f"{corpus}_weak"


def get_names_path(corpus: str) -> Path:
    return Path("corpus", get_weak_corpus(corpus), "names.tsv")


def read_raw(corpus: str, raw: str) -> list[str]:
    """With no raw text, take the corpus's training set without its labels."""
    if raw:
        return list(read_texts(raw))
    return [record.text for record in read_corpus(Run(corpus, "").get_split("train"))]


def write_weak_corpus(corpus: str, raw: str, records: Sequence[Record]) -> None:
    """Dev is weak too, so no gold chooses the model. Test is gold where the text came from gold."""
    missing = ["dev", "test"] if raw else ["dev"]
    splits = split_off(list(records), missing, Path(raw or corpus))
    if not raw:
        splits["test"] = list(read_corpus(Run(corpus, "").get_split("test")))
    for split in SPLITS:
        write_corpus(splits[split], path := Run(get_weak_corpus(corpus), "").get_split(split))
        # The mark holds a hash, so that gold which the user puts in its place counts as gold.
        write_text(get_weak_mark(path), hash_file(path) if raw or split != "test" else "")
