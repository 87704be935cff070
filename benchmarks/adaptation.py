"""What adapting the encoder to a corpus's own text gains, when 500 of its sentences have labels.

    python benchmarks/adaptation.py CORPUS

The raw text is the training set, less any dev or test text. It needs the `transformers` extra.
"""

from pathlib import Path
from statistics import mean

import typer
from accuracy import get_metrics, prepare_corpus, run_step

from spacy_cn_lattice.corpus import read_corpus

SEEDS = range(2)


def read_texts(folder: str, *splits: str) -> list[str]:
    return [r.text for s in splits for r in read_corpus(Path("corpus", folder, f"{s}.spacy"))]


def get_f1(run: dict) -> float:
    """These configs are flat, so only the outermost spans count."""
    return run["ents_outermost"]["f"] if run["ents_outermost"] else run["ents_f"]


def main(corpus: str) -> None:
    sample, encoder = f"{corpus}:500", Path("encoders", f"{corpus}.encoder")
    if not encoder.exists():
        folders = [prepare_corpus(sample, seed) for seed in SEEDS]
        scored = {text for folder in folders for text in read_texts(folder, "dev", "test")}
        raw = Path("corpus", f"{corpus}.txt")
        raw.write_text(
            "\n".join(t for t in read_texts(corpus, "train") if t not in scored), "utf-8"
        )
        run_step(
            "pretrain", run=corpus, config="default", raw=raw, bert="google-bert/bert-base-chinese"
        )
    variants = {
        "scratch": {"config": "scratch"},
        "default": {"config": "default"},
        "adapted": {"config": "default", "pretrained": encoder},
    }
    for name, variables in variants.items():
        runs = [
            get_metrics(sample, f"{name}{seed or ''}", seed=seed, **variables) for seed in SEEDS
        ]
        f1 = [round(100 * get_f1(run), 2) for run in runs]
        print(f"{name}: F1 {mean(f1):.2f} {f1}", flush=True)


if __name__ == "__main__":
    typer.run(main)
