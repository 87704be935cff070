"""Going on from a trained pipeline: what it gains, and what it forgets.

    python benchmarks/base.py DATA [--split dev] [--part product|clinical|resume] [--n-seeds 3]

Run it in a project with the assets of cmeee and resume. DATA is the folder that
pretraining/README.md describes. It skips the runs that have a model already.
"""

import sys
from collections.abc import Iterable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from statistics import mean
from typing import Annotated
from unittest.mock import patch

import typer
from accuracy import prepare_corpus
from measures import get_f1, tag
from spacy_cn_lattice.recipes.layout import Run

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.evaluation.evaluation import score
from spacy_cn_lattice.evaluation.kept import find_marked
from spacy_cn_lattice.pipeline.runner import load_pipeline
from spacy_cn_lattice.recipes.train import Recipe, train

sys.path.append(str(Path(__file__).parent.parent / "pretraining"))
from texts import keep_names, read_uner


def get_model(corpus: str, name: str, seed: int, config: str = "default", **more: str) -> str:
    """A run named `plain` trains on the gold alone, at the encoder's usual rate."""
    run = Run(prepare_corpus(corpus, seed), f"{name}_{seed}")
    if not run.model.exists():
        with ExitStack() as stack, redirect_stdout(sys.stderr):
            if name.startswith("plain"):
                workflow = "spacy_cn_lattice.recipes"
                stack.enter_context(patch(f"{workflow}.train.rehearse", lambda *args: args[2]))
                stack.enter_context(patch(f"{workflow}.base.KEEPING_RATE", 1.0))
            train(run, Recipe(config, seed, **more))
    return str(run.model)


def score_on(model: str, corpus: str, split: str) -> float:
    """Only the corpus's own labels count."""
    records = list(read_corpus(Run(prepare_corpus(corpus, 0), "").get_split(split)))
    labels = {mention.label for record in records for mention in record.spans}
    found = find_marked(load_pipeline(model), records)
    return 100 * score(records, ([m for m in row if m.label in labels] for row in found)).micro.f


def show(name: str, scores: Iterable[float]) -> None:
    rounded = [round(value, 1) for value in scores]
    print(f"{name}: {mean(rounded):.1f} {rounded}", flush=True)


def add_product(data: Path, split: str, seeds: range) -> None:
    uner = list(read_uner(data, split))
    groups = {
        "general": lambda: ["general"],
        "rehearsed": lambda: [get_model("sample", "base", s, base="general") for s in seeds],
        "not rehearsed": lambda: [get_model("sample", "plain", 0, base="general")],
        "default": lambda: [get_model("sample", "default", 0)],
    }
    for name, get_models in groups.items():
        models = get_models()
        found = (map(keep_names, tag(load_pipeline(model), uner)) for model in models)
        show(f"{name}, on UNER", (get_f1(uner, mentions) for mentions in found))
        show(f"{name}, on the sample", (score_on(model, "sample", split) for model in models))


def learn_clinical(data: Path, split: str, seeds: range) -> None:
    recipes = {
        "base": {"base": "general"},
        "dropped": {"base": "general", "drop": "all"},
        "default": {},
        "scratch": {"config": "scratch"},
    }
    for name, recipe in recipes.items():
        models = (get_model("cmeee:100", name, seed, **recipe) for seed in seeds)
        show(f"{name}, on CMeEE", (score_on(model, "cmeee", split) for model in models))


def leave_resume(data: Path, split: str, seeds: range) -> None:
    first = get_model("resume:500", "default", 0)
    show("first, on Resume", [score_on(first, "resume", split)])
    for name in ("after_resume", "plain_after_resume"):
        model = get_model("sample", name, 0, base=first)
        for corpus in ("resume", "sample"):
            show(f"{name}, on {corpus}", [score_on(model, corpus, split)])


PARTS = {"product": add_product, "clinical": learn_clinical, "resume": leave_resume}


def main(
    data: Path,
    split: str = "test",
    part: Annotated[list[str] | None, typer.Option()] = None,
    n_seeds: int = 3,
) -> None:
    for name in part or PARTS:
        PARTS[name](data, split, range(n_seeds))


if __name__ == "__main__":
    typer.run(main)
