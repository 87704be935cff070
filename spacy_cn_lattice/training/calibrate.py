"""Fitting the temperature that makes a mention's score the chance that it is right."""

from collections.abc import Sequence

import numpy as np

from ..inference.batch import join_texts
from ..inference.recognizer import Recognizer
from ..layers.types import Context
from ..types import Record

_TEMPERATURES = np.geomspace(0.25, 4.0, 49)
# With fewer mentions, or none wrong, the best fit would be chance or infinite confidence.
_MIN_MENTIONS = 20


def fit_temperature(
    recognizer: Recognizer, records: Sequence[Record], context: Context | None
) -> float:
    """Return the temperature whose scores have the least squared error on predicted mentions."""
    batch = join_texts([record.text for record in records])

    def judge(temperature: float) -> np.ndarray:
        """Return a (score, is right) row for each predicted mention."""
        predictions = recognizer._replace(temperature=temperature).predict(batch, context)
        rows = []
        for record, (mentions, _) in zip(records, predictions, strict=True):
            wanted = set(record.mentions)
            rows += [(m.score, m.mention in wanted) for m in mentions if record.judges(*m[:2])]
        return np.array(rows).reshape(-1, 2)

    def get_error(index: int) -> float:
        return float(np.square(np.diff(judge(float(_TEMPERATURES[index])))).mean())

    is_right = judge(1.0)[:, 1]
    if len(is_right) < _MIN_MENTIONS or is_right.all():
        return 1.0
    low, high = 0, len(_TEMPERATURES) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (
            (low, middle) if get_error(middle) <= get_error(middle + 1) else (middle + 1, high)
        )
    return round(float(_TEMPERATURES[low]), 3)
