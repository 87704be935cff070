"""Letting any head read the rows of a segmenter's words, while mentions stay in characters."""

from typing import Any

import numpy as np
from thinc.api import Model

from ...lexicon.lattice import Lattice, Words
from ...types import MAY_END, MAY_GO_ON, MAY_START, MentionArrays
from ..types import Decoder, Frame, Target


class WordDecoder(Decoder):
    def __init__(self, inner: Decoder) -> None:
        self.inner, self.takes_unknown = inner, inner.takes_unknown
        self.nests = inner.nests

    def prepare(self, lattice: Lattice, target: Target) -> Lattice:
        """Cut the words that a mention or an unknown range starts or ends in, so none is lost."""
        edges = lattice.edges.copy()
        edges[target.mentions[:, :2]] = edges[target.unknown] = True
        return lattice._replace(edges=edges)

    def loss(self, output: Any, frame: Frame, target: Target) -> tuple[float, Any]:
        words, by_word = _frame_words(frame)
        mentions = target.mentions.copy()
        mentions[:, :2] = words.starts.searchsorted(mentions[:, :2])
        unknown = words.starts.searchsorted(target.unknown)
        return self.inner.loss(output, by_word, Target(mentions, unknown, target.n_labels))

    def search(
        self, output: Any, frame: Frame, temperature: float, min_score: float | None
    ) -> tuple[MentionArrays, MentionArrays]:
        words, by_word = _frame_words(frame)
        found = self.inner.search(output, by_word, temperature, min_score)
        return _to_chars(found[0], words), _to_chars(found[1], words)

    def add_labels(self, head: Model, n_new: int) -> None:
        self.inner.add_labels(head, n_new)

    def remove_label(self, head: Model, label: int) -> None:
        self.inner.remove_label(head, label)


def _frame_words(frame: Frame) -> tuple[Words, Frame]:
    assert frame.lattice is not None
    words, roles = frame.lattice.get_words(), frame.roles
    starts, lasts = words.starts, words.ends - 1
    n_stops = np.append(0, np.cumsum(roles & MAY_GO_ON == 0))
    goes_on = n_stops[np.append(starts, len(roles))[1:]] == n_stops[lasts]
    word_roles = roles[starts] & MAY_START | roles[lasts] & MAY_END | goes_on * MAY_GO_ON
    return words, Frame(np.where(n_stops[starts] == n_stops[lasts], word_roles, 0), words.offsets)


def _to_chars(found: MentionArrays, words: Words) -> MentionArrays:
    starts, ends, labels = found.rows.T
    rows = np.column_stack([words.starts[starts], words.ends[ends - 1], labels])
    return MentionArrays(rows, found.scores)
