"""Finding inputs, guarding them from outputs, and writing files that are whole or absent."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Literal

from ..errors import InputError

STREAM = Path("-")  # standard input, or standard output


def name_input(path: Path) -> str:
    return "standard input" if path == STREAM else str(path)


def list_inputs(
    path: Path, *, exclude: Path | None = None, order: Callable[[Path], Any] | None = None
) -> list[Path]:
    """Return the file, or those in and below the folder, except in the folder `exclude`."""

    def walk(path: Path, closed: set[Path]) -> Iterator[Path]:
        if not path.is_dir():
            yield path
        elif path.resolve() not in closed:  # Links are followed, unless they lead in a circle.
            for child in sorted(path.iterdir(), key=order):
                yield from () if is_hidden(child) else walk(child, closed | {path.resolve()})

    if path != STREAM and not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    return list(walk(path, {exclude.resolve()} if exclude else set()))


def is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name == "__MACOSX"


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write; it replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".", suffix=".partial") as folder:
        scratch = Path(folder, "partial")
        yield scratch
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        # JSON input can hold half a surrogate pair, which UTF-8 cannot.
        scratch.write_text(text, "utf-8", errors="replace", newline="")


def check_outputs(
    outputs: Iterable[Path | None],
    *,
    inputs: Iterable[Path | None] = (),
    replace: Literal["files", "folders", "nothing"] = "files",
) -> None:
    """Check, before the slow work starts, that outputs `replace` only that, and never an input."""
    given = list(filter(None, inputs))
    taken = {_identify(path, sys.stdin): path for path in given}
    holders = [path for path in given if path.is_dir()]
    for path in filter(None, outputs):
        clashes = [taken[key]] if (key := _identify(path, sys.stdout)) and key in taken else []
        if replace == "nothing" and path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} exists. Delete it, or choose another folder.")
        if path.is_dir():
            if replace == "files":
                raise InputError(f"{path} is a folder. Give the name of a file to write.")
            clashes += [other for other in given if other.resolve().is_relative_to(path.resolve())]
        # A page is no data, so it may be written again beside the data that it describes.
        elif path.is_file() and path.suffix.lower() not in (".html", ".svg"):
            clashes += [d for d in holders if path.resolve().is_relative_to(d.resolve())]
        if clashes:
            name = "Standard output" if path == STREAM else path
            raise InputError(
                f"{name} is also an input or another output, {name_input(clashes[0])}. Give it a "
                "new name."
            )
        taken[key] = path


def _identify(path: Path, stream: IO[str]) -> object:
    """A file may have several names: by links, by a redirection, or in another case.

    A pipe or a device gives None, since nothing in it can be overwritten.
    """
    try:
        status = os.fstat(stream.fileno()) if path == STREAM else path.stat()
    except OSError:
        return None if path == STREAM else path.resolve()
    if not stat.S_ISREG(status.st_mode):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
