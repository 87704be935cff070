"""The `bootstrap` workflow, from each label's five commonest names in the training set.

    python benchmarks/bootstrap.py cmeee dis dru sym [--seed 0]

Run it in a project. The workflow reads the training text and no other label of it, and nobody
corrects its list. This prints F1 on dev and on test, against two readings of nested gold.
"""

from collections import Counter

import spacy
import typer
from accuracy import prepare_corpus, run_step
from measures import get_f1, tag
from spacy_cn_lattice.recipes.corrections import get_corrections_path
from spacy_cn_lattice.recipes.layout import Run

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.lexicon.wordlists import Entry
from spacy_cn_lattice.mining.namelists import read_names
from spacy_cn_lattice.mining.weak import gather_names, label_matches
from spacy_cn_lattice.recipes.bootstrap import get_names_path, get_weak_corpus, keep_labels
from spacy_cn_lattice.types import Mention, Record


def choose_seeds(records: list[Record], label: str) -> list[str]:
    names = Counter(
        r.text[m.start : m.end] for r in records for m in r.mentions if m.label == label
    )
    return [name for name, _ in names.most_common(5)]


def describe(gold: list[Record], found: list[list[Mention]], labels: list[str]) -> str:
    def measure(wanted: list[str]) -> float:
        return get_f1(
            keep_labels(gold, wanted), [[m for m in f if m.label in wanted] for f in found]
        )

    return ", ".join([f"all {measure(labels):.1f}", *(f"{x} {measure([x]):.1f}" for x in labels)])


def main(corpus: str, labels: list[str], seed: int = 0) -> None:
    if get_corrections_path(corpus).exists():
        raise SystemExit(f"Move {get_corrections_path(corpus)} away first.")
    source = Run(prepare_corpus(corpus, seed), "")
    train = list(read_corpus(source.get_split("train")))
    seeds = {label: choose_seeds(train, label) for label in labels}
    print(written := ";".join(f"{label}={','.join(names)}" for label, names in seeds.items()))
    run = Run(get_weak_corpus(corpus), "_".join([*labels, str(seed)]))
    run_step("expand", corpus=corpus, seeds=written)
    run_step("annotate", corpus=corpus)
    run_step("train", corpus=run.corpus, run=run.name, config="default", seed=seed)
    run_step("evaluate-weak", corpus=corpus, run=run.name, package="benchmark")

    listed = read_names(get_names_path(corpus)).values()
    print(f"Names: {dict(Counter(entry.label for entry in listed))}")
    given = [Entry(name, label=label) for label, names in seeds.items() for name in names]
    nlp = spacy.load(run.model)
    for split in ("dev", "test"):
        records = list(read_corpus(source.get_split(split)))
        found = {"model": tag(nlp, records)}
        for title, entries in (("matching the list", listed), ("matching the seeds", given)):
            matched = label_matches([record.text for record in records], gather_names(entries))
            found[title] = [record.mentions for record in matched]
        golds = {
            "outermost among these labels": keep_labels(records, labels),
            "outermost in the corpus": [record._replace(overlapping=()) for record in records],
        }
        for reading, gold in golds.items():
            for title, mentions in found.items():
                print(f"{split}, {reading}, {title}: {describe(gold, mentions, labels)}")


if __name__ == "__main__":
    typer.run(main)
