"""Pretrained vectors: reading them, and reducing them to the width that a model keeps."""

import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import spacy
from thinc.api import NumpyOps

from ..errors import InputError
from ..textio.lines import SURROGATE

_GAP = re.compile(r"[ \t]+")
_NOT_UTF8 = "{} is not UTF-8 text. Unpack it, or save it as UTF-8 in word2vec's text format."
_HEADER = re.compile(r"([0-9]+)[ \t]+([0-9]+)")


class Vectors(NamedTuple):
    words: list[str]
    rows: np.ndarray  # each word's row of the table; words may share one
    table: np.ndarray


class Reduction(NamedTuple):
    """A projection onto the principal components of a table of vectors."""

    mean: np.ndarray
    basis: np.ndarray

    @classmethod
    def fit(cls, table: np.ndarray, max_width: int) -> "Reduction":
        sample = to_unit_length(table[:: 1 + len(table) // 100_000]).astype(np.float64)
        mean = sample.mean(axis=0)
        sample -= mean
        variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        variances, axes = variances[::-1][:max_width], axes[:, ::-1][:, :max_width]
        basis = axes / np.sqrt(max(variances.mean(), 1e-12))
        return cls(mean.astype(np.float32), basis.astype(np.float32))

    def __call__(self, table: np.ndarray) -> np.ndarray:
        reduced = (to_unit_length(table) - self.mean) @ self.basis
        return reduced * table.any(axis=1, keepdims=True)


def to_unit_length(table: np.ndarray) -> np.ndarray:
    return table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-12)


def check_vectors_source(source: str | Path) -> None:
    if not Path(source).exists() and not spacy.util.is_package(str(source)):
        raise InputError(
            f"The vectors {str(source)!r} are not a file, a folder or an installed pipeline. Give "
            "a word2vec text file, or install a pipeline: python -m spacy download zh_core_web_md"
        )


def read_vectors(source: str | Path) -> Vectors:
    """Read a spaCy pipeline's vectors, by name or path, or a word2vec text file."""
    check_vectors_source(source)
    if Path(source).is_file():
        return _read_text(Path(source))
    vocab = spacy.load(source).vocab
    key2row = {key: row for key, row in vocab.vectors.key2row.items() if key in vocab.strings}
    if not key2row:
        raise InputError(
            f"The pipeline {str(source)!r} has no table of word vectors. Use one that has, such "
            "as zh_core_web_md."
        )
    words = [vocab.strings[key] for key in key2row]
    table = NumpyOps().asarray(vocab.vectors.data)
    return Vectors(words, np.array(list(key2row.values())), table.astype(np.float32))


def _read_text(path: Path) -> Vectors:
    words: list[str] = []
    table = []
    n_promised = width = 0
    broken: list[int] = []
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            if not (line := line.rstrip(" \t\n")):
                continue
            if not width and (header := _HEADER.fullmatch(line)):
                n_promised, width = map(int, header.groups())
                continue
            fields = _GAP.split(line)
            width = width or len(fields) - 1
            word, vector = _split_row(fields, width)
            if SURROGATE.search(line):
                # word2vec cuts a long word at a byte, which may be inside a character.
                broken.append(number)
                if vector is None or len(broken) > 100 + len(words):
                    raise InputError(_NOT_UTF8.format(path))
                continue
            if vector is None:
                raise InputError(
                    f"{path}, line {number}: expected a word and {width or 'its'} numbers, found "
                    f"{line[:40]!r}. Repair or delete the line."
                )
            words.append(word)
            table.append(vector)
    if broken and len(broken) >= len(words):
        raise InputError(_NOT_UTF8.format(path))
    if broken:
        skipped = f"skipped {len(broken):,} words that are not UTF-8, from line {broken[0]}"
        warnings.warn(f"{path}: {skipped}.", stacklevel=2)
    if not words or len(words) + len(broken) < n_promised:
        raise InputError(
            f"{path} has {len(words)} vectors"
            + (f", but its header promises {n_promised}" if n_promised else "")
            + ". Get a whole copy of the file, or correct its header."
        )
    return Vectors(words, np.arange(len(words)), np.stack(table))


def _split_row(fields: list[str], width: int) -> tuple[str, np.ndarray | None]:
    """A word may hold spaces, but a number after its first part means that the row is too long."""
    word = fields[:-width]
    if not word or (len(word) > 1 and re.fullmatch(r"-?[0-9]*\.[0-9]+(e-?[0-9]+)?", word[-1])):
        return "", None
    try:
        vector = np.array(fields[-width:], np.float32)
    except ValueError:
        return "", None
    return " ".join(word), vector if np.isfinite(vector).all() else None
