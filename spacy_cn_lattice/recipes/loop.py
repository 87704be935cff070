"""spaCy's training steps under one progress bar, which gives the time that is left."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import loop
from spacy.util import registry, resolve_dot_names
from thinc.api import fix_random_seed
from tqdm import tqdm

from .epochs import list_batches

BEST, LAST = loop.DIR_MODEL_BEST, loop.DIR_MODEL_LAST
# A step's batch, its figures, and whether it is the best so far, or None if it was not evaluated.
_Step = tuple[Any, dict[str, Any], bool | None]


def make_bar(title: str, n_steps: int) -> tqdm:
    """It shows where there is no terminal too, because a notebook or an editor is none."""
    seconds = 0.2 if sys.stderr and sys.stderr.isatty() else 2
    return tqdm(desc=title, total=n_steps or None, unit="step", mininterval=seconds, smoothing=0)


def run_steps(nlp: Language, folder: Path, bar: tqdm, log: IO[str] | None = None) -> None:
    """Train, and save the best and the last model in the folder. The config's logger gets `log`."""
    config = nlp.config.interpolate()
    if config["training"]["seed"] is not None:
        fix_random_seed(config["training"]["seed"])
    T: Any = registry.resolve(config["training"], schema=ConfigSchemaTraining)
    train, dev = resolve_dot_names(config, [T["train_corpus"], T["dev_corpus"]])
    # The files may be temporary, and are no part of the model.
    nlp.config["paths"] |= {"train": None, "dev": None}
    optimizer, frozen = T["optimizer"], T["frozen_components"]
    limits = ("dropout", "accumulate_gradient", "patience", "max_steps", "eval_frequency")
    evaluate = loop.create_evaluation_callback(nlp, dev, T["score_weights"])
    steps = loop.train_while_improving(
        nlp,
        optimizer,
        list_batches(nlp, train, T["batcher"], T["max_epochs"]),
        evaluate,
        exclude=frozen,
        **{key: T[key] for key in (*limits, "annotating_components", "before_update")},
    )

    def evaluate_averages() -> tuple[float, dict[str, float]]:
        with nlp.use_params(optimizer.averages):
            return evaluate()

    def save(name: str) -> None:
        with nlp.use_params(optimizer.averages):
            loop.create_before_to_disk_callback(T["before_to_disk"])(nlp).to_disk(folder / name)

    with nlp.select_pipes(disable=frozen), bar.external_write_mode():
        # The second stream would get a bar that starts again at each evaluation.
        log_step, finish_log = T["logger"](nlp, log or io.StringIO(), io.StringIO())
    try:
        for _, info, is_best in _end_on_evaluation(steps, evaluate_averages, bar):
            if is_best is None:
                log_step(None)
                continue
            with nlp.select_pipes(disable=frozen):
                loop.update_meta(T, nlp, info)
            if is_best:
                save(BEST)
            with bar.external_write_mode():
                log_step(info)
    finally:
        finish_log()
    save(LAST)


def _end_on_evaluation(
    steps: Iterable[_Step], evaluate: Callable[[], tuple[float, dict[str, float]]], bar: tqdm
) -> Iterator[_Step]:
    """A run may stop between evaluations, as with `max_epochs`. Its last steps count too."""
    is_best: bool | None = False
    for batch, info, is_best in steps:
        bar.update(min(info["step"], 1))
        yield batch, info, is_best
    if is_best is None:
        score, others = evaluate()
        is_best = score >= max(info["checkpoints"])[0]
        yield batch, info | {"score": score, "other_scores": others}, is_best
