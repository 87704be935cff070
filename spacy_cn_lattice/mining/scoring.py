"""How well each candidate fits the names that a class already has."""

from collections.abc import Sequence

import numpy as np

from .candidates import Candidates
from .encoded import Opinions
from .templates import View
from .units import Units

# Each view's weight, and the likeness below which it says little. A logarithm damps each view, so a
# candidate needs support from several: from its left and from its right above all.
_VIEWS = {
    "left": (2.0, 0.05),
    "left2": (0.15, 0.05),
    "right": (2.0, 0.05),
    "right2": (0.3, 0.05),
    "both": (0.5, 0.05),
    "list": (1.0, 0.05),
    "class": (0.5, 0.05),
    "first_char": (0.2, 0.1),
    "last_char": (0.5, 0.1),
    "last_word": (0.2, 0.1),
    "length": (0.5, 0.1),
    "first_tag": (0.5, 0.1),
    "last_tag": (0.5, 0.1),
}
_VECTOR_WEIGHT = 4.0


def weigh_opinions(
    opinions: Opinions, number: int, seeds: Sequence[int]
) -> tuple[np.ndarray, float]:
    """Return the encoder's part of each candidate's log odds, and the weight of the other part.

    Its edges count as far as it takes the seeds for mentions, and the templates make up the rest.
    The weights are those of a logistic regression on dev sets, which benchmarks/README.md names.
    """
    trust = min(1.0, 2 * float(opinions.is_mention[seeds].mean()))
    likeness = 3.8 * opinions.kinds[number] + 3.2 * opinions.states[number]
    edges = 0.25 * np.log(opinions.is_mention + 0.01) + 0.5 * np.log(opinions.is_whole + 0.01)
    as_mention = 2.1 + edges + 1.7 * opinions.named_kinds[number]
    return likeness + trust * as_mention - 8.3, 0.21 - 0.13 * trust


def get_prior(units: Units, candidates: Candidates, seeds: Sequence[int]) -> np.ndarray:
    """Favour what stands free and recurs, and has no more of a phrase about it than the seeds."""
    prior = 2 * np.log(candidates.freedom) + 0.3 * np.log(np.minimum(candidates.counts, 20))
    is_title = units.find("《〈“「『【")[candidates.firsts[candidates.bounds[:-1]]]
    costs = (
        (1.0, units.find_function_words() | units.find_tagged("dftmq")),
        (1.0, units.find_tagged("v")),
        (0.6, np.ones(len(units.ids))),
        (0.3, np.diff(units.offsets) == 1),
    )
    for cost, flags in costs:
        counts = np.where(is_title, 0, candidates.sum_units(flags))
        prior -= cost * np.maximum(0, counts - max(counts[seeds].max(), flags.all()))
    return prior


def score_view(
    view: View, candidates: Candidates, known: Sequence[int], trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each candidate's score, and the worth of each of the view's templates or shapes.

    A known name is scored by the others alone, so that it cannot vouch for itself.
    """
    rows = view.roots[known]
    columns, slots = np.unique(rows.indices, return_inverse=True)
    owners = np.arange(len(known)).repeat(np.diff(rows.indptr))
    masses = rows.data**2 * trust[owners]
    totals = np.bincount(slots, masses, len(columns))
    n_names, background = np.bincount(slots, minlength=len(columns)), view.background[columns]
    shares = totals / trust.sum()
    worth = np.zeros(len(view.background), np.float32)
    worth[columns] = _get_worth(shares, n_names, background)
    likeness = view.roots @ worth
    others = (totals[slots] - masses) / np.maximum(trust.sum() - trust[owners], 1e-9)
    own_worth = _get_worth(np.maximum(others, 0), n_names[slots] - 1, background[slots])
    likeness[known] = np.bincount(owners, rows.data * own_worth, len(known))

    best = np.sqrt(shares) @ worth[columns] if view.is_template else worth.max()
    likeness /= max(best, 1.0 if view.name in ("list", "class") else 1e-9)
    if view.is_template:
        likeness *= candidates.counts / (candidates.counts + 0.5)
    weight, floor = _VIEWS[view.name]
    return weight * np.log1p(likeness / np.float32(floor)), worth


def _get_worth(share: np.ndarray, n_names: np.ndarray, background: np.ndarray) -> np.ndarray:
    """A template is good if the class uses it, far more than chance would, with several names."""
    return share**0.35 * np.log1p(share / background) ** 2 * n_names / (n_names + 0.25)


def score_vectors(
    units: Units, candidates: Candidates, vectors: np.ndarray, seeds: Sequence[int]
) -> np.ndarray:
    """`vectors` has a row for each word, of length 1 or 0. A name counts as its words' mean."""
    places = [candidates.get_place(seed) for seed in seeds]
    centre = sum(vectors[units.ids[first:end]].mean(axis=0) for first, end in places)
    likeness = vectors @ centre / max(float(np.linalg.norm(centre)), 1e-9)
    has_vector = np.linalg.norm(vectors, axis=1)[units.ids]
    means = candidates.sum_units(likeness[units.ids]) / np.maximum(
        candidates.sum_units(has_vector), 1
    )
    # Centred, so that a confidence means much the same with vectors as without.
    return _VECTOR_WEIGHT * (means - 0.3)
