"""Cross-validating a run's recipe on all of a corpus, at several sizes of training set."""

import io
import random
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from spacy.training.loop import train as train_nlp
from thinc.api import Config

from ..corpus import read_corpus, write_corpus
from ..corpus.splits import SPLITS, split_off
from ..errors import InputError
from ..evaluation.curve import Curve, Point, make_point
from ..evaluation.kept import find_marked, list_labels
from ..pipeline.runner import load_pipeline
from ..types import Record, ScoredMention
from .base import Base
from .credits import list_corpora
from .layout import Run, is_weak
from .train import Recipe, choose_device, start

SHARES = (0.25, 0.5, 1.0)
MAX_FOLDS, MIN_TEXTS = 20, 20


def measure_curve(run: Run, recipe: Recipe, n_folds: int, echo: Callable[[str], None]) -> Curve:
    groups = _read_groups(run)
    if not 2 <= n_folds <= MAX_FOLDS:
        raise InputError(f"--vars.folds is {n_folds}. Give a number from 2 to {MAX_FOLDS}.")
    choose_device(recipe.gpu_id)
    base = recipe.load_base()
    settings = recipe.load_config(run, base)
    settings["training"]["logger"] = {"@loggers": "spacy.ConsoleLogger.v1", "progress_bar": False}
    random.Random(recipe.seed).shuffle(groups)
    folds = [_join(groups[i::n_folds]) for i in range(n_folds)]
    labels = list_labels(_join(groups))
    points: list[Point] = []
    for share in SHARES:
        found, sizes = [], []
        for i, fold in enumerate(folds):
            # A smaller training set is part of each larger one.
            others = [group for j, group in enumerate(groups) if j % n_folds != i]
            given = _join(others[: round(share * len(others))])
            sizes.append(len(given))
            echo(
                f"Model {len(points) * n_folds + i + 1} of {len(SHARES) * n_folds}: learning from "
                f"{len(given):,} texts, to tag {len(fold):,} others"
            )
            found += _train_and_tag(run, recipe, settings, base, labels, given, fold)
        points.append(make_point(round(mean(sizes)), folds, found))
    if base and run.corpus in list_corpora(base.nlp.meta):
        warning = (
            f"{base.name} has already learnt from a corpus named {run.corpus}. If that held any of "
            "these texts, the scores are too high and the curve too flat. Use the base that it "
            "started from."
        )
        return Curve(points, [warning])
    return Curve(points)


def _read_groups(run: Run) -> list[list[Record]]:
    """Return the records of all the splits, with the copies of a text together."""
    groups: dict[str, list[Record]] = {}
    for path in map(run.get_split, SPLITS):
        if is_weak(path):
            raise InputError(f"{path} has weak labels, so no score on it would be accuracy.")
        for record in read_corpus(path):
            if record.text.strip():
                groups.setdefault(record.text.strip(), []).append(record)
    if (n_labelled := sum(bool(list_labels(group)) for group in groups.values())) < MIN_TEXTS:
        raise InputError(
            f"Cross-validation needs at least {MIN_TEXTS} different texts with entities, and "
            f"{run.corpus} has {n_labelled}. Label more."
        )
    return [groups[text] for text in sorted(groups)]


def _join(groups: Sequence[list[Record]]) -> list[Record]:
    return [record for group in groups for record in group]


def _train_and_tag(
    run: Run,
    recipe: Recipe,
    settings: Config,
    base: Base | None,
    labels: set[str],
    given: list[Record],
    fold: list[Record],
) -> list[list[ScoredMention]]:
    """Train as the `train` step does, with a dev set from the given texts, and keep no model."""
    splits = split_off(given, ["dev"], run.get_split("train").parent)
    if base is None and not list_labels(splits["train"]):
        return [[] for _ in fold]
    with TemporaryDirectory() as folder, redirect_stdout(log := io.StringIO()):
        scratch, settings = Path(folder), settings.copy()
        for split, records in splits.items():
            write_corpus(records, path := scratch / f"{split}.spacy")
            settings["paths"][split] = str(path)
        nlp = start(run, recipe, settings, base, scratch, labels)
        train_nlp(nlp, scratch, use_gpu=recipe.gpu_id, stdout=log)
        return find_marked(load_pipeline(str(scratch / run.model.name)), fold)
