"""Time and memory of a trained run on a long text, many added words, and many sentences.

python benchmarks/scale.py resume
"""

import random
import resource
import time
from itertools import islice
from pathlib import Path

import psutil
import spacy
import typer
from measures import time_jobs

from spacy_cn_lattice.corpus import read_corpus


def main(corpus: str, run: str = "default", n_sentences: int = 1_000_000) -> None:
    nlp = spacy.load(Path("training", corpus, run, "model-best"))
    texts = [record.text for record in read_corpus(Path("corpus", corpus, "train.spacy"))]
    letters = "".join(filter(str.isalnum, "".join(texts)))
    long = (letters * (1 + 900_000 // len(letters)))[:900_000]
    short, full = time_jobs({"a": lambda: nlp(long[:90_000]), "b": lambda: nlp(long)}, 3).values()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(
        f"90,000 characters: {short:.2f} s. 900,000: {full / short:.1f} times that, {peak:.0f} MB"
    )

    rng = random.Random(0)

    def make_word() -> str:
        return "".join(chr(rng.randrange(0x4E00, 0x9FA6)) for _ in range(rng.randint(2, 8)))

    sentences = (make_word() + rng.choice(texts)[:20] for _ in range(n_sentences))
    for i in range(n_sentences // 1000):
        with nlp.memory_zone():
            for _ in nlp.pipe(islice(sentences, 1000)):
                pass
        if (i + 1) % max(1, n_sentences // 5000) == 0:
            print(f"{i + 1},000 sentences: {psutil.Process().memory_info().rss / 1e6:.0f} MB")

    ner = nlp.get_pipe("cn_lattice_ner")
    for n_words in (1, 1, 100_000, 1):
        words, start = [make_word() for _ in range(n_words)], time.perf_counter()
        ner.add_words(words, label=ner.labels[0])
        print(f"Adding {n_words:,} more: {1000 * (time.perf_counter() - start):.1f} ms")


if __name__ == "__main__":
    typer.run(main)
