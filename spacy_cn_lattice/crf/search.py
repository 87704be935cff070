"""From the scores of paths to scored mentions."""

import numpy as np

from ..types import NO_MENTIONS, MentionArrays
from .best import find_best
from .chain import check_shapes, get_posterior
from .loss import Potentials
from .mentions import find_candidates, get_probabilities
from .scheme import mask_from_roles


def search_paths(
    potentials: Potentials,
    roles: np.ndarray,
    offsets: np.ndarray,
    temperature: float,
    min_score: float | None,
) -> tuple[MentionArrays, MentionArrays]:
    """Return the mentions of the best path, and given a `min_score`, all that reach it.

    The temperature changes the scores only, never the path.
    """
    scores, transitions = potentials
    check_shapes(scores, transitions, (len(roles), scores.shape[1] // 4 * 4 + 1), offsets)
    best = find_best(scores, transitions, roles, offsets, temperature)
    if min_score is None:
        return best, NO_MENTIONS
    mask = mask_from_roles(roles, scores.shape[1])
    posterior = get_posterior(scores / temperature, transitions / temperature, mask, offsets)
    candidates = find_candidates(posterior, min_score)
    return best, MentionArrays(candidates, get_probabilities(posterior, candidates))
