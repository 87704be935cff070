"""The config `nested` against `default` and stock `spancat`: test F1 over all spans, and speed.

    python benchmarks/nested.py

Run it in a project, after `spacy project assets --extra`, on a quiet machine. It skips the runs
that have metrics already.
"""

from pathlib import Path
from statistics import mean

import spacy
from accuracy import get_metrics
from baselines import train_spancat

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.evaluation import evaluate
from spacy_cn_lattice.evaluation.timing import run_timed

CONFIGS = ("default", "nested")


def describe(runs: list[dict]) -> str:
    f1 = [round(100 * run["ents_f"], 2) for run in runs]
    parts = [f"F1 {mean(f1):.2f} {f1}"]
    for name in ("outer", "inner"):
        recalls = [run[f"ents_{name}"]["r"] for run in runs if run[f"ents_{name}"]]
        parts += [f"{name} recall {100 * mean(recalls):.1f}"] if any(recalls) else []
    return ", ".join([*parts, f"calibration error {mean(run['ece'] for run in runs):.3f}"])


def main() -> None:
    for corpus in ("chinese_nested", "cmeee", "resume"):
        for name in CONFIGS:
            runs = [get_metrics(corpus, f"{name}{seed or ''}", name, seed) for seed in range(3)]
            print(f"{corpus}, {name}: {describe(runs)}", flush=True)
        test = list(read_corpus(Path("corpus", corpus, "test.spacy")))
        if corpus != "resume":
            stock = train_spancat(Path("corpus", corpus), Path("training", corpus, "spancat"))
            print(f"{corpus}, spancat: {describe([evaluate(stock, test).metrics()])}")
        models = [spacy.load(Path("training", corpus, name, "model-best")) for name in CONFIGS]
        rounds = [[run_timed(nlp, [r.text for r in test])[1] for nlp in models] for _ in range(3)]
        flat, nested = map(max, zip(*rounds, strict=True))
        print(f"{corpus}: nested tags {nested / flat:.2f} times as fast as default", flush=True)


if __name__ == "__main__":
    main()
