"""Test F1 against the number of labelled sentences, on CLUENER, as a table and a picture.

    python benchmarks/curve.py docs/images/curve.svg

It shares its runs with accuracy.py, and uses the first seed alone.
"""

from pathlib import Path

import typer
from accuracy import get_metrics, prepare_corpus
from baselines import train_stock
from matplotlib.figure import Figure
from measures import get_f1, tag

from spacy_cn_lattice.corpus import read_corpus

SIZES = {"cluener:100": 100, "cluener:500": 500, "cluener:2000": 2000, "cluener": 9748}
STOCK_STEPS = {100: 600, 500: 1200, 2000: 2000, 9748: 6000}
PUBLISHED_BERT = 80.76
STYLES = {"accurate": "#0b3c8a", "default": "#2b8cde", "scratch": "#d98200", "stock ner": "#777777"}


def measure(name: str, corpus: str) -> float:
    if name != "stock ner":
        return 100 * get_metrics(corpus, name, name)["ents_f"]
    folder = Path("corpus", prepare_corpus(corpus, 0))
    nlp = train_stock(folder, Path("training", folder.name, "stock"), STOCK_STEPS[SIZES[corpus]])
    test = list(read_corpus(folder / "test.spacy"))
    return get_f1(test, tag(nlp, test))


def main(picture: Path, max_untrained: int = 9748) -> None:
    """`--max-untrained` saves time: the models with no pretraining stop at that size."""
    figure, sizes = Figure((7, 4), layout="constrained"), list(SIZES.values())
    axes = figure.subplots()
    axes.plot(sizes[-1], PUBLISHED_BERT, "k*", markersize=10, label="BERT-CRF, published")
    for name, colour in STYLES.items():
        limit = sizes[-1] if name in ("default", "accurate") else max_untrained
        scores = [measure(name, corpus) for corpus, size in SIZES.items() if size <= limit]
        print(f"| {name} | {' | '.join(f'{score:.1f}' for score in scores)} |", flush=True)
        axes.plot(sizes[: len(scores)], scores, "o-", color=colour, label=name)
    axes.set(xscale="log", xlabel="Labelled sentences", ylabel="Test F1 on CLUENER")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    typer.run(main)
