"""The steps that only the `bootstrap` workflow has."""

from collections import Counter
from typing import Annotated, Any

import srsly
import typer

from ..corpus import read_corpus
from ..recipes.layout import Run, is_weak
from ..reports.tables import Table, format_tables, percent
from ..textio.files import replacing
from .annotate import describe_weak_labels, label_texts
from .app import echo
from .convert import Join
from .expand import list_rows, parse_seeds
from .project import Name, evaluate, project


@project.command("expand")
def expand_step(
    corpus: Name,
    seeds: Name,
    raw: str = "",
    min_confidence: Annotated[float, typer.Option(min=0.01, max=1)] = 0.2,
    join: Join = Join.NONE,
    encoding: str = "utf-8",
    format: str = "",
    keys: str = "",
    ends: str = "",
    offsets: str = "",
    tags: str = "",
) -> None:
    """List the seeds, and the names like them in the raw text, with the user's corrections."""
    from ..mining.expansion import expand
    from ..recipes.bootstrap import get_names_path, prepare_gold, read_raw
    from ..recipes.corrections import correct_seeds, keep_corrections, write_names

    options = {"format": format, "keys": keys, "ends": ends, "offsets": offsets, "tags": tags}
    prepare_gold(corpus, raw, echo, join=join.text, encoding=encoding, **options)
    corrections = keep_corrections(corpus, echo)
    classes = correct_seeds(parse_seeds([seeds]), corrections)
    found = expand(read_raw(corpus, raw), classes, top=None, min_confidence=min_confidence)
    # The search takes a while, and the list may have been saved again meanwhile.
    if (latest := keep_corrections(corpus, lambda _: None)) != corrections:
        classes = correct_seeds(parse_seeds([seeds]), latest)
    rows = write_names(corpus, classes, list_rows(found), latest)
    counts = ", ".join(f"{n:,} {label}" for label, n in Counter(row[1] for row in rows).items())
    echo(f"Wrote {get_names_path(corpus)}: {counts}. You can correct it and run this again.")


@project.command("annotate")
def annotate_step(corpus: Name, raw: str = "") -> None:
    """Label the raw text from those names."""
    from ..mining.namelists import read_names
    from ..recipes import bootstrap

    path = bootstrap.get_names_path(corpus)
    entries = [entry for entry in read_names(path).values() if entry.label]
    records = label_texts(bootstrap.read_raw(corpus, raw), entries, complete=True)
    labels = {entry.label for entry in entries if entry.label}
    gold = bootstrap.keep_labels(bootstrap.read_gold(corpus), labels)
    scored = {mention.label for record in gold for mention in record.mentions}
    if gold and (absent := ", ".join(sorted(labels - scored))):
        echo(f"Warning: the gold of assets/{corpus} has no {absent}. Check the labels.", err=True)
    bootstrap.write_weak_corpus(corpus, raw, records, gold if scored else [])
    echo(f"Wrote {path.parent}: {describe_weak_labels(records)}")
    if scored:
        echo(f"The test set is gold: {len(gold):,} texts of assets/{corpus}, with those labels.")
    else:
        echo("The dev and test sets have weak labels too, so no score on them is accuracy.")


@project.command("evaluate-weak")
def evaluate_step(corpus: Name, run: Name, package: Name) -> None:
    """Score the model on any gold, beside a search for the listed names."""
    from ..recipes.bootstrap import get_weak_corpus, score_names

    paths = Run(get_weak_corpus(corpus), run)
    evaluate(paths.corpus, run, package)
    if is_weak(test := paths.get_split("test")):
        return
    model: Any = srsly.read_json(paths.metrics)
    scores = score_names(corpus, list(read_corpus(test))).metrics()
    matching = {key: scores[key] for key in ("ents_p", "ents_r", "ents_f", "ents_per_type")}
    with replacing(paths.metrics) as path:
        srsly.write_json(path, {**model, "matching": matching})
    rows = [
        [label, *(percent(m["ents_per_type"].get(label, {}).get("f")) for m in (model, matching))]
        for label in matching["ents_per_type"]
    ]
    rows.append(["All", percent(model["ents_f"]), percent(matching["ents_f"])])
    echo("\n" + format_tables([Table("F1 on gold", ["Label", "Model", "Matching"], rows)]))
    if model["ents_f"] <= matching["ents_f"]:
        echo("Warning: the model is no better than matching the listed names.", err=True)
