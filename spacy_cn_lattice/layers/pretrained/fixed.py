"""The pretrained table of a feature. It is large, so it is kept in int8 and never trained.

Training learns a difference from it instead, in the feature's own table `E`, which has rows only
for what the training text holds.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import srsly
from thinc.api import Model, deserialize_attr, serialize_attr

from ...kernels.compiled import check_array
from ..ops import backprop_sum_rows, get_gradient, get_weights, sum_rows, unpack
from ..passes import PASS
from ..traits import get_traits

# Rounding to a fifth of the typical value adds 0.3% of noise, and leaves 4.4 bits to compress.
_STEPS_PER_DEVIATION = 5
# Of the lookups that training hides from a feature's own table, the share hidden from this one too.
_HIDDEN_SHARE = 0.4


@dataclass(frozen=True, eq=False, repr=False)
class FixedTable:
    """It is empty in a model that started from nothing."""

    # For an embedding, the key of each row, sorted and closed. For words, each word's row or -1.
    index: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    values: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.int8))
    step: float = 1.0

    @classmethod
    def quantize(cls, index: np.ndarray, table: np.ndarray) -> "FixedTable":
        deviation = np.sqrt(np.square(table).sum() / max(table.size, 1))
        step = float(max(deviation / _STEPS_PER_DEVIATION, np.abs(table).max(initial=1e-6) / 127))
        return cls(index, np.rint(table / step).astype(np.int8), step)

    def __bool__(self) -> bool:
        return bool(len(self.index))

    def __deepcopy__(self, memo: dict[int, Any]) -> "FixedTable":
        return self

    def sum_rows(self, E: np.ndarray, ids: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        """Sum each column's rows of E, and a row of this table. For -1, add nothing."""
        if rows is None or not self:
            return sum_rows(E, ids)
        return sum_rows(E, ids, self.values, rows.astype(np.int64, copy=False), self.step)

    def check(self, name: str, width: int) -> None:
        check_array(f"{name}'s pretrained table", self.values, np.int8, (None, width))
        if not 0 < self.step < 1000:
            raise ValueError(f"{name}'s pretrained table has the step {self.step}")


class RowLog:
    """The rows of a feature's own table that have a gradient. Thinc does not save a callable."""

    def __init__(self) -> None:
        self._is_read = np.zeros(1, bool)

    def __call__(self, rows: np.ndarray, n_rows: int) -> None:
        # The last place takes the -1 of a lookup that found nothing.
        if len(self._is_read) != n_rows + 1:
            self._is_read = np.zeros(n_rows + 1, bool)
        self._is_read[rows] = True

    def pop(self) -> np.ndarray:
        rows = np.flatnonzero(self._is_read[:-1])
        self._is_read[rows] = False
        return rows


def make_room(feature: Model) -> None:
    """Let a layer take a pretrained table, if it can. Older models have no such place."""
    if get_traits(feature).table:
        feature.attrs.update(fixed=FixedTable(), log_rows=RowLog())


def get_fixed(layer: Model) -> FixedTable:
    return layer.attrs.get("fixed", _EMPTY)


def look_up(
    layer: Model, ids: np.ndarray, fixed_rows: np.ndarray | None, is_train: bool
) -> tuple[np.ndarray, Callable[[np.ndarray], None]]:
    """Sum each column's rows of the layer's own table, and its row of the pretrained one.

    The last of `ids` is the item's identity. Training hides some, to prepare the model for what
    training never showed it, and for what pretraining never did.
    """
    if is_train:
        draws, rate = PASS.random.random(ids.shape[1]), layer.attrs["id_dropout"].value
        ids[-1, draws < rate] = -1
        if fixed_rows is not None:
            fixed_rows[draws < rate * _HIDDEN_SHARE] = -1
    Y = get_fixed(layer).sum_rows(E := get_weights(layer, "E"), ids, fixed_rows)

    def backprop(dY: np.ndarray) -> None:
        backprop_sum_rows(get_gradient(layer, "E"), dY, ids)
        if log := layer.attrs.get("log_rows"):
            log(ids, len(E))

    return Y, backprop


@serialize_attr.register(FixedTable)
def _serialize(_: Any, table: FixedTable, name: str, model: Model) -> bytes:
    return srsly.msgpack_dumps(vars(table))


@deserialize_attr.register(FixedTable)
def _deserialize(_: Any, data: bytes, name: str, model: Model) -> FixedTable:
    return FixedTable(**unpack(data))


_EMPTY = FixedTable()
