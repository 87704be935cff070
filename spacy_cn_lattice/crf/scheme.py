"""The BMES tag scheme, and masks of the tags that each character may take.

Tag 0 is O. Label `i` has the tags `1 + 4 * i` plus B, M, E or S, so a new label only appends tags.
A transition matrix has one more row and column than there are tags, for the start and the end.
"""

from functools import cache

import numpy as np

from ..types import ANY_ROLE, MAY_END, MAY_GO_ON, MAY_START

OUTSIDE = 0
B, M, E, S = range(4)

_UNKNOWN = -1


def count_tags(n_labels: int) -> int:
    return 1 + 4 * n_labels


def _positions(n_tags: int) -> np.ndarray:
    """Return each tag's B, M, E or S. O stands alone, as S does."""
    return (np.arange(n_tags) - 1) % 4


@cache
def transition_penalties(n_tags: int) -> np.ndarray:
    """Return (n_tags + 1, n_tags + 1) scores: 0 for a legal transition, and -inf for any other."""
    positions = np.append(_positions(n_tags), S)
    labels = (np.arange(n_tags + 1) - 1) // 4
    closes, opens = np.isin(positions, (E, S)), np.isin(positions, (B, S))
    inside = np.outer(~closes, ~opens) & np.equal.outer(labels, labels)
    return np.where(np.outer(closes, opens) | inside, 0.0, -np.inf)


@cache
def get_masks_by_role(n_tags: int) -> np.ndarray:
    needs = np.array([MAY_START | MAY_GO_ON, MAY_GO_ON, MAY_END, MAY_START | MAY_END])
    needs = needs[_positions(n_tags)]
    needs[OUTSIDE] = 0
    return np.arange(ANY_ROLE + 1)[:, None] & needs == needs


def mask_from_roles(roles: np.ndarray, n_tags: int) -> np.ndarray:
    """Return the (n_chars, n_tags) mask. O is always allowed, so a legal path always exists."""
    return get_masks_by_role(n_tags).take(roles, axis=0)


def mask_from_gold(legal: np.ndarray, mentions: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Narrow the `legal` mask to each character's gold tag, except in the unknown ranges."""
    tags = make_tags(len(legal), mentions, unknown)
    mask = legal & (tags == _UNKNOWN)[:, None]
    known = np.flatnonzero(tags != _UNKNOWN)
    mask[known, tags[known]] = True
    return mask


def make_tags(n_chars: int, mentions: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Return the tags of (start, end, label) rows, with -1 in the unknown (start, end) rows."""
    tags = np.full(n_chars, OUTSIDE)
    for start, end in unknown.tolist():
        tags[start:end] = _UNKNOWN
    for start, end, label in mentions.tolist():
        first = 1 + 4 * label
        tags[start:end] = first + M
        tags[start] = first + B
        tags[end - 1] = first + (E if end - start > 1 else S)
    return tags
