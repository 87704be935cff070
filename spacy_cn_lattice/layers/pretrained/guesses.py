"""What a pretrained encoder makes of each character, by the heads that it was pretrained with."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from thinc.api import Model

from ...kernels.matmul import matmul
from ...lexicon.lattice import build_lattice
from ..tagger import get_lexicon
from ..types import ModelInput
from .encoder import PretrainedEncoder

Run = Callable[[ModelInput], np.ndarray]


class Guesses(NamedTuple):
    states: np.ndarray  # (n_chars, n_components) its estimate of BERT's states
    kinds: np.ndarray  # (n_chars, 1 + n_kinds) the probability of no mention, and of each kind
    starts: np.ndarray  # (n_chars,) the probability that a mention of any kind starts here
    ends: np.ndarray  # (n_chars,) and that one ends here


def _join_in_floats(chars: Model, W: np.ndarray, b: np.ndarray) -> Run:
    return lambda inputs: matmul(chars.predict(inputs), W, b)


class Guesser:
    def __init__(
        self,
        encoder: PretrainedEncoder,
        join: Callable[[Model, np.ndarray, np.ndarray], Run] = _join_in_floats,
    ) -> None:
        """`join` makes one function of the encoder's layers and a linear map after them."""
        heads = {name: array.astype(np.float32) for name, array in encoder.heads.items()}
        W, b = (np.hstack([heads[f"hidden_{x}"], heads[f"tags_{x}"]]) for x in "Wb")
        self._run, self._lexicon = join(encoder.chars, W, b), get_lexicon(encoder.chars)
        self._to_states = heads["states_W"], heads["states_b"]
        # Each kind has the tags B, M, E and S, after O. The last two sums are of starts and ends.
        kinds, places = np.divmod(np.arange(len(heads["tags_b"])) + 3, 4)
        edges = [(kinds > 0) & np.isin(places, wanted) for wanted in ((0, 3), (2, 3))]
        self._to_sums = np.column_stack([np.eye(kinds[-1] + 1)[kinds], *edges]).astype(np.float32)

    def __call__(self, codes: np.ndarray, offsets: np.ndarray) -> Guesses:
        outputs = self._run(ModelInput(build_lattice(self._lexicon, codes, offsets)))
        hidden, tags = np.hsplit(outputs, [len(self._to_states[0])])
        sums = matmul(np.exp(tags - tags.max(axis=1, keepdims=True)), self._to_sums)
        sums /= sums[:, :-2].sum(axis=1, keepdims=True)
        states = matmul(np.maximum(hidden, 0), *self._to_states)
        return Guesses(states, sums[:, :-2], sums[:, -2], sums[:, -1])
