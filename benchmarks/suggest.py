"""Simulate labelling with `suggest`, and count the characters that it saves.

    python benchmarks/suggest.py [--corpus NAME ...]

Run it in a project, after `spacy project assets --extra`. The goal is the F1 of 1,000 random
sentences. The loop starts from the first tenth of them, and then trains, asks for texts, and takes
their gold labels. Each run is kept under metrics/suggest/, so the script may be stopped and rerun.
"""

import random
from itertools import islice, pairwise
from pathlib import Path
from statistics import mean
from typing import Annotated, NamedTuple

import spacy
import srsly
import typer
from accuracy import prepare_corpus
from measures import get_f1, tag
from spacy.language import Language
from spacy.training.loop import create_train_batches
from spacy.util import fix_random_seed, registry

from spacy_cn_lattice import make_example
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.mining.suggest import choose_texts
from spacy_cn_lattice.types import Record

SEEDS, SPLITS = (0, 1, 2), ("dev", "test")
N_RANDOM, N_POOL, N_CALIBRATION = 1000, 10_000, 100
# The labelled characters after each round, as a share of those of the random sentences.
SHARES = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.25, 1.5)
MIN_STEPS = 200


class Trial(NamedTuple):
    """One seed's draw from a corpus."""

    corpus: str
    seed: int
    pool: list[Record]
    calibration: list[Record]
    scored: dict[str, list[Record]]

    def count_share(self, numbers: list[int]) -> float:
        n_chars = sum(len(self.pool[i].text) for i in numbers)
        return n_chars / sum(len(record.text) for record in self.pool[:N_RANDOM])

    def extend(self, numbers: list[int], offered: list[int], share: float) -> list[int]:
        numbers, rest = list(numbers), iter(offered)
        while self.count_share(numbers) < share:
            numbers.append(next(rest))
        return numbers

    def run(self, name: str, numbers: list[int], *, suggests: bool) -> dict:
        """Train on these sentences of the pool, score the model, and ask it for more."""
        if not (
            path := Path("metrics", "suggest", f"{self.corpus}_{self.seed}_{name}.json")
        ).exists():
            records, share = [self.pool[i] for i in numbers], self.count_share(numbers)
            nlp = train(records, self.calibration, share, self.seed)
            result = {split: get_f1(gold, tag(nlp, gold)) for split, gold in self.scored.items()}
            result |= {"share": share, "labelled": numbers}
            if suggests:
                items = ((record.text, i) for i, record in enumerate(self.pool))
                chosen, _ = choose_texts(nlp, items, N_RANDOM, (r.text for r in records))
                result["suggested"] = [i for _, i in chosen]
            path.parent.mkdir(parents=True, exist_ok=True)
            srsly.write_json(path, result, indent=0)
        return srsly.read_json(path)


def train(records: list[Record], calibration: list[Record], share: float, seed: int) -> Language:
    """Train `default`, with as many passes over the data as the random sentences get."""
    fix_random_seed(seed)
    config = spacy.util.load_config("configs/default.cfg")
    n_steps = max(round(config["training"]["max_steps"] * share), MIN_STEPS)
    config["training"]["max_steps"] = n_steps
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    examples, held_out = (
        [make_example(nlp, r.text, r.mentions, unknown=r.unknown) for r in part]
        for part in (records, calibration)
    )
    nlp.initialize(lambda: examples)
    settings = nlp.config.interpolate()["training"]
    parts = registry.resolve({name: settings[name] for name in ("batcher", "optimizer")})
    optimizer, ner = parts["optimizer"], nlp.get_pipe("cn_lattice_ner")
    batches = create_train_batches(nlp, lambda _: examples, parts["batcher"], max_epochs=0)
    for _, batch in islice(batches, n_steps):
        nlp.update(batch, drop=settings["dropout"], sgd=optimizer)
        optimizer.step_schedules()
    for layer in ner.model.walk():
        for name in layer.param_names:
            if (layer.id, name) in optimizer.averages:
                layer.set_param(name, optimizer.averages[layer.id, name])
    ner.calibrate(held_out)
    return nlp


def average(runs: list[dict]) -> dict[str, float]:
    return {key: mean(run[key] for run in runs) for key in ("share", *SPLITS)}


def find_share(curve: list[dict], goal: dict, split: str) -> float | None:
    """Return where straight lines between the rounds first reach the goal."""
    for low, high in pairwise([{"share": 0.0, split: 0.0}, *curve]):
        if high[split] >= goal[split]:
            part = (goal[split] - low[split]) / (high[split] - low[split])
            return low["share"] + part * (high["share"] - low["share"])
    return None


def simulate(corpus: str) -> dict[str, float | None]:
    """Return the share of the characters with which the seeds' mean F1 reaches the goal."""
    folder = Path("corpus", prepare_corpus(corpus, 0))
    records = list(read_corpus(folder / "train.spacy"))
    scored = {split: list(read_corpus(folder / f"{split}.spacy")) for split in SPLITS}
    trials = []
    for seed in SEEDS:
        drawn = random.Random(seed).sample(records, min(len(records), N_CALIBRATION + N_POOL))
        trials.append(Trial(corpus, seed, drawn[N_CALIBRATION:], drawn[:N_CALIBRATION], scored))

    def show(name: str, runs: list[dict]) -> dict[str, float]:
        means = average(runs)
        scores = (f"{s} {means[s]:.2f} {[round(run[s], 1) for run in runs]}" for s in SPLITS)
        print(f"{corpus}, {name}, {means['share']:.0%}: {', '.join(scores)}", flush=True)
        return means

    first = list(range(N_RANDOM))
    goal = show("random", [trial.run("random", first, suggests=False) for trial in trials])
    runs, curve = [{"labelled": [], "suggested": first}] * len(trials), []
    for share in SHARES:
        runs = [
            t.run(str(share), t.extend(run["labelled"], run["suggested"], share), suggests=True)
            for t, run in zip(trials, runs, strict=True)
        ]
        curve.append(show("suggested", runs))
        shares = {split: find_share(curve, goal, split) for split in SPLITS}
        if all(shares.values()):
            break
    return shares


def main(corpus: Annotated[list[str] | None, typer.Option()] = None) -> None:
    results = {name: simulate(name) for name in corpus or ("cluener", "msra", "resume")}
    for split in SPLITS:
        shares = {name: result[split] for name, result in results.items()}
        shares["mean"] = mean(shares.values()) if all(shares.values()) else None
        saved = (f"{k} {f'{1 - v:.0%}' if v else 'not reached'}" for k, v in shares.items())
        print(f"Characters saved, by {split} F1: {', '.join(saved)}")


if __name__ == "__main__":
    typer.run(main)
