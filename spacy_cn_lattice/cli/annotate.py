"""`cn-lattice annotate`: weak labels for raw text."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..corpus import write_corpus
from ..corpus.writing import choose_format
from ..recipes.labelling import label_texts
from ..textio.files import check_outputs
from ..textio.texts import read_texts
from ..types import Record
from .app import Encoding, RawText, app, echo, read_words


@app.command("annotate")
def annotate_command(
    text: RawText,
    output: Annotated[Path, Argument(help="A .spacy file, or any that `convert` writes.")],
    words: Annotated[list[Path], Option(metavar="FILE", help="Names with labels. It may repeat.")],
    complete: Annotated[
        bool, Option("--complete", help="Mark all that is not listed as no entity.")
    ] = False,
    encoding: Encoding = "utf-8",
    words_encoding: Encoding = "utf-8",
) -> None:
    """Label raw text from lists of names. What they do not settle is left unknown."""
    choose_format(output, None)
    check_outputs([output], inputs=[Path(text), *words], replace="folders")
    entries = [entry for path in words for entry in read_words(path, words_encoding)]
    records = label_texts(read_texts(text, encoding=encoding), entries, complete=complete)
    write_corpus(records, output)
    echo(f"Wrote {output}: {describe_weak_labels(records)}")


def describe_weak_labels(records: Sequence[Record]) -> str:
    labels = Counter(mention.label for record in records for mention in record.mentions)
    n_unknown = sum(end - start for record in records for start, end in record.unknown)
    share = n_unknown / sum(len(record.text) for record in records)
    counts = ", ".join(f"{count:,} {label}" for label, count in labels.most_common())
    return f"{len(records):,} texts, {counts or 'no entities'}; {share:.0%} of the text is unknown."
