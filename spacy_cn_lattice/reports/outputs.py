"""Checking where reports are to go, before the slow work starts."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError


def check_outputs(outputs: Iterable[Path | None], *, inputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        if path.resolve() in taken:
            raise InputError(f"{path} is also an input or another output. Give it a new name.")
        taken.add(path.resolve())
