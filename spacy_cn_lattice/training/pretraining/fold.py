"""Turning what a student has learnt into a pretrained encoder's fixed tables."""

from dataclasses import replace

import numpy as np
from thinc.api import Model

from ...layers.features.embed import close_keys, find_keys
from ...layers.features.words import lay_out_rows
from ...layers.ops import get_weights, set_weights
from ...layers.pretrained.fixed import FixedTable, get_fixed
from ...layers.tagger import get_features, get_lexicon
from ...layers.traits import get_traits
from ...lexicon.table import Lexicon


def fold_tables(chars: Model) -> None:
    """Add each feature's own table to its fixed one, and empty it. Word vectors go in too."""
    lexicon = get_lexicon(chars)
    for feature in get_features(chars):
        if (table := get_traits(feature).table) == "words":
            _fold_words(feature, lexicon)
        elif table:
            _fold_keys(feature)
    empty = Lexicon()
    chars.attrs["lexicon"] = replace(
        lexicon,
        vector_rows=np.zeros_like(lexicon.vector_rows),
        vectors=empty.vectors,
        vector_mean=empty.vector_mean,
        vector_basis=empty.vector_basis,
    )


def _fold_keys(feature: Model) -> None:
    fixed, own, E = get_fixed(feature), feature.attrs["keys"], get_weights(feature, "E")
    keys = np.union1d(own[:-1], fixed.index[:-1])
    table = fixed.sum_rows(E, find_keys(own, keys, 0)[None], find_keys(fixed.index, keys, 0))
    feature.attrs.update(fixed=FixedTable.quantize(close_keys(keys), table), keys=own[-1:])
    set_weights(feature, "E", E[:0])


def _fold_words(feature: Model, lexicon: Lexicon) -> None:
    fixed, own = get_fixed(feature), feature.attrs["rows"]
    E, V, absent = get_weights(feature, "E"), get_weights(feature, "V"), np.full_like(own, -1)
    # Words that have only a vector, and the same one, share a row. The first row is for nothing.
    parts = np.stack([own, fixed.index if fixed else absent, lexicon.vector_rows]).astype(np.int64)
    parts, inverse = np.unique(parts, axis=1, return_inverse=True)
    own_rows, fixed_rows, vector_rows = parts[:, 1:].copy()
    table = fixed.sum_rows(E, own_rows[None], fixed_rows) + lexicon.vectors[vector_rows] @ V
    index = inverse.reshape(-1).astype(np.int32) - 1
    feature.attrs.update(fixed=FixedTable.quantize(index, table), rows=absent)
    set_weights(feature, "E", E[: lay_out_rows(lexicon)[-1]])
    set_weights(feature, "V", V[:0])
