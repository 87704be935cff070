"""The heads that score BMES tags. They differ in their loss, and all search with Viterbi."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...crf.chain import Potentials
from ...crf.loss import get_path_loss, get_tag_loss
from ...crf.scheme import count_tags, mask_from_gold, mask_from_roles, transition_penalties
from ...crf.search import Transitions, search_paths
from ...types import MAY_END, MAY_GO_ON, MAY_START, MentionArrays
from ..linear import apply_linear
from ..ops import Dropout, Param, Params, add_gradient, draw_weights, get_weights, set_weights
from ..traits import HEAD, Sizes, Traits, get_traits
from ..types import Decoder, Frame, Head, Target


@registry.architectures("spacy-cn-lattice.CRFHead.v1")
def CRFHead() -> Head:
    """Learn tag scores and transition scores together."""
    return make_tag_head("crf_head", TagDecoder(get_path_loss))


@registry.architectures("spacy-cn-lattice.SoftmaxHead.v1")
def SoftmaxHead() -> Head:
    """Learn each character's tag on its own. Legal transitions all score zero."""
    return make_tag_head("softmax_head", TagDecoder(get_tag_loss))


@registry.architectures("spacy-cn-lattice.WordAgreementHead.v1")
def WordAgreementHead() -> Head:
    """CharNER's (Kuru et al., 2016): learn as SoftmaxHead does, and decode so that all the
    characters of a segmenter's word are in the same mention, or in none.
    """
    return make_tag_head("word_agreement_head", TagDecoder(get_tag_loss, fits_words=True))


class TagDecoder(Decoder):
    # That of the integer engine's search. It moves a score about as much as the integers do.
    reach = 8.5

    def __init__(self, get_loss: Callable = get_path_loss, *, fits_words: bool = False) -> None:
        self.get_loss, self.fits_words = get_loss, fits_words

    def deal(self, mentions: np.ndarray) -> list[np.ndarray]:
        """Return the gold of each layer."""
        return [mentions]

    def loss(self, output: Potentials, frame: Frame, target: Target) -> tuple[float, Potentials]:
        legal = mask_from_roles(frame.roles, count_tags(target.n_labels))
        gold = mask_from_gold(legal, target.mentions, target.unknown)
        return self.get_loss(output, legal, gold, frame.offsets)

    def search(
        self, output: Potentials, frame: Frame, temperature: float, min_score: float | None
    ) -> tuple[MentionArrays, MentionArrays]:
        roles = frame.roles
        if self.fits_words and frame.lattice:
            edges = frame.lattice.edges
            roles = roles & (MAY_GO_ON | edges[:-1] * MAY_START | edges[1:] * MAY_END)
        return search_paths(output, roles, frame.offsets, temperature, min_score)

    def add_labels(self, head: Model, n_new: int) -> None:
        """Append tags that score far below O, so that predictions change only with training."""
        W, b, transitions = get_by_layer(head)
        places = [b.shape[1]] * (4 * n_new)
        noise = draw_weights(len(W), len(b), len(places), scale=0.5 * len(W) ** -0.5)
        set_by_layer(
            head,
            np.concatenate([W, W[..., :1] + noise], axis=-1),
            np.insert(b, places, b[:, :1] - 4.0, axis=-1),
            np.insert(np.insert(transitions, places, 0.0, axis=-2), places, 0.0, axis=-1),
        )

    def remove_label(self, head: Model, label: int) -> None:
        W, b, transitions = get_by_layer(head)
        drop = partial(np.delete, obj=np.s_[count_tags(label) : count_tags(label + 1)])
        set_by_layer(
            head, drop(W, axis=-1), drop(b, axis=-1), drop(drop(transitions, axis=-2), axis=-1)
        )


def make_tag_head(name: str, decoder: TagDecoder, stack: tuple[int, ...] = ()) -> Head:
    """With `stack=(n,)`, there are n CRFs: scores side by side, and a stack of transitions."""
    check = partial(_check, stack)
    traits = Traits(
        decoder=decoder,
        reads_segmenter=decoder.fits_words,
        check=check,
        step=HEAD,
        takes_threads=True,
    )
    params = dict.fromkeys(["W", "b", "transitions"])
    attrs = {"traits": traits, "dropout_rate": 0.0}
    return Model(name, _forward, init=partial(_init, stack), params=params, attrs=attrs)


def _describe(stack: tuple[int, ...], width: int, n_labels: int) -> Params:
    n_tags = count_tags(n_labels)
    n_out, moves = math.prod(stack) * n_tags, (*stack, n_tags + 1, n_tags + 1)
    return Params(W=Param((width, n_out)), b=Param((n_out,)), transitions=Param(moves))


def _init(stack: tuple[int, ...], model: Head, X: np.ndarray, Y: None = None) -> None:
    _describe(stack, X.shape[1], 0).init(model)


def _check(stack: tuple[int, ...], model: Head, sizes: Sizes) -> None:
    _describe(stack, sizes.width, sizes.n_labels).check(model)


def get_by_layer(head: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weights with an axis for the layers, and the tags last."""
    W, b, transitions = (get_weights(head, name) for name in ("W", "b", "transitions"))
    n_tags = transitions.shape[-1] - 1
    return W.reshape(len(W), -1, n_tags), b.reshape(-1, n_tags), transitions


def set_by_layer(head: Model, W: np.ndarray, b: np.ndarray, transitions: np.ndarray) -> None:
    set_weights(head, "W", W.reshape(len(W), -1))
    set_weights(head, "b", b.ravel())
    set_weights(head, "transitions", transitions)


def get_potentials(head: Model, scores: np.ndarray) -> Potentials:
    transitions = get_weights(head, "transitions")
    return Potentials(scores, transitions + transition_penalties(transitions.shape[-1] - 1))


def fix_transitions(head: Model) -> Callable[[np.ndarray], Potentials]:
    """Return what turns scores into the head's output as it is now, for a quicker search."""
    transitions, decoder = get_weights(head, "transitions"), get_traits(head).decoder
    prepare = partial(Transitions, reach=getattr(decoder, "reach", math.inf))
    ready: Any = prepare(transitions) if transitions.ndim == 2 else [*map(prepare, transitions)]
    return lambda scores: Potentials(scores, ready)


def _forward(model: Head, X: np.ndarray, is_train: bool) -> tuple[Potentials, Callable]:
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)
    X = dropout(X.copy()) if dropout.rate else X
    scores, backprop_linear = apply_linear(model, X, is_uneven=True)

    def backprop(gradient: Potentials) -> np.ndarray:
        add_gradient(model, "transitions", gradient.transitions)
        return dropout(backprop_linear(gradient.scores))

    return get_potentials(model, scores), backprop
