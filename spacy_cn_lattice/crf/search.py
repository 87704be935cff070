"""From the scores of paths to scored mentions."""

from typing import NamedTuple

import numpy as np

from .chain import get_posterior, viterbi
from .loss import Potentials
from .mentions import find_candidates, score_mentions
from .scheme import mask_from_roles, read_tags


class Scored(NamedTuple):
    mentions: np.ndarray  # (n_mentions, 3): start, end and label, sorted
    scores: np.ndarray  # (n_mentions,)


NOTHING = Scored(np.zeros((0, 3), np.int64), np.zeros(0))


def search_paths(
    potentials: Potentials,
    roles: np.ndarray,
    offsets: np.ndarray,
    temperature: float,
    min_score: float | None,
) -> tuple[Scored, Scored]:
    """Return the mentions of the best path, and given a `min_score`, all that reach it.

    The temperature changes the scores only, never the path.
    """
    scores, transitions = potentials
    mask = mask_from_roles(roles, scores.shape[1])
    mentions = read_tags(viterbi(scores, transitions, mask, offsets))
    if not len(mentions) and min_score is None:
        return NOTHING, NOTHING
    posterior = get_posterior(scores / temperature, transitions / temperature, mask, offsets)
    best = Scored(mentions, score_mentions(posterior, mentions))
    if min_score is None:
        return best, NOTHING
    candidates = find_candidates(posterior, min_score)
    return best, Scored(candidates, score_mentions(posterior, candidates))
