"""`cn-lattice expand`: more names like a few seeds."""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..textio.files import check_outputs, write_text
from .app import Encoding, RawText, app

if TYPE_CHECKING:
    from ..mining.expansion import Expansion

DEFAULT_LABEL = "ENTITY"


@app.command("expand")
def expand_command(
    text: RawText,
    seeds: Annotated[
        list[str], typer.Option(metavar="[LABEL=]A,B,C", help="Repeat it for each class.")
    ],
    top: Annotated[int, typer.Option(metavar="N", min=1, help="The most for each class.")] = 50,
    min_confidence: Annotated[float, typer.Option(metavar="C", min=0, max=1)] = 0.2,
    details: Annotated[
        bool, typer.Option("--details", help="Add each name's class, attributes and aliases.")
    ] = False,
    templates: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own templates for --details.")
    ] = None,
    vectors: Annotated[
        str | None, typer.Option(metavar="V", help="A pipeline or a word2vec text file.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Not standard output.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Find more names like the seeds: name, label, confidence, template and sentence."""
    from ..mining.details import DEFAULT_TEMPLATES, find_details, read_templates
    from ..mining.expansion import expand
    from ..textio.texts import read_texts

    check_outputs([output], inputs=[Path(text), templates, Path(vectors) if vectors else None])
    classes, patterns = parse_seeds(seeds), read_templates(templates or DEFAULT_TEMPLATES)
    texts = read_texts(text, encoding=encoding)
    result = expand(texts, classes, top=top, min_confidence=min_confidence, vectors=vectors)
    rows = list_rows(result)
    if details or templates:
        names = [row[0] for row in rows] + [seed for group in classes.values() for seed in group]
        found = find_details(result.units, names, patterns)
        for row in rows:
            row += [f"{field}={value}" for field, value in found[row[0]].items()]
    write_rows(rows, output)


def list_rows(result: "Expansion") -> list[list[str]]:
    return [[n.text, n.label, f"{n.confidence:.3f}", n.template, n.sentence] for n in result.names]


def parse_seeds(values: Iterable[str]) -> dict[str, list[str]]:
    """Semicolons may divide classes too, since a project variable cannot repeat."""
    classes: dict[str, list[str]] = {}
    for value in filter(str.strip, re.split("[;；]", ";".join(values))):
        label, _, names = value.replace("＝", "=").rpartition("=")
        found = list(filter(None, map(str.strip, re.split("[,，、]", names))))
        if not found or "=" in label:
            raise InputError(
                f"--seeds is {value!r}. Write it as PRODUCT=香梨,鸭梨, once per class."
            )
        classes.setdefault(label.strip() or DEFAULT_LABEL, []).extend(found)
    if not classes:
        raise InputError("There are no seeds. Give some, as in PRODUCT=香梨,鸭梨.")
    return classes


def write_rows(rows: Iterable[Sequence[str]], output: Path | None) -> None:
    from ..mining.namelists import format_rows

    if output:
        write_text(output, format_rows(rows))
    else:
        sys.stdout.write(format_rows(rows))
