"""Train, dev and test sets: which files stand for them, and splitting off any that is missing."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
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
    n_texts = len({record.text.strip() for record in train})
    n_entities = sum(len(record.spans) for record in train)
    return n_texts > len(missing) and (n_texts >= _ENOUGH_TEXTS or n_entities >= _ENOUGH_ENTITIES)


def split_off(
    train: list[Record], missing: list[str], earlier: Mapping[str, str] | None = None
) -> Splits:
    """Go by each text's own hash, so that copies stay together, and none moves as more are added.

    earlier: the split that some texts were in before, and stay in. A split may then be empty.
    """
    places = {text: _hash(text) for text in {record.text.strip() for record in train}}
    if len(places) <= len(missing):
        raise InputError(
            f"The corpus has too few different texts ({len(places)}) to split off "
            f"{' and '.join(missing)}. Add more, or add files with those names."
        )
    # Each of the missing splits has a band of the lowest hashes, a tenth as wide as train's.
    bands = [*missing, *["train"] * 10]
    kept = {text.strip(): split for text, split in (earlier or {}).items() if split in bands}
    chosen = {text: kept.get(text) or bands[int(p * len(bands))] for text, p in places.items()}
    # Chance may leave a split of a small corpus empty. It takes a new text that another can spare.
    new = sorted(places.keys() - kept.keys(), key=places.__getitem__)
    for split in ("train", *missing):
        if not (sizes := Counter(chosen.values()))[split]:
            spare = (text for text in new if sizes[chosen[text]] > 1)
            chosen |= dict.fromkeys(islice(spare, 1), split)
    splits: Splits = {split: [] for split in ("train", *missing)}
    for record in train:
        splits[chosen[record.text.strip()]].append(record)
    return splits


def list_copies(records: Iterable[Record]) -> set[str]:
    """Return the trimmed forms that these texts may have among raw text: whole, or line by line."""
    return {form.strip() for r in records for form in (r.text, *r.text.splitlines())}


def _hash(text: str) -> float:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) / 2**48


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
