"""What `spacy project run` overlooks: a variable that it misreads, and the files that one names."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

import psutil
import srsly

from ...errors import InputError
from ...textio.files import list_inputs, write_text
from .layout import hash_file

# Every step that trains has this folder under its deps, in the projects of earlier releases too.
_RESOURCES = Path("encoders", ".resources")


def check_typed_variables() -> None:
    """It takes any name without a word, and passes 1.10 on as 1.1."""
    if not (typed := dict(_list_typed())) or not Path("project.yml").is_file():
        return
    project: Any = srsly.read_yaml("project.yml")
    known = project.get("vars", {})
    for name, text in typed.items():
        if name.partition(".")[0] not in known:
            close = "".join(f", or write --vars.{x}" for x in get_close_matches(name, known, n=1))
            raise InputError(f"project.yml has no variable {name!r}. Leave it out{close}.")
        try:
            value = srsly.json_loads(text)
        except ValueError:
            continue
        if isinstance(known.get(name), str) and type(value) in (int, float) and str(value) != text:
            raise InputError(
                f"spaCy reads --vars.{name} {text} as the number {value}. Start a name with a "
                "letter, and give all three numbers of a version."
            )


def _list_typed() -> Iterator[tuple[str, str]]:
    """Only its own command line tells. On Windows, a venv's launcher stands between."""
    with suppress(psutil.Error):
        for process in psutil.Process().parents()[: 1 + psutil.WINDOWS]:
            for word, following in pairwise([*process.cmdline(), ""]):
                if word.startswith("--vars."):
                    name, joined, text = word.removeprefix("--vars.").partition("=")
                    yield (name.replace("-", "_"), text) if joined else (name, following)


def note_resources(paths: Iterable[Path]) -> None:
    """Make a change to any of them a change to the deps. A dep cannot be optional, as these are."""
    digests = [hash_file(file) for path in paths for file in list_inputs(path) if file.is_file()]
    # spaCy's checksum of a folder is not changed by an empty file.
    digest = hashlib.sha256("".join(digests).encode()).hexdigest() if digests else ""
    if digest or _RESOURCES.is_file():
        write_text(_RESOURCES, digest)
