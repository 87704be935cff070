"""Train and score the runs behind the accuracy table, then print them.

    python benchmarks/accuracy.py [--config NAME ...] [--corpus NAME ...]

Run it in a project, after `spacy project assets --extra`. It takes about three hours on one core,
and skips the runs that have metrics already. A corpus such as `cluener:500` is 500 training
sentences drawn at random, with 100 more as the only dev set. Each seed draws anew.
"""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import mean
from typing import Annotated

import typer

from spacy_cn_lattice.corpus import read_corpus, write_corpus

MODEL = "components.cn_lattice_ner.model"
CORPORA = ("resume", "weibo", "msra", "cluener", "cluener:500", "msra:500")


def run_step(step: str, **variables: object) -> None:
    options = [part for name, value in variables.items() for part in (f"--{name}", str(value))]
    command = [sys.executable, "-m", "spacy_cn_lattice", "project", step, *options]
    subprocess.run(command, check=True, stdout=sys.stderr)


def prepare_corpus(corpus: str, seed: int) -> str:
    """Return the name of its folder under corpus/."""
    name, _, size = corpus.partition(":")
    if not (source := Path("corpus", name)).exists():
        run_step("convert", corpus=name)
    if size and not (folder := Path("corpus", f"{name}_{size}_{seed}")).exists():
        records = list(read_corpus(source / "train.spacy"))
        drawn = random.Random(seed).sample(records, int(size) + 100)
        write_corpus(drawn[100:], folder / "train.spacy")
        write_corpus(drawn[:100], folder / "dev.spacy")
        shutil.copyfile(source / "test.spacy", folder / "test.spacy")
    return folder.name if size else name


def get_metrics(
    corpus: str, run: str, config: str = "scratch", seed: int = 0, **more: object
) -> dict:
    folder = prepare_corpus(corpus, seed)
    if not (path := Path("metrics", folder, f"{run}.json")).exists():
        run_step("train", corpus=folder, run=run, config=config, seed=seed, **more)
        run_step("evaluate", corpus=folder, run=run, package="benchmark")
    return json.loads(path.read_text(encoding="utf-8"))


def main(
    config: Annotated[list[str] | None, typer.Option()] = None,
    corpus: Annotated[list[str] | None, typer.Option()] = None,
) -> None:
    for name in config or ("default", "accurate", "scratch"):
        for data in corpus or CORPORA:
            n_seeds = 1 if data in ("msra", "cluener") else 3
            runs = [get_metrics(data, f"{name}{seed or ''}", name, seed) for seed in range(n_seeds)]
            f1 = [round(100 * run["ents_f"], 2) for run in runs]
            print(
                f"{name}, {data}: F1 {mean(f1):.2f} {f1}, calibration error "
                f"{[round(run['ece'], 3) for run in runs]}, "
                f"trained in {mean(run['train_seconds'] for run in runs):.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
