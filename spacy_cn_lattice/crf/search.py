"""From the scores of paths to scored mentions."""

import numpy as np

from ..types import NO_MENTIONS, MentionArrays
from .chain import check_shapes, get_posterior, viterbi
from .loss import Potentials
from .mentions import find_candidates, get_probabilities
from .scheme import mask_from_roles, read_tags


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
    mask = mask_from_roles(roles, scores.shape[1])
    check_shapes(scores, transitions, mask, offsets)
    mentions = read_tags(viterbi(scores, transitions, mask, offsets))
    if not len(mentions) and min_score is None:
        return NO_MENTIONS, NO_MENTIONS
    posterior = get_posterior(scores / temperature, transitions / temperature, mask, offsets)
    best = MentionArrays(mentions, get_probabilities(posterior, mentions))
    if min_score is None:
        return best, NO_MENTIONS
    candidates = find_candidates(posterior, min_score)
    return best, MentionArrays(candidates, get_probabilities(posterior, candidates))
