"""The arithmetic of an evaluation: counts in, figures out."""

from collections.abc import Sequence
from math import isnan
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
    samples = [Counts(*totals).prf() for totals in resample(np.array(per_text))]
    return {
        key: np.quantile([sample[key] for sample in samples], [0.025, 0.975]).tolist()
        for key in "prf"
    }


def resample(per_text: np.ndarray) -> list[list[int]]:
    """Return the sums of the texts' rows in each resample."""
    # Texts with equal counts are interchangeable, so a resample is one multinomial draw over the
    # few distinct rows, however large the corpus.
    rows, repeats = np.unique(per_text, axis=0, return_counts=True)
    n_texts = len(per_text)
    draws = np.random.default_rng(0).multinomial(n_texts, repeats / n_texts, size=N_RESAMPLES)
    return (draws @ rows).tolist()


def bin_scores(outcomes: Sequence[Outcome]) -> list[ScoreBin]:
    """Sort the scored predictions into bins of equal width, and return those that are not empty."""
    bins: list[list[Outcome]] = [[] for _ in range(N_BINS)]
    for score, is_correct in outcomes:
        if not isnan(score):
            bins[min(int(score * N_BINS), N_BINS - 1)].append((score, is_correct))
    means = [(np.mean(items, axis=0).tolist(), len(items)) for items in bins if items]
    return [ScoreBin(score, precision, size) for (score, precision), size in means]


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
