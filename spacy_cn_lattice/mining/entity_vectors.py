"""Vectors for names, in the space of a pipeline's word vectors."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy.sparse import csr_array
from spacy.language import Language
from thinc.api import NumpyOps

from ..errors import InputError
from ..lexicon.dictionaries import check_word
from ..lexicon.vectors import to_unit_length
from .units import Units, cut_units, normalize_words
from .weak import match_names

_TABLE = "cn_lattice_names"
_WINDOW = 3
# A word that makes up this share of the text counts half.
_COMMON = 1e-3
# Beside 1 for the name's own words.
_DESCRIPTION_WEIGHT, _CONTEXT_WEIGHT = 0.7, 0.3


def add_name_vectors(
    nlp: Language,
    names: Iterable[str],
    *,
    texts: Iterable[str] = (),
    descriptions: Mapping[str, str] | None = None,
) -> list[str]:
    """Put each name in the vocabulary, with a vector. Return the names that could get none.

    A vector joins the name's own words with its description and the words around it in `texts`.
    """
    vectors = nlp.vocab.vectors
    if not vectors.size or vectors.mode != "default":
        raise InputError("The pipeline has no table of word vectors. Use zh_core_web_md, say.")
    if isinstance(names, str):
        raise InputError(f"Give a list of names, not the one string {names!r}.")
    descriptions = descriptions or {}
    names = list(dict.fromkeys([*names, *descriptions]))
    for name in names:
        check_word(name)
    table = NumpyOps().asarray(vectors.data)
    centre = table[table.any(axis=1)].mean(axis=0)

    def embed(units: Units) -> np.ndarray:
        """Return a row for each word, without what all words share."""
        rows = np.zeros((len(units.words), table.shape[1]), np.float32)
        for i, word in enumerate(units.words):
            found = [vectors.find(key=word)] if word in nlp.vocab.strings else []
            found = [r for r in found if r >= 0] or [vectors.find(key=char) for char in word]
            if found := [row for row in found if row >= 0]:
                rows[i] = table[found].mean(axis=0) - centre
        return to_unit_length(rows)

    own = _sum_lines(units := cut_units(names), embed(units), last_counts_double=True)
    described = [" ".join(descriptions.get(name, "").split()) for name in names]
    said = _sum_lines(units := cut_units(described), embed(units))
    around = _sum_contexts(units := cut_units(texts), embed(units), names)
    parts = (1.0, own), (_DESCRIPTION_WEIGHT, said), (_CONTEXT_WEIGHT, around)
    found = to_unit_length(np.sum([w * to_unit_length(rows) for w, rows in parts], axis=0))
    has_vector = np.linalg.norm(found, axis=1) > 0
    scale = np.linalg.norm(table[table.any(axis=1)] - centre, axis=1).mean()
    kept = [name for name, flag in zip(names, has_vector, strict=True) if flag]
    _store(nlp, kept, centre + scale * found[has_vector])
    return [name for name, flag in zip(names, has_vector, strict=True) if not flag]


def nearest_names(nlp: Language, name: str, n: int = 10) -> list[tuple[str, float]]:
    """Return the added names that are most like a name or a word, with their `similarity`."""
    if not nlp.vocab.lookups.has_table(_TABLE) or not nlp.vocab.has_vector(name):
        raise InputError(f"{name!r} or the other names have no vectors. Call add_name_vectors.")
    others = [other for other in nlp.vocab.lookups.get_table(_TABLE).values() if other != name]
    vectors = nlp.vocab.vectors
    rows = to_unit_length(NumpyOps().asarray(vectors.data[vectors.find(keys=[name, *others])]))
    likeness = rows[1:] @ rows[0]
    return [(others[i], float(likeness[i])) for i in np.argsort(-likeness, kind="stable")[:n]]


def _sum_lines(units: Units, rows: np.ndarray, *, last_counts_double: bool = False) -> np.ndarray:
    is_break = units.find("\n")
    weights = ~is_break * (1.0 + last_counts_double * np.roll(is_break, -1))
    by_line = csr_array((weights, (is_break.cumsum() - 1, units.ids)), (is_break.sum(), len(rows)))
    return (by_line @ rows)[:-1]


def _sum_contexts(units: Units, rows: np.ndarray, names: list[str]) -> np.ndarray:
    keys = normalize_words(names)
    numbers = {key: i for i, key in enumerate(keys)}
    firsts, ends, found = match_names(units, numbers)
    steps = np.arange(_WINDOW)
    places = np.hstack([firsts[:, None] - 1 - steps, ends[:, None] + steps])
    places = places.clip(0, len(units.ids) - 1)
    lines = units.find("\n").cumsum()
    rarity = _COMMON / (_COMMON + np.bincount(units.ids) / len(units.ids))
    weights = (lines[places] == lines[firsts, None]) * rarity[units.ids[places]] ** 0.5
    weights /= 1 + np.tile(steps, 2)
    owners = np.array(found, np.int64).repeat(2 * _WINDOW)
    cells = owners, units.ids[places].ravel()
    sums = csr_array((weights.ravel(), cells), (len(names), len(rows))) @ rows
    return sums[[numbers[key] for key in keys]]


def _store(nlp: Language, names: list[str], rows: np.ndarray) -> None:
    """Many words may share a row, so a name gets a new one, and `set_vector` would not do."""
    vocab, vectors = nlp.vocab, nlp.vocab.vectors
    if not vocab.lookups.has_table(_TABLE):
        vocab.lookups.add_table(_TABLE)
    listed = vocab.lookups.get_table(_TABLE)
    n_rows, width = vectors.shape
    new = [name for name in names if name not in listed]
    vectors.resize((n_rows + len(new), width))
    for row, name in enumerate(new, n_rows):
        vectors.add(vocab[name].orth, row=row)
        vocab[name].rank = row
        listed[name] = name
    for name, vector in zip(names, rows, strict=True):
        vectors[vocab[name].orth] = vector
