"""Which of a folder's outputs were made from the same input, pipeline and options."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from spacy.util import get_package_path, is_package

from ..about import __version__
from ..layers.pretrained.encoder import WEIGHTS
from ..textio.texts import Reader
from .types import Job, TagSettings

LEDGER = ".tagged"


class Ledger:
    """A hidden file of digests: on each line an output's name, and what it was made from."""

    def __init__(
        self, folder: Path, settings: TagSettings, reader: Reader, jobs: list[Job]
    ) -> None:
        self._folder, self._path = folder, folder / LEDGER
        model = [_stat(file) for file in _list_model(settings.model, folder)]
        words = [entry for _, entry in settings.words]
        run = _digest(__version__, model, words, settings._replace(model="", words=()), reader)
        run += "" if Path(settings.model).exists() else settings.model
        # Taken now, so that an input which changes while it is tagged is tagged again.
        self._digests = {job: _digest(run, job.name, _stat(job.source)) for job in jobs}
        lines = self._path.read_text("ascii", "replace").split() if self._path.is_file() else []
        self._made = dict(line.partition(":")[::2] for line in lines)

    def is_finished(self, job: Job) -> bool:
        """An output has its name only once it is whole."""
        return job.target.is_file() and self._made.get(self._name(job)) == self._digests[job]

    def forget(self, jobs: Iterable[Job]) -> None:
        """Call it first, since a run may be killed between writing an output and noting that."""
        self._append([f"{name}:\n" for name in map(self._name, jobs) if self._made.get(name)])

    def note(self, job: Job) -> None:
        self._append([f"{self._name(job)}:{self._digests[job]}\n"])

    def _name(self, job: Job) -> str:
        return _digest(job.target.relative_to(self._folder).as_posix())

    def _append(self, lines: list[str]) -> None:
        if lines:
            with self._path.open("a", encoding="ascii") as file:
                file.writelines(lines)


def _list_model(model: str, output: Path) -> list[Path]:
    """Return the files of a pipeline's folder or package, or else of the included pipelines."""
    folder = Path(model)
    if not (folder / "config.cfg").is_file():
        folder = get_package_path(model) if model.isidentifier() and is_package(model) else WEIGHTS
    folder, output = folder.resolve(), output.resolve()
    files = (f for f in sorted(folder.rglob("*")) if f.is_file() and f.suffix != ".pyc")
    return [
        file for file in files if not file.is_relative_to(output) or folder.is_relative_to(output)
    ]


def _stat(path: Path) -> tuple[str, int, int] | None:
    return (path.name, path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()
