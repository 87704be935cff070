"""cn-lattice init"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..recipes.template import write_project
from .app import app, echo


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")]) -> None:
    """Write a ready spaCy project: project.yml, the configs and the sample corpus."""
    write_project(folder)
    echo(f"Wrote the project. Next: python -m spacy project run all {shlex.quote(str(folder))}")
