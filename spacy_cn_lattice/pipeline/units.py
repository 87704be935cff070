"""The units that a model tags: characters, or the words of its own segmenter."""

from typing import NamedTuple

import numpy as np

from ..crf.scheme import MAY_END, MAY_GO_ON, MAY_START, OUTSIDE, UNKNOWN, B, E, M, S
from ..layers.traits import Trait
from ..lexicon.lattice import Lattice, Words


class Units(NamedTuple):
    roles: np.ndarray
    offsets: np.ndarray
    words: Words | None = None  # None if the units are characters

    def to_chars(self, mentions: np.ndarray) -> np.ndarray:
        if self.words is None:
            return mentions
        starts, ends, labels = mentions.T
        return np.column_stack([self.words.starts[starts], self.words.ends[ends - 1], labels])

    def get_tags(self, char_tags: np.ndarray) -> np.ndarray:
        """Return each unit's gold tag. `cut_at_gold` makes sure that it has one."""
        if self.words is None:
            return char_tags
        first, last = char_tags[self.words.starts], char_tags[self.words.ends - 1]
        positions = np.array([[M, E], [B, S]])[_opens(first).astype(int), _closes(last).astype(int)]
        return np.where(first > OUTSIDE, first - (first - 1) % 4 + positions, first)


def get_units(lattice: Lattice, roles: np.ndarray, traits: Trait) -> Units:
    """Take the roles of the lattice's characters."""
    if Trait.TAGS_WORDS not in traits:
        return Units(roles, lattice.offsets)
    words = lattice.get_words()
    starts, lasts = words.starts, words.ends - 1
    n_stops = np.append(0, np.cumsum(roles & MAY_GO_ON == 0))
    goes_on = n_stops[np.append(starts, len(roles))[1:]] == n_stops[lasts]
    word_roles = roles[starts] & MAY_START | roles[lasts] & MAY_END | goes_on * MAY_GO_ON
    return Units(np.where(n_stops[starts] == n_stops[lasts], word_roles, 0), words.offsets, words)


def fit_to_words(lattice: Lattice, roles: np.ndarray) -> np.ndarray:
    return roles & (MAY_GO_ON | lattice.edges[:-1] * MAY_START | lattice.edges[1:] * MAY_END)


def cut_at_gold(lattice: Lattice, tags: np.ndarray) -> Lattice:
    """Cut the words that a gold mention or an unknown span starts or ends in, so none is lost."""
    edges = lattice.edges.copy()
    edges[1:-1] |= _opens(tags[1:]) | _closes(tags[:-1]) | np.diff(tags == UNKNOWN)
    return lattice._replace(edges=edges)


def _opens(tags: np.ndarray) -> np.ndarray:
    return (tags > OUTSIDE) & np.isin((tags - 1) % 4, (B, S))


def _closes(tags: np.ndarray) -> np.ndarray:
    return (tags > OUTSIDE) & np.isin((tags - 1) % 4, (E, S))
