"""The boundaries between a model's parts. Each works on the flat arrays of a whole batch."""

from typing import NamedTuple

import numpy as np
from thinc.api import Model

from ..crf.loss import Potentials
from ..errors import InputError
from ..lexicon.lattice import Lattice


class Rows(NamedTuple):
    data: np.ndarray  # (n_chars, width), or a row for each word once an encoder has pooled them
    offsets: np.ndarray  # (n_sequences + 1,)
    lattice: Lattice | None = None  # for an encoder that reads words; a gradient has none

    def get_lattice(self) -> Lattice:
        if self.lattice is None:
            raise InputError("An encoder that reads words must come first in its Chain.")
        return self.lattice


Feature = Model[Lattice, np.ndarray]
Encoder = Model[Rows, Rows]
Head = Model[np.ndarray, Potentials]
TaggerModel = Model[Lattice, Potentials]
