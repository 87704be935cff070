"""`cn-lattice evaluate`: a pipeline's scores and errors."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..corpus import Record, read_corpus
from ..corpus.splits import SPLITS
from ..errors import InputError
from ..pipeline.runner import list_model_files, load_pipeline
from ..reports.evaluation_tables import evaluation_tables
from ..reports.result import make_result
from ..reports.tables import format_tables
from ..textio.files import check_outputs, write_text
from .app import CorpusFormat, Encoding, Ends, Keys, Offsets, Tags, app, echo


@app.command("evaluate")
def evaluate_command(
    model: Annotated[str, Argument(help="Any spaCy pipeline: its name or its folder.")],
    data: Annotated[Path, Argument(help="Gold data, in any format that `convert` reads.")],
    train: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="The training set, which tells seen names from unseen. "
            "By default, a train.* file beside DATA.",
        ),
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page with plots and every error.")
    ] = None,
    json_path: Annotated[
        Path | None, Option("--json", metavar="FILE", help="Write the figures as JSON.")
    ] = None,
    format: CorpusFormat = None,
    encoding: Encoding = "utf-8",
    keys: Keys = None,
    ends: Ends = None,
    offsets: Offsets = None,
    tags: Tags = None,
) -> None:
    """Score a pipeline on gold data, and sort its errors."""
    options: dict[str, Any] = {"format": format, "encoding": encoding, "keys": keys, "ends": ends}
    options |= {"offsets": offsets, "tags": tags}
    inputs = [data, train, *list_model_files(model)]
    for path in filter(None, [data, train]):
        inputs += read_corpus(path, **options).files
    # The training set beside the data is read too, and the dev set is as hard to replace.
    inputs += [f for s in SPLITS for f in data.parent.glob(f"{s}.*") if f.suffix == data.suffix]
    inputs += data.parent.glob("train.*") if train is None else []
    check_outputs([html, json_path], inputs=inputs)
    metrics = run_evaluation(model, data, train=train, html=html, **options)
    if json_path:
        write_metrics(json_path, metrics)


def write_metrics(path: Path, metrics: dict[str, Any]) -> None:
    write_text(path, json.dumps(metrics, ensure_ascii=False, indent=2) + "\n")
    echo(f"Wrote {path}")


def run_evaluation(
    model: str, data: Path, *, train: Path | None = None, html: Path | None = None, **options: Any
) -> dict[str, Any]:
    """Print the tables, write the page if `html` is given, and return the JSON-ready metrics."""
    corpus = read_corpus(data, **options)
    train, seen = (
        (train, read_corpus(train, **options)) if train else _find_neighbour(data, options)
    )
    nlp = load_pipeline(model)
    result = make_result(nlp, corpus, seen, for_page=html is not None)
    echo(format_tables(evaluation_tables(result)) + "\n")
    if unmarked := result.unscored:
        echo(f"Kept from the base, and not scored, since {data} lacks them: {', '.join(unmarked)}")
    if html:
        result.about.update(model=model, data=data, train=train)
        result.to_html(html)
        echo(f"Wrote {html}")
    files = filter(Path.is_file, nlp.path.rglob("*") if nlp.path else ())
    return {**result.metrics(), "size": sum(file.stat().st_size for file in files) or None}


def _find_neighbour(data: Path, options: dict[str, Any]) -> tuple[Path | None, list[Record] | None]:
    """Read the training set beside `data`."""
    # One of the same kind as the data is likelier than a train.log or a train.py.
    for path in sorted(data.parent.glob("train.*"), key=lambda p: (p.suffix != data.suffix, p)):
        try:
            records = list(read_corpus(path, **options))
        except InputError as error:
            echo(f"Warning: not using {path} as the training set. {error}", err=True)
        else:
            echo(f"Seen names are those in {path}; --train names another training set.\n")
            return path, records
    echo("For recall on seen and unseen names, give the training set with --train.\n")
    return None, None
