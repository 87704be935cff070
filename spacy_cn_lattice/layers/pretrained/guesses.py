"""What a pretrained encoder makes of each character, by the heads that it was pretrained with."""

from typing import NamedTuple

import numpy as np

from ...lexicon.lattice import build_lattice
from ..tagger import get_lexicon
from ..types import ModelInput
from .encoder import PretrainedEncoder


class Guesses(NamedTuple):
    states: np.ndarray  # (n_chars, n_components) its estimate of BERT's states
    kinds: np.ndarray  # (n_chars, 1 + n_kinds) the probability of no mention, and of each kind
    starts: np.ndarray  # (n_chars,) the probability that a mention of any kind starts here
    ends: np.ndarray  # (n_chars,) and that one ends here


def guess(encoder: PretrainedEncoder, codes: np.ndarray, offsets: np.ndarray) -> Guesses:
    heads = {name: array.astype(np.float32) for name, array in encoder.heads.items()}
    X = encoder.chars.predict(ModelInput(build_lattice(get_lexicon(encoder.chars), codes, offsets)))
    hidden = np.maximum(X @ heads["hidden_W"] + heads["hidden_b"], 0)
    tags = encoder.chars.ops.softmax(X @ heads["tags_W"] + heads["tags_b"], axis=1)
    by_kind = tags[:, 1:].reshape(len(X), -1, 4)
    begins, _, ends, singles = by_kind.sum(axis=1).T
    kinds = np.column_stack([tags[:, 0], by_kind.sum(axis=2)])
    states = hidden @ heads["states_W"] + heads["states_b"]
    return Guesses(states, kinds, begins + singles, ends + singles)
