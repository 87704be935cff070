"""Train and score the classic models on Resume and Weibo, then print their tables.

    python benchmarks/models.py

Run it in a project, with zh_core_web_md installed. It takes some hours on one core, and skips the
runs that have metrics already.
"""

import json
from pathlib import Path

from accuracy import MODEL, get_metrics

CONFIGS = (
    "lattice_lstm lattice_lstm_cnn softlexicon_lstm softlexicon_transformer softword exsoftword "
    "bilstm_crf bilstm sentence_autoencoder word_char_lstm charner stack_lstm crf hmm"
)
NO_LEXICON = "initialize.components.cn_lattice_ner.lexicon=[]"


def get_dev_f1(run: str, **variables: object) -> float:
    get_metrics("weibo", run, **variables)
    meta = Path("training", "weibo", run, "model-best", "meta.json").read_text(encoding="utf-8")
    return 100 * json.loads(meta)["performance"]["ents_f"]


def main() -> None:
    print("| Config | Resume | Weibo | Minutes on Resume | Characters/s |\n|---|--:|--:|--:|--:|")
    for name in CONFIGS.split():
        resume, weibo = (get_metrics(corpus, name, config=name) for corpus in ("resume", "weibo"))
        print(
            f"| `{name}` | {100 * resume['ents_f']:.1f} | {100 * weibo['ents_f']:.1f} "
            f"| {resume['train_seconds'] / 60:.1f} | {resume['speed']:,.0f} |"
        )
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


if __name__ == "__main__":
    main()
