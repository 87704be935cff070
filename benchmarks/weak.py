"""A tagger trained on weak labels, against the list itself and against labelling the rest O.

    python benchmarks/weak.py resume

The list is a random half of the training names. The taggers see no gold, in their dev set either.
"""

import random
from pathlib import Path

import spacy
import typer
from dictionary import get_names, override
from measures import get_f1, tag

from spacy_cn_lattice.corpus import Record, read_corpus, write_corpus
from spacy_cn_lattice.lexicon.wordlists import Entry
from spacy_cn_lattice.mining.weak import annotate, gather_names
from spacy_cn_lattice.workflow.layout import Run
from spacy_cn_lattice.workflow.train import train


def main(corpus: str, split: str = "test", overrides: str = "", rest: str = "unknown,O") -> None:
    gold, scored = (
        list(read_corpus(Path("corpus", corpus, f"{s}.spacy"))) for s in ("train", split)
    )
    known = sorted(get_names(gold).items())
    names = dict(random.Random(0).sample(known, len(known) // 2))
    texts = [record.text for record in gold]
    scores = {"The list": get_f1(scored, [override(r.text, [], names) for r in scored])}
    for treatment in rest.split(","):
        if treatment == "O":
            records = [Record(text, override(text, [], names), []) for text in texts]
        else:
            entries = [Entry(name, label=label) for name, label in names.items()]
            records = list(annotate(texts, gather_names(entries)))
        run = Run(f"{corpus}_weak_{treatment}", "default")
        random.Random(0).shuffle(records)
        write_corpus(records[: len(records) // 20], run.get_split("dev"))
        write_corpus(records[len(records) // 20 :], run.get_split("train"))
        train(run, "default", 0, "", overrides, -1)
        scores[f"The rest {treatment}"] = get_f1(scored, tag(spacy.load(run.model), scored))
    for title, f1 in scores.items():
        print(f"{title}: {split} F1 {f1:.1f}")


if __name__ == "__main__":
    typer.run(main)
