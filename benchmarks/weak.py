"""A tagger trained on weak labels, against the list itself and against labelling the rest O.

    python benchmarks/weak.py resume [--split dev]

The list is a random half of the training names. The taggers see no gold, in their dev set either.
Both baselines take the longest match that cuts no dictionary word.
"""

import random
from pathlib import Path

import spacy
import typer
from dictionary import get_names
from measures import get_f1, tag
from spacy_cn_lattice.recipes.layout import Run

from spacy_cn_lattice.corpus import read_corpus, write_corpus
from spacy_cn_lattice.lexicon.wordlists import Entry
from spacy_cn_lattice.mining.weak import annotate, gather_names, label_matches
from spacy_cn_lattice.recipes.train import Recipe, train

SHORT = "training.max_steps=1000 training.batcher.exponent=0.6"


def main(corpus: str, split: str = "test", overrides: str = SHORT, rest: str = "unknown,O") -> None:
    gold, scored = (
        list(read_corpus(Path("corpus", corpus, f"{s}.spacy"))) for s in ("train", split)
    )
    known = sorted(get_names(gold).items())
    half = random.Random(0).sample(known, len(known) // 2)
    names = gather_names(Entry(name, label=label) for name, label in half)
    matched = label_matches([record.text for record in scored], names)
    scores = {"The list": get_f1(scored, [record.mentions for record in matched])}
    for treatment in rest.split(","):
        label = label_matches if treatment == "O" else annotate
        records = list(label([record.text for record in gold], names))
        run = Run(f"{corpus}_weak_{treatment}", "scratch")
        random.Random(0).shuffle(records)
        write_corpus(records[: len(records) // 20], run.get_split("dev"))
        write_corpus(records[len(records) // 20 :], run.get_split("train"))
        train(run, Recipe("scratch", overrides=overrides))
        scores[f"The rest {treatment}"] = get_f1(scored, tag(spacy.load(run.model), scored))
    for title, f1 in scores.items():
        print(f"{title}: {corpus} {split} F1 {f1:.1f}")


if __name__ == "__main__":
    typer.run(main)
