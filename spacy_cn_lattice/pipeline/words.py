"""Checking a user's changes to the dictionary, and turning them into edits."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..lexicon.dictionaries import check_word
from ..lexicon.edits import Edit, Edits
from ..lexicon.table import Lexicon


def prepare_words(words: Iterable[str], lexicon: Lexicon) -> list[str]:
    """Check every word before anything changes, and return them trimmed and normalised."""
    if isinstance(words, str):
        raise InputError(f"Pass a list of words, such as [{words!r}], not one string.")
    words = list(words)
    for word in words:
        check_word(word)
    return lexicon.normalizer.normalize_words([word.strip() for word in words])


def prepare_vectors(vectors: ArrayLike, n_words: int, lexicon: Lexicon) -> np.ndarray:
    width = len(lexicon.vector_mean)
    if not width:
        raise InputError(
            "This model was trained without word vectors, so it cannot use any. Leave out "
            "`vectors`, or train with --vars.vectors."
        )
    table = np.asarray(vectors, np.float32)
    if table.shape != (n_words, width) or not np.isfinite(table).all():
        raise InputError(
            f"`vectors` has the shape {table.shape}. Give a row of {width} finite numbers for each "
            f"of the {n_words} words, from the vectors that the model was trained with."
        )
    return lexicon.reduction(table)


def add(edits: Edits, words: list[str], label: int | None, vectors: np.ndarray | None) -> Edits:
    """A word that is added again keeps its earlier labels, and its vector unless given one."""
    plain = Edit().with_label(label)
    changes = {}
    for i, word in enumerate(words):
        edit = edits.words[word].with_label(label) if word in edits.words else plain
        changes[word] = edit if vectors is None else edit._replace(vector=vectors[i])
    return edits.updated(changes)


def remove(edits: Edits, words: list[str], lexicon: Lexicon) -> Edits:
    """Undo a word's addition; with none to undo, hide the lexicon's own word."""
    changes: dict[str, Edit | None] = {}
    for word in words:
        if word in edits.words and not edits.words[word].hides:
            changes[word] = None
        elif word in lexicon:
            changes[word] = Edit(hides=True)
    return edits.updated(changes)
