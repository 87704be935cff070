"""The steps that only the `bootstrap` workflow has, its weak corpus, and its gold."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import srsly

from ...corpus import read_corpus, write_corpus
from ...corpus.public import RECIPES
from ...corpus.splits import SPLITS, list_copies, split_off
from ...errors import InputError
from ...mining.namelists import read_names
from ...recipes.labelling import keep_labels, label_texts, score_names
from ...reports.tables import Table, format_tables, percent
from ...textio.files import write_text
from ...textio.texts import read_texts
from ...types import Record
from ..annotate import describe_weak_labels
from ..app import echo
from ..evaluate import write_metrics
from ..expand import parse_seeds
from .corpora import convert_corpus, has_training_set
from .corrections import correct_seeds, get_corrections_path, keep_corrections, write_names
from .layout import Run, get_names_path, get_weak_mark, get_weak_path, hash_file, is_weak
from .steps import evaluate
from .variables import READING, Variables, step


@step("expand", f"corpus raw seeds min_confidence {READING}")
def expand_step(v: Variables) -> None:
    """List the seeds, and the names like them in the raw text, with the user's corrections."""
    from ...mining.expansion import expand

    prepare_gold(v.corpus, v.raw, **v.reading)
    seeds, corrections = parse_seeds([v.seeds or ""]), keep_corrections(v.corpus)
    texts, least = read_raw(v.corpus, v.raw), float(v.min_confidence)
    found = expand(texts, correct_seeds(seeds, corrections), top=None, min_confidence=least)
    # The search takes a while, and the list may have been saved again meanwhile.
    if corrections := keep_corrections(v.corpus):
        n_deleted = sum(entry.label is None for entry in corrections.values())
        echo(
            f"Using the corrections in {get_corrections_path(v.corpus)}: {n_deleted:,} deleted, "
            f"{len(corrections) - n_deleted:,} added or relabelled"
        )
    listed = [name.to_row() for name in found.names]
    rows = write_names(v.corpus, correct_seeds(seeds, corrections), listed, corrections)
    counts = ", ".join(f"{n:,} {label}" for label, n in Counter(row[1] for row in rows).items())
    echo(f"Wrote {get_names_path(v.corpus)}: {counts}. You can correct it and run this again.")


@step("annotate", "corpus raw")
def annotate_step(v: Variables) -> None:
    """Label the raw text from those names."""
    path = get_names_path(v.corpus)
    entries = [entry for entry in read_names(path).values() if entry.label]
    records = label_texts(read_raw(v.corpus, v.raw), entries, complete=True)
    labels = {entry.label for entry in entries if entry.label}
    gold = keep_labels(read_gold(v.corpus), labels)
    scored = {mention.label for record in gold for mention in record.mentions}
    if gold and (absent := ", ".join(sorted(labels - scored))):
        echo(f"Warning: the gold of assets/{v.corpus} has no {absent}. Check the labels.", err=True)
    write_weak_corpus(v.corpus, records, gold if scored else [])
    echo(f"Wrote {path.parent}: {describe_weak_labels(records)}")
    if scored:
        echo(f"The test set is gold: {len(gold):,} texts of assets/{v.corpus}, with those labels.")
    else:
        echo("The dev and test sets have weak labels too, so no score on them is accuracy.")


@step("evaluate-weak", "corpus run package")
def evaluate_step(v: Variables) -> None:
    """Score the model on any gold, beside a search for the listed names."""
    names = get_names_path(v.corpus)
    evaluate(v := replace(v, corpus=names.parent.name))
    if is_weak(test := v.paths.get_split("test")):
        return
    model: Any = srsly.read_json(v.paths.metrics)
    matching = score_names(read_names(names), list(read_corpus(test))).tally.scores()
    write_metrics(v.paths.metrics, {**model, "matching": matching})
    rows = [
        [label, *(percent(m["ents_per_type"].get(label, {}).get("f")) for m in (model, matching))]
        for label in matching["ents_per_type"]
    ]
    rows.append(["All", percent(model["ents_f"]), percent(matching["ents_f"])])
    echo("\n" + format_tables([Table("F1 on gold", ["Label", "Model", "Matching"], rows)]))
    if model["ents_f"] <= matching["ents_f"]:
        echo("Warning: the model is no better than matching the listed names.", err=True)


def prepare_gold(corpus: str, raw: str, **options: Any) -> None:
    """Keep the corpus's test set. Beside raw text, a folder with no training file is all test."""
    folder, path = Path("assets", corpus), get_weak_path(corpus, "gold.spacy")
    path.unlink(missing_ok=True)
    if raw and not folder.is_dir():
        return
    gold: Iterable[Record]
    try:
        if raw and corpus not in RECIPES and not has_training_set(corpus, folder):
            gold = read_corpus(folder, exclude=Path(raw), **options)
        else:
            convert_corpus(corpus, folder, Path("corpus", corpus), **options)
            gold = Run(corpus, "").read_split("test")
        if gold := list(gold):
            write_corpus(gold, path)
    except InputError as error:
        if not raw:
            raise
        echo(f"Warning: {folder} gives no gold to score the model on. {error}")


def read_gold(corpus: str) -> list[Record]:
    path = get_weak_path(corpus, "gold.spacy")
    return list(read_corpus(path)) if path.is_file() else []


def read_raw(corpus: str, raw: str) -> list[str]:
    """With no raw text, take the corpus's training set without its labels. Gold texts stay out."""
    source = raw or Run(corpus, "").get_split("train")
    texts = read_texts(raw) if raw else (record.text for record in read_corpus(source))
    scored = list_copies(read_gold(corpus))
    if kept := [text for text in texts if text.strip() not in scored]:
        return kept
    raise InputError(f"Every text in {source} is in the gold test set too. Give other text.")


def write_weak_corpus(corpus: str, records: list[Record], gold: list[Record]) -> None:
    """Dev is weak too, so no gold chooses the model. So is test, if there is no gold."""
    splits = split_off(records, ["dev"] if gold else ["dev", "test"])
    splits.setdefault("test", gold)
    for split in SPLITS:
        write_corpus(splits[split], path := get_weak_path(corpus, f"{split}.spacy"))
        # The mark holds a hash, so that gold which the user puts in its place counts as gold.
        write_text(get_weak_mark(path), "" if splits[split] is gold else hash_file(path))
