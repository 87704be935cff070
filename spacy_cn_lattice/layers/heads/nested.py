"""The head for mentions that nest: several CRFs, each of which tags one layer of them."""

from collections.abc import Callable

import numpy as np
from spacy.util import registry

from ...crf.chain import Potentials
from ...crf.search import search_paths
from ...errors import InputError, check_share
from ...types import NO_MENTIONS, MentionArrays
from ..types import Frame, Head, Target
from .flat import TagDecoder, make_tag_head
from .nesting import add_up, assign_layers, uncross

MAX_LAYERS = 16
# A layer's fainter opinions are not counted. That bounds the mentions which start at a character.
_FAINTEST = 0.01


@registry.architectures("spacy-cn-lattice.NestedCRFHead.v1")
def NestedCRFHead(
    *, outer_layers: int = 3, inner_layers: int = 2, min_probability: float = 0.4
) -> Head:
    """Find every mention whose probability reaches `min_probability`, however they nest.

    outer_layers: CRFs for the outermost mentions, those directly inside them, and so on.
    inner_layers: CRFs for the innermost mentions, those directly around them, and so on.
    """
    if min(outer_layers, inner_layers) < 0 or not 0 < outer_layers + inner_layers <= MAX_LAYERS:
        raise InputError(
            f"outer_layers and inner_layers are {outer_layers} and {inner_layers}. Neither can be "
            f"negative, and together they must be from 1 to {MAX_LAYERS}."
        )
    check_share("min_probability", min_probability)
    decoder = NestedDecoder(outer_layers, inner_layers, min_probability)
    return make_tag_head("nested_crf_head", decoder, stack=(outer_layers + inner_layers,))


class NestedDecoder(TagDecoder):
    """A mention lies in one layer of each direction. So its probability is the sum over the
    layers, and the mean over the directions.
    """

    nests = True
    # The temperature comes after the search, and magnifies the last doubts.
    reach = 14.0

    def __init__(self, n_outer: int, n_inner: int, min_probability: float) -> None:
        super().__init__()
        self.n_outer, self.n_inner, self.min_probability = n_outer, n_inner, min_probability

    def deal(self, mentions: np.ndarray) -> list[np.ndarray]:
        return [
            mentions[layers == i]
            for from_outside, n in ((True, self.n_outer), (False, self.n_inner))
            for layers in [assign_layers(mentions, from_outside=from_outside)]
            for i in range(n)
        ]

    def loss(self, output: Potentials, frame: Frame, target: Target) -> tuple[float, Potentials]:
        get_loss: Callable = super().loss
        losses, gradients = zip(
            *(
                get_loss(layer, frame, target._replace(mentions=gold))
                for layer, gold in zip(_split(output), self.deal(target.mentions), strict=True)
            ),
            strict=True,
        )
        scores, transitions = zip(*gradients, strict=True)
        return sum(losses), Potentials(np.hstack(scores), np.stack(transitions))

    def search(
        self, output: Potentials, frame: Frame, temperature: float, min_score: float | None
    ) -> tuple[MentionArrays, MentionArrays]:
        parts = [
            search_paths(layer, frame.roles, frame.offsets, 1.0, _FAINTEST, wants_best=False)[1]
            for layer in _split(output)
        ]
        rows, sums = add_up(parts, output.transitions[0].shape[-1] // 4)
        probabilities = sums / (bool(self.n_outer) + bool(self.n_inner))
        is_chosen = probabilities >= self.min_probability
        best = uncross(MentionArrays(rows[is_chosen], probabilities[is_chosen]))
        best = best._replace(scores=_temper(best.scores, temperature))
        if min_score is None:
            return best, NO_MENTIONS
        scores = _temper(probabilities, temperature)
        return best, MentionArrays(rows[scores >= min_score], scores[scores >= min_score])


def _split(output: Potentials) -> list[Potentials]:
    n_tags = output.transitions[0].shape[-1] - 1
    return [
        Potentials(output.scores[:, i * n_tags : (i + 1) * n_tags], transitions)
        for i, transitions in enumerate(output.transitions)
    ]


def _temper(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    """Divide the log-odds by the temperature. The layers are apart, so a sum may pass 1."""
    odds_against = np.maximum(1 / probabilities - 1, 1e-6)
    return 1 / (1 + np.exp(np.minimum(np.log(odds_against) / temperature, 700)))
