"""Test F1 on the sample after each stage of docs/mining.md: the tagger, `expand`, Markov logic.

python benchmarks/stages.py
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import spacy
from accuracy import MODEL, get_metrics
from measures import get_f1, tag
from spacy_cn_lattice.recipes.layout import Run

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.lexicon.wordlists import read_entries

SENTENCE = f"{MODEL}.features.sentence.@architectures=spacy-cn-lattice.SentenceAutoencoder.v1"
SEEDS = "PRODUCT=香梨,鸭梨,金华火腿,西湖龙井;LOC=广西,四川,苏州"


def cn_lattice(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "spacy_cn_lattice", *arguments], check=True)


def main() -> None:
    run = Run("sample", "stages")
    get_metrics(run.corpus, run.name, config="lattice_lstm_cnn", overrides=SENTENCE)
    nlp: Any = spacy.load(run.model)
    ner, test = nlp.get_pipe("cn_lattice_ner"), list(read_corpus(run.get_split("test")))
    print(f"The tagger: {get_f1(test, tag(nlp, test)):.1f}")

    texts, names = run.model.with_name("texts.jsonl"), run.model.with_name("names.tsv")
    cn_lattice("convert", run.get_split("train"), texts)
    cn_lattice("expand", texts, "--seeds", SEEDS, "--details", "-o", names)
    for entry in read_entries(names):
        ner.add_words([entry.word, *entry.aliases], entry.label)
    print(f"With expand's names: {get_f1(test, tag(nlp, test)):.1f}")

    ner.candidates_key = "near"
    nlp.add_pipe("cn_lattice_mln", config={"spans_keys": ["near"]}).add_names(names)
    print(f"With Markov logic too: {get_f1(test, tag(nlp, test)):.1f}")


if __name__ == "__main__":
    main()
