"""The boundaries between a model's parts. Each works on the flat arrays of a whole batch."""

from typing import NamedTuple

import numpy as np
from thinc.api import Model

from ..crf.loss import Potentials
from ..lexicon.lattice import Lattice


class Rows(NamedTuple):
    data: np.ndarray  # (n_chars, width)
    offsets: np.ndarray  # (n_sequences + 1,)


Feature = Model[Lattice, np.ndarray]
Encoder = Model[Rows, Rows]
Head = Model[np.ndarray, Potentials]
TaggerModel = Model[Lattice, Potentials]
