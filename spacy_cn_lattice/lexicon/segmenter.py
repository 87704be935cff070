"""The segmenter that a word-based model carries. It reads normalised text."""

import io
import threading
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..errors import InputError
from ..kernels.compiled import hold_at_fork
from .dictionaries import find_in_package
from .normalize import decode

SPACE = ord(" ")
_PKUSEG_FILES = ("features.msgpack", "weights.npz")
_FILES = {"whitespace": [], "chars": [], "jieba": ["dict.txt"], "pkuseg": list(_PKUSEG_FILES)}
# pkuseg learns which folder to read from a global setting.
_LOADING = hold_at_fork(threading.Lock())


def read_segmenter(source: str | Path) -> dict[str, Any]:
    """Return what a model saves of "jieba", "whitespace", "chars" or a pkuseg model's folder."""
    if source in ("whitespace", "chars"):
        return {"name": source, "files": {}}
    name, paths = "pkuseg", [Path(source, file) for file in _PKUSEG_FILES]
    if source == "jieba":
        name, paths = "jieba", [find_in_package("jieba", "dict.txt")]
    if not all(path.is_file() for path in paths):
        raise InputError(
            f"The segmenter {str(source)!r} is not known. Give jieba, whitespace, chars, or the "
            f"folder of a pkuseg model, which holds {' and '.join(_PKUSEG_FILES)}."
        )
    return {"name": name, "files": {p.name: zlib.compress(p.read_bytes(), 1) for p in paths}}


class Segmenter:
    def __init__(self, name: str, files: dict[str, bytes]) -> None:
        if sorted(files) != _FILES.get(name):
            raise ValueError(f"there is no segmenter {name!r} with the files {sorted(files)}")
        self.name, self.files = name, files

    def __call__(self, codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Flag the (n_chars + 1,) places where words meet. Each space stands alone."""
        edges = np.full(len(codes) + 1, self.name == "chars")
        edges[offsets] = True
        edges[:-1] |= codes == SPACE
        edges[1:] |= codes == SPACE
        if self.files:
            text = decode(codes)
            for start, end in pairwise(edges.nonzero()[0].tolist()):
                edges[list(accumulate(map(len, self._cut(text[start:end])), initial=start))] = True
        return edges

    @cached_property
    def _cut(self) -> Callable[[str], Iterable[str]]:
        files = {name: zlib.decompress(data) for name, data in self.files.items()}
        return load_jieba(files["dict.txt"]).cut if self.name == "jieba" else _load_pkuseg(files)


def load_jieba(dictionary: bytes) -> Any:
    """jieba's own loading logs, and keeps a cache in a folder that all users share."""
    from jieba import Tokenizer

    tokenizer = Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(io.BytesIO(dictionary))
    tokenizer.initialized = True
    return tokenizer


def _load_pkuseg(files: dict[str, bytes]) -> Callable[[str], Iterable[str]]:
    from spacy_pkuseg import pkuseg

    with _LOADING, TemporaryDirectory() as folder:
        for name in _PKUSEG_FILES:
            Path(folder, name).write_bytes(files[name])
        try:
            loaded = pkuseg(folder)
            # Its compiled loops trust these two files to agree.
            model, ids = loaded.model, loaded.feature_extractor.feature_to_idx.values()
            if min(ids) < 0 or max(ids) >= model.n_feature or not 0 < model.n_tag == loaded.n_tag:
                raise ValueError("its features and its weights differ")
            return loaded.cut
        except (AssertionError, BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"The segmenter's pkuseg model is damaged ({error}). Get a whole copy of it."
            ) from None
