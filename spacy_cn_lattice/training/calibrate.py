"""Fitting a temperature and a ceiling, so that a score is the chance that its mention is right."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ..inference.batch import Batch, join_texts
from ..inference.recognizer import Prediction, Recognizer
from ..layers.types import Context
from ..types import Record

_TEMPERATURES = np.geomspace(0.25, 8.0, 61).round(3).tolist()
# With fewer mentions, the best fit would be chance.
MIN_MENTIONS = 20
MIN_CEILING = 0.1


def fit_scores(
    recognizer: Recognizer,
    records: Sequence[Record],
    context: Context | None,
    predict: Callable[[Recognizer, Batch, Context | None], list[Prediction]] = Recognizer.predict,
) -> tuple[float, float]:
    """Return the temperature and ceiling that give predicted mentions the least squared error.

    No temperature lowers the score of a mistake that the model is sure of, as it is of a mention
    that the annotators missed. The ceiling does, because it multiplies every score.
    """
    recognizer = recognizer._replace(ceiling=1.0)
    batch = join_texts([record.text for record in records])

    def judge(temperature: float) -> np.ndarray:
        """Return a (score, is right) row for each predicted mention."""
        predictions = predict(recognizer._replace(temperature=temperature), batch, context)
        rows = []
        for record, (mentions, _) in zip(records, predictions, strict=True):
            wanted = set(record.spans)
            rows += [(m.score, m.mention in wanted) for m in mentions if record.judges(*m[:2])]
        return np.array(rows).reshape(-1, 2)

    @cache
    def fit(temperature: float) -> tuple[float, float]:
        """Return the error and the ceiling. One made-up sure mistake keeps that below 1."""
        scores, is_right = np.vstack([judge(temperature), [1, 0]]).T
        ceiling = np.clip(scores @ is_right / (scores @ scores), MIN_CEILING, 1 - 1 / len(scores))
        return float(np.square(ceiling * scores - is_right).mean()), round(float(ceiling), 4)

    is_right = judge(1.0)[:, 1]
    if len(is_right) < MIN_MENTIONS:
        return 1.0, 1.0
    # With none wrong, the best temperature would be the lowest.
    if is_right.all():
        return 1.0, fit(1.0)[1]
    low, high = 0, len(_TEMPERATURES) - 1
    while low < high:
        middle = (low + high) // 2
        is_rising = fit(_TEMPERATURES[middle]) <= fit(_TEMPERATURES[middle + 1])
        low, high = (low, middle) if is_rising else (middle + 1, high)
    return _TEMPERATURES[low], fit(_TEMPERATURES[low])[1]
