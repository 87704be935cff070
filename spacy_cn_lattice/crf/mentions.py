"""The probability of a mention: that of all the paths that contain exactly it."""

import numpy as np

from ..kernels.compiled import kernel
from .chain import Posterior
from .scheme import B, E, M, S


def get_probabilities(posterior: Posterior, mentions: np.ndarray) -> np.ndarray:
    """Return the probability of each (start, end, label) row."""
    return _score(*posterior[1:], mentions)


def find_candidates(posterior: Posterior, min_score: float) -> np.ndarray:
    """Return a (start, end, label) row for every mention that scores `min_score` or more."""
    rows = np.array(_find(*posterior[1:], min_score), np.int64).reshape(-1, 3)
    return rows[np.lexsort(rows.T[::-1])]


@kernel
def _score(
    alpha: np.ndarray, beta: np.ndarray, emit: np.ndarray, move: np.ndarray, mentions: np.ndarray
) -> np.ndarray:
    scores = np.empty(len(mentions))
    for k in range(len(mentions)):
        start, end, first = mentions[k, 0], mentions[k, 1], 1 + 4 * mentions[k, 2]
        tag = first + (B if end - start > 1 else S)
        mass = alpha[start, tag]
        for i in range(start + 1, end):
            previous, tag = tag, first + (M if i < end - 1 else E)
            mass *= move[previous, tag] * emit[i, tag]
        scores[k] = min(mass * beta[end - 1, tag], 1.0)
    return scores


@kernel
def _find(
    alpha: np.ndarray, beta: np.ndarray, emit: np.ndarray, move: np.ndarray, min_score: float
) -> list[tuple[int, int, int]]:
    found = []
    for start in range(len(alpha)):
        for label in range(alpha.shape[1] // 4):
            first = 1 + 4 * label
            if alpha[start, first + S] * beta[start, first + S] >= min_score:
                found.append((start, start + 1, label))
            # No mention is likelier than its beginning. B and M have no mass at a sequence's last
            # character, so this stops there at the latest.
            i, tag, mass = start, first + B, alpha[start, first + B]
            while i + 1 < len(alpha) and mass * beta[i, tag] >= min_score:
                i += 1
                ending = move[tag, first + E] * emit[i, first + E] * beta[i, first + E]
                if mass * ending >= min_score:
                    found.append((start, i + 1, label))
                mass *= move[tag, first + M] * emit[i, first + M]
                tag = first + M
    return found
