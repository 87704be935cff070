"""Precision at 20 of `expand`, from each label's three commonest names in unlabelled training text.

    python benchmarks/expansion.py [--half held_out]

A result is right if the gold gives that string that label somewhere. In alphabetical order, the
labels go by turns to the half that the weights were chosen on, and to the half that was held out.
"""

import resource
import time
from collections import Counter, defaultdict
from statistics import mean

import typer

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.mining.expansion import expand

HALVES = {
    "development": {
        "resume": "EDU PRO",
        "msra": "LOC PER",
        "cluener": "book game movie organization scene",
    },
    "held_out": {
        "resume": "ORG TITLE",
        "msra": "ORG",
        "cluener": "address company government name position",
    },
}


def main(half: str = "development", vectors: str | None = None) -> None:
    precisions = []
    for corpus, labels in HALVES[half].items():
        records = list(read_corpus(f"corpus/{corpus}/train.spacy"))
        gold: dict[str, Counter[str]] = defaultdict(Counter)
        for record in records:
            for start, end, label in record.mentions:
                gold[label][record.text[start:end]] += 1
        for label in labels.split():
            seeds, started = [name for name, _ in gold[label].most_common(3)], time.process_time()
            names = expand((r.text for r in records), {label: seeds}, top=20, vectors=vectors).names
            precisions.append(sum(name.text in gold[label] for name in names) / 20)
            print(f"{corpus} {label}: {precisions[-1]:.2f}, {time.process_time() - started:.0f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"Mean: {mean(precisions):.3f}. Peak memory: {peak:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
