"""What `cn_lattice_mln` does to a trained run's F1 and time, and each rule's share.

    python benchmarks/logic.py people_daily --run tenth --learn

Weights are learnt on dev. The table of majority labels is counted over the tagged training text,
with no gold. `--run tenth` first trains on every tenth training document.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import spacy
import typer
from measures import get_f1, tag, time_jobs
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Corpus, Example
from spacy_cn_lattice.recipes.layout import Run

from spacy_cn_lattice.corpus import read_corpus, write_corpus
from spacy_cn_lattice.corpus.examples import get_mentions
from spacy_cn_lattice.recipes.train import Recipe, train
from spacy_cn_lattice.types import Mention, Record

FIXED = ("tagger", "no_overlap", "one_label")


def train_on_a_tenth(corpus: str) -> Run:
    whole, run = Run(corpus, ""), Run(f"{corpus}_tenth", "scratch")
    if not run.model.is_dir():
        write_corpus(list(read_corpus(whole.get_split("train")))[::10], run.get_split("train"))
        write_corpus(read_corpus(whole.get_split("dev")), run.get_split("dev"))
        train(run, Recipe("scratch"))
    return run


def load(run: Run) -> tuple[Language, Any]:
    nlp: Any = spacy.load(run.model)
    nlp.get_pipe("cn_lattice_ner").candidates_key = "near"
    return nlp, nlp.add_pipe("cn_lattice_mln", config={"spans_keys": ["near"]})


def run_tagger(nlp: Language, records: Sequence[Record]) -> list[Doc]:
    return list(nlp.pipe((record.text for record in records), disable=["cn_lattice_mln"]))


def apply(mln: Any, docs: Sequence[Doc]) -> list[list[Mention]]:
    return [get_mentions(mln(doc.copy()).ents) for doc in docs]


def main(
    corpus: str, run: str = "scratch", split: str = "test", learn: bool = False, timed: bool = False
) -> None:
    paths = Run(corpus, run)
    trained = train_on_a_tenth(corpus) if run == "tenth" else paths
    (nlp, mln), records = load(trained), list(read_corpus(paths.get_split(split)))
    docs = run_tagger(nlp, records)
    print(f"The tagger: {get_f1(records, (get_mentions(doc.ents) for doc in docs)):.2f}")
    print(f"Default weights: {get_f1(records, apply(mln, docs)):.2f}")
    if learn:
        mln.count_labels(run_tagger(nlp, list(read_corpus(paths.get_split("train")))))
        print(f"Default weights and the table: {get_f1(records, apply(mln, docs)):.2f}")
        dev = run_tagger(nlp, list(read_corpus(paths.get_split("dev"))))
        examples = zip(dev, Corpus(paths.get_split("dev"))(nlp), strict=True)
        weights = mln.learn(Example(doc, example.reference) for doc, example in examples)
        f1 = get_f1(records, apply(mln, docs))
        print(f"Learnt weights: {f1:.2f}")
        for rule in (rule for rule in weights if rule not in FIXED):
            mln.set_weights(weights | {rule: 0})
            share = f1 - get_f1(records, apply(mln, docs))
            print(f"  {rule}: weight {weights[rule]:.2f}, lost without it {share:.2f}")
        mln.set_weights(weights)
    if timed:
        pipelines = {"alone": spacy.load(trained.model), "with": nlp}
        seconds = time_jobs({k: partial(tag, v, records) for k, v in pipelines.items()}, 3)
        print(f"Time: {seconds['with'] / seconds['alone']:.2f} times the tagger's alone")


if __name__ == "__main__":
    typer.run(main)
