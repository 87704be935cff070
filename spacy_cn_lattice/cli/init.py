"""`cn-lattice init`: a fresh copy of the project."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .app import app, echo

# setup.py copies the same files into the wheel.
_PATTERNS = ("project.yml", "configs/*.cfg", "assets/sample/*")


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")]) -> None:
    """Write a ready spaCy project: project.yml, the configs and the sample corpus."""
    write_project(folder)
    echo(f"Wrote the project. Next: python -m spacy project run all {shlex.quote(str(folder))}")


def write_project(folder: Path) -> None:
    from ..recipes.config import TEMPLATE

    sources = (path for pattern in _PATTERNS for path in TEMPLATE.glob(pattern))
    copies = {folder / source.relative_to(TEMPLATE): source for source in sources}
    for copy, source in copies.items():
        if copy.exists() and copy.read_bytes() != source.read_bytes():
            raise InputError(
                f"{copy} exists and differs from the project's. Choose another folder, or move "
                "that file away."
            )
    for copy, source in copies.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
