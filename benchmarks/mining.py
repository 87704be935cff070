"""Working from few labels or none: suggest, bootstrap and rules. See README.md for the methods."""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from statistics import mean
from typing import Annotated, Any

import numpy as np
import spacy
import srsly
import typer
from common import (
    NER,
    OPTIONS,
    count_names,
    get_f1,
    get_model,
    get_names,
    get_path,
    get_texts,
    make_app,
    measure,
    read_splits,
    run_command,
    show,
    show_header,
    tag,
    time_jobs,
    train,
)
from spacy.training import Example

import spacy_cn_lattice as cn
from spacy_cn_lattice.corpus.splits import split_off
from spacy_cn_lattice.lexicon.wordlists import Entry
from spacy_cn_lattice.mining.details import find_details, read_templates
from spacy_cn_lattice.mining.entity_vectors import add_name_vectors
from spacy_cn_lattice.mining.units import cut_units
from spacy_cn_lattice.recipes.labelling import keep_labels, label_texts
from spacy_cn_lattice.types import Mention, Record

# The labelled characters after each round, as a share of those of the random sentences.
SHARES = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.25, 1.5)
# In alphabetical order, the labels go by turns to each half.
HALVES = {
    "development": {
        "resume": "EDU PRO",
        "msra": "LOC PER",
        "cluener": "book game movie organization scene",
    },
    "held out": {
        "resume": "ORG TITLE",
        "msra": "ORG",
        "cluener": "address company government name position",
    },
}
app = make_app(__doc__)


class Labelling:
    """One seed's loop of training, asking for texts and taking their gold labels."""

    def __init__(self, corpus: str, seed: int, n_random: int) -> None:
        self.key, self.seed, self.splits = (corpus, seed, n_random), seed, read_splits(corpus)
        size = min(10_000, len(self.splits.train) - 100)
        self.pool, self.dev, _ = read_splits(f"{corpus}:{size}", seed)
        self.labelled: list[Record] = []
        self.offered = self.pool[:n_random]
        self.n_chars = sum(map(len, get_texts(self.offered)))

    def run(self, name: str, records: list[Record]) -> dict[str, Any]:
        """Train with as many passes over the data as the random sentences get, and ask for more."""
        if not (path := get_path("suggest", *self.key, name).with_suffix(".json")).exists():
            share = sum(map(len, get_texts(records))) / self.n_chars
            n_steps = max(round(1200 * share), 200)
            config = f"default training.max_steps={n_steps}"
            config += f" training.eval_frequency={OPTIONS.steps or n_steps}"
            nlp = train(records, self.dev, config, seed=self.seed)
            scores = {s: measure(nlp, getattr(self.splits, s)) for s in {"dev", OPTIONS.split}}
            chosen = cn.suggest(nlp, get_texts(self.pool), top=self.key[2], exclude=records)
            srsly.write_json(path, {"share": share, **scores, "suggested": get_texts(chosen)})
        return srsly.read_json(path)

    def label_until(self, share: float) -> dict[str, Any]:
        while self.offered and sum(map(len, get_texts(self.labelled))) < share * self.n_chars:
            self.labelled.append(self.offered.pop(0))
        result, gold = self.run(str(share), self.labelled), {r.text: r for r in self.pool}
        self.offered = [gold[text] for text in result["suggested"]]
        return result


def find_share(curve: list[dict], goal: dict, split: str) -> float | None:
    """Return where straight lines between the rounds first reach the goal."""
    for low, high in pairwise([{"share": 0.0, split: 0.0}, *curve]):
        if high[split] >= goal[split] > low[split]:
            part = (goal[split] - low[split]) / (high[split] - low[split])
            return low["share"] + part * (high["share"] - low["share"])
    return None


@app.command()
def suggest(corpora: str = "cluener,msra,resume", n_random: int = 1000, n_seeds: int = 3) -> None:
    """How many fewer characters need labels, to reach the F1 of random sentences."""
    splits = list(dict.fromkeys(["dev", OPTIONS.split]))

    def report(title: str, runs: list[dict]) -> dict[str, float]:
        means = {key: mean(run[key] for run in runs) for key in ("share", *splits)}
        show(f"{title}, {means['share']:.0%}", *([run[s] for run in runs] for s in splits))
        return means

    for corpus in corpora.split(","):
        loops, curve = [Labelling(corpus, seed, n_random) for seed in range(n_seeds)], []
        show_header(corpus, *splits)
        goal = report("Random", [loop.run("random", loop.offered) for loop in loops])
        for share in SHARES:
            curve.append(report("Suggested", [loop.label_until(share) for loop in loops]))
            if all(needed := [find_share(curve, goal, split) for split in splits]):
                break
        show("Characters saved", *(f"{1 - n:.0%}" if n else "not reached" for n in needed))


def list_names(records: list[Record], label: str) -> list[str]:
    """The commonest come first."""
    return [name for (name, own), _ in count_names(records).most_common() if own == label]


def match(records: list[Record], entries: Iterable[Entry]) -> list[list[Mention]]:
    return [r.mentions for r in label_texts(get_texts(records), entries, complete=True)]


@app.command()
def bootstrap(corpus: str, labels: list[str], seed: int = 0) -> None:
    """The `bootstrap` workflow, from each label's five commonest names and with no corrections."""
    splits = read_splits(corpus)
    scored = {text.strip() for text in get_texts(splits.test)}
    texts = [text for text in get_texts(splits.train) if text.strip() not in scored]
    seeds = {label: list_names(splits.train, label)[:5] for label in labels}
    given = [Entry(name, label=label) for label, names in seeds.items() for name in names]
    listed = given + [Entry(n.text, label=n.label) for n in cn.expand(texts, seeds, top=None).names]
    weak = split_off(label_texts(texts, listed, complete=True), ["dev"])
    nlp, counts = train(weak["train"], weak["dev"], seed=seed), Counter(e.label for e in listed)
    for split in dict.fromkeys(["dev", OPTIONS.split]):
        gold = keep_labels(getattr(splits, split), labels)
        found = match(gold, given), match(gold, listed), tag(nlp, gold)
        show_header(f"{split} F1", "Names", "Matching the seeds", "Matching the list", "The model")
        for title, own in {"All": labels, **{label: [label] for label in labels}}.items():
            show(title, sum(counts[x] for x in own), *(get_f1(gold, f, own) for f in found))


@app.command()
def expand(vectors: str | None = None) -> None:
    """Precision at 20, from each label's three commonest names in unlabelled training text."""
    for half, corpora in HALVES.items():
        show_header(half, "Precision at 20", "CPU seconds")
        precisions = []
        for corpus, label in ((c, x) for c, labels in corpora.items() for x in labels.split()):
            records, started = read_splits(corpus).train, time.process_time()
            if not (gold := list_names(records, label)):
                continue  # A shortened set may lack it.
            found = cn.expand(get_texts(records), {label: gold[:3]}, top=20, vectors=vectors)
            precisions.append(sum(name.text in gold for name in found.names) / 20)
            show(f"{corpus}, {label}", precisions[-1], round(time.process_time() - started))
        show("Mean", mean(precisions), "")


@app.command()
def details(corpora: str = "people_daily,msra,cluener,resume,sample", n: int = 50) -> None:
    """Random details of each kind, for a reader to judge. The names are gold, less job titles."""
    records = [record for corpus in corpora.split(",") for record in read_splits(corpus).train]
    known = get_names(records).items()
    names = sorted(name for name, label in known if name[1:] and label not in ("position", "TITLE"))
    units, results = cut_units(get_texts(records)), defaultdict(list)
    for name, fields in find_details(units, names, read_templates()).items():
        for field, cell in fields.items():
            kind = field if field in ("class", "subtitle", "aliases") else "attributes"
            results[kind] += [f"{name}\t{field}={value}" for value in cell.split("|")]
    for kind, found in results.items():
        print(f"{kind}: {len(found):,} results")
        print("\n".join(random.Random(0).sample(found, min(n, len(found)))))


@app.command()
def weak(corpus: str) -> None:
    """Taggers trained on `annotate`'s labels, from a list of half of the training names."""
    splits = read_splits(corpus)
    known = sorted(get_names(splits.train).items())
    half = [Entry(name, label=x) for name, x in random.Random(0).sample(known, len(known) // 2)]
    show_header(corpus, "F1")
    show("Matching the list", get_f1(splits.scored, match(splits.scored, half)))
    for title, complete in {"annotate --complete": True, "annotate": False}.items():
        records = label_texts(get_texts(splits.train), half, complete=complete)
        random.Random(0).shuffle(records)
        config = "scratch training.max_steps=1000 training.batcher.exponent=0.6"
        nlp = train(records[len(records) // 20 :], records[: len(records) // 20], config)
        show(title, measure(nlp, splits.scored))


@app.command()
def vectors(pipeline: str = "zh_core_web_md") -> None:
    """How often a CLUENER name's nearest neighbour shares its label."""
    records, nlp = read_splits("cluener").scored, spacy.load(pipeline)
    names, get_vector = get_names(records), nlp.vocab.get_vector
    by_chars = np.array([np.mean([get_vector(char) for char in name], axis=0) for name in names])
    add_name_vectors(nlp, names, texts=get_texts(records))
    labels, ours = np.array(list(names.values())), np.array([get_vector(name) for name in names])
    show_header(f"{len(names):,} names", "%")
    for title, rows in {"The mean of its characters": by_chars, "add_name_vectors": ours}.items():
        rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
        np.fill_diagonal(likeness := rows @ rows.T, -np.inf)
        show(title, 100 * float((labels[likeness.argmax(axis=1)] == labels).mean()))


def add_rules(nlp: Any) -> Any:
    nlp.get_pipe(NER).candidates_key = "near"
    return nlp.add_pipe("cn_lattice_mln", config={"spans_keys": ["near"]})


@app.command()
def logic(
    corpus: str = "people_daily",
    every: Annotated[int, typer.Option(help="Train on every Nth document.")] = 1,
) -> None:
    """What `cn_lattice_mln` does to the F1 and the time of `scratch`, and each rule's share."""
    splits, folder = read_splits(corpus), get_path("logic", corpus, every)
    if not (model := folder / "model-best").exists():
        train(splits.train[::every], splits.dev, "scratch", output=folder)
    gold, alone, nlp = splits.scored, spacy.load(model), spacy.load(model)
    mln = add_rules(nlp)
    show_header(corpus, "F1")
    show("The tagger alone", measure(alone, gold))
    show("Default weights", measure(nlp, gold))
    with nlp.select_pipes(disable="cn_lattice_mln"):
        mln.count_labels(nlp.pipe(get_texts(splits.train)))
        dev = [cn.make_example(nlp, r.text, r.mentions, unknown=r.unknown) for r in splits.dev]
        weights = mln.learn(Example(nlp(example.text), example.reference) for example in dev)
    show("Learnt weights, and the counts", f1 := measure(nlp, gold))
    for rule in (rule for rule in weights if rule not in ("tagger", "no_overlap", "one_label")):
        mln.set_weights(weights | {rule: 0})
        show(f"Lost without {rule}, of weight {weights[rule]:.2f}", f1 - measure(nlp, gold))
    mln.set_weights(weights)
    seconds = time_jobs({n: partial(tag, n, gold) for n in (alone, nlp)}, 3)
    print(f"\nWith the rules, tagging takes {seconds[nlp] / seconds[alone]:.2f} times as long.")


@app.command()
def stages() -> None:
    """F1 on the sample after each stage: the tagger, `expand`, Markov logic."""
    sentence = "model.features.sentence.@architectures=spacy-cn-lattice.SentenceAutoencoder.v1"
    splits, texts, names = read_splits("sample"), get_path("texts"), OPTIONS.work / "names.tsv"
    nlp: Any = spacy.load(get_model("sample", f"lattice_lstm_cnn {sentence}"))
    texts.write_text("\n".join(get_texts(splits.train)), "utf-8")
    seeds = "PRODUCT=香梨,鸭梨,金华火腿,西湖龙井;LOC=广西,四川,苏州"
    run_command("expand", texts, "--seeds", seeds, "--details", "-o", names)
    show_header("Stage", "F1")
    show("The tagger", measure(nlp, splits.scored))
    for entry in cn.read_word_list(names).entries:
        nlp.get_pipe(NER).add_words([entry.word, *entry.aliases], entry.label)
    show("With expand's names", measure(nlp, splits.scored))
    add_rules(nlp).add_names(names)
    show("With Markov logic too", measure(nlp, splits.scored))


if __name__ == "__main__":
    app()
