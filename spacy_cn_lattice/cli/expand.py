"""`cn-lattice expand`: more names like a few seeds."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

from ..errors import InputError
from ..mining.details import DEFAULT_TEMPLATES, find_details, read_templates
from ..mining.namelists import format_rows
from ..textio.files import check_outputs, write_text
from ..textio.texts import read_texts
from .app import Encoding, RawText, app

DEFAULT_LABEL = "ENTITY"


@app.command("expand")
def expand_command(
    text: RawText,
    seeds: Annotated[list[str], Option(metavar="[LABEL=]A,B,C", help="Repeat it for each class.")],
    top: Annotated[int, Option(metavar="N", min=1, help="The most for each class.")] = 50,
    min_confidence: Annotated[float, Option(metavar="C", min=0, max=1)] = 0.2,
    details: Annotated[
        bool, Option("--details", help="Add each name's class, attributes and aliases.")
    ] = False,
    templates: Annotated[
        Path | None, Option(metavar="FILE", help="Your own templates for --details.")
    ] = None,
    vectors: Annotated[
        str | None, Option(metavar="V", help="A pipeline or a word2vec text file.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Not standard output.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Find more names like the seeds: name, label, confidence, template and sentence."""
    from ..mining.expansion import expand

    check_outputs([output], inputs=[Path(text), templates, Path(vectors) if vectors else None])
    classes, patterns = parse_seeds(seeds), read_templates(templates or DEFAULT_TEMPLATES)
    texts = read_texts(text, encoding=encoding)
    result = expand(texts, classes, top=top, min_confidence=min_confidence, vectors=vectors)
    rows = [name.to_row() for name in result.names]
    if details or templates:
        names = [row[0] for row in rows] + [seed for group in classes.values() for seed in group]
        found = find_details(result.units, names, patterns)
        for row in rows:
            row += [f"{field}={value}" for field, value in found[row[0]].items()]
    if output:
        write_text(output, format_rows(rows))
    else:
        sys.stdout.write(format_rows(rows))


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
