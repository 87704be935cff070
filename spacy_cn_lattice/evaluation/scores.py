"""The arithmetic of an evaluation: counts in, figures out."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..types import Counts

N_BINS = 10
N_RESAMPLES = 2000

# A prediction's score, which may be UNSCORED, and whether the prediction is right.
Outcome = tuple[float, bool]


class ScoreBin(NamedTuple):
    mean_score: float
    precision: float
    size: int


def bootstrap(per_text: Sequence[Counts]) -> dict[str, list[float]] | None:
    """Return 95% percentile intervals of p, r and f, or None with too few texts to resample.

    Texts are resampled, since the mistakes within one text are not independent.
    """
    if len(per_text) < 2:
        return None
    samples = [Counts(*totals).prf() for totals in resample(per_text)]
    return {
        key: np.quantile([sample[key] for sample in samples], [0.025, 0.975]).tolist()
        for key in "prf"
    }


def resample(per_text: Sequence[Sequence[int]]) -> list[list[int]]:
    """Return the sums of the texts' rows in each resample."""
    # Texts with equal counts are interchangeable, so a resample is one multinomial draw over the
    # few distinct rows, however large the corpus.
    distinct = sorted(Counter(map(tuple, per_text)).items())
    rows, repeats = map(np.array, zip(*distinct, strict=True))
    n_texts = len(per_text)
    draws = np.random.default_rng(0).multinomial(n_texts, repeats / n_texts, size=N_RESAMPLES)
    return (draws @ rows).tolist()


def bin_scores(outcomes: Sequence[Outcome]) -> list[ScoreBin]:
    """Sort the scored predictions into bins of equal width, and return those that are not empty."""
    scores, is_correct = np.array(outcomes, float).reshape(-1, 2).T
    places = np.minimum(np.floor(scores * N_BINS), N_BINS - 1)
    bins = (places == i for i in range(N_BINS))
    return [
        ScoreBin(float(scores[own].mean()), float(is_correct[own].mean()), int(own.sum()))
        for own in bins
        if own.any()
    ]


def calibration_error(bins: Sequence[ScoreBin]) -> float | None:
    if not bins:
        return None
    gaps = sum(size * abs(score - precision) for score, precision, size in bins)
    return gaps / sum(item.size for item in bins)


def threshold_curve(outcomes: Sequence[Outcome], n_gold: int) -> dict[float, Counts]:
    """Return the counts at thresholds 0, 0.01 ... 0.99. No threshold drops an unscored mention."""
    scores = np.array([score for score, _ in outcomes])
    if np.isnan(scores).all():
        return {}
    is_correct = np.array([correct for _, correct in outcomes])
    curve = {}
    for threshold in (step / 100 for step in range(100)):
        kept = is_correct[~(scores < threshold)]
        curve[threshold] = Counts(int(kept.sum()), len(kept), n_gold)
    return curve
