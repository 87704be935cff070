"""Train and score every run behind the accuracy and ablation tables, then print them.

    python benchmarks/accuracy.py

Run it in a project, after `spacy project assets --extra`, with zh_core_web_md installed. It takes
about two hours on one core, and skips the runs that have metrics already.
"""

import json
import subprocess
import sys
from pathlib import Path
from statistics import mean

MODEL = "components.cn_lattice_ner.model"
SEEDS = {"resume": 3, "weibo": 3, "msra": 1, "cluener": 1}
VARIANTS = {"default": {}, "vectors": {"vectors": "zh_core_web_md"}}
ABLATIONS = {
    "no_lexicon": f"{MODEL}.features.words=null {MODEL}.features.profiles=null",
    "no_bigrams": f"{MODEL}.features.bigrams=null",
    "mean_pooling": f"{MODEL}.features.words.pooling=mean",
    "softmax": f"{MODEL}.head.@architectures=spacy-cn-lattice.SoftmaxHead.v1",
}


def get_metrics(corpus: str, run: str, **variables: object) -> dict:
    path = Path("metrics", corpus, f"{run}.json")
    if not path.exists():
        variables |= {"corpus": corpus, "run": run}
        options = [part for k, v in variables.items() for part in (f"--vars.{k}", str(v))]
        for step in ("check", "convert", "train", "evaluate"):
            command = [sys.executable, "-m", "spacy", "project", "run", step, ".", *options]
            subprocess.run(command, check=True, stdout=sys.stderr)
    return json.loads(path.read_text(encoding="utf-8"))


def main() -> None:
    for name, variables in VARIANTS.items():
        for corpus, n_seeds in SEEDS.items():
            runs = [
                get_metrics(corpus, f"{name}{seed or ''}", seed=seed, **variables)
                for seed in range(n_seeds)
            ]
            f1 = [round(100 * run["ents_f"], 2) for run in runs]
            ece = max(run["ece"] for run in runs)
            print(f"{name}, {corpus}: F1 {mean(f1):.2f} {f1}, calibration error up to {ece:.3f}")
    for name, overrides in ABLATIONS.items():
        f1 = 100 * get_metrics("weibo", name, overrides=overrides)["ents_f"]
        print(f"{name}, weibo: F1 {f1:.2f}")


if __name__ == "__main__":
    main()
