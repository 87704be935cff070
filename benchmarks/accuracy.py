"""How accurate the configs are. See README.md for the methods."""

import re
import time
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import srsly
import typer
from baselines import STOCK, train_stock
from common import (
    CLASSIC,
    NER,
    OPTIONS,
    make_app,
    read_splits,
    show,
    show_header,
    train,
)

import spacy_cn_lattice as cn

CORPORA = "resume,weibo,msra,cluener,ecommerce,agriculture,media_titles,law"
FEW = (20, 100, 500)
app = make_app(__doc__)


def run(corpus: str, config: str, seed: int) -> dict[str, Any]:
    """Train and score one model, unless the results file has it. A stock config is `KIND STEPS`."""
    key, path = {"corpus": corpus, "config": config, "seed": seed}, OPTIONS.work / "accuracy.jsonl"
    for row in srsly.read_jsonl(path) if path.exists() else ():
        if key.items() <= row.items() and OPTIONS.split in row:
            return row
    splits, (name, *settings) = read_splits(corpus, seed), config.split()
    started = time.process_time()
    if name in STOCK:
        nlp = train_stock(name, *splits[:2], OPTIONS.steps or int(*settings or [2400]), seed)
    else:
        nlp = train(*splits[:2], config, seed=seed)
    row = {**key, "cpu_seconds": time.process_time() - started}
    whole = read_splits(re.split("[:=]", corpus)[0])
    for split in {"dev", OPTIONS.split}:
        row[split] = cn.evaluate(nlp, getattr(whole, split)).metrics()
    srsly.write_jsonl(path, [row], append=True, append_new_line=False)
    return row


def compare(
    configs: Iterable[str],
    corpora: Iterable[str],
    seeds: Iterable[int] = (0,),
    depths: bool = False,
) -> None:
    splits = list(dict.fromkeys(["dev", OPTIONS.split]))
    recalls = ("outer", "inner") if depths else ()
    titles = [f"{split} F1" for split in splits] + [f"{name} recall" for name in recalls]
    show_header("Config", "Corpus", *titles, "Calibration error", "CPU seconds")
    for config, corpus in product(configs, corpora):
        runs = [run(corpus, config, seed) for seed in seeds]
        cells: list[object] = [[100 * row[split]["ents_f"] for row in runs] for split in splits]
        scored = [row[OPTIONS.split] for row in runs]
        for name in recalls:
            parts = [metrics[f"ents_{name}"] for metrics in scored]
            cells.append([100 * p["r"] for p in parts if p and p["r"] is not None] or "")
        errors = [metrics["ece"] for metrics in scored if metrics["ece"] is not None]
        seconds = round(mean(row["cpu_seconds"] for row in runs))
        show(config, corpus, *cells, f"{mean(errors):.3f}" if errors else "", seconds)


@app.command()
def configs(
    names: Annotated[list[str], typer.Argument(help="Such as default, or 'scratch KEY=VALUE'.")],
    corpora: str = CORPORA,
    sizes: Annotated[str, typer.Option(help="Numbers of training sentences, or all.")] = "all",
    seeds: str = "0,1,2",
) -> None:
    """Any configs, on any corpora, sizes and seeds."""
    pairs = product(sizes.split(","), corpora.split(","))
    drawn = [corpus if size == "all" else f"{corpus}:{size}" for size, corpus in pairs]
    compare(names, drawn, [int(seed) for seed in seeds.split(",")])


@app.command()
def ablations() -> None:
    """Remove or replace one part of `scratch` at a time."""
    changes = [
        "model.features.words=null model.features.profiles=null",
        "model.features.bigrams=null",
        "model.features.words.pooling=mean",
        "model.head.@architectures=spacy-cn-lattice.SoftmaxHead.v1",
    ]
    compare(["scratch", *(f"scratch {change}" for change in changes)], ["weibo"])


@app.command()
def nested() -> None:
    """The config `nested` against `default` and stock `spancat`, over all spans."""
    compare(["nested", "default"], ["chinese_nested", "cmeee", "resume"], range(3), depths=True)
    compare(["stock-spancat 2500"], ["chinese_nested", "cmeee"], depths=True)


@app.command()
def tok2vec(corpus: str = "weibo") -> None:
    """Stock `ner` with its own Tok2Vec, and with ours."""
    compare(["stock-ner 2400", "stock-ner-with-our-tok2vec 2400"], [corpus])


@app.command()
def classic(vectors: str = "zh_core_web_md") -> None:
    """The classic models; then without a lexicon, with word vectors, and with other LSTMs."""
    bare = {name: f"{name} paths.pretrained=null" for name in CLASSIC if name not in ("crf", "hmm")}
    compare([bare.get(name, name) for name in CLASSIC], ["resume", "weibo"])
    readers = [bare[n] for n in ("lattice_lstm", "softlexicon_lstm", "softlexicon_transformer")]
    compare([f"{name} initialize.components.{NER}.lexicon=[]" for name in readers], ["weibo"])
    compare([f"{name} paths.vectors={vectors}" for name in readers[:2]], ["weibo"])
    show_header("Before the CNN, on the sample", "P", "R", "F1")
    for layer in ("LSTM", "BiLSTM", "LatticeLSTM"):
        first = f"model.encoder.first.@architectures=spacy-cn-lattice.{layer}.v1"
        metrics = run("sample", f"{bare['lattice_lstm_cnn']} {first}", 0)[OPTIONS.split]
        show(layer, *(100 * metrics[f"ents_{key}"] for key in "prf"))


@app.command()
def few(config: str = "default", corpora: str = CORPORA, seeds: str = "0,1,2") -> None:
    """A few sentences and no others, as a project would split them. Each seed draws anew."""
    drawn = [f"{corpus}={size}" for size, corpus in product(FEW, corpora.split(","))]
    compare([config], drawn, [int(seed) for seed in seeds.split(",")])


@app.command()
def curve(picture: Path, corpora: str = CORPORA) -> None:
    """F1 of `default` against the number of sentences, with a line for each corpus."""
    from matplotlib.figure import Figure

    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    show_header("Labelled sentences", *map(str, FEW), "All")
    for corpus in corpora.split(","):
        runs = [run(name, "default", 0) for name in (*(f"{corpus}={n}" for n in FEW), corpus)]
        show(corpus, *(scores := [100 * row[OPTIONS.split]["ents_f"] for row in runs]))
        axes.plot([*FEW, len(read_splits(corpus).train)], scores, "o-", label=corpus)
    axes.set(xscale="log", xlabel="Labelled sentences", ylabel=f"{OPTIONS.split.title()} F1")
    axes.set_xticks(ticks := [*FEW, 3000, 42000], [f"{size:,}" for size in ticks])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="lower right", ncols=2)
    figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    app()
