"""How accurate the ready pipelines are. See README.md for the methods."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from statistics import mean

import spacy
import srsly
from baselines import load_jionlp, load_lac
from common import (
    OPTIONS,
    ROOT,
    get_data,
    get_f1,
    get_texts,
    make_app,
    read_splits,
    show,
    show_header,
)
from sentences import read_sentences

import spacy_cn_lattice as cn
from spacy_cn_lattice.evaluation.evaluation import score
from spacy_cn_lattice.pipeline.runner import run_pipeline
from spacy_cn_lattice.types import READY, Mention, Record

sys.path.append(str(ROOT / "pretraining"))
from schemes import NUMERIC, SCHEMES, relabel
from texts import keep_names, parse_marks, read_name_sets

SETS = ROOT / "benchmarks" / "sets"
AS_CLUENER = {
    **{"PER": "name", "GPE": "address", "LOC": "address", "SITE": "scene", "TITLE": "position"},
    **{"GOV": "government", "ORG": "organization", "COMPANY": "company"},
    **{"SHOW": "movie", "WORK": "book", "GAME": "game"},
}
NEUTRAL = ("你听说过{}吗", "大家都在聊{}。", "关于{}，我没什么想说的。")
app = make_app(__doc__)


@cache
def load(name: str) -> spacy.Language:
    return cn.load(name) if name in READY else spacy.load(name, enable=["tok2vec", "ner"])


def tag(name: str, records: Iterable[Record]) -> list[list[Mention]]:
    if name in ("LAC", "JioNLP"):
        return list(map(load_other(name), get_texts(records)))
    return [[m.mention for m in found] for found in run_pipeline(load(name), get_texts(records))]


@cache
def load_other(name: str) -> Callable[[str], list[Mention]]:
    return load_lac() if name == "LAC" else load_jionlp()


def read_lines(name: str, suffix: str = "txt") -> list[str]:
    return (SETS / f"{name}_{OPTIONS.split}.{suffix}").read_text("utf-8").splitlines()


def read_forms() -> list[tuple[str, Record]]:
    return [
        (line.split("\t")[0], parse_marks(line.split("\t", 1)[1])) for line in read_lines("forms")
    ]


def get_error(name: str, records: Sequence[Record]) -> str:
    metrics = score(records, run_pipeline(load(name), get_texts(records))).metrics()
    return f"{metrics['ece']:.3f}"


@app.command()
def names(others: bool = True) -> None:
    """People, places and organisations in four corpora, and well-known names in a neutral line."""
    sets = {
        name: own[: OPTIONS.limit]
        for name, own in read_name_sets(get_data(), OPTIONS.split).items()
    }
    known = []
    for number, line in enumerate(read_lines("names", "tsv")):
        (name, kind), frame = line.split("\t"), NEUTRAL[number % len(NEUTRAL)]
        mention = Mention(at := frame.index("{"), at + len(name), kind)
        known.append(Record(frame.format(name), [mention], []))
    known = [r for r in (relabel(record, "general") for record in known) if r.mentions]
    show_header("Tagger", *sets, "Well-known names found, %")
    for name in ["general", *(["zh_core_web_md", "LAC"] if others else [])]:
        found = [list(map(keep_names, tag(name, own))) for own in (*sets.values(), known)]
        n_right = sum(r.mentions[0] in own for r, own in zip(known, found[-1], strict=True))
        show(name, *map(get_f1, sets.values(), found), 100 * n_right / len(known))


@app.command()
def labels(others: bool = True) -> None:
    """Each label's F1 on model-labelled sentences from other corpora, and `fine` on CLUENER."""
    sentences, columns = read_sentences(OPTIONS.split), {}
    stock = ["zh_core_web_sm", "zh_core_web_md"] if others else []
    for name in ["general", "fine", "ontonotes", *stock]:
        scheme = "ontonotes" if name in stock else name
        records = [relabel(record, scheme) for record in sentences]
        found = tag(name, records)
        own = {label: get_f1(records, found, [label]) for label in SCHEMES[scheme]}
        totals = {"Mean of the labels": mean(own.values()), "All mentions": get_f1(records, found)}
        error = "" if name in stock else get_error(name, records)
        columns[name] = {**own, **totals, "Calibration error": error}
    show_header("Label", *columns)
    rows = dict.fromkeys([*SCHEMES["fine"], *columns["ontonotes"]])
    for label in rows:
        show(label, *(column.get(label, "") for column in columns.values()))
    records = [
        r._replace(mentions=[_unquote(r.text, m) for m in r.mentions])
        for r in read_splits("cluener").scored
    ]
    found = [
        [m._replace(label=AS_CLUENER[m.label]) for m in own if m.label in AS_CLUENER]
        for own in tag("fine", records)
    ]
    show("CLUENER", "", get_f1(records, found))


def _unquote(text: str, mention: Mention) -> Mention:
    start, end, label = mention
    return Mention(start + (text[start] == "《"), end - (text[end - 1] == "》"), label)


@app.command()
def forms(others: bool = True) -> None:
    """Sentences of hard kinds that `general` gets exactly right; then dates and amounts."""
    rows = srsly.read_jsonl(ROOT / "tests/data/cases/sentences.jsonl")
    cases = [(r["kind"], Record(r["text"], [Mention(*m) for m in r["label"]], [])) for r in rows]
    show_header("Set", "Sentences", "Exactly right, %", "Kinds under 80%")
    for name, pairs in {"cases": cases, "forms": read_forms()}.items():
        verdicts, found = defaultdict(list), tag("general", [record for _, record in pairs])
        for (kind, record), own in zip(pairs, found, strict=True):
            verdicts[kind].append(own == record.mentions)
        weak = [f"{kind} {sum(v)}/{len(v)}" for kind, v in verdicts.items() if mean(v) < 0.8]
        show(name, len(pairs), 100 * sum(map(sum, verdicts.values())) / len(pairs), ", ".join(weak))
    sets = [record for _, record in read_forms()], read_sentences(OPTIONS.split)
    kinds = {"dates and times": ["WHEN"], "money": ["MONEY"]}
    show_header("Tagger", *(f"{s}: {kind}" for s in ("Forms", "Sentences") for kind in kinds))
    for name in ["general", *(["JioNLP", "zh_core_web_md"] if others else [])]:
        cells = []
        for records in sets:
            gold = [r._replace(mentions=_join_moments(r.text, r.mentions)) for r in records]
            found = list(map(_join_moments, get_texts(records), tag(name, records)))
            cells += [get_f1(gold, found, wanted) for wanted in kinds.values()]
        show(name, *cells)


def _join_moments(text: str, mentions: Sequence[Mention]) -> list[Mention]:
    """JioNLP gives a date with its time, or a range, as one mention."""
    joined: list[Mention] = []
    for start, end, label in sorted(mentions):
        label = "WHEN" if label in NUMERIC[:2] else label
        if joined and label == joined[-1].label == "WHEN":
            is_near = text[joined[-1].end : start].strip() in ("", *"至到-~—～T")
            start = joined.pop().start if is_near else start
        joined.append(Mention(start, end, label))
    return joined


@app.command()
def personal() -> None:
    """F1 of `personal`, and the share of details of which no character is left out."""
    records = list(map(parse_marks, read_lines("personal")))
    found, totals, covered = tag("personal", records), Counter[str](), Counter[str]()
    for record, own in zip(records, found, strict=True):
        hidden = {i for start, end, _ in own for i in range(start, end)}
        for start, end, label in record.mentions:
            left = [i for i in range(start, end) if i not in hidden and record.text[i].strip()]
            totals[label], covered[label] = totals[label] + 1, covered[label] + (not left)
            if left:
                print(f"Missed {label}: {record.text[start:end]}", file=sys.stderr)
    show_header("Label", "Details", "Wholly covered, %", "F1")
    for label in SCHEMES["personal"]:
        share = 100 * covered[label] / totals[label]
        show(label, totals[label], share, get_f1(records, found, [label]))
    show("All", totals.total(), 100 * covered.total() / totals.total(), get_f1(records, found))
    show("Calibration error", "", "", get_error("personal", records))


if __name__ == "__main__":
    app()
