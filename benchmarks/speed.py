"""Ours, stock `ner` and a feature CRF side by side: F1, speed, and the cost of loading.

Run it on a quiet machine, in a project where `spacy project run all` has trained CORPUS:

    python benchmarks/speed.py resume [--runs default,accurate]

The baselines are trained on the first run, and kept under training/CORPUS/.
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import typer
from baselines import FeatureCRF, train_stock
from measures import get_f1, tag, time_jobs

from spacy_cn_lattice.corpus import read_corpus

STOCK, CRF = "stock spaCy ner", "feature CRF"
LOAD = """
import json, sys, time, psutil, spacy
memory, start = psutil.Process().memory_info().rss, time.perf_counter()
nlp = spacy.load(sys.argv[1])
nlp("林知远毕业于江城理工大学。")
print(json.dumps([time.perf_counter() - start, psutil.Process().memory_info().rss - memory]))
"""


def main(corpus: str, runs: str = "default", stock_steps: int = 4000) -> None:
    data, folder = Path("corpus", corpus), Path("training", corpus)
    test = list(read_corpus(data / "test.spacy"))
    texts = [record.text for record in test]
    models = {run: folder / run / "model-best" for run in runs.split(",")}
    pipelines = {run: spacy.load(model) for run, model in models.items()}
    pipelines[STOCK] = train_stock(data, folder / "stock", stock_steps)
    crf = FeatureCRF(read_corpus(data / "train.spacy"), folder / "feature_crf" / "model.crfsuite")
    in_bulk = {name: partial(tag, nlp, test) for name, nlp in pipelines.items()}
    in_bulk[CRF] = lambda: [crf(text) for text in texts]
    f1 = {name: get_f1(test, job()) for name, job in in_bulk.items()}
    bulk = time_jobs(in_bulk)
    some = texts[:500]
    taggers = {**pipelines, CRF: crf}
    single = time_jobs({k: lambda f=f: [f(text) for text in some] for k, f in taggers.items()})

    speeds = {name: sum(map(len, texts)) / seconds for name, seconds in bulk.items()}
    print("| | F1 | Characters/s | Times stock | One sentence, ms | Times stock |")
    print("|---|---|---|---|---|---|")
    for name in taggers:
        print(
            f"| {name} | {f1[name]:.1f} | {speeds[name]:,.0f} | {bulk[STOCK] / bulk[name]:.1f} "
            f"| {1000 * single[name] / len(some):.2f} | {single[STOCK] / single[name]:.1f} |"
        )
    measure_loading(next(iter(models.values())))
    for wheel in Path("packages").glob(f"zh_cn_lattice_{corpus}-*.whl"):
        print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB")


def measure_loading(model: Path) -> None:
    with TemporaryDirectory() as cache:
        env = os.environ | {"NUMBA_CACHE_DIR": cache}
        for state in ("cold", "warm", "warm"):
            output = subprocess.check_output([sys.executable, "-c", LOAD, model], env=env)
            seconds, memory = json.loads(output)
            print(f"Load and first call, {state} cache: {seconds:.2f} s, {memory / 1e6:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
