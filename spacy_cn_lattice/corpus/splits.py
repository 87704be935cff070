"""Train, dev and test sets: which files stand for them, and splitting off any that is missing."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..types import Record
from .inputs import Input
from .reading import Corpus, read_corpus

SPLITS = ("train", "dev", "test")
_SPLIT_WORDS = {
    "train": {"train", "training", "训练"},
    "dev": {"dev", "valid", "validation", "val", "验证"},
    "test": {"test", "testing", "测试"},
}
_ENOUGH_TEXTS, _ENOUGH_ENTITIES = 50, 500
Splits = dict[str, list[Record]]


class Split(NamedTuple):
    path: Path  # the argument that it came from
    role: str | None  # one of SPLITS, if its name says so
    corpus: Corpus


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


def can_spare(train: list[Record], missing: list[str]) -> bool:
    """Of a few short texts, one held out would give no real score, and be missed in training."""
    n_texts = len({record.text for record in train})
    n_entities = sum(len(record.spans) for record in train)
    return n_texts > len(missing) and (n_texts >= _ENOUGH_TEXTS or n_entities >= _ENOUGH_ENTITIES)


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


def find_splits(paths: Sequence[Path], **options: Any) -> dict[str, Split]:
    """Return the splits by name. A path is one split, unless it holds train, dev or test files."""
    found: dict[str, Split] = {}
    for path in {path.resolve(): path for path in paths}.values():
        corpus = read_corpus(path, **options)
        groups: dict[str | None, list[Input]] = defaultdict(list)
        items = corpus.inputs if path.is_dir() else []
        roles = assign_splits([item.path.relative_to(path).parts[0] for item in items])
        for item, role in zip(items, roles, strict=True):
            groups[role].append(item)
        if not groups.keys() - {None}:
            found[str(path)] = Split(path, assign_splits([path.resolve().name])[0], corpus)
            continue
        # As in the project's convert step, the folder's other files are left out, with a note.
        skipped = [item.path for item in groups.get(None, [])]
        for role in filter(groups.__contains__, SPLITS):
            part = replace(corpus, inputs=groups[role], skipped=skipped)
            found[str(path / role)] = Split(path, role, part)
            skipped = []
    short = {split.role or split.path.resolve().name: split for split in found.values()}
    return short if len(short) == len(found) else found


def pair_with_train(splits: dict[str, Split]) -> dict[str, str]:
    """Return each other split's training set: the one in its own folder, or else the first."""

    def home(split: Split) -> set[Path]:
        return {split.path, split.path.parent}

    trains = [name for name, split in splits.items() if split.role == "train"]
    return {
        name: max(trains, key=lambda train: len(home(splits[train]) & home(split)))
        for name, split in splits.items()
        if trains and split.role != "train"
    }
