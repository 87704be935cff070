"""A trained run's F1 in other pipelines, on other forms of its text, and after a new label.

    python benchmarks/robustness.py resume

The pkuseg rows need zh_core_web_sm.
"""

import random
import re
from itertools import accumulate
from pathlib import Path

import spacy
import typer
from measures import get_f1, tag
from opencc import OpenCC
from spacy.language import Language
from spacy.util import fix_random_seed, minibatch
from thinc.api import Adam

from spacy_cn_lattice import make_example
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.types import Mention, Record


def main(corpus: str, run: str = "default", split: str = "test") -> None:
    model = Path("training", corpus, run, "model-best")
    nlp = spacy.load(model)
    train, test = (
        list(read_corpus(Path("corpus", corpus, f"{s}.spacy"))) for s in ("train", split)
    )
    expected = tag(nlp, test)
    print(f"As it is: {get_f1(test, expected):.2f}")

    convert = OpenCC("s2t").convert
    traditional = [record._replace(text=convert(record.text)) for record in test]
    for title, records in {"Joined into one Doc": [join(test)], "Traditional": traditional}.items():
        print(f"{title}: {get_f1(records, tag(nlp, records)):.2f}")

    for title, host in make_hosts().items():
        ner = host.add_pipe("cn_lattice_ner", source=nlp, first=True)
        for ner.boundaries in ("split", "tokens"):
            found = tag(host, test)
            same = ", the same entities" if found == expected else ""
            print(f"{title}, {ner.boundaries}: {get_f1(test, found):.2f}{same}")
    add_year_label(spacy.load(model), train, test)


def join(records: list[Record]) -> Record:
    firsts = list(accumulate((len(record.text) for record in records), initial=0))
    pairs = list(zip(firsts, records, strict=False))
    return Record(
        "".join(record.text for record in records),
        [Mention(i + m.start, i + m.end, m.label) for i, r in pairs for m in r.mentions],
        [(i + start, i + end) for i, r in pairs for start, end in r.unknown],
    )


def make_hosts() -> dict[str, Language]:
    hosts = {
        name: spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": name}}})
        for name in ("char", "jieba")
    }
    hosts["zh_core_web_sm"] = spacy.load("zh_core_web_sm", exclude=["ner", "parser"])
    hosts["pkuseg"] = spacy.load(
        "zh_core_web_sm", exclude=spacy.info("zh_core_web_sm")["components"]
    )
    return hosts


def add_year_label(nlp: Language, train: list[Record], test: list[Record]) -> None:
    """Teach YEAR, labelled by a pattern, for two epochs; then score it apart from the rest."""

    def with_years(record: Record) -> list[Mention]:
        years = [Mention(*m.span(), "YEAR") for m in re.finditer(r"\d{4}年", record.text)]
        taken = {i for m in record.mentions for i in range(m.start, m.end)}
        return record.mentions + [m for m in years if taken.isdisjoint(range(m.start, m.end))]

    fix_random_seed(0)
    nlp.get_pipe("cn_lattice_ner").add_label("YEAR")
    examples = [make_example(nlp, r.text, with_years(r), unknown=r.unknown) for r in train]
    optimizer = Adam(0.0005)
    for _ in range(2):
        random.shuffle(examples)
        for batch in minibatch(examples, 32):
            nlp.update(batch, sgd=optimizer, drop=0.3)
    found = tag(nlp, test)
    for title, is_new in {"old labels": False, "YEAR": True}.items():

        def keep(mentions: list[Mention], is_new: bool = is_new) -> list[Mention]:
            return [m for m in mentions if (m.label == "YEAR") == is_new]

        gold = [record._replace(mentions=keep(with_years(record))) for record in test]
        print(f"After add_label, {title}: {get_f1(gold, map(keep, found)):.2f}")


if __name__ == "__main__":
    typer.run(main)
