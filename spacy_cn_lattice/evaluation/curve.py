"""A learning curve from cross-validation, and what it says about labelling more."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..types import Counts, Record, ScoredMention
from .evaluation import Evaluation, score
from .scores import resample

# A doubling of the labels that gains less F1 than this is not worth the work.
WORTHWHILE = 0.01


class Point(NamedTuple):
    """Every text's result, from the model of its fold at one size of training set."""

    n_texts: int  # that a model had, as a mean over the folds
    result: Evaluation
    per_fold: list[float]  # F1


def make_point(
    n_texts: int, folds: Sequence[Sequence[Record]], found: Sequence[list[ScoredMention]]
) -> Point:
    """`found` has the predictions for the records of each fold in turn."""
    result = score([record for fold in folds for record in fold], found)
    parts = np.split(np.array(result.tally.per_text), np.cumsum(list(map(len, folds)))[:-1])
    return Point(n_texts, result, [Counts(*part.sum(axis=0).tolist()).f for part in parts])


@dataclass(frozen=True)
class Curve:
    points: Sequence[Point]  # each with twice the texts of the one before
    warnings: Sequence[str] = ()

    @property
    def gain(self) -> float:
        """What the last doubling added to F1."""
        return self.points[-1].result.micro.f - self.points[-2].result.micro.f

    @cached_property
    def gain_interval(self) -> list[float]:
        """Its 95% interval. Both sizes were scored on the same texts, which are drawn in pairs."""
        pairs = np.hstack([point.result.tally.per_text for point in self.points[-2:]])
        gains = [Counts(*row[3:]).f - Counts(*row[:3]).f for row in resample(pairs.tolist())]
        return np.quantile(gains, [0.025, 0.975]).tolist()

    @property
    def will_pay(self) -> bool | None:
        """None if chance could have given either answer."""
        low, high = self.gain_interval
        if low > 0 and self.gain >= WORTHWHILE:
            return True
        # A model that finds nothing yet has a flat curve too.
        return False if high < 2 * WORTHWHILE and self.points[-1].result.micro.f > 0.1 else None

    @property
    def verdict(self) -> str:
        half, whole = (point.n_texts for point in self.points[-2:])
        low, high = (100 * bound for bound in self.gain_interval)
        evidence = (
            f"Going from {half:,} labelled texts to {whole:,} changed F1 by {100 * self.gain:+.1f} "
            f"(95%: {low:+.1f} to {high:+.1f})."
        )
        return {
            True: f"More labels will pay. {evidence} Twice as many again should gain about as "
            "much, or somewhat less.",
            False: f"More labels of this kind will pay little. {evidence} Look for inconsistent "
            "labels on the page of errors, add a word list, or try a stronger config.",
            None: f"It is too early to tell whether more labels will pay. {evidence} With so "
            "little to go on they usually do, so label more and run this again.",
        }[self.will_pay]

    def metrics(self) -> dict[str, Any]:
        keys = ("ents_p", "ents_r", "ents_f", "ents_interval", "ents_per_type")
        points = []
        for n_texts, result, per_fold in self.points:
            scores = {key: value for key, value in result.metrics().items() if key in keys}
            points.append({"n_texts": n_texts, **scores, "folds": per_fold})
        return {
            "learning_curve": points,
            "gain": self.gain,
            "gain_interval": self.gain_interval,
            "will_pay": self.will_pay,
            "verdict": self.verdict,
            "warnings": list(self.warnings),
        }
