"""Reading a small text file, and writing a file so that it is either whole or absent."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError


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


def check_outputs(outputs: Iterable[Path | None], *, inputs: Iterable[Path | None]) -> None:
    """Check where files are to go, before the slow work starts."""
    given = [path.resolve() for path in inputs if path]
    taken = {_identify(path) for path in given}
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        # A page is no data, so it may be written again beside the data that it describes.
        is_data = path.is_file() and path.suffix.lower() not in (".html", ".svg")
        if _identify(path) in taken or (is_data and any(map(path.resolve().is_relative_to, given))):
            raise InputError(f"{path} is also an input or another output. Give it a new name.")
        taken.add(_identify(path))


def _identify(path: Path) -> object:
    """One file may have several names: by links, or in another case on Windows and macOS."""
    status = path.stat() if path.is_file() else None
    return (status.st_dev, status.st_ino) if status and status.st_ino else path.resolve()


def check_new_folder(output: Path) -> None:
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists. Delete it, or choose another folder.")
