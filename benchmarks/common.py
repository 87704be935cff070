"""What the benchmarks share: options, corpora, trained models, scores and tables."""

import hashlib
import os
import random
import re
import runpy
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import mean
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

import spacy
import typer
from spacy.language import Language

import spacy_cn_lattice as cn
from spacy_cn_lattice.corpus.public import RECIPES
from spacy_cn_lattice.corpus.report import Report
from spacy_cn_lattice.corpus.splits import can_spare, split_off
from spacy_cn_lattice.evaluation.evaluation import score
from spacy_cn_lattice.pipeline.runner import run_pipeline
from spacy_cn_lattice.types import UNSCORED, Mention, Record, ScoredMention

ROOT = Path(__file__).resolve().parent.parent
NER = "cn_lattice_ner"
COMMAND = [sys.executable, "-m", "spacy_cn_lattice"]
CLASSIC = """lattice_lstm lattice_lstm_cnn softlexicon_lstm softlexicon_transformer softword
    exsoftword bilstm_crf bilstm sentence_autoencoder word_char_lstm charner stack_lstm crf hmm
""".split()  # noqa: SIM905
N_DEV = 100
OPTIONS = SimpleNamespace()
Found = Sequence[Sequence[Mention]]


def set_options(
    work: Annotated[Path, typer.Option(help="Keeps models and results.")] = ROOT / "training",
    split: Annotated[str, typer.Option(help="The set to score: dev or test.")] = "test",
    steps: Annotated[int, typer.Option(help="Train each model for this many steps.")] = 0,
    limit: Annotated[int, typer.Option(help="Read only this many texts of each set.")] = 0,
) -> None:
    # A shortened run must never be taken for a full one.
    work = work.resolve() / (f"steps{steps}_limit{limit}" if steps or limit else "benchmarks")
    work.mkdir(parents=True, exist_ok=True)
    vars(OPTIONS).update(work=work, split=split, steps=steps, limit=limit or None)


def make_app(description: str | None) -> typer.Typer:
    settings: dict[str, Any] = {"add_completion": False, "pretty_exceptions_enable": False}
    return typer.Typer(help=description, callback=set_options, no_args_is_help=True, **settings)


def get_data() -> Path:
    if not Path(folder := os.environ.get("CN_LATTICE_DATA", ""), "corpora").is_dir():
        sys.exit("Set CN_LATTICE_DATA to the folder that benchmarks/README.md describes.")
    return Path(folder)


def load_script(path: str) -> Any:
    return SimpleNamespace(**runpy.run_path(str(ROOT / path)))


class Splits(NamedTuple):
    train: list[Record]
    dev: list[Record]
    test: list[Record]

    @property
    def scored(self) -> list[Record]:
        return getattr(self, OPTIONS.split)


@cache
def read_splits(corpus: str, seed: int = 0) -> Splits:
    """`cluener:500` is 500 random training sentences, with others as the only dev set.

    `cluener=500` has those sentences and no others, and splits them as a project does.
    """
    name, _, size = corpus.partition("=")
    if size:
        whole, missing = read_splits(name), ["dev", "test"]
        drawn = random.Random(seed).sample(whole.train, min(int(size), len(whole.train)))
        own = split_off(drawn, missing) if can_spare(drawn, missing) else {"train": drawn}
        return Splits(own["train"], own.get("dev", []), whole.test)
    name, _, size = corpus.partition(":")
    if size:
        whole = read_splits(name)
        if not OPTIONS.limit and int(size) + N_DEV > len(whole.train):
            sys.exit(f"{name} has {len(whole.train):,} sentences, too few for {size} and {N_DEV}.")
        drawn = random.Random(seed).sample(whole.train, min(int(size) + N_DEV, len(whole.train)))
        n_dev = min(N_DEV, len(drawn) // 2) if OPTIONS.limit else N_DEV
        return Splits(drawn[n_dev:], drawn[:n_dev], whole.test)
    if recipe := RECIPES.get(name):
        sets = recipe.read([get_data() / "corpora" / name / f for f in recipe.files], Report())
    elif name == "sample":
        sets = {s: cn.read_corpus(ROOT / f"assets/sample/{s}.bmes") for s in Splits._fields}
    else:
        sets = {s: cn.read_corpus(get_data() / f"domains/{name}/{s}.jsonl") for s in Splits._fields}
    return Splits(*(list(sets[split])[: OPTIONS.limit] for split in Splits._fields))


def get_texts(records: Iterable[Record]) -> list[str]:
    return [record.text for record in records]


def take(texts: Iterable[str], n_chars: int) -> Iterator[str]:
    for text in texts:
        if (n_chars := n_chars - len(text)) < 0:
            return
        yield text


def count_names(records: Iterable[Record]) -> Counter[tuple[str, str]]:
    return Counter((r.text[m.start : m.end], m.label) for r in records for m in r.mentions)


def get_names(records: Iterable[Record]) -> dict[str, str]:
    """Give each name its commonest label."""
    return dict(pair for pair, _ in reversed(count_names(records).most_common()))


def get_path(*key: object) -> Path:
    """Return a place in the work folder that only this key has."""
    words = re.sub(r"\W+", "_", " ".join(map(str, key)))[:60]
    return OPTIONS.work / f"{words}_{hashlib.sha256(repr(key).encode()).hexdigest()[:8]}"


def train(
    records: list[Record], dev: list[Record], config: str = "default", **more: Any
) -> Language:
    """Overrides may follow the config's name, as in `scratch model.features.bigrams=null`."""
    name, *pairs = re.sub(r"(?<= )model\.", f"components.{NER}.model.", config).split()
    overrides = spacy.cli._util.parse_config_overrides([f"--{pair}" for pair in pairs], None)
    if OPTIONS.steps:
        overrides["training.max_steps"] = OPTIONS.steps
    return cn.train(records, dev=dev, config=name, overrides=overrides, **more)


def get_model(corpus: str, config: str = "default", seed: int = 0, **more: Any) -> Path:
    """Train it, unless the work folder has it. A `tag` tells otherwise equal runs apart."""
    folder = get_path(corpus, config, seed, *more.items())
    if not (folder / "model-best").exists():
        more.pop("tag", None)
        train(*read_splits(corpus, seed)[:2], config, seed=seed, output=folder, **more)
    return folder / "model-best"


def run_command(*arguments: object, **options: Any) -> None:
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, stdout=sys.stderr, **options)


def tag(nlp: Language, records: Iterable[Record]) -> Found:
    return [[m.mention for m in found] for found in run_pipeline(nlp, get_texts(records))]


def get_f1(gold: Sequence[Record], found: Found, labels: Collection[str] | None = None) -> float:
    """Return micro F1 from 0 to 100, on these labels alone if any are given."""

    def keep(mentions: Iterable[Mention]) -> list[Mention]:
        return [mention for mention in mentions if labels is None or mention.label in labels]

    gold = [r._replace(mentions=keep(r.mentions), overlapping=keep(r.overlapping)) for r in gold]
    scored = ([ScoredMention(*mention, UNSCORED) for mention in keep(row)] for row in found)
    return 100 * score(gold, scored).micro.f


def measure(nlp: Language, gold: Sequence[Record], labels: Collection[str] | None = None) -> float:
    return get_f1(gold, tag(nlp, gold), labels)


def time_jobs(
    jobs: dict[Any, Callable[[], object]],
    n_rounds: int = 5,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[Any, float]:
    """Return each job's best time. The jobs take turns, so that noise falls on all alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(n_rounds):
        for name, job in jobs.items():
            start = clock()
            job()
            best[name] = min(best[name], clock() - start)
    return best


def show(*cells: object) -> None:
    """Print a row of a Markdown table. A list of scores is shown as its mean, and then each."""

    def describe(cell: object) -> str:
        if isinstance(cell, list):
            each = f" ({', '.join(f'{value:.1f}' for value in cell)})" if cell[1:] else ""
            return f"{mean(cell):.2f}{each}"
        if isinstance(cell, int | float):
            return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.2f}"
        return str(cell)

    print(f"| {' | '.join(map(describe, cells))} |", flush=True)


def show_header(*titles: str) -> None:
    print()
    show(*titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")
