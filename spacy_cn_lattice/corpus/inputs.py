"""The files to read for some paths: folders are walked, and two-file formats are paired."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..textio.files import is_hidden, list_inputs
from ..textio.lines import BOM
from .readers.columns import find_layout
from .readers.rows import holds_only_tags

_NOT_DATA = re.compile(
    r"(readme|licen[cs]e)\b.*|.*\.(md|conf|bak)|thumbs\.db|desktop\.ini|~\$.*|.*~", re.IGNORECASE
)
_PEEK_CHARS = 50_000
# The words in which the names of a file of tags and a file of texts may differ.
_HALF_WORDS = re.compile(
    "tags?|labels?|out|target|tgt|y|bio|ner|标签|标注|"
    "sentences?|sents?|texts?|words?|chars?|tokens?|in|source|src|x|txt|文本|句子"
)


class Input(NamedTuple):
    """A file of annotation, and the file with its text if that is another."""

    path: Path
    partner: Path | None = None


def is_data(path: Path) -> bool:
    return not is_hidden(path) and not _NOT_DATA.fullmatch(path.name)


def list_files(path: Path) -> list[Path]:
    """Return the file, or those in and below the folder, with 2.ann before 10.ann."""
    files = list_inputs(path, order=_natural_order)
    for file in files:
        if not file.is_file():
            raise InputError(f"{file} is not a regular file. Save the data to a file first.")
    return files


def pair_files(files: Sequence[Path], encoding: str) -> list[Input]:
    """Pair each file with its other half, whether or not that is among the files."""
    folders = dict.fromkeys(file.parent for file in files)
    pairs = {half: pair for at in folders for pair in _find_pairs(at, encoding) for half in pair}
    return list(dict.fromkeys(pairs.get(file, Input(file)) for file in files))


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.name)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name


def _find_pairs(folder: Path, encoding: str) -> Iterator[Input]:
    files = {path.name.lower(): path for path in sorted(folder.iterdir()) if is_data(path)}
    groups = defaultdict(list)
    for name, path in files.items():
        if name.endswith(".ann"):
            stem = name.removesuffix(".ann")
            if text := files.get(stem if stem.endswith(".txt") else f"{stem}.txt"):
                yield Input(path, text)
        elif path.is_file() and not name.endswith((".spacy", ".json", ".jsonl", ".xlsx")):
            words = re.findall(r"[^\W_]+", name)
            groups[tuple(word for word in words if not _HALF_WORDS.fullmatch(word))].append(path)
    candidates = list(groups.values())
    if sum(map(len, candidates)) == 2:
        candidates = [[path for group in candidates for path in group]]
    for group in candidates:
        heads = {path: _peek(path, encoding) for path in group if len(group) > 1}
        tags = [path for path, head in heads.items() if holds_only_tags(head)]
        if len(tags) == 1:
            texts = [path for path in group if path not in tags and not find_layout(heads[path])]
            if len(texts) == 1:
                yield Input(tags[0], texts[0])


def _peek(path: Path, encoding: str) -> list[str]:
    """Return its first lines. It may be an unrelated neighbour, of any size and any content."""
    try:
        with path.open(encoding=encoding, errors="replace") as file:
            lines = file.read(_PEEK_CHARS).removeprefix(BOM).split("\n")
    except (OSError, UnicodeError):
        # If it is an input, reading it will say what is wrong.
        return []
    return [line for line in lines if line.strip()][:200]
