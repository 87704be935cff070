"""Fitting the temperature that makes a mention's score the chance that it is right."""

from collections.abc import Sequence

import numpy as np

from ..layers.types import TaggerModel
from ..lexicon.edits import Edits
from ..lexicon.lattice import Context
from .decode import decode
from .docs import split_by_text
from .gold import Gold
from .scorer import is_judged
from .text import join_texts

_TEMPERATURES = np.geomspace(0.25, 4.0, 49)
# With fewer mentions, or none wrong, the best fit would be chance or infinite confidence.
_MIN_MENTIONS = 20


def fit_temperature(
    model: TaggerModel,
    golds: Sequence[Gold],
    labels: Sequence[str],
    edits: Edits,
    context: Context | None,
) -> float:
    """Return the temperature whose scores have the least squared error on predicted mentions."""
    text = join_texts([gold.text for gold in golds])._replace(context=context)

    def judge(temperature: float) -> np.ndarray:
        """Return a (score, is right) row for each predicted mention."""
        best, _ = decode(model, text, edits, temperature, with_candidates=False)
        rows = []
        for gold, mentions in zip(golds, split_by_text(best, text, labels), strict=True):
            wanted = set(gold.mentions)
            rows += [(m.score, m[:3] in wanted) for m in mentions if is_judged(gold, *m[:2])]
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
