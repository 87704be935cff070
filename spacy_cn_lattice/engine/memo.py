"""The part of the projection that depends on one character alone, worked out once for each."""

import sys
from collections.abc import Iterator, Mapping
from itertools import count, islice

import numpy as np

from ..kernels.products import ROWS
from ..layers.types import Feature, ModelInput
from ..lexicon.lattice import Lattice, list_chars
from .network import IntegerNetwork

# So many characters are remembered, and then all are forgotten.
_SIZE = 16_000


class CharMemo:
    """Threads share it with no lock: each draws rows of its own, and lists them once written."""

    def __init__(self, network: IntegerNetwork, features: Mapping[int, Feature]) -> None:
        self._network, self._features = network, features
        self._state = self._start(_SIZE)

    def _start(self, size: int) -> tuple[np.ndarray, np.ndarray, Iterator[int]]:
        """Return each code point's row or 0, the table, and the rows that are free."""
        table = np.empty((size + 1, len(self._network.bias)), np.float32)
        return np.zeros(sys.maxunicode + 1, np.int32), table, count(1)

    def write(self, lattice: Lattice, X: np.ndarray) -> None:
        """Give each character's row of X the bias, and these features' share."""
        index, table, free = self._state
        while np.count_nonzero(rows := index.take(lattice.raw)) < len(rows):
            new = np.unique(lattice.raw[rows == 0])
            places = list(islice(free, len(new)))
            if places[-1] < len(table):
                table[places] = self._project(lattice, new)
                index[new] = places
            else:
                index, table, free = self._state = self._start(max(_SIZE, len(rows)))
        table.take(rows, axis=0, out=X, mode="clip")

    def _project(self, lattice: Lattice, codes: np.ndarray) -> np.ndarray:
        inputs = ModelInput(list_chars(lattice.lexicon, codes))
        X = np.tile(self._network.bias, (len(codes) + ROWS, 1))
        for number, feature in self._features.items():
            self._network.project(X, len(codes), number, feature.predict(inputs))
        return X[: len(codes)]
