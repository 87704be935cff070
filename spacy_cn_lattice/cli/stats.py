"""`cn-lattice stats`: describe and check a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from ..corpus.splits import find_splits, pair_with_train
from ..corpus.stats import describe_corpus, find_in_lexicon, load_default_segmenter
from ..reports.stats import find_stats_warnings, stats_tables, write_stats_page
from ..reports.tables import format_tables
from ..textio.files import check_outputs
from .app import CorpusFormat, Encoding, Ends, Keys, Offsets, Tags, app, echo, respell


@app.command()
def stats(
    corpus: Annotated[
        list[Path],
        typer.Argument(
            help="A file or folder for each split, or a folder with train, dev and test files. "
            "Any format that `convert` reads."
        ),
    ],
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a page that adds the plots.")
    ] = None,
    format: CorpusFormat = None,
    encoding: Encoding = "utf-8",
    keys: Keys = None,
    ends: Ends = None,
    offsets: Offsets = None,
    tags: Tags = None,
) -> None:
    """Describe a corpus, and check it for leaks and conflicting labels."""
    splits = find_splits(
        corpus, format=format, encoding=encoding, keys=keys, ends=ends, offsets=offsets, tags=tags
    )
    files = [file for split in splits.values() for file in split.corpus.files]
    check_outputs([html], inputs=[*corpus, *files])
    records = {name: list(split.corpus) for name, split in splits.items()}
    result = describe_corpus(
        records,
        trains=pair_with_train(splits),
        find_known=find_in_lexicon,
        segment=load_default_segmenter(),
    )
    reports = {name: split.corpus.report for name, split in splits.items()}
    findings = [
        respell(f"Reading {name}. {report.describe_findings()}")
        for name, report in reports.items()
        if report.findings
    ]
    for name, report in reports.items():
        echo(f"Read {name}. {report.describe_formats()}")
    echo(f"\n{format_tables(stats_tables(result))}\n")
    for message in [*findings, *(f"Warning: {warning}" for warning in find_stats_warnings(result))]:
        echo(message, err=True)
    if html:
        write_stats_page(html, result, corpus=", ".join(map(str, corpus)), findings=findings)
        echo(f"Wrote {html}")
