"""The steps that only the `bootstrap` workflow has."""

from collections import Counter
from dataclasses import replace
from typing import Any

import srsly

from ...corpus import read_corpus
from ...reports.tables import Table, format_tables, percent
from ..annotate import describe_weak_labels
from ..app import echo
from ..evaluate import write_metrics
from ..expand import list_rows, parse_seeds
from . import weak
from .layout import is_weak
from .steps import evaluate
from .variables import READING, Variables, step


@step("expand", f"corpus raw seeds min_confidence {READING}")
def expand_step(v: Variables) -> None:
    """List the seeds, and the names like them in the raw text, with the user's corrections."""
    from ...mining.expansion import expand
    from .corrections import correct_seeds, get_corrections_path, keep_corrections, write_names

    weak.prepare_gold(v.corpus, v.raw, **v.reading)
    seeds, corrections = parse_seeds([v.seeds or ""]), keep_corrections(v.corpus)
    texts, least = weak.read_raw(v.corpus, v.raw), float(v.min_confidence)
    found = expand(texts, correct_seeds(seeds, corrections), top=None, min_confidence=least)
    # The search takes a while, and the list may have been saved again meanwhile.
    if corrections := keep_corrections(v.corpus):
        n_deleted = sum(entry.label is None for entry in corrections.values())
        echo(
            f"Using the corrections in {get_corrections_path(v.corpus)}: {n_deleted:,} deleted, "
            f"{len(corrections) - n_deleted:,} added or relabelled"
        )
    rows = write_names(v.corpus, correct_seeds(seeds, corrections), list_rows(found), corrections)
    counts = ", ".join(f"{n:,} {label}" for label, n in Counter(row[1] for row in rows).items())
    echo(f"Wrote {weak.get_names_path(v.corpus)}: {counts}. You can correct it and run this again.")


@step("annotate", "corpus raw")
def annotate_step(v: Variables) -> None:
    """Label the raw text from those names."""
    from ...mining.namelists import read_names
    from ...recipes.bootstrap import keep_labels, label_texts

    path = weak.get_names_path(v.corpus)
    entries = [entry for entry in read_names(path).values() if entry.label]
    records = label_texts(weak.read_raw(v.corpus, v.raw), entries, complete=True)
    labels = {entry.label for entry in entries if entry.label}
    gold = keep_labels(weak.read_gold(v.corpus), labels)
    scored = {mention.label for record in gold for mention in record.mentions}
    if gold and (absent := ", ".join(sorted(labels - scored))):
        echo(f"Warning: the gold of assets/{v.corpus} has no {absent}. Check the labels.", err=True)
    weak.write_weak_corpus(v.corpus, records, gold if scored else [])
    echo(f"Wrote {path.parent}: {describe_weak_labels(records)}")
    if scored:
        echo(f"The test set is gold: {len(gold):,} texts of assets/{v.corpus}, with those labels.")
    else:
        echo("The dev and test sets have weak labels too, so no score on them is accuracy.")


@step("evaluate-weak", "corpus run package")
def evaluate_step(v: Variables) -> None:
    """Score the model on any gold, beside a search for the listed names."""
    from ...mining.namelists import read_names
    from ...recipes.bootstrap import score_names

    names = weak.get_names_path(v.corpus)
    evaluate(v := replace(v, corpus=weak.get_weak_corpus(v.corpus)))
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
