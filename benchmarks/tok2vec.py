"""Stock `ner` with its own Tok2Vec and with ours, trained for the same number of steps.

python benchmarks/tok2vec.py weibo
"""

from pathlib import Path

import typer
from baselines import train_stock
from measures import get_f1, tag

from spacy_cn_lattice.corpus import read_corpus

OURS = {"@architectures": "spacy-cn-lattice.SoftLexiconTok2Vec.v2", "width": 128}


def main(corpus: str, steps: int = 2400) -> None:
    data = Path("corpus", corpus)
    test = list(read_corpus(data / "test.spacy"))
    for name, tok2vec in {"stock": None, "stock_softlexicon": OURS}.items():
        nlp = train_stock(data, Path("training", corpus, name), steps, tok2vec)
        print(f"{name}: test F1 {get_f1(test, tag(nlp, test)):.1f}")


if __name__ == "__main__":
    typer.run(main)
