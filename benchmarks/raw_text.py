"""Raw text for a teacher to label on Weibo, made of training sets alone.

    python benchmarks/raw_text.py raw.txt

Half is the sentences of MSRA, CLUENER and People's Daily whose characters are most like Weibo's.
Half is passages of Weibo's, each around a name that is swapped for another.
"""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import typer

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.lexicon.dictionaries import read_dictionary
from spacy_cn_lattice.types import Record

# The other corpora's labels whose names stand in for each of Weibo's.
STAND_INS = {
    "PER.NAM": ("PER", "name"),
    "GPE.NAM": ("LOC",),
    "LOC.NAM": ("scene", "address"),
    "ORG.NAM": ("company", "organization"),
}
MARGIN = 12


def read_train(corpus: str) -> list[Record]:
    return list(read_corpus(Path("corpus", corpus, "train.spacy")))


def rank_sentences(own: Sequence[Record], others: Sequence[Record]) -> list[str]:
    ours, theirs = (Counter("".join(r.text for r in records)) for records in (own, others))
    scale = ours.total() / theirs.total()
    odds = {char: math.log((ours[char] + 2) / (n * scale + 2)) for char, n in theirs.items()}
    sentences = {s for r in others for s in re.split("(?<=[。！？])", r.text) if 10 <= len(s) <= 60}
    return sorted(sentences, key=lambda s: (-sum(map(odds.__getitem__, s)) / (len(s) + 5), s))


def swap_names(own: Sequence[Record], others: Sequence[Record]) -> Iterator[str]:
    """A nominal mention, such as 同学, gives way to a noun that ends as some nominal does."""
    names = defaultdict(set)
    for record in (*own, *others):
        for start, end, label in record.mentions:
            names[label].add(record.text[start:end])
    jieba = read_dictionary("jieba")
    entries = zip(jieba.words, jieba.tags, jieba.counts, strict=True)
    nouns = [word for word, tag, count in entries if tag == "n" and count >= 100]
    mentions = [(record.text, *mention) for record in own for mention in record.mentions]
    pools = {}
    for label in {mention[3] for mention in mentions}:
        endings = {name[-1] for name in names[label]}
        found = [name for other in STAND_INS.get(label, ()) for name in names[other]]
        pools[label] = sorted(found) or [noun for noun in nouns if noun[-1] in endings]
    rng = random.Random(0)
    while True:
        text, start, end, label = rng.choice(mentions)
        yield text[:start][-MARGIN:] + rng.choice(pools[label]) + text[end : end + MARGIN]


def take(texts: Iterable[str], n_chars: int) -> Iterator[str]:
    for text in texts:
        if (n_chars := n_chars - len(text)) < 0:
            return
        yield text


def main(output: Path, n_chars: int = 600_000) -> None:
    own = read_train("weibo")
    others = [r for corpus in ("msra", "cluener", "people_daily") for r in read_train(corpus)]
    sources = rank_sentences(own, others), swap_names(own, others)
    lines = [line for source in sources for line in take(source, n_chars // 2)]
    output.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    typer.run(main)
