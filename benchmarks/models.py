"""Train and score the classic models on Resume and Weibo, then print their tables.

    python benchmarks/models.py

Run it in a project, with zh_core_web_md installed. It takes some hours on one core, and skips the
runs that have metrics already. The speeds are timed last, and need a quiet machine.
"""

import json
from functools import partial
from pathlib import Path

import spacy
from accuracy import MODEL, get_metrics
from measures import tag, time_jobs
from spacy_cn_lattice.recipes.layout import Run

from spacy_cn_lattice.corpus import read_corpus

CONFIGS = (
    "lattice_lstm lattice_lstm_cnn softlexicon_lstm softlexicon_transformer softword exsoftword "
    "bilstm_crf bilstm sentence_autoencoder word_char_lstm charner stack_lstm crf hmm"
)
NO_LEXICON = "initialize.components.cn_lattice_ner.lexicon=[]"


def get_dev_f1(run: str, **variables: object) -> float:
    get_metrics("weibo", run, **variables)
    meta = (Run("weibo", run).model / "meta.json").read_text(encoding="utf-8")
    return 100 * json.loads(meta)["performance"]["ents_f"]


def time_models(names: list[str]) -> dict[str, float]:
    """Return each one's characters a second on Resume's test set."""
    test = list(read_corpus(Path("corpus", "resume", "test.spacy")))
    jobs = {name: partial(tag, spacy.load(Run("resume", name).model), test) for name in names}
    n_chars = sum(len(record.text) for record in test)
    return {name: n_chars / seconds for name, seconds in time_jobs(jobs, n_rounds=4).items()}


def main() -> None:
    runs = {
        name: [get_metrics(corpus, name, config=name) for corpus in ("resume", "weibo")]
        for name in CONFIGS.split()
    }
    for name in ("lattice_lstm", "softlexicon_lstm", "softlexicon_transformer"):
        bare = get_dev_f1(f"{name}_bare", config=name, overrides=NO_LEXICON)
        print(f"{name}: Weibo dev {get_dev_f1(name, config=name):.1f}, with no lexicon {bare:.1f}")
    for name in ("lattice_lstm", "softlexicon_lstm"):
        run = get_metrics("weibo", f"{name}_vectors", config=name, vectors="zh_core_web_md")
        print(f"{name}: Weibo test with vectors {100 * run['ents_f']:.1f}")
    for layer in ("LSTM", "BiLSTM", "LatticeLSTM"):
        overrides = f"{MODEL}.encoder.first.@architectures=spacy-cn-lattice.{layer}.v1"
        run = get_metrics("sample", layer, config="lattice_lstm_cnn", overrides=overrides)
        scores = ", ".join(f"{key.upper()} {100 * run[f'ents_{key}']:.1f}" for key in "prf")
        print(f"{layer}-CNN-CRF on the sample: {scores}")
    speeds = time_models(list(runs))
    print("| Config | Resume | Weibo | Minutes on Resume | Characters/s |\n|---|--:|--:|--:|--:|")
    for name, (resume, weibo) in runs.items():
        print(
            f"| `{name}` | {100 * resume['ents_f']:.1f} | {100 * weibo['ents_f']:.1f} "
            f"| {resume['train_seconds'] / 60:.1f} | {round(speeds[name], -3):,.0f} |"
        )


if __name__ == "__main__":
    main()
