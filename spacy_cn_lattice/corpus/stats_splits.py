"""Telling which splits some files and folders stand for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from .inputs import Input
from .reading import Corpus, read_corpus
from .splits import SPLITS, assign_splits


class Split(NamedTuple):
    path: Path  # the argument that it came from
    role: str | None  # one of SPLITS, if its name says so
    corpus: Corpus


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
