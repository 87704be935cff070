"""What the integer engine changes: dev F1 with it and without, for some trained runs.

python benchmarks/int8.py resume/default weibo/default cluener/accurate
"""

from typing import Any

import numpy as np
import spacy
import typer
from measures import get_f1, tag
from spacy_cn_lattice.recipes.layout import Run

from spacy_cn_lattice.corpus import read_corpus


def main(runs: list[str]) -> None:
    print("| Run | float32 | int8 | Entities that differ | Mean change of a score |")
    print("|---|--:|--:|--:|--:|")
    for name in runs:
        run = Run(*name.split("/"))
        nlp: Any = spacy.load(run.model)
        dev, f1, found = list(read_corpus(run.get_split("dev"))), [], []
        ner = nlp.get_pipe("cn_lattice_ner")
        for ner.int8 in (False, True):
            f1.append(get_f1(dev, tag(nlp, dev)))
            results = enumerate(ner.find_mentions(record.text for record in dev))
            found.append({(i, m.mention): m.score for i, mentions in results for m in mentions})
        plain, quick = found
        change = np.mean([abs(plain[key] - quick[key]) for key in plain.keys() & quick.keys()])
        differing = f"{len(plain.keys() ^ quick.keys())} of {len(plain):,}"
        print(f"| {name} | {f1[0]:.2f} | {f1[1]:.2f} | {differing} | {change:.4f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
