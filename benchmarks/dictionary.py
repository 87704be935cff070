"""What a word list added after training does to F1, beside a longest-match override.

    python benchmarks/dictionary.py weibo

This hands the model names from the test set on purpose. It measures the feature, never accuracy.
"""

import random
from collections import Counter
from pathlib import Path

import spacy
import typer
from measures import get_f1, tag

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.types import Mention, Record


def main(corpus: str, run: str = "default", split: str = "test") -> None:
    """With `--split dev`, for tuning, dev is scored and no test file is read."""
    nlp = spacy.load(Path("training", corpus, run, "model-best"))
    ner = nlp.get_pipe("cn_lattice_ner")
    train, dev, scored = (
        list(read_corpus(Path("corpus", corpus, f"{name}.spacy")))
        for name in ("train", "dev", split)
    )
    seen = get_names(train)
    unseen, unrelated = (
        {name: label for name, label in get_names(records).items() if name not in seen}
        for records in (scored, dev)
    )
    rng = random.Random(0)
    words = {word for record in train for *_, word in ner.match_words(record.text) if word[1:]}
    wrong = rng.sample(sorted(words - seen.keys() - unseen.keys()), len(unseen) // 2)
    labels = list(unseen.values())
    lists = {
        "none": {},
        f"{split} names unseen in training": unseen,
        "the same, plus half as many wrong": {w: rng.choice(labels) for w in wrong} | unseen,
    }
    if split != "dev":
        lists["dev names unseen in training"] = unrelated
    plain = tag(nlp, scored)
    print("| List | Words | As a feature | As an override |\n|---|---|---|---|")
    for title, names in lists.items():
        for label in set(names.values()):
            ner.add_words([name for name in names if names[name] == label], label=label)
        overridden = [
            override(r.text, found, names) for r, found in zip(scored, plain, strict=True)
        ]
        scores = (get_f1(scored, found) for found in (tag(nlp, scored), overridden))
        print(f"| {title} | {len(names)} | {' | '.join(f'{score:.1f}' for score in scores)} |")
        ner.remove_words(names)


def get_names(records: list[Record]) -> dict[str, str]:
    """Give each name its commonest label."""
    counts = Counter((r.text[m.start : m.end], m.label) for r in records for m in r.mentions)
    return dict(pair for pair, _ in reversed(counts.most_common()))


def override(text: str, predicted: list[Mention], names: dict[str, str]) -> list[Mention]:
    listed, start = [], 0
    while start < len(text):
        ends = [end for end in range(start + 1, len(text) + 1)[:50] if text[start:end] in names]
        if ends:
            listed.append(Mention(start, ends[-1], names[text[start : ends[-1]]]))
        start = ends[-1] if ends else start + 1
    apart = [m for m in predicted if all(m.end <= x.start or x.end <= m.start for x in listed)]
    return listed + apart


if __name__ == "__main__":
    typer.run(main)
