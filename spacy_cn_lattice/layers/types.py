"""The boundaries between a model's parts. Each works on the flat arrays of a whole batch."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from thinc.api import Model

from ..errors import InputError
from ..lexicon.lattice import Lattice
from ..types import MentionArrays


class Context(NamedTuple):
    """Vectors that an earlier component gave the characters."""

    vectors: np.ndarray  # those of the whole batch
    gradient: np.ndarray  # theirs, which each backward pass adds to
    rows: np.ndarray  # (n_chars,) the row of each character

    def select(self, chars: slice | np.ndarray) -> "Context":
        return self._replace(rows=self.rows[chars])


class ModelInput(NamedTuple):
    lattice: Lattice
    context: Context | None = None
    noise: np.ndarray | None = None  # in training, (n_chars, width) to add to the features


class Rows(NamedTuple):
    data: np.ndarray  # (n_chars, width), or a row for each word once an encoder has pooled them
    offsets: np.ndarray  # (n_sequences + 1,)
    lattice: Lattice | None = None  # for an encoder that reads words; a gradient has none

    def get_lattice(self) -> Lattice:
        if self.lattice is None:
            raise InputError("An encoder that reads words must come first in its Chain.")
        return self.lattice


class Frame(NamedTuple):
    """Where mentions may lie among the rows that a head reads."""

    roles: np.ndarray  # (n_rows,) of MAY_START, MAY_END and MAY_GO_ON
    offsets: np.ndarray  # (n_sequences + 1,); no mention crosses one
    lattice: Lattice | None = None  # if the rows are its characters


class Target(NamedTuple):
    """The gold of a batch. Both arrays are sorted; what is in neither is in no mention.

    Mentions overlap only for a decoder that `nests`.
    """

    mentions: np.ndarray  # (n_mentions, 3): start, end and the label's number
    unknown: np.ndarray  # (n_ranges, 2): start and end
    n_labels: int

    def select(self, start: int, end: int) -> "Target":
        """Return the gold between two offsets that cut no mention, counted from the first."""
        mentions = self.mentions[slice(*self.mentions[:, 0].searchsorted((start, end)))]
        firsts, lasts = self.unknown.T
        unknown = self.unknown[lasts.searchsorted(start, "right") : firsts.searchsorted(end)]
        shift = np.array([start, start, 0])
        return Target(mentions - shift, unknown.clip(start, end) - start, self.n_labels)


class Decoder(Protocol):
    """Between a head's output and mentions. Only a head and its decoder know what that output is.

    A decoder holds no weights. Subclass this to get the defaults.
    """

    takes_unknown: bool = True  # if not, it is shown only the texts that are fully labelled
    nests: bool = False  # if so, it is shown every gold span, and its best mentions may nest

    def loss(self, output: Any, frame: Frame, target: Target) -> tuple[float, Any]:
        """Return the loss, and the gradient that the head's backward pass takes."""

    def search(
        self, output: Any, frame: Frame, temperature: float, min_score: float | None
    ) -> tuple[MentionArrays, MentionArrays]:
        """Return the best mentions and, given a `min_score`, every candidate that reaches it.

        The temperature changes the scores only, never which mentions are best.
        """

    def add_labels(self, head: Model, n_new: int) -> None:
        """Grow the head's weights in place. A head is initialized with no labels."""

    def remove_label(self, head: Model, label: int) -> None:
        """Shrink the head's weights in place. The later labels move up."""
        raise InputError(f"{head.name} cannot forget a label. Train a new model without it.")

    def prepare(self, lattice: Lattice, target: Target) -> Lattice:
        """Return the lattice to train on."""
        return lattice


Feature = Model[ModelInput, np.ndarray]
Encoder = Model[Rows, Rows]
Head = Model[np.ndarray, Any]
TaggerModel = Model[ModelInput, Any]
