"""Learning the rules' weights from labelled texts."""

from collections.abc import Sequence
from typing import NamedTuple

from ..types import Counts
from .ground import Network
from .rules import HARD
from .solve import solve

# Several small rounds let the rules share a gain, which one long step would give to the first.
_STEPS = (1.0, 1.0, 1.0, 0.5, 0.5, 0.25)
# A move has to be worth this many mentions, or the weights would follow chance.
_MIN_GAIN = 1.0


class Lesson(NamedTuple):
    network: Network
    is_right: Sequence[bool | None]  # for each atom; None where the gold is unknown
    n_gold: int


def learn_weights(lessons: Sequence[Lesson], weights: Sequence[float]) -> list[float]:
    """Climb F1, a weight at a time. Only ratios matter to MAP, so the first rule's stays."""
    weights = list(weights)
    n_gold = sum(lesson.n_gold for lesson in lessons)
    counts = {i: _count(lesson, weights) for i, lesson in enumerate(lessons)}
    users: dict[int, list[int]] = {i: [] for i in range(1, len(weights)) if weights[i] != HARD}
    for i, lesson in enumerate(lessons):
        for rule in {clause.rule for clause in lesson.network.clauses} & users.keys():
            users[rule].append(i)
    for step in _STEPS:
        for rule, affected in users.items():
            for change in (step, -step):
                trial = [weight + change * (i == rule) for i, weight in enumerate(weights)]
                recounted = counts | {i: _count(lessons[i], trial) for i in affected}
                if _add(recounted).f > _add(counts).f + _MIN_GAIN / (2 * n_gold):
                    weights, counts = trial, recounted
                    break
    return weights


def _count(lesson: Lesson, weights: Sequence[float]) -> Counts:
    pairs = zip(lesson.is_right, solve(lesson.network, weights), strict=True)
    verdicts = [is_right for is_right, is_true in pairs if is_true and is_right is not None]
    return Counts(sum(verdicts), len(verdicts), lesson.n_gold)


def _add(counts: dict[int, Counts]) -> Counts:
    return Counts(*map(sum, zip(*counts.values(), strict=True)))
