"""A corpus with weak labels, for the `bootstrap` workflow, and the gold that it is scored on."""

from pathlib import Path
from typing import Any

from ...corpus import read_corpus, write_corpus
from ...corpus.public import RECIPES
from ...corpus.splits import SPLITS, split_off
from ...errors import InputError
from ...textio.files import write_text
from ...textio.texts import read_texts
from ...types import Record
from ..app import echo
from .corpora import convert_corpus, find_sources
from .layout import Run, get_weak_mark, hash_file


def get_weak_corpus(corpus: str) -> str:
    return f"{corpus}_weak"


def get_names_path(corpus: str) -> Path:
    return Path("corpus", get_weak_corpus(corpus), "names.tsv")


def _get_gold_path(corpus: str) -> Path:
    return get_names_path(corpus).with_name("gold.spacy")


def prepare_gold(corpus: str, raw: str, **options: Any) -> None:
    """Keep the corpus's test set. Beside raw text, a folder with no training file is all test."""
    folder, path = Path("assets", corpus), _get_gold_path(corpus)
    path.unlink(missing_ok=True)
    if raw and not folder.is_dir():
        return
    try:
        if raw and corpus not in RECIPES and not _has_training_set(corpus, folder):
            gold = read_corpus(folder, exclude=Path(raw), **options)
        else:
            convert_corpus(corpus, folder, Path("corpus", corpus), **options)
            gold = read_corpus(Run(corpus, "").get_split("test"))
        write_corpus(gold, path)
    except InputError as error:
        if not raw:
            raise
        echo(f"Warning: {folder} gives no gold to score the model on. {error}")


def _has_training_set(corpus: str, folder: Path) -> bool:
    try:
        return bool(find_sources(corpus, folder))
    except InputError:
        return False


def read_gold(corpus: str) -> list[Record]:
    path = _get_gold_path(corpus)
    return list(read_corpus(path)) if path.is_file() else []


def read_raw(corpus: str, raw: str) -> list[str]:
    """With no raw text, take the corpus's training set without its labels. Gold texts stay out."""
    source = raw or Run(corpus, "").get_split("train")
    texts = read_texts(raw) if raw else (record.text for record in read_corpus(source))
    scored = {record.text.strip() for record in read_gold(corpus)}
    if kept := [text for text in texts if text.strip() not in scored]:
        return kept
    raise InputError(f"Every text in {source} is in the gold test set too. Give other text.")


def write_weak_corpus(corpus: str, records: list[Record], gold: list[Record]) -> None:
    """Dev is weak too, so no gold chooses the model. So is test, if there is no gold."""
    splits = split_off(records, ["dev"] if gold else ["dev", "test"])
    splits.setdefault("test", gold)
    for split in SPLITS:
        write_corpus(splits[split], path := Run(get_weak_corpus(corpus), "").get_split(split))
        # The mark holds a hash, so that gold which the user puts in its place counts as gold.
        write_text(get_weak_mark(path), "" if splits[split] is gold else hash_file(path))
