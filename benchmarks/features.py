"""What each feature gains or costs in accuracy. See README.md for the methods."""

import math
import random
import re
import time
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import mean
from typing import Any
from unittest.mock import patch

import spacy
from common import (
    NER,
    OPTIONS,
    count_names,
    get_data,
    get_f1,
    get_model,
    get_names,
    get_path,
    get_texts,
    load_script,
    make_app,
    measure,
    read_splits,
    run_command,
    show,
    show_header,
    tag,
    take,
    time_jobs,
    train,
)
from opencc import OpenCC
from spacy.language import Language
from spacy.util import fix_random_seed, minibatch
from thinc.api import Adam

import spacy_cn_lattice as cn
from spacy_cn_lattice.evaluation.evaluation import score
from spacy_cn_lattice.lexicon.dictionaries import read_dictionary
from spacy_cn_lattice.pipeline.runner import load_pipeline
from spacy_cn_lattice.recipes.assemble import assemble
from spacy_cn_lattice.recipes.labelling import label_for_student
from spacy_cn_lattice.types import Mention, Record

# The other corpora's labels whose names stand in for each of Weibo's.
STAND_INS = {
    "PER.NAM": ("PER", "name"),
    "GPE.NAM": ("LOC",),
    "LOC.NAM": ("scene", "address"),
    "ORG.NAM": ("company", "organization"),
}
app = make_app(__doc__)


@app.command()
def dictionary(corpus: str, config: str = "default") -> None:
    """Word lists added after training. They hold names of the scored set, on purpose."""
    splits, rng = read_splits(corpus), random.Random(0)
    nlp: Any = spacy.load(get_model(corpus, config))
    ner, seen, gold = nlp.get_pipe(NER), get_names(splits.train), splits.scored
    unseen, unrelated = (
        {name: label for name, label in get_names(records).items() if name not in seen}
        for records in (gold, splits.dev)
    )
    words = {word for r in splits.train for *_, word in ner.match_words(r.text) if word[1:]}
    wrong = rng.sample(sorted(words - seen.keys() - unseen.keys()), len(unseen) // 2)
    labels = list(unseen.values())
    lists = {
        "None": {},
        "The names that training never saw": unseen,
        "Those, and half as many wrong entries": {w: rng.choice(labels) for w in wrong} | unseen,
        **({} if gold is splits.dev else {"Unrelated names, from dev": unrelated}),
    }
    plain = list(zip(get_texts(gold), tag(nlp, gold), strict=True))
    show_header("List", "Words", "With add_words", "As an override")
    for title, names in lists.items():
        for label in ner.labels:
            ner.add_words([name for name in names if names[name] == label], label=label)
        overridden = [override(text, found, names) for text, found in plain]
        show(title, len(names), measure(nlp, gold), get_f1(gold, overridden))
        ner.remove_words(names)


def override(text: str, predicted: Sequence[Mention], names: dict[str, str]) -> list[Mention]:
    """The longest match from the list always wins."""
    listed, start = [], 0
    while start < len(text):
        ends = [end for end in range(start + 1, len(text) + 1)[:50] if text[start:end] in names]
        if ends:
            listed.append(Mention(start, ends[-1], names[text[start : ends[-1]]]))
        start = ends[-1] if ends else start + 1
    apart = [m for m in predicted if all(m.end <= x.start or x.end <= m.start for x in listed)]
    return sorted(listed + apart)


@app.command()
def robustness(corpus: str, host: str = "zh_core_web_sm") -> None:
    """Other forms of the text, other tokenizers, and a new label. `--host ''` leaves out pkuseg."""
    splits, model = read_splits(corpus), get_model(corpus)
    nlp, gold, convert = spacy.load(model), splits.scored, OpenCC("s2t").convert
    show_header("Text or pipeline", "F1")
    show("As trained", get_f1(gold, expected := tag(nlp, gold)))
    show("Joined into one Doc", measure(nlp, [join(gold)]))
    show("Traditional characters", measure(nlp, [r._replace(text=convert(r.text)) for r in gold]))
    hosts = {"jieba": spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": "jieba"}}})}
    if host:
        hosts["pkuseg"] = spacy.load(host, exclude=spacy.info(host)["components"])
        hosts[host] = spacy.load(host, exclude=["ner", "parser"])
    for title, other in hosts.items():
        ner: Any = other.add_pipe(NER, source=nlp, first=True)
        for ner.boundaries in ("split", "tokens"):
            same = ", the same entities" if (found := tag(other, gold)) == expected else ""
            show(f"{title}, {ner.boundaries}{same}", get_f1(gold, found))

    nlp, gold = spacy.load(model), list(map(mark_years, gold))
    old = list(nlp.pipe_labels[NER])
    learn_years(nlp, map(mark_years, splits.train))
    show("After add_label, the old labels", measure(nlp, gold, old))
    show("After add_label, YEAR", measure(nlp, gold, ["YEAR"]))


def join(records: list[Record]) -> Record:
    pairs = list(zip(accumulate(map(len, get_texts(records)), initial=0), records, strict=False))
    return Record(
        "".join(get_texts(records)),
        [Mention(i + m.start, i + m.end, m.label) for i, r in pairs for m in r.mentions],
        [(i + start, i + end) for i, r in pairs for start, end in r.unknown],
    )


def mark_years(record: Record) -> Record:
    years = [Mention(*m.span(), "YEAR") for m in re.finditer(r"\d{4}年", record.text)]
    taken = {i for m in record.mentions for i in range(m.start, m.end)}
    free = [m for m in years if taken.isdisjoint(range(m.start, m.end))]
    return record._replace(mentions=sorted(record.mentions + free))


def learn_years(nlp: Any, records: Iterable[Record]) -> None:
    fix_random_seed(0)
    nlp.get_pipe(NER).add_label("YEAR")
    examples = [cn.make_example(nlp, r.text, r.mentions, unknown=r.unknown) for r in records]
    optimizer = Adam(0.0005)
    for _ in range(2):
        random.shuffle(examples)
        for batch in minibatch(examples, 32):
            nlp.update(batch, sgd=optimizer, drop=0.3)


@app.command()
def int8(corpora: list[str], config: str = "default", seed: int = 0, names: bool = False) -> None:
    """What the integer engine changes, on the dev sets. `--names` first adds their own names."""
    show_header("Corpus", "float32", "int8", "Entities that differ", "Mean change of a score")
    for corpus in corpora:
        nlp: Any = spacy.load(get_model(corpus, config, seed))
        ner, dev, scores, found = nlp.get_pipe(NER), read_splits(corpus).dev, [], []
        listed = get_names(dev) if names else {}
        for label in set(ner.labels).intersection(listed.values()):
            ner.add_words([name for name in listed if listed[name] == label], label=label)
        for ner.int8 in (False, True):
            scores.append(measure(nlp, dev))
            results = enumerate(ner.find_mentions(get_texts(dev)))
            found.append({(i, m.mention): m.score for i, mentions in results for m in mentions})
        plain, quick = found
        changes = [abs(plain[key] - quick[key]) for key in plain.keys() & quick.keys()]
        differing = f"{len(plain.keys() ^ quick.keys())} of {len(plain):,}"
        show(corpus, *scores, differing, f"{mean(changes or [math.nan]):.4f}")


@app.command()
def base(n_seeds: int = 3) -> None:
    """Going on from a trained pipeline: what it gains, and what it forgets."""
    texts, seeds = load_script("pretraining/texts.py"), range(n_seeds)
    uner = list(texts.read_uner(get_data(), OPTIONS.split))[: OPTIONS.limit]

    def score_on(corpus: str, nlp: Language) -> float:
        """Only the corpus's own labels count."""
        if corpus == "uner":
            return get_f1(uner, list(map(texts.keep_names, tag(nlp, uner))))
        gold = read_splits(corpus).scored
        return measure(nlp, gold, {mention.label for r in gold for mention in r.spans})

    def report(title: str, models: Iterable[Path | None], *corpora: str) -> None:
        loaded = [spacy.load(model) if model else cn.load() for model in models]
        show(title, *([score_on(corpus, nlp) for nlp in loaded] for corpus in corpora))

    first = get_model("resume:500")
    for own, model in {"uner": None, "resume": first}.items():
        start, corpora = str(model or "general"), (own, "sample")
        show_header("Training on the sample", *corpora)
        report("The base", [model], *corpora)
        report("From it", [get_model("sample", seed=s, base=start) for s in seeds], *corpora)
        with (
            patch("spacy_cn_lattice.recipes.rehearsal.Rehearsal.teach", lambda *args: args[2]),
            patch("spacy_cn_lattice.recipes.base.KEEPING_RATE", 1.0),
        ):
            plain = get_model("sample", base=start, tag="plain")
        report("With no rehearsal or slowing", [plain], *corpora)
        report("With no base", [get_model("sample")], *corpora)
    recipes: dict[str, dict[str, Any]] = {
        "From general": {"base": "general"},
        "From general, with its labels dropped": {"base": "general", "drop": "all"},
        "default": {},
        "scratch": {"config": "scratch"},
    }
    show_header("100 clinical sentences", "cmeee")
    for title, recipe in recipes.items():
        report(title, [get_model("cmeee:100", seed=seed, **recipe) for seed in seeds], "cmeee")


@app.command()
def adapt(corpus: str, n_seeds: int = 2, bert: str = "google-bert/bert-base-chinese") -> None:
    """Training on 500 sentences, after adapting the encoder to the corpus's training text."""
    splits, drawn, seeds = read_splits(corpus), f"{corpus}:500", range(n_seeds)
    project = get_path("adapt", corpus, n_seeds, bert)
    if not (encoder := project / "encoders" / "adapted.encoder").exists():
        if not project.exists():
            run_command("init", project)
        held_out = [splits.dev, splits.test, *(read_splits(drawn, seed).dev for seed in seeds)]
        known = {record.text for records in held_out for record in records}
        lines = [text for text in get_texts(splits.train) if text not in known]
        (project / "raw.txt").write_text("\n".join(lines), "utf-8")
        options = ["--run", "adapted", "--config", "default", "--raw", "raw.txt", "--bert", bert]
        run_command("project", "pretrain", *options, cwd=project)
    # These configs are flat, so only the outermost spans count.
    gold = [record._replace(overlapping=()) for record in splits.scored]
    show_header("Config", "F1")
    for config in ("scratch", "default", f"default paths.pretrained={encoder}"):
        show(config, [measure(spacy.load(get_model(drawn, config, seed)), gold) for seed in seeds])


@app.command()
def distill(
    teacher: str = "bert_softlexicon components.transformer.model.bfloat16=true",
    student: str = "scratch",
    n_chars: int = 600_000,
) -> None:
    """A student on Weibo, with raw text that is made of training sets alone."""
    splits, nlp = read_splits("weibo"), spacy.load(get_model("weibo", teacher))
    others = [r for name in ("msra", "cluener", "people_daily") for r in read_splits(name).train]
    sources = rank_sentences(splits.train, others), swap_names(splits.train, others)
    texts = [text for source in sources for text in take(source, n_chars // 2)]
    lessons = label_for_student(nlp, texts, splits.train, splits.dev + splits.test)
    alone = [spacy.load(get_model("weibo", student, seed)) for seed in range(3)]
    show_header("On Weibo", "F1")
    show("With no teacher", [measure(model, splits.scored) for model in alone])
    show("The student", measure(train(splits.train + lessons, splits.dev, student), splits.scored))
    show("The teacher", measure(nlp, splits.scored))


def rank_sentences(own: Sequence[Record], others: Sequence[Record]) -> list[str]:
    """Return the others' sentences, from those whose characters are most like our own."""
    ours, theirs = (Counter("".join(get_texts(records))) for records in (own, others))
    scale = ours.total() / theirs.total()
    odds = {char: math.log((ours[char] + 2) / (n * scale + 2)) for char, n in theirs.items()}
    sentences = {s for r in others for s in re.split("(?<=[。！？])", r.text) if 10 <= len(s) <= 60}
    return sorted(sentences, key=lambda s: (-sum(map(odds.__getitem__, s)) / (len(s) + 5), s))


def swap_names(own: Sequence[Record], others: Sequence[Record], margin: int = 12) -> Iterator[str]:
    """A nominal mention, such as 同学, gives way to a noun that ends as some nominal does."""
    names, jieba, rng = defaultdict(set), read_dictionary("jieba"), random.Random(0)
    for name, label in count_names([*own, *others]):
        names[label].add(name)
    entries = zip(jieba.words, jieba.tags, jieba.counts, strict=True)
    nouns = [word for word, kind, count in entries if kind == "n" and count >= 100]
    mentions = [(record.text, *mention) for record in own for mention in record.mentions]
    pools = {}
    for label in {mention[3] for mention in mentions}:
        endings = {name[-1] for name in names[label]}
        found = [name for other in STAND_INS.get(label, ()) for name in names[other]]
        pools[label] = sorted(found) or [noun for noun in nouns if noun[-1] in endings]
    while True:
        text, start, end, label = rng.choice(mentions)
        yield text[:start][-margin:] + rng.choice(pools[label]) + text[end : end + margin]


@app.command()
def vote(threshold: float | None = None) -> None:
    """Four classic models on Resume, and three seeds of `scratch` on Weibo."""
    voters = {
        "resume": [get_model("resume", name) for name in ("hmm", "crf", "bilstm", "bilstm_crf")],
        "weibo": [get_model("weibo", "scratch", seed) for seed in range(3)],
    }
    show_header("Corpus", "The voters", "Majority", "Weighted")
    for corpus, paths in voters.items():
        gold, models = read_splits(corpus).scored, list(map(str, paths))
        votes = (assemble(models, method=m, threshold=threshold) for m in ("majority", "weighted"))
        alone = [measure(spacy.load(path), gold) for path in paths]
        show(corpus, alone, *(measure(nlp, gold) for nlp in votes))


def insert(record: Record, places: Sequence[int], separator: str) -> Record:
    text = separator.join(record.text[i:j] for i, j in pairwise([0, *places, len(record.text)]))
    size = len(separator)
    mentions = [
        Mention(i + size * bisect_right(places, i), j + size * bisect_left(places, j), label)
        for i, j, label in record.mentions
    ]
    return Record(text, mentions, [])


def wrap(record: Record, width: int) -> Record:
    lines = re.finditer(".+", record.text)
    return insert(record, [i for m in lines for i in range(m.start(), m.end(), width)[1:]], " \r\n")


def scatter_spaces(record: Record, share: float, rng: random.Random) -> Record:
    pairs = enumerate(map("".join, pairwise(record.text)), 1)
    places = [i for i, pair in pairs if not pair.isascii() and "\n" not in pair]
    return insert(record, [i for i in places if rng.random() < share], " ")


@app.command()
def documents(model: str = "general") -> None:
    """`consistent` and `unwrap`, with a pipeline that has PER, LOC and ORG."""
    nlp, labels, rng = load_pipeline(model), ("PER", "LOC", "ORG"), random.Random(0)
    ner: Any = nlp.get_pipe(NER)
    articles = read_splits("people_daily").scored
    essays = list(cn.read_corpus(get_data() / f"domains/literature_docs/{OPTIONS.split}.jsonl"))
    name_sets = load_script("pretraining/texts.py")

    def find(records: Iterable[Record], consistent: bool, unwrap: bool) -> list[Any]:
        ner.consistent, ner.unwrap = consistent, unwrap
        found = ner.find_mentions(get_texts(records))
        return [[m for m in mentions if m.label in labels] for mentions in found]

    def compare(name: str, records: list[Record], unwrap: bool) -> None:
        runs = [find(records, False, unwrap), find(records, True, True)]
        results = [score(records, found) for found in runs]
        recovered = []
        for (text, gold, *_), before, after in zip(records, *runs, strict=True):
            names = {(text[m.start : m.end], m.label) for m in before}
            missed = set(gold).difference(m.mention for m in before)
            found = {m.mention for m in after}
            recovered += [m in found for m in missed if (text[m.start : m.end], m.label) in names]
        errors = (f"{result.ece:.3f}" for result in results)
        cells = f"{sum(recovered)} of {len(recovered)}", " to ".join(errors)
        show(name, *(100 * result.micro.f for result in results), *cells)

    show_header("Text", "F1, off", "F1, on", "Misses recovered", "Calibration error")
    compare("People's Daily", articles, unwrap=True)
    compare("Half its training articles", read_splits("people_daily").train[1::2], unwrap=True)
    compare("literature_docs", essays[: OPTIONS.limit], unwrap=True)
    for name, records in name_sets.read_name_sets(get_data(), OPTIONS.split).items():
        compare(name, records[: OPTIONS.limit], unwrap=False)

    show_header("People's Daily", "F1, no unwrap", "F1")
    changed = {"As it is": articles}
    changed |= {f"Wrapped at {n}": [wrap(r, n) for r in articles] for n in (20, 25, 30, 38, 50)}
    for share in (0.03, 0.2, 1):
        changed[f"{share:.0%} spaces"] = [scatter_spaces(r, share, rng) for r in articles]
    for name, records in changed.items():
        show(name, *(100 * score(records, find(records, True, on)).micro.f for on in (False, True)))

    show_header("Text", "Characters", "Seconds, off", "Seconds, on", "Ratio")
    novel = "\n".join(get_texts(essays)) * 10
    timed = {
        "People's Daily": articles,
        "literature_docs": essays,
        "MSRA": read_splits("msra").scored,
    }
    timed |= {f"One text of {n:,}": [Record(novel[:n], [], [])] for n in (100_000, 1_000_000)}
    for name, records in timed.items():
        jobs = {on: partial(find, records, on, on) for on in (False, True)}
        n_chars = sum(map(len, get_texts(records)))
        off, on = time_jobs(jobs, 5 if n_chars < 500_000 else 3, time.process_time).values()
        show(name, n_chars, off, on, on / off)


if __name__ == "__main__":
    app()
