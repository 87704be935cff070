"""`cn-lattice assemble`: trained runs as one pipeline that votes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..recipes.assemble import assemble
from ..textio.files import check_outputs, replacing
from .app import app, echo


@app.command("assemble")
def assemble_command(
    models: Annotated[list[str], Argument(help="The voters: pipelines' names or folders.")],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="DIR", help="Such as training/CORPUS/vote/model-best."),
    ],
    method: Annotated[str, Option(metavar="M", help="majority or weighted.")] = "majority",
    threshold: Annotated[
        float | None, Option(metavar="T", help="The share of the vote that a mention needs.")
    ] = None,
) -> None:
    """Combine trained pipelines into one that votes."""
    check_outputs([output], replace="nothing")
    nlp = assemble(models, method=method, threshold=threshold)
    with replacing(output) as scratch:
        nlp.to_disk(scratch)
    echo(f"Wrote {output}")
