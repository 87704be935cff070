"""Cross-validating a recipe on all of a corpus, at several sizes of training set."""

import random
import warnings
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import spacy
from tqdm import tqdm

from ..errors import InputError
from ..evaluation.curve import Point, make_point
from ..evaluation.kept import find_marked
from ..types import Record, ScoredMention, list_labels
from .loop import BEST, make_bar
from .train import Recipe, hold_out, write_splits

SHARES = (0.25, 0.5, 1.0)
MAX_FOLDS, MIN_TEXTS = 20, 20


def measure_curve(records: Iterable[Record], recipe: Recipe, n_folds: int) -> list[Point]:
    if not 2 <= n_folds <= MAX_FOLDS:
        raise InputError(f"`folds` is {n_folds}. Give a number from 2 to {MAX_FOLDS}.")
    groups = _group_copies(records)
    random.Random(recipe.seed).shuffle(groups)
    every = list_labels(records := list(chain(*groups)))
    labels = recipe.base.find_taught(records) if recipe.base else every
    folds = [
        [record.without(every - labels) for record in chain(*groups[i::n_folds])]
        for i in range(n_folds)
    ]
    found: dict[float, list[list[ScoredMention]]] = {share: [] for share in SHARES}
    sizes: dict[float, list[int]] = {share: [] for share in SHARES}
    with make_bar("Cross-validating", len(SHARES) * n_folds * recipe.n_steps) as bar:
        # Each fold takes every size in turn, so that the first tells how long the rest will take.
        for i, fold in enumerate(folds):
            others = [group for j, group in enumerate(groups) if j % n_folds != i]
            for share in SHARES:
                # A smaller training set is part of each larger one.
                given = list(chain(*others[: round(share * len(others))]))
                sizes[share].append(len(given))
                found[share] += _train_and_tag(recipe, labels, bar, given, fold)
    return [make_point(round(mean(sizes[share])), folds, found[share]) for share in SHARES]


def _group_copies(records: Iterable[Record]) -> list[list[Record]]:
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(record.text.strip(), []).append(record)
    if (n_labelled := sum(bool(list_labels(group)) for group in groups.values())) < MIN_TEXTS:
        raise InputError(
            f"Cross-validation needs at least {MIN_TEXTS} different texts with entities, and the "
            f"corpus has {n_labelled}. Label more."
        )
    return [groups[text] for text in sorted(groups)]


def _train_and_tag(
    recipe: Recipe, labels: set[str], bar: tqdm, given: list[Record], fold: list[Record]
) -> list[list[ScoredMention]]:
    """Train as `train` does on the given texts, and keep no model."""
    train, dev = hold_out(given)
    if recipe.base is None and not list_labels(train):
        return [[] for _ in fold]
    with TemporaryDirectory() as scratch:
        paths = write_splits(folder := Path(scratch), train, dev)
        recipe.fit(*paths, folder, bar, labels=labels, unseen=fold)
        nlp = spacy.load(folder / BEST)
    # The smaller sizes are expected to leave too few entities to calibrate by.
    with warnings.catch_warnings(action="ignore"):
        recipe.calibrate(nlp, dev)
    return find_marked(nlp, fold)
