"""The batched Lattice LSTM's training speed against the tests' transcription of its equations.

    python benchmarks/lattice_lstm.py resume

Both take the same `nlp.update` steps on the same batches, so all that differs is the run_latticer.
"""

import runpy
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import typer
from measures import time_jobs
from spacy.training import Corpus
from spacy.training.initialize import init_nlp
from spacy.util import registry
from spacy_cn_lattice.recipes.layout import Run

from spacy_cn_lattice.layers.classic import lattice_lstm
from spacy_cn_lattice.recipes.train import load_config

TRANSCRIPTION = Path(__file__).parent.parent / "tests" / "models" / "transcription.py"


def main(corpus: str, n_batches: int = 1) -> None:
    run = Run(corpus, "lattice_lstm")
    nlp = init_nlp(load_config(run, "lattice_lstm", 0, None, ""))
    training = nlp.config.interpolate()["training"]
    batcher = registry.resolve({"batcher": training["batcher"]})["batcher"]
    batches = list(islice(batcher(list(Corpus(run.get_split("train"))(nlp))), n_batches))
    optimizer = nlp.create_optimizer()
    plain = runpy.run_path(str(TRANSCRIPTION))["run_lattice"]

    def train() -> None:
        for batch in batches:
            nlp.update(batch, sgd=optimizer, drop=training["dropout"])

    def train_plainly() -> None:
        with patch.multiple(lattice_lstm, run_lattice=plain, make_timetable=lambda *arrays: arrays):
            train()

    seconds = time_jobs({"batched": train, "transcription": train_plainly}, n_rounds=2)
    n_chars = sum(len(example.text) for batch in batches for example in batch)
    for name, time in seconds.items():
        ratio = seconds["transcription"] / time
        print(f"{name}: {n_chars / time:,.0f} characters/s, {ratio:.1f} times the transcription")


if __name__ == "__main__":
    typer.run(main)
